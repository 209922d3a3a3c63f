//! What a dataset delivers.

use std::sync::Arc;

use super::clip_info::ClipInfo;
use crate::base::array::Array;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::config::Patches;
use crate::config::{no_such, no_such_tensor};
use crate::media::transform::{Normalization, PixelFormat};

/// Clips stacked along a first dimension, on the dataset's device.
///
/// With [views](crate::engine::BuilderOf::views), this is the first, and [`view`](Self::view) gives each of them.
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
pub struct BatchOf<T = Array> {
    /// `[B, 3, T, H, W]`, unless the transform says otherwise. With [`patches`](crate::engine::BuilderOf::patches) it is
    /// `[patches, values]`, for all views of pictures, row by row. It is empty where `videos` or the first view has the clips.
    pub video: T,
    /// Under a [token budget](crate::engine::BuilderOf::token_budget), without patches: each row's clip, at its own size
    /// and length. One that is absent has no frames.
    pub videos: Vec<T>,
    /// `[clips, 3]`, `i64`, beside patches: how many each clip has in time, down and across. Absent clips are left out.
    pub grid_thw: Option<T>,
    /// The slow pathway, for [`Frames::slow_pathway`](crate::Frames::slow_pathway).
    pub slow: Option<T>,
    /// One channel: the same frames for [`Color::RgbAndGray`](crate::Color::RgbAndGray), or anchor windows end to end.
    pub gray: Option<T>,
    /// `[B, S]` or `[B, channels, S]`, if audio was asked for. Silence where a video has none.
    pub audio: Option<T>,
    /// `[B]`, boolean, beside `audio`.
    pub has_audio: Option<T>,
    /// `[B]`, `i64`, with [`clip_audio`](crate::engine::BuilderOf::clip_audio): the samples that are each clip's own.
    pub audio_lengths: Option<T>,
    /// Classes: `[B]`, `i64`. Several classes: `[B, classes]`, `f32`, 0 or 1. Scores: `[B]`, `f32`.
    /// A missing class is -1, and a missing score NaN.
    pub labels: T,
    /// `[B, classes]`, `f32`, in training with [`mixup`](crate::engine::BuilderOf::mixup) or
    /// [`label_smoothing`](crate::engine::BuilderOf::label_smoothing). `labels` and `clips` stay those of each row's own clip.
    pub soft_labels: Option<T>,
    /// `[B, T, classes]`, `f32`, if the catalog has [labelled segments](crate::Entry::with_labeled_segments): 0 or 1,
    /// unless clips are mixed.
    pub frame_labels: Option<T>,
    /// `[K, 5]`, `f32`, if the catalog has boxes: the clip's row in the batch, and x1, y1, x2, y2, as RoIAlign takes them.
    pub boxes: Option<T>,
    /// `[K, classes]`, `f32`, 0 or 1, beside `boxes`.
    pub box_labels: Option<T>,
    /// `[B, T]`, boolean: frames that only make up for a short video.
    pub padding: T,
    /// `[B, T]`, boolean: frames that are replaced, concealed, or predicted from such a frame.
    pub damaged: T,
    /// `[B, T]`, boolean: frames that are blank, since they have no labels or the entry lacks the view's video.
    pub absent: T,
    /// One for each of the dataset's [`masks`](crate::engine::BuilderOf::masks).
    pub masks: Vec<MaskOf<T>>,
    /// Where each clip came from.
    pub clips: Vec<ClipInfo>,
    pub(crate) catalog: Catalog,
    pub(crate) appearance: (PixelFormat, Option<Normalization>),
    pub(crate) has_labels: bool,
    /// Those that `grid_thw` counts.
    pub(super) patches: Option<Patches>,
    pub(super) tensors: Vec<(String, T)>,
    pub(super) tensor_masks: Vec<(String, T)>,
    pub(super) view_name: Option<Arc<str>>,
    pub(super) later_views: Vec<Self>,
}

