//! What a hook is given.

use std::ops::Range;
use std::sync::Arc;

use super::batch::{convert_named, named_tensor};
use super::clip_info::ClipInfo;
use crate::base::array::{Array, Framework};
use crate::base::draws::Draws;
use crate::base::error::{Result, require};
use crate::config::no_such;

/// One clip as a [hook](crate::engine::BuilderOf::hook) sees it. The tensors are as in a [`Batch`](crate::engine::BatchOf),
/// without the first dimension. They lie in the batch's own memory, so changing them in place takes no copy.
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
pub struct SampleOf<T = Array> {
    /// The frames. To keep only some, use [`select_frames`](Self::select_frames).
    pub video: T,
    /// The slow pathway, if asked for.
    pub slow: Option<T>,
    /// The grey frames, if asked for.
    pub gray: Option<T>,
    /// The audio, if asked for and the video has any. It must keep its shape.
    pub audio: Option<T>,
    /// Where the clip came from. The batch's labels, boxes and masks are taken from here.
    pub info: ClipInfo,
    /// The epoch's number.
    pub epoch: u64,
    /// Numbers that depend on the dataset's seed, the epoch and this sample alone.
    pub random: Generator,
    pub(super) time_dimension: usize,
    pub(super) tensors: Vec<(String, T)>,
    pub(super) view_name: Option<Arc<str>>,
    pub(super) later_views: Vec<Self>,
}

impl<T: Framework> SampleOf<T> {
    /// One of the sample's [views](crate::engine::BuilderOf::views). The sample itself is the first.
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

    pub(super) fn convert<New>(self, change: &dyn Fn(T) -> Result<New>) -> Result<SampleOf<New>> {
        Ok(SampleOf {
            video: change(self.video)?,
            slow: self.slow.map(change).transpose()?,
            gray: self.gray.map(change).transpose()?,
            audio: self.audio.map(change).transpose()?,
            info: self.info,
            epoch: self.epoch,
            random: self.random,
            time_dimension: self.time_dimension,
            tensors: convert_named(self.tensors, change)?,
            view_name: self.view_name,
            later_views: self.later_views.into_iter().map(|view| view.convert(change)).collect::<Result<_>>()?,
        })
    }

    /// Adds a tensor, or replaces the one of that name, which may be a collated field.
    /// They are stacked into [`Batch::tensor`](crate::engine::BatchOf::tensor), so every sample needs one. Only their
    /// first dimension may differ: it is padded with zeros, which [`tensor_mask`](crate::engine::BatchOf::tensor_mask) marks.
    pub fn insert(&mut self, name: impl Into<String>, tensor: T) {
        let name = name.into();
        self.tensors.retain(|(other, _)| *other != name);
        self.tensors.push((name, tensor));
    }

    /// A [collated field](crate::engine::BuilderOf::collate_fields), or what this hook or an earlier one has inserted.
    ///
    /// # Errors
    ///
    /// If there is no tensor of this name.
    pub fn tensor(&self, name: &str) -> Result<&T> {
        named_tensor(&self.tensors, name, || self.info.fields.iter().map(|(name, _)| name).collect())
    }

    /// Keeps the frames at these positions of the clip, in this order, with their times, marks and labels. The slow
    /// pathway, anchor windows and audio stay as they are.
    ///
    /// # Errors
    ///
    /// If there is no position, or one is past the clip's end.
    pub fn select_frames(&mut self, positions: &[usize]) -> Result<()> {
        let count = self.info.indices.len();
        require!(!positions.is_empty(), "a clip must keep at least one frame");
        require!(positions.iter().all(|&it| it < count), "a clip of {count} frames has no frames {positions:?}");
        let time = self.time_dimension;
        self.video = T::from_array(self.video.to_array()?.select(time, positions)?)?;
        let gray = self.gray.as_ref().map(T::to_array).transpose()?;
        if let Some(gray) = gray.filter(|gray| gray.shape().get(time) == Some(&count)) {
            self.gray = Some(T::from_array(gray.select(time, positions)?)?);
        }
        self.info.select_frames(positions);
        Ok(())
    }
}

/// The random numbers of one [sample](SampleOf). Unlike torch's, they do not depend on workers or timing, and are the same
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
