//! Accuracy from tensors of logits.

use tch::{Device, Kind, Tensor};

use crate::base::array::Framework;
use crate::base::error::Result;
use crate::loader::ClipInfo;
use crate::tools::accuracy::{Accuracy, ScoredClip};

impl Accuracy {
    /// Counts a batch's clips, given the model's `[B, classes]` logits on any device. For a model that ends in a softmax,
    /// pass the logarithm of its output.
    ///
    /// Repeats and substitutes are left out, since they would count some videos' clips twice.
    ///
    /// ```
    /// use tch_video::{Accuracy, Catalog, ClipDataset, Mode, Sampler, Transform};
    /// # use tch_video::{Entry, Label, tch::{Kind, Tensor}};
    /// # let entry = |class| Entry::new("tests/corpus/files/h264_baseline.mp4").with_label(Label::Class(class));
    /// # let videos = Catalog::from_entries([entry(0), entry(1)])?;
    /// # let model = |video: &Tensor| video.mean_dim([2, 3, 4].as_slice(), false, Kind::Float).narrow(1, 0, 2);
    ///
    /// let dataset = ClipDataset::builder(videos)
    ///     .mode(Mode::Evaluation)
    ///     .sampler(Sampler::evenly(2))
    ///     .transform(Transform::new().short_side(16).three_crop(16))
    ///     .batch_size(4)
    ///     .build()?;
    /// let mut accuracy = Accuracy::new();
    /// for batch in dataset.epoch(0) {
    ///     let batch = batch?;
    ///     accuracy.add(&batch.clips, &model(&batch.video))?;
    /// }
    /// assert_eq!((accuracy.video_count(), accuracy.top(1), accuracy.top(5)), (2, 0.5, 1.0));
    /// # Ok::<(), tch_video::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the logits have another shape or are not numbers, or a clip's label is not one of their classes. Nothing of
    /// the batch is counted then.
    pub fn add(&mut self, clips: &[ClipInfo], logits: &Tensor) -> Result<()> {
        let scored = |clip: &ClipInfo| ScoredClip {
            source: clip.source.to_string(),
            video_id: clip.video_id,
            label: clip.label.clone(),
            is_repeat: clip.is_repeat,
            is_substitute: clip.is_substitute,
        };
        let numbers = logits.f_detach()?.f_to_device(Device::Cpu)?.f_to_kind(Kind::Double)?.f_reshape([-1])?;
        self.add_logits(&clips.iter().map(scored).collect::<Vec<_>>(), &logits.lengths()?, &Vec::try_from(numbers)?)
    }
}
