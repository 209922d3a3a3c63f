//! Counts the samples of each video.

use std::collections::HashMap;
use std::time::Duration;

use super::cameras::Camera;
use super::plan::Planner;
use super::readers::{EpochStart, Readers};
use super::substitute::is_tolerable;
use super::videos::SampleVideos;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::interrupt::{Cancel, Scope};
use crate::base::parallel;
use crate::config::Rank;
use crate::loader::schedule::SampleCounts;

const TRIES: usize = 3;

pub(super) struct Counter<'a> {
    pub planner: &'a Planner,
    pub readers: &'a Readers,
    pub rank: Rank,
    pub deadline: Duration,
    pub threads: usize,
}

impl Counter<'_> {
    /// With the error of each video that could not be counted, and is taken to have one clip.
    pub fn count(&self) -> Result<(SampleCounts, HashMap<usize, Error>)> {
        let videos = self.planner.catalog.len();
        let samples_per_clip = self.planner.samples_per_clip();
        let mut uncounted = HashMap::new();
        let mut clips = Vec::new();
        if let Some(requests) = self.planner.requests.as_ref().filter(|requests| requests.has_runs()) {
            clips.extend(requests.run_starts.windows(2).map(|run| run[1] - run[0]));
        } else if let Some(each) = self.planner.sampler.clips_per_video() {
            return Ok((SampleCounts::Same { videos, each: (each * samples_per_clip) as u32 }, uncounted));
        } else {
            let count_clips = |entry| self.examine(entry, |cameras| self.planner.count_clips(entry, cameras));
            for (entry, counted) in parallel::map(videos, self.threads, count_clips).into_iter().enumerate() {
                match counted {
                    Ok(count) => clips.push(count),
                    Err(error) => {
                        uncounted.insert(entry, self.tolerate(error)?);
                        clips.push(1);
                    }
                }
            }
        }
        Ok((
            SampleCounts::Varying(clips.into_iter().map(|clips| (clips * samples_per_clip) as u32).collect()),
            uncounted,
        ))
    }

    /// Opens an entry's videos, with a few tries, and asks something of them.
    pub fn examine<T>(&self, entry: usize, ask: impl FnOnce(&[Camera]) -> Result<T>) -> Result<T> {
        let _scope = Scope::enter(&Cancel::default(), Some(self.deadline));
        let open = || SampleVideos::open(self.planner, self.readers, entry, EpochStart::now());
        let mut videos = open();
        for _ in 1..TRIES {
            if videos.as_ref().is_err_and(may_pass) {
                videos = open();
            }
        }
        videos
            .and_then(|videos| ask(videos.cameras()))
            .map_err(|error| error.in_file(self.planner.catalog.source(entry)))
    }

    /// Ranks never talk, so they can only put up with a failure that all of them see.
    pub fn tolerate(&self, error: Error) -> Result<Error> {
        if !is_tolerable(&error) {
            return Err(error);
        }
        let is_missing = error.kind() == ErrorKind::NotFound;
        if self.rank.world_size() > 1 && (is_missing || may_pass(&error)) {
            let message = format!(
                "{}; its clips cannot be counted, so this rank could disagree with the others on the number of \
                 batches{}",
                error.message(),
                if is_missing { ": restore it, or leave it out on all ranks with Catalog::filter" } else { "" }
            );
            return Err(Error::new(error.kind(), message).in_file(error.file().unwrap_or_default()).quoting(error));
        }
        Ok(error)
    }
}

/// Whether another try might not meet this error.
fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Io | ErrorKind::TimedOut | ErrorKind::Changed)
}
