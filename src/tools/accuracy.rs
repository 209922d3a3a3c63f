//! Accuracy by video, from several clips and crops of each.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result, require};
use crate::catalog::Label;

/// Top-1 and top-5 accuracy over videos. A video's prediction is the mean of the softmax over its clips and crops.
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

/// What [`Accuracy`] needs of a [`ClipInfo`](crate::ClipInfo).
#[derive(Clone, Debug)]
#[allow(missing_docs, clippy::exhaustive_structs)]
pub struct ScoredClip {
    pub source: String,
    pub video_id: usize,
    pub label: Label,
    pub is_repeat: bool,
    pub is_substitute: bool,
}

impl Accuracy {
    /// No videos yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// As `add`, for a front end: the logits are plain numbers in row-major order.
    ///
    /// # Errors
    ///
    /// As `add`.
    pub fn add_logits(&mut self, clips: &[ScoredClip], shape: &[usize], logits: &[f64]) -> Result<()> {
        require!(
            matches!(*shape, [rows, classes] if rows == clips.len() && classes > 0 && rows * classes == logits.len()),
            "accuracy needs logits of the shape [{}, classes], not {shape:?}",
            clips.len()
        );
        let mut batch = Self::new();
        for (clip, row) in clips.iter().zip(logits.chunks(shape[1])) {
            if !clip.is_repeat && !clip.is_substitute {
                let votes = Votes::of(&clip.label, softmax(row)).map_err(|error| error.in_file(&clip.source))?;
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

fn softmax(logits: &[f64]) -> Vec<f64> {
    let highest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights = logits.iter().map(|logit| (logit - highest).exp());
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}

impl Votes {
    fn of(label: &Label, probabilities: Vec<f64>) -> Result<Self> {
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
        Ok(Self { class, sums: probabilities })
    }

    /// The classes from the likeliest down. The sort is stable.
    fn ranking(&self) -> Vec<usize> {
        let mut classes: Vec<usize> = (0..self.sums.len()).collect();
        classes.sort_by(|&a, &b| self.sums[b].total_cmp(&self.sums[a]));
        classes
    }
}
