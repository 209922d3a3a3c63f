//! The loader's use of the clip cache: serves samples from it, and on a miss has the pass cut those of later epochs.

mod cutter;
#[cfg(feature = "cli")]
mod forecast;
mod keys;
mod lookahead;
mod pace;
mod record;
mod serve;

use std::collections::HashSet;
use std::sync::Mutex;

#[cfg(feature = "cli")]
pub(crate) use forecast::CacheForecast;
#[cfg(feature = "cli")]
pub(super) use forecast::forecast;

use self::cutter::Cutters;
use self::keys::VideoKeys;
use self::lookahead::Lookahead;
use super::execute::{OpenClip, Pass};
use super::readers::OpenVideo;
use super::sample_id::SampleId;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::shared_lock::lock_shared;
use crate::config::{ClipCache, Settings};
use crate::loader::cache_folder::Store;
use crate::loader::schedule::ScheduleSettings;
use crate::media::content::Content;
use crate::media::decode::ReadSettings;

pub(super) struct Caching {
    store: Store,
    lookahead: Lookahead,
    read: ReadSettings,
    /// Videos in which looking ahead has failed, and would again.
    troublesome: Mutex<HashSet<usize>>,
}

pub(super) enum PassFailure {
    OfTheSamples(Error),
    /// It may be the fault of the work for later epochs, and then it must not fail these samples.
    WhileLookingAhead,
}

impl Caching {
    pub fn new(cache: &ClipCache, settings: &Settings, schedule: &ScheduleSettings) -> Self {
        let run = keys::run_settings(settings, schedule);
        Self {
            store: Store::open(&cache.folder, cache.max_bytes, &run, schedule.rank.index()),
            lookahead: Lookahead::new(settings, schedule, cache.epochs),
            read: settings.read.clone(),
            troublesome: Mutex::default(),
        }
    }

    /// Whether the cache seems to have this clip, so that its video need not be fetched.
    pub fn has(&self, video: &OpenVideo, id: &SampleId, clip: &[Content]) -> bool {
        self.keys(video).is_some_and(|keys| serve::has(&self.store, &keys, id, clip))
    }

    /// As [`Pass::run`], from the cache as far as it goes.
    pub fn fill(&self, mut pass: Pass, range_end: Option<u64>) -> Result<(), PassFailure> {
        let Some(first) = pass.clips.first().map(|clip| clip.id) else { return Ok(()) };
        let keys = self.keys(pass.video);
        let mut claim = None;
        if let Some(keys) = &keys {
            self.lookahead.observe(pass.planning, &first, range_end);
            let may_write = !first.is_substitute && !lock_shared(&self.troublesome).contains(&first.video);
            if !self.serve(keys, &mut pass) && may_write && self.lookahead.is_worthwhile(&self.store) {
                claim = self.store.claim(first.video, keys.group_of(&first));
                // The pass that held the claim may have cut these very samples.
                self.serve(keys, &mut pass);
            }
        }
        let misses = pass.clips.iter().filter(|clip| !clip.is_filled()).count();
        pass.stats.cache_hits += (pass.clips.len() - misses) as u64;
        pass.stats.cache_misses += misses as u64;
        if misses == 0 {
            return Ok(());
        }

        let (Some(keys), Some(claim)) = (&keys, &claim) else {
            return pass.run(Vec::new()).map_err(PassFailure::OfTheSamples);
        };
        let wishes = self.lookahead.wishes(&self.store, keys, &pass);
        let cutters = Cutters::start(claim, &self.store, keys, wishes, pass.video.index());
        match cutters.run(&mut pass) {
            Ok(written) => self.lookahead.correct(written),
            Err(error) => {
                if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Changed | ErrorKind::Cancelled) {
                    lock_shared(&self.troublesome).insert(first.video);
                }
                return Err(PassFailure::WhileLookingAhead);
            }
        }
        Ok(())
    }

    fn keys(&self, video: &OpenVideo) -> Option<VideoKeys> {
        VideoKeys::new(&self.read, video, self.lookahead.group_size(), self.lookahead.repeats())
    }

    /// Returns whether all clips are filled.
    fn serve(&self, keys: &VideoKeys, pass: &mut Pass) -> bool {
        let mut spent = Vec::new();
        for clip in &mut pass.clips {
            spent.extend(serve::serve(&self.store, keys, clip, pass.stats));
        }
        // Only now, since two views or copies can be served by one entry.
        if !spent.is_empty() && !self.lookahead.whole_run_fits(&self.store) {
            self.store.release(&spent);
        }
        pass.clips.iter().all(OpenClip::is_filled)
    }
}
