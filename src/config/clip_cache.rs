//! Where the clip cache is, and how large it may be.

use std::fmt;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::base::size::ByteSize;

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct ClipCache {
    pub(crate) folder: PathBuf,
    #[serde(rename = "size", deserialize_with = "ByteSize::deserialize_bytes")]
    pub(crate) max_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) epochs: Option<u64>,
}

impl ClipCache {
    /// A cache whose files in `folder` never take more than `max_bytes`. Ranks can share the folder, and then share
    /// that bound. If the folder cannot be used, the dataset warns and decodes.
    pub fn new(folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        Self { folder: folder.into(), max_bytes, epochs: None }
    }

    /// Says that the run has the epochs `0..count`, so that nothing is cut for a later one. Without it, the run ends
    /// with the range given to [`ClipDataset::epochs`](crate::engine::DatasetOf::epochs), if any.
    pub fn epochs(mut self, count: u64) -> Self {
        self.epochs = Some(count);
        self
    }
}

/// Whether there is a clip cache. `Off` is written `false`, and overrules a cache that an earlier table has set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum CacheChoice {
    Off,
    On(ClipCache),
}

impl CacheChoice {
    pub fn cache(&self) -> Option<&ClipCache> {
        if let Self::On(cache) = self { Some(cache) } else { None }
    }
}

impl Serialize for CacheChoice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Off => false.serialize(serializer),
            Self::On(cache) => cache.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for CacheChoice {
    // An untagged enum would hide which key of the table is wrong.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ChoiceVisitor)
    }
}

struct ChoiceVisitor;

impl<'de> de::Visitor<'de> for ChoiceVisitor {
    type Value = CacheChoice;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of folder and size, or false")
    }

    fn visit_bool<E: de::Error>(self, on: bool) -> Result<CacheChoice, E> {
        if on { Err(E::invalid_value(de::Unexpected::Bool(on), &self)) } else { Ok(CacheChoice::Off) }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<CacheChoice, A::Error> {
        ClipCache::deserialize(MapAccessDeserializer::new(table)).map(CacheChoice::On)
    }
}
