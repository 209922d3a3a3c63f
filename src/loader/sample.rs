//! What a hook is given.

use std::ops::Range;
use std::sync::Arc;

use tch::Tensor;

use super::batch::named_tensor;
use super::clip_info::ClipInfo;
use super::views::no_such;
use crate::base::draws::Draws;
use crate::base::error::{Result, require};

/// One clip as a [hook](crate::ClipDatasetBuilder::hook) sees it. The tensors are as in a [`Batch`](crate::Batch),
/// without the first dimension.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, tch::Tensor};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// let builder = ClipDataset::builder(videos).hook(|sample| {
///     let noise_level = sample.random.between(0.0..1.0) as f32;
///     sample.insert("noise_level", Tensor::from(noise_level));
///     Ok(())
/// });
/// let batch = builder.build()?.epoch(0).next().unwrap()?;
/// assert_eq!(batch.tensor("noise_level")?.size(), [1]);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The frames. To keep only some, use [`select_frames`](Self::select_frames).
    pub video: Tensor,
    /// The slow pathway, if asked for.
    pub slow: Option<Tensor>,
    /// The grey frames, if asked for.
    pub gray: Option<Tensor>,
    /// The audio, if asked for and the video has any. It must keep its length.
    pub audio: Option<Tensor>,
    /// Where the clip came from. The batch's labels, boxes and masks are taken from here.
    pub info: ClipInfo,
    /// The epoch's number.
    pub epoch: u64,
    /// Numbers that depend on the dataset's seed, the epoch and this sample alone.
    pub random: Generator,
    pub(super) time_dimension: usize,
    pub(super) tensors: Vec<(String, Tensor)>,
    pub(super) view_name: Option<Arc<str>>,
    pub(super) later_views: Vec<Sample>,
}

impl Sample {
    /// One of the sample's [views](crate::ClipDatasetBuilder::views). The sample itself is the first.
    ///
    /// # Errors
    ///
    /// If there is no view of this name.
    pub fn view(&mut self, name: &str) -> Result<&mut Self> {
        let names: Vec<&str> =
            std::iter::once(&*self).chain(&self.later_views).filter_map(|it| it.view_name.as_deref()).collect();
        match names.iter().position(|own| *own == name) {
            Some(0) => Ok(self),
            Some(number) => Ok(&mut self.later_views[number - 1]),
            None => Err(no_such("view", name, &names)),
        }
    }

    /// In every view.
    pub(super) fn follow_boxes(&mut self) {
        self.info.follow_boxes();
        self.later_views.iter_mut().for_each(Self::follow_boxes);
    }

    /// Adds a tensor, or replaces the one of that name. They are stacked into [`Batch::tensor`](crate::Batch::tensor),
    /// so every sample needs one of the same shape.
    pub fn insert(&mut self, name: impl Into<String>, tensor: Tensor) {
        let name = name.into();
        self.tensors.retain(|(other, _)| *other != name);
        self.tensors.push((name, tensor));
    }

    /// What this hook or an earlier one has inserted.
    ///
    /// # Errors
    ///
    /// If there is no tensor of this name.
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        named_tensor(&self.tensors, name)
    }

    /// Keeps the frames at these positions of the clip, in this order, with their times, marks and labels. The slow
    /// pathway, anchor windows and audio stay as they are.
    ///
    /// # Errors
    ///
    /// If there is no position, or one is past the clip's end.
    pub fn select_frames(&mut self, positions: &[usize]) -> Result<()> {
        fn select<T: Copy>(values: &mut Vec<T>, positions: &[usize]) {
            *values = positions.iter().filter_map(|&position| values.get(position).copied()).collect();
        }
        let count = self.info.indices.len();
        require!(!positions.is_empty(), "a clip must keep at least one frame");
        require!(positions.iter().all(|&it| it < count), "a clip of {count} frames has no frames {positions:?}");
        let selection = Tensor::f_from_slice(&positions.iter().map(|&it| it as i64).collect::<Vec<_>>())?;
        let time = self.time_dimension;
        self.video = self.video.f_index_select(time as i64, &selection)?;
        if let Some(gray) = self.gray.as_mut().filter(|gray| gray.size().get(time) == Some(&(count as i64))) {
            *gray = gray.f_index_select(time as i64, &selection)?;
        }
        select(&mut self.info.indices, positions);
        select(&mut self.info.times, positions);
        select(&mut self.info.padding, positions);
        select(&mut self.info.damaged, positions);
        Ok(())
    }
}

/// The random numbers of one [`Sample`]. Unlike torch's, they do not depend on workers or timing, and are the same
/// after resuming.
#[derive(Debug)]
pub struct Generator(pub(super) Draws);

impl Generator {
    /// 64 random bits, for instance to seed another generator.
    pub fn bits(&mut self) -> u64 {
        self.0.bits()
    }

    /// A whole number from 0 to `most`, inclusive.
    pub fn up_to(&mut self, most: usize) -> usize {
        self.0.up_to(most)
    }

    /// A number that is uniform over the range.
    pub fn between(&mut self, range: Range<f64>) -> f64 {
        self.0.between(range.start, range.end)
    }

    /// `true` with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.between(0.0, 1.0) < probability
    }
}
