//! Where the clip cache is, and how large it may be.

use std::path::PathBuf;

/// A folder on local disk where one pass over a video leaves the clips that later epochs will want.
///
/// The samples are those that come without it. Their pixels are the same too, or within half an 8-bit level.
///
/// ```
/// use tch_video::{Catalog, ClipCache, ClipDataset, Entry, Transform};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// # let scratch = tempfile::tempdir()?;
///
/// let dataset = ClipDataset::builder(videos)
///     .transform(Transform::new().random_resized_crop(64))
///     .clip_cache(ClipCache::new(scratch.path(), 4 << 30).epochs(3))
///     .build()?;
/// for number in 0..3 {
///     let mut epoch = dataset.epoch(number);
///     for batch in &mut epoch {
///         batch?;
///     }
///     assert_eq!(epoch.stats().frames_decoded > 0, number == 0);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ClipCache {
    pub(crate) folder: PathBuf,
    pub(crate) max_bytes: u64,
    pub(crate) epochs: Option<u64>,
}

impl ClipCache {
    /// A cache whose files in `folder` never take more than `max_bytes`. Ranks can share the folder, and then share
    /// that bound. If the folder cannot be used, the dataset warns and decodes.
    pub fn new(folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        Self { folder: folder.into(), max_bytes, epochs: None }
    }

    /// Says that the run has the epochs `0..count`, so that nothing is cut for a later one. Without it, the run ends
    /// with the range given to [`ClipDataset::epochs`](crate::ClipDataset::epochs), if any.
    pub fn epochs(mut self, count: u64) -> Self {
        self.epochs = Some(count);
        self
    }
}
