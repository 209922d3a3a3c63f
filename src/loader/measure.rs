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
use super::tokens::TokenCounter;
use super::videos::SampleVideos;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt::{self, Cancel, Scope};
use crate::base::parallel;
use crate::config::Settings;

const TRIES: usize = 3;
/// Reading an entry's fields takes too little time to hand them to threads one by one.
const ENTRIES_AT_ONCE: usize = 4096;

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
    /// For each entry, under a token budget. A resume state has them after all the rest.
    #[serde(skip)]
    pub tokens: Option<Arc<[u32]>>,
}

/// Of one entry. What is `None` takes its file to tell.
#[derive(Clone, Copy)]
struct Measure {
    bucket: Option<u16>,
    clips: Option<u32>,
    tokens: Option<u32>,
}

impl Measure {
    fn complete(&mut self, planner: Planner, counter: &TokenCounter, entry: usize) -> Result<()> {
        let Planner { settings, cameras } = planner;
        let bucket =
            *self.bucket.insert(self.bucket.map_or_else(|| bucketing::measured(settings, entry, cameras), Ok)?);
        if self.clips.is_none() {
            let is_left_out = bucket == Bucketing::LEFT_OUT;
            self.clips = Some(if is_left_out { 0 } else { planner.count_clips(entry, bucket.into())? as u32 });
        }
        if self.tokens.is_none() {
            self.tokens = Some(if self.clips == Some(0) { 0 } else { counter.most(settings, entry, cameras)? });
        }
        Ok(())
    }
}

impl Measures {
    /// With the error of each entry that is unread. Files are opened by this many `threads`.
    pub fn take(
        settings: &Settings,
        readers: &Readers,
        counter: &TokenCounter,
        threads: usize,
    ) -> Result<(Self, BTreeMap<usize, Error>)> {
        let has_buckets = !settings.buckets.is_empty();
        let counts_clips = settings.sampler.clips_per_video().is_none();
        let counts_tokens = settings.token_budget().is_some();
        if !has_buckets && !counts_clips && !counts_tokens {
            return Ok(Default::default());
        }
        let len = settings.catalog.len();
        let stated = StatedSizes::of(settings);
        let stated_tokens =
            |entry| counter.most(settings, entry, &[stated.camera(entry).filter(|_| !counts_clips)?]).ok();
        let by_fields = |entry| Measure {
            bucket: if has_buckets { stated.bucket(entry) } else { Some(0) },
            clips: (!counts_clips).then_some(1),
            tokens: if counts_tokens { stated_tokens(entry) } else { Some(0) },
        };
        let chunks = parallel::map(len.div_ceil(ENTRIES_AT_ONCE), settings.workers, |chunk| {
            let entries = chunk * ENTRIES_AT_ONCE..len.min((chunk + 1) * ENTRIES_AT_ONCE);
            interrupt::check().map(|()| entries.map(by_fields).collect::<Vec<_>>())
        });
        let mut measured = Vec::with_capacity(len);
        chunks.into_iter().try_for_each(|chunk| chunk.map(|chunk| measured.extend(chunk)))?;

        let needs_file = |it: &Measure| it.bucket.is_none() || it.clips.is_none() || it.tokens.is_none();
        let to_open: Vec<usize> = (0..len).filter(|&entry| needs_file(&measured[entry])).collect();
        let opened = parallel::map(to_open.len(), threads, |nth| {
            let entry = to_open[nth];
            let mut measure = measured[entry];
            let complete = |cameras: &[Camera]| measure.complete(Planner { settings, cameras }, counter, entry);
            let outcome = examine(settings, readers, entry, complete);
            (measure, outcome)
        });
        let mut errors = BTreeMap::new();
        for (&entry, (measure, outcome)) in to_open.iter().zip(opened) {
            measured[entry] = measure;
            if let Err(error) = outcome {
                errors.insert(entry, tolerate(error, settings.rank.world_size())?);
            }
        }
        // Any other entry can then take the place of one that is unread.
        let most_tokens = measured.iter().filter_map(|it| it.tokens).max().unwrap_or(0);
        let measures = Self {
            buckets: has_buckets.then(|| measured.iter().map(|it| it.bucket.unwrap_or(0)).collect()),
            clips: counts_clips.then(|| measured.iter().map(|it| it.clips.unwrap_or(1)).collect()),
            tokens: counts_tokens.then(|| measured.iter().map(|it| it.tokens.unwrap_or(most_tokens)).collect()),
            unread: errors.keys().copied().collect(),
            needed_files: !to_open.is_empty(),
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
            tokens: restore(&self.tokens, &earlier.tokens, &entries),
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
