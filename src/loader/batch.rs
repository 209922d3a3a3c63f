//! What a dataset delivers.

use std::sync::Arc;

use tch::{Device, Tensor};

use super::clip_info::ClipInfo;
use super::views::no_such;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::media::transform::{Normalization, PixelFormat};

/// Clips stacked along a first dimension, on the dataset's device.
///
/// With [views](crate::ClipDatasetBuilder::views), this is the first, and [`view`](Self::view) gives each of them.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Frames, Transform};
/// # let videos = Catalog::from_entries(["tests/corpus/files/h264_baseline.mp4"; 2].map(Entry::new))?;
/// let builder = ClipDataset::builder(videos).frames(Frames::strided(8, 2)).transform(Transform::new().resize(32));
/// let batch = builder.batch_size(2).build()?.epoch(0).next().unwrap()?;
/// assert_eq!((batch.video.size(), batch.damaged.size()), (vec![2, 3, 8, 32, 32], vec![2, 8]));
/// println!("frames {:?} of {}", batch.clips[0].indices, batch.clips[0].source);
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch {
    /// `[B, 3, T, H, W]`, unless the transform says otherwise.
    pub video: Tensor,
    /// The slow pathway, for [`Frames::slow_pathway`](crate::Frames::slow_pathway).
    pub slow: Option<Tensor>,
    /// One channel: the same frames for [`Color::RgbAndGray`](crate::Color::RgbAndGray), or anchor windows end to end.
    pub gray: Option<Tensor>,
    /// `[B, S]`, if audio was asked for. Silence where a video has none.
    pub audio: Option<Tensor>,
    /// `[B]`, boolean, beside `audio`.
    pub has_audio: Option<Tensor>,
    /// Classes: `[B]`, `i64`. Several classes: `[B, classes]`, `f32`, 0 or 1. Scores: `[B]`, `f32`.
    /// A missing class is -1, and a missing score NaN.
    pub labels: Tensor,
    /// `[B, classes]`, `f32`, in training with [`mixup`](crate::ClipDatasetBuilder::mixup) or
    /// [`label_smoothing`](crate::ClipDatasetBuilder::label_smoothing). `labels` and `clips` stay those of each row's own clip.
    pub soft_labels: Option<Tensor>,
    /// `[B, T, classes]`, `f32`, 0 or 1, if the catalog has [labelled segments](crate::Entry::with_labeled_segments).
    pub frame_labels: Option<Tensor>,
    /// `[K, 5]`, `f32`, if the catalog has boxes: the clip's row in the batch, and x1, y1, x2, y2, as RoIAlign takes them.
    pub boxes: Option<Tensor>,
    /// `[K, classes]`, `f32`, 0 or 1, beside `boxes`.
    pub box_labels: Option<Tensor>,
    /// `[B, T]`, boolean: frames that only make up for a short video.
    pub padding: Tensor,
    /// `[B, T]`, boolean: frames that are replaced, concealed, or predicted from such a frame.
    pub damaged: Tensor,
    /// One for each of the dataset's [`masks`](crate::ClipDatasetBuilder::masks).
    pub masks: Vec<Mask>,
    /// Where each clip came from.
    pub clips: Vec<ClipInfo>,
    pub(crate) catalog: Catalog,
    pub(crate) appearance: (PixelFormat, Option<Normalization>),
    pub(super) tensors: Vec<(String, Tensor)>,
    pub(super) view_name: Option<Arc<str>>,
    pub(super) later_views: Vec<Batch>,
}

/// The patches that one [`Masking`](crate::Masking) hides in a batch. They are numbered by time, then row, then column.
#[derive(Debug)]
#[non_exhaustive]
pub struct Mask {
    /// `[B, times, rows, columns]`, boolean.
    pub hidden: Tensor,
    /// `[B, n]`, `i64`: the numbers of the patches that are shown, cut to the fewest that a clip of the batch has.
    pub context: Tensor,
    /// The same for the hidden ones.
    pub target: Tensor,
}

impl Batch {
    /// The clips of one view, with their own masks, geometry and boxes. Its rows are those of this batch.
    ///
    /// # Errors
    ///
    /// If there is no view of this name.
    pub fn view(&self, name: &str) -> Result<&Self> {
        let found = self.views().find(|(own, _)| *own == name).map(|(_, view)| view);
        found.ok_or_else(|| no_such("view", name, &self.views().map(|(name, _)| name).collect::<Vec<_>>()))
    }

    /// All views with their names, in the order given. None, if the dataset has no views.
    pub fn views(&self) -> impl Iterator<Item = (&str, &Self)> {
        std::iter::once(self).chain(&self.later_views).filter_map(|view| Some((view.view_name.as_deref()?, view)))
    }

    /// A [collated field](crate::ClipDatasetBuilder::collate_fields), or what a hook has [inserted](crate::Sample::insert).
    ///
    /// # Errors
    ///
    /// If there is no tensor of this name.
    pub fn tensor(&self, name: &str) -> Result<&Tensor> {
        named_tensor(&self.tensors, name)
    }

    /// Moves every tensor, those of all views included. The builder's [`device`](crate::ClipDatasetBuilder::device)
    /// is faster for a GPU, since it copies from pinned memory.
    ///
    /// # Errors
    ///
    /// If libtorch cannot use the device.
    pub fn to_device(mut self, device: Device) -> Result<Self> {
        for tensor in self.own_tensors() {
            *tensor = tensor.f_to_device(device)?;
        }
        self.later_views = self.later_views.into_iter().map(|view| view.to_device(device)).collect::<Result<_>>()?;
        Ok(self)
    }

    pub(super) fn own_tensors(&mut self) -> impl Iterator<Item = &mut Tensor> {
        // Without `..`, so that a new field cannot be forgotten.
        let Self {
            video,
            slow,
            gray,
            audio,
            has_audio,
            labels,
            soft_labels,
            frame_labels,
            boxes,
            box_labels,
            padding,
            damaged,
            masks,
            tensors,
            clips: _,
            catalog: _,
            appearance: _,
            view_name: _,
            later_views: _,
        } = self;
        let optional =
            [slow, gray, audio, has_audio, soft_labels, frame_labels, boxes, box_labels].into_iter().flatten();
        let of_masks = masks.iter_mut().flat_map(|Mask { hidden, context, target }| [hidden, context, target]);
        let named = tensors.iter_mut().map(|(_, tensor)| tensor);
        [video, labels, padding, damaged].into_iter().chain(optional).chain(of_masks).chain(named)
    }
}

pub(super) fn named_tensor<'a>(tensors: &'a [(String, Tensor)], name: &str) -> Result<&'a Tensor> {
    let found = tensors.iter().find(|(own, _)| own == name).map(|(_, tensor)| tensor);
    found.ok_or_else(|| no_such("tensor", name, &tensors.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>()))
}
