//! The tch front end: the engine's types, with tensors for arrays. Nothing else in the crate names tch.

mod accuracy;
mod batch;
mod device;
#[cfg(test)]
mod published_sampling;
mod tensor;
mod writing;

pub use ::tch;
use tch::Tensor;

pub use self::writing::{VideoWriter, write_video};
use crate::loader::{BatchOf, BuilderOf, DatasetOf, EpochOf, EpochsOf, MaskOf, SampleOf};
use crate::media::video::{AnchorClipOf, ClipOf, FrameIterOf, FrameOf, VideoOf};

/// A video that is decoded on demand. [`VideoOf`] has an example.
pub type EncodedVideo = VideoOf<Tensor>;
/// Frames of one video, with their audio if it was asked for.
pub type Clip = ClipOf<Tensor>;
/// One frame from [`iter_frames`](VideoOf::iter_frames).
pub type Frame = FrameOf<Tensor>;
/// The iterator of [`iter_frames`](VideoOf::iter_frames).
pub type FrameIter<'a> = FrameIterOf<'a, Tensor>;
/// The result of [`anchor_windows`](VideoOf::anchor_windows).
pub type AnchorClip = AnchorClipOf<Tensor>;

/// Batches of clips, loaded ahead on worker threads. [`DatasetOf`] has an example.
pub type ClipDataset = DatasetOf<Tensor>;
/// Sets up a [`ClipDataset`].
pub type ClipDatasetBuilder = BuilderOf<Tensor>;
/// The batches of one epoch, in order.
pub type Epoch = EpochOf<Tensor>;
/// The epochs of a range.
pub type Epochs = EpochsOf<Tensor>;
/// Clips stacked along a first dimension, on the dataset's device.
pub type Batch = BatchOf<Tensor>;
/// The patches that one [`Masking`](crate::Masking) hides in a batch.
pub type Mask = MaskOf<Tensor>;
/// One clip as a [hook](BuilderOf::hook) sees it.
pub type Sample = SampleOf<Tensor>;
