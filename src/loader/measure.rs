//! Opens the videos whose length or size the schedule needs, and the catalog's fields do not give.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bucketing::{self, StatedSizes};
use super::cameras::Camera;
use super::plan::Planner;
use super::readers::{EpochStart, Readers};
use super::schedule::Bucketing;
use super::substitute::is_tolerable;
use super::videos::SampleVideos;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt::{self, Cancel, Scope};
use crate::base::parallel;
use crate::config::Settings;

const TRIES: usize = 3;

/// A resume state keeps these, so that its epoch goes on as it began even if a video has been lost since.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Measures {
    /// For each entry, if there are buckets.
    pub buckets: Option<Arc<[u16]>>,
    /// For each entry, if the sampler does not announce them.
    pub clips: Option<Arc<[u32]>>,
    /// The entries that could not be measured. Each stands in the epoch as one clip, by default in the first bucket.
    pub unread: BTreeSet<usize>,
    /// Otherwise they follow from the catalog.
    pub needed_files: bool,
}

impl Measures {
    /// With the error of each entry that is unread.
    pub fn take(settings: &Settings, readers: &Readers) -> Result<(Self, BTreeMap<usize, Error>)> {
        let has_buckets = !settings.buckets.is_empty();
        let counts_clips = settings.sampler.clips_per_video().is_none();
        if !has_buckets && !counts_clips {
            return Ok(Default::default());
        }
        let stated = StatedSizes::of(settings);
        let measure = |entry| {
            let mut bucket = if has_buckets { stated.bucket(entry) } else { Some(0) };
            let needs_file = bucket.is_none() || counts_clips;
            let clips = needs_file.then(|| {
                examine(settings, readers, entry, |cameras| {
                    let bucket =
                        *bucket.insert(bucket.map_or_else(|| bucketing::measured(settings, entry, cameras), Ok)?);
                    match counts_clips && bucket != Bucketing::LEFT_OUT {
                        true => Planner { settings, cameras }.count_clips(entry, bucket.into()),
                        false => Ok(0),
                    }
                })
            });
            (bucket.unwrap_or(0), clips)
        };
        let measured = parallel::map(settings.catalog.len(), settings.workers.max(settings.fetchers), measure);

        let mut errors = BTreeMap::new();
        for (entry, (_, clips)) in measured.iter().enumerate() {
            if let Some(Err(error)) = clips {
                errors.insert(entry, tolerate(error.clone(), settings.rank.world_size())?);
            }
        }
        let count =
            |(_, clips): &(_, Option<Result<usize>>)| if let Some(Ok(count)) = clips { *count as u32 } else { 1 };
        let measures = Self {
            buckets: has_buckets.then(|| measured.iter().map(|(bucket, _)| *bucket).collect()),
            clips: counts_clips.then(|| measured.iter().map(count).collect()),
            unread: errors.keys().copied().collect(),
            needed_files: measured.iter().any(|(_, clips)| clips.is_some()),
        };
        Ok((measures, errors))
    }

    /// These measures, with the `earlier` ones for each entry that was unread then or is now.
    pub fn restored(&self, earlier: &Self) -> Self {
        fn restore<T: Copy>(now: &Option<Arc<[T]>>, then: &Option<Arc<[T]>>, entries: &[usize]) -> Option<Arc<[T]>> {
            let mut values = now.as_deref()?.to_vec();
            if let Some(then) = then.as_ref().filter(|then| then.len() == values.len()) {
                entries.iter().filter(|&&entry| entry < then.len()).for_each(|&entry| values[entry] = then[entry]);
            }
            Some(values.into())
        }
        let entries: Vec<usize> = self.unread.union(&earlier.unread).copied().collect();
        Self {
            buckets: restore(&self.buckets, &earlier.buckets, &entries),
            clips: restore(&self.clips, &earlier.clips, &entries),
            unread: earlier.unread.clone(),
            needed_files: self.needed_files,
        }
    }
}

/// Opens an entry's videos, with a few tries, and asks something of them.
fn examine<T>(
    settings: &Settings,
    readers: &Readers,
    entry: usize,
    ask: impl FnOnce(&[Camera]) -> Result<T>,
) -> Result<T> {
    let _scope = Scope::enter(&Cancel::current(), Some(settings.deadline));
    interrupt::check()?;
    let open = || SampleVideos::open(settings, readers, entry, EpochStart::now());
    let mut videos = open();
    for _ in 1..TRIES {
        if videos.as_ref().is_err_and(may_pass) {
            videos = open();
        }
    }
    videos.and_then(|videos| ask(&videos.cameras)).map_err(|error| error.in_file(settings.catalog.source(entry)))
}

/// Ranks never talk, so they can only put up with a failure that all of them see.
fn tolerate(error: Error, world_size: usize) -> Result<Error> {
    if !is_tolerable(&error) {
        return Err(error);
    }
    let is_missing = error.kind() == ErrorKind::NotFound;
    if world_size > 1 && (is_missing || may_pass(&error)) {
        let message = format!(
            "{}; its clips cannot be counted, so this rank could disagree with the others on the number of batches{}",
            error.message(),
            if is_missing { ": restore it, or leave it out on all ranks with Catalog::filter" } else { "" }
        );
        return Err(Error::new(error.kind(), message).in_file(error.file().unwrap_or_default()).quoting(error));
    }
    Ok(error)
}

/// Whether another try might not meet this error.
fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io | ErrorKind::TimedOut | ErrorKind::Changed)
}
