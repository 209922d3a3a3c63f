//! What a dataset owns, and its epochs share.

use std::sync::Arc;

use super::bucketing;
use super::budget::MemoryBudget;
use super::caching::Caching;
use super::collate::{Collator, Conversion};
use super::finish::{Finisher, Hook};
use super::measure::Measures;
use super::readers::Readers;
use super::schedule::Bucketing;
use super::timetable::Timetable;
use super::tokens::TokenCounter;
use super::videos::sources;
use super::window::Window;
use super::worker::Worker;
use crate::base::array::{Allocator, Recycler};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::workers::Pool;
use crate::config::{Mode, Settings};
use crate::media::decode;

pub(super) struct DatasetCore {
    pub settings: Arc<Settings>,
    pub timetable: Arc<Timetable>,
    pub worker: Arc<Worker>,
    pub workers: Pool,
    pub fetchers: Pool,
    pub window: Window,
    pub allocator: Arc<dyn Allocator>,
    pub memory: Arc<MemoryBudget>,
    /// On this rank, in epoch 0.
    pub clip_count: usize,
    pub batch_count: usize,
    pub missing: Vec<usize>,
    has_remote_videos: bool,
}

impl DatasetCore {
    /// Without an allocator, batches are made in memory that is recycled.
    pub fn new(
        settings: Settings,
        hooks: Vec<Hook>,
        counter: TokenCounter,
        allocator: Option<Arc<dyn Allocator>>,
        conversion: Conversion,
    ) -> Result<Self> {
        require!(counter.0.is_none() || settings.token_budget().is_some(), "count_tokens needs a token_budget");
        let settings = Arc::new(settings);
        settings.read.cache_folder.as_deref().map(decode::create_cache_folder).transpose()?;
        let missing = missing_entries(&settings)?;
        let readers = Readers::new(settings.read.clone());
        let has_remote_videos = settings.catalog.is_remote();
        readers.probe(&settings.catalog.source(0));
        let openers = if has_remote_videos || readers.are_files_slow() { settings.fetchers } else { 0 };
        let (measures, unread) = Measures::take(&settings, &readers, &counter, openers.max(settings.workers))?;
        if let Some(buckets) = measures.buckets.clone() {
            bucketing::check_left_out(&settings, &Bucketing(buckets), &missing)?;
        }
        let timetable = Timetable::new(&settings, measures, settings.rank.world_size())?;
        let schedule = &timetable.schedule;
        let (clip_count, batch_count) = timetable.first_counts(settings.seed);
        // An evaluating rank may be idle, since the others have all the clips.
        require!(
            clip_count > 0 || settings.mode == Mode::Evaluation,
            "an epoch would have no batches, since its {} clips do not fill {} on each of {} ranks, and drop_last \
             drops the rest: lower the batch size, or turn drop_last off",
            schedule.total(),
            match schedule.buckets {
                Some(_) => "a bucket's batch".to_owned(),
                None if settings.token_budget().is_some() => "a batch".to_owned(),
                None if settings.sampler.is_streaming() => format!("{} streams", schedule.batch_sizes[0]),
                None => format!("a batch of {}", schedule.batch_sizes[0]),
            },
            settings.rank.world_size()
        );

        let window = Window::new(&settings, schedule);
        let is_ragged = settings.packing.is_some() || settings.shapes[0].outputs().any(|it| !it.has_fixed_length);
        let outputs = settings.shapes[0].outputs().count() + settings.fields.len() + hooks.len();
        let arrays = outputs * if is_ragged { 1 + schedule.smallest_batch() } else { 1 }
            + usize::from(settings.spectrograph.is_some());
        // The consumer holds a batch or two beside those that are loaded ahead.
        let recycler =
            || Arc::new(Recycler::new(window.widest().saturating_add(2).saturating_mul(arrays), usize::MAX)) as _;
        let allocator = allocator.unwrap_or_else(recycler);
        let caching = settings.clip_cache.as_ref().map(|cache| Caching::new(cache, &settings, schedule));
        Ok(Self {
            workers: Pool::new("tch-video", settings.workers),
            fetchers: Pool::new("tch-video-fetch", settings.fetchers),
            window,
            memory: MemoryBudget::new(&settings, schedule, &*allocator),
            allocator,
            clip_count,
            batch_count,
            missing,
            has_remote_videos,
            worker: Arc::new(Worker {
                settings: settings.clone(),
                readers,
                caching,
                finisher: Finisher::new(hooks, &settings),
                counter,
                collator: Collator::new(settings.clone(), conversion),
                unread,
            }),
            timetable: Arc::new(timetable),
            settings,
        })
    }

    /// The most batches that are loaded ahead at present, memory permitting.
    pub fn batches_ahead(&self) -> usize {
        self.window.batches(self.has_slow_storage())
    }

    pub fn is_fetched_ahead(&self, entry: usize) -> bool {
        self.has_slow_storage() && self.worker.readers.is_slow(&self.settings.catalog.source(entry))
    }

    fn has_slow_storage(&self) -> bool {
        self.has_remote_videos || self.worker.readers.are_files_slow()
    }
}

/// Fails if they are more than the failure budget allows.
fn missing_entries(settings: &Settings) -> Result<Vec<usize>> {
    let Settings { catalog, failure_budget: budget, .. } = settings;
    let is_shown = |video: &str| settings.video_names.iter().any(|name| name == video);
    let missing = if settings.checks_files { catalog.missing_among(is_shown) } else { Vec::new() };
    if budget.allows(missing.len(), catalog.len()) {
        return Ok(missing);
    }
    let missing_file = |&entry: &usize| {
        let mut sources = sources(settings, entry).into_iter().flatten().flatten().map(|(source, _)| source);
        let absent = sources.find(|source| source.path().is_some_and(|path| !path.exists()));
        absent.unwrap_or_else(|| catalog.source(entry)).name()
    };
    let names: Vec<String> = missing.iter().take(3).map(missing_file).collect();
    let message = format!(
        "{} of {} videos are missing, which exceeds the failure budget ({budget}); among them: {}",
        missing.len(),
        catalog.len(),
        names.join(", ")
    );
    Err(Error::new(ErrorKind::TooManyFaults, message))
}