/// The patches that one [`Masking`](crate::Masking) hides in a batch. They are numbered by time, then row, then column.
#[derive(Debug)]
#[non_exhaustive]
pub struct MaskOf<T = Array> {
    /// `[B, times, rows, columns]`, boolean.
    pub hidden: T,
    /// `[B, n]`, `i64`: the numbers of the patches that are shown, cut to the fewest that a clip of the batch has.
    pub context: T,
    /// The same for the hidden ones.
    pub target: T,
}

impl<T> BatchOf<T> {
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

    /// A [collated field](crate::engine::BuilderOf::collate_fields), or what a hook has [inserted](crate::engine::SampleOf::insert).
    ///
    /// # Errors
    ///
    /// If there is no tensor of this name.
    pub fn tensor(&self, name: &str) -> Result<&T> {
        named_tensor(&self.tensors, name, || self.catalog.field_names())
    }

    /// Boolean, and true where that [`tensor`](Self::tensor) is neither padding nor missing. A field's has the field's
    /// shape, that of a hook's tensor is `[B, length]`, and that of `log_mel` is `[B, frames]`.
    ///
    /// # Errors
    ///
    /// If there is no such tensor.
    pub fn tensor_mask(&self, name: &str) -> Result<&T> {
        named_tensor(&self.tensor_masks, name, || self.catalog.field_names())
    }

    /// All that [`tensor`](Self::tensor) gives, with their names.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &T)> {
        self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor))
    }

    /// Changes every tensor, those of all views included.
    ///
    /// # Errors
    ///
    /// The first that `change` gives.
    pub fn convert<New>(self, change: &dyn Fn(T) -> Result<New>) -> Result<BatchOf<New>> {
        let optional = |tensor: Option<T>| tensor.map(change).transpose();
        let mask = |MaskOf { hidden, context, target }| {
            Ok(MaskOf { hidden: change(hidden)?, context: change(context)?, target: change(target)? })
        };
        Ok(BatchOf {
            video: change(self.video)?,
            videos: self.videos.into_iter().map(change).collect::<Result<_>>()?,
            grid_thw: optional(self.grid_thw)?,
            slow: optional(self.slow)?,
            gray: optional(self.gray)?,
            audio: optional(self.audio)?,
            has_audio: optional(self.has_audio)?,
            audio_lengths: optional(self.audio_lengths)?,
            labels: change(self.labels)?,
            soft_labels: optional(self.soft_labels)?,
            frame_labels: optional(self.frame_labels)?,
            boxes: optional(self.boxes)?,
            box_labels: optional(self.box_labels)?,
            padding: change(self.padding)?,
            damaged: change(self.damaged)?,
            absent: change(self.absent)?,
            masks: self.masks.into_iter().map(mask).collect::<Result<_>>()?,
            clips: self.clips,
            catalog: self.catalog,
            appearance: self.appearance,
            patches: self.patches,
            tensors: convert_named(self.tensors, change)?,
            tensor_masks: convert_named(self.tensor_masks, change)?,
            has_labels: self.has_labels,
            view_name: self.view_name,
            later_views: self.later_views.into_iter().map(|view| view.convert(change)).collect::<Result<_>>()?,
        })
    }
}

pub(super) fn convert_named<T, New>(
    tensors: Vec<(String, T)>,
    change: &dyn Fn(T) -> Result<New>,
) -> Result<Vec<(String, New)>> {
    tensors.into_iter().map(|(name, tensor)| Ok((name, change(tensor)?))).collect()
}

pub(super) fn named_tensor<'a, T>(
    tensors: &'a [(String, T)],
    name: &str,
    fields: impl Fn() -> Vec<&'a str>,
) -> Result<&'a T> {
    let found = tensors.iter().find(|(own, _)| own == name).map(|(_, tensor)| tensor);
    let known = || tensors.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>();
    found.ok_or_else(|| no_such_tensor(name, &known(), &fields()))
}
