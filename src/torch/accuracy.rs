//! Accuracy by video, from several clips and crops of each.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::base::error::{Error, Result, require};
use crate::catalog::Label;
use crate::loader::ClipInfo;

/// Top-1 and top-5 accuracy over videos. A video's prediction is the mean of the softmax over its clips and crops.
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
/// With several ranks, send each one's `Accuracy` to one of them in any serde format, and [`merge`](Self::merge) them.
/// That form is for sending between the ranks of a job, not for storing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    /// By `video_id`.
    videos: BTreeMap<usize, Votes>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Votes {
    class: usize,
    /// For each class, the sum of its probabilities over the video's clips.
    sums: Vec<f64>,
}

impl Accuracy {
    /// No videos yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts a batch's clips, given the model's `[B, classes]` logits on any device. For a model that ends in a softmax,
    /// pass the logarithm of its output.
    ///
    /// Repeats and substitutes are left out, since they would count some videos' clips twice.
    ///
    /// # Errors
    ///
    /// If the logits have another shape or are not numbers, or a clip's label is not one of their classes. Nothing of
    /// the batch is counted then.
    pub fn add(&mut self, clips: &[ClipInfo], logits: &Tensor) -> Result<()> {
        let shape = logits.size();
        require!(
            matches!(shape[..], [rows, classes] if rows == clips.len() as i64 && classes > 0),
            "accuracy needs logits of the shape [{}, classes], not {shape:?}",
            clips.len()
        );
        let probabilities = logits.f_detach()?.f_to_device(Device::Cpu)?.f_softmax(1, Kind::Double)?;
        let probabilities = Vec::<f64>::try_from(probabilities.f_flatten(0, 1)?)?;
        let mut batch = Self::new();
        for (clip, row) in clips.iter().zip(probabilities.chunks(shape[1] as usize)) {
            if !clip.is_repeat && !clip.is_substitute {
                let votes = Votes::of(&clip.label, row).map_err(|error| error.in_file(&clip.source))?;
                batch.merge(Self { videos: [(clip.video_id, votes)].into() })?;
            }
        }
        self.merge(batch)
    }

    /// Adds what another rank has counted from the same catalog. A video's clips can be spread over ranks.
    ///
    /// # Errors
    ///
    /// If the two disagree on the number of classes, or on a video's class. Nothing is added then.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        let known_classes = self.class_count().or(other.class_count()).unwrap_or_default();
        for (video, votes) in &other.videos {
            let classes = votes.sums.len();
            require!(
                classes == known_classes,
                "accuracy got logits for {known_classes} classes, and then for {classes}"
            );
            require!(
                self.videos.get(video).is_none_or(|own| own.class == votes.class),
                "video {video} came with two different classes: accuracy is over one catalog, with one class a video"
            );
        }
        for (video, votes) in other.videos {
            match self.videos.entry(video) {
                Entry::Vacant(place) => _ = place.insert(votes),
                Entry::Occupied(own) => {
                    for (sum, more) in own.into_mut().sums.iter_mut().zip(votes.sums) {
                        *sum += more;
                    }
                }
            }
        }
        Ok(())
    }

    /// The videos with at least one counted clip. One that could not be read is not among them.
    pub fn video_count(&self) -> usize {
        self.videos.len()
    }

    /// The share of videos whose class is among the `k` likeliest, or NaN if there are no videos. Of classes that are
    /// equally likely, the lower one comes first.
    pub fn top(&self, k: usize) -> f64 {
        let is_right = |votes: &&Votes| votes.ranking().iter().take(k).any(|&class| class == votes.class);
        self.videos.values().filter(is_right).count() as f64 / self.videos.len() as f64
    }

    /// Counts of videos, as `[true class][predicted class]`.
    pub fn confusion(&self) -> Vec<Vec<usize>> {
        let classes = self.class_count().unwrap_or_default();
        let mut counts = vec![vec![0; classes]; classes];
        for votes in self.videos.values() {
            counts[votes.class][votes.ranking()[0]] += 1;
        }
        counts
    }

    fn class_count(&self) -> Option<usize> {
        self.videos.values().next().map(|votes| votes.sums.len())
    }
}

impl Votes {
    fn of(label: &Label, probabilities: &[f64]) -> Result<Self> {
        let &[class] = label.classes() else {
            return Err(Error::argument(format!(
                "accuracy needs one class for each video, but its label is {label:?}"
            )));
        };
        require!(
            class < probabilities.len(),
            "its class is {class}, but there are only {} logits",
            probabilities.len()
        );
        require!(!probabilities.iter().any(|it| it.is_nan()), "the model's logits for it are NaN or infinite");
        Ok(Self { class, sums: probabilities.to_vec() })
    }

    /// The classes from the likeliest down. The sort is stable.
    fn ranking(&self) -> Vec<usize> {
        let mut classes: Vec<usize> = (0..self.sums.len()).collect();
        classes.sort_by(|&a, &b| self.sums[b].total_cmp(&self.sums[a]));
        classes
    }
}
