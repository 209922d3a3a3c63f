//! Sorts an epoch's samples into batches of one bucket each, and deals those to the ranks.

use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

/// Which bucket each video is in.
#[derive(Clone, Debug)]
pub(crate) struct Bucketing {
    /// A number past the last bucket leaves the video out.
    pub of_video: Arc<[u16]>,
    pub batch_sizes: Vec<usize>,
}

impl Bucketing {
    pub const LEFT_OUT: u16 = u16::MAX;

    pub fn bucket_of(&self, video: usize) -> Option<usize> {
        Some(usize::from(self.of_video[video])).filter(|&bucket| bucket < self.batch_sizes.len())
    }

    pub fn left_out(&self) -> impl Iterator<Item = usize> {
        (0..self.of_video.len()).filter(|&video| self.bucket_of(video).is_none())
    }

    /// Resume states hold this, so it must never change.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        for &size in &self.batch_sizes {
            hasher.update(&(size as u64).to_le_bytes());
        }
        for bucket in self.of_video.iter() {
            hasher.update(&bucket.to_le_bytes());
        }
        hasher.digest()
    }
}

/// Batches of samples, which are named by their place in the epoch's sequence.
pub(super) struct BucketBatches {
    samples: Vec<u64>,
    /// Each batch's first sample, and then their number.
    starts: Vec<usize>,
}

impl BucketBatches {
    /// A batch is complete as soon as its bucket has enough samples. Those that stay short come last, or are dropped.
    pub fn fill(
        bucketing: &Bucketing,
        samples_and_videos: impl Iterator<Item = (u64, usize)>,
        drop_last: bool,
    ) -> Self {
        let mut batches = Self { samples: Vec::new(), starts: vec![0] };
        let mut waiting = vec![Vec::new(); bucketing.batch_sizes.len()];
        for (sample, video) in samples_and_videos {
            let Some(bucket) = bucketing.bucket_of(video) else { continue };
            waiting[bucket].push(sample);
            if waiting[bucket].len() == bucketing.batch_sizes[bucket] {
                batches.push(&mut waiting[bucket]);
            }
        }
        for rest in waiting.iter_mut().filter(|rest| !drop_last && !rest.is_empty()) {
            batches.push(rest);
        }
        batches
    }

    /// Every `world_size`-th batch, and whether it is a repeat. All ranks get as many: the last step is dropped, or
    /// is filled up with batches from the start.
    pub fn of_rank(&self, rank: usize, world_size: usize, drop_last: bool) -> impl Iterator<Item = (&[u64], bool)> {
        let count = self.starts.len() - 1;
        let steps = if drop_last { count / world_size } else { count.div_ceil(world_size) };
        (0..steps).map(move |step| {
            let batch = step * world_size + rank;
            (&self.samples[self.span(batch % count)], batch >= count)
        })
    }

    fn span(&self, batch: usize) -> Range<usize> {
        self.starts[batch]..self.starts[batch + 1]
    }

    fn push(&mut self, samples: &mut Vec<u64>) {
        self.samples.append(samples);
        self.starts.push(self.samples.len());
    }
}
