//! What the caller iterates over: the batches of an epoch, and the epochs of a range.

use std::collections::VecDeque;
use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::batch::BatchOf;
use super::bucketing;
use super::core::DatasetCore;
use super::feed::Feed;
use super::job::Place;
use super::report::EpochReport;
use super::resume::{Progress, ResumeState};
use super::slots::{AnyBatch, Collated};
use super::substitute::is_tolerable;
use crate::base::array::{Array, Destination, Framework};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::stats::Stats;

/// Where batches go, unless they stay in main memory.
pub(super) type Delivery<T> = Option<Arc<dyn Destination<T>>>;

/// The batches of one epoch, in order. It ends after an error. Dropping it cancels its work.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// # let dataset = ClipDataset::builder(videos).build()?;
/// let mut epoch = dataset.epoch(0);
/// for batch in &mut epoch {
///     assert_eq!(batch?.video.size()[..3], [1, 3, 16]);
/// }
/// println!("{}, at {:.0} clips a second", epoch.report(), epoch.stats().clips_per_second());
/// # Ok::<(), tch_video::Error>(())
/// ```
pub struct EpochOf<T = Array> {
    core: Arc<DatasetCore>,
    delivery: Delivery<T>,
    /// An error here is the next item. `None` once the epoch is over.
    feed: Option<Result<Feed>>,
    /// The rest of the range that it is part of.
    upcoming: Weak<Mutex<Upcoming>>,
    /// As of the last batch that was taken.
    progress: Progress,
    batch_count: usize,
    report: EpochReport,
    stats: Stats,
    handed_over: Instant,
    /// Neither memory nor the end of the work keeps more from being loaded ahead.
    fills_window: bool,
}

/// The epochs of a range, from [`epochs`](crate::engine::DatasetOf::epochs). Each one's first batches are
/// loaded as the one before it ends. Dropping it cancels the work for those that it has not yet given.
pub struct EpochsOf<T = Array> {
    core: Arc<DatasetCore>,
    delivery: Delivery<T>,
    /// Where the first epoch goes on, until that is given.
    resumed: Option<Progress>,
    upcoming: Arc<Mutex<Upcoming>>,
}

struct Upcoming {
    epochs: Range<u64>,
    /// For the first few of those.
    feeds: VecDeque<Feed>,
}

impl<T: Framework> EpochOf<T> {
    pub(super) fn alone(core: &Arc<DatasetCore>, delivery: Delivery<T>, progress: Progress) -> Self {
        Self::start(core, delivery, Feed::new(core, &progress, None), progress, Weak::new())
    }

    fn start(
        core: &Arc<DatasetCore>,
        delivery: Delivery<T>,
        mut feed: Feed,
        progress: Progress,
        upcoming: Weak<Mutex<Upcoming>>,
    ) -> Self {
        feed.hand_over();
        let mut report = EpochReport {
            epoch: progress.epoch,
            planned_clips: feed.clip_count(),
            failed_clips: progress.failed_clips,
            ..EpochReport::default()
        };
        for (entry, clips) in progress.timetable.left_out() {
            let error = bucketing::fills_none().in_file(core.settings.catalog.source(entry));
            report.note_failure(entry, &error, clips);
            report.planned_clips += clips;
            report.failed_clips += clips;
        }
        let handed_over = Instant::now();
        let mut epoch = Self {
            core: core.clone(),
            delivery,
            feed: None,
            upcoming,
            batch_count: progress.earlier_batches().saturating_add(feed.batch_count()),
            progress,
            report,
            stats: Stats::default(),
            handed_over,
            fills_window: false,
        };
        epoch.feed = Some(epoch.load_ahead(&mut feed).map(|()| feed));
        epoch
    }

    /// The epoch's number.
    pub fn number(&self) -> u64 {
        self.progress.epoch
    }

    /// The number of batches in the whole epoch. In evaluation, one whose clips all fail is left out.
    pub fn batch_count(&self) -> usize {
        self.batch_count
    }

    /// The failed and damaged videos among the batches taken so far.
    pub fn report(&self) -> &EpochReport {
        &self.report
    }

    /// Where the time has gone so far.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The place after the last batch that was taken.
    pub fn state(&self) -> ResumeState {
        self.progress.state(&self.core.settings)
    }

    fn load_ahead(&mut self, feed: &mut Feed) -> Result<()> {
        let mut spare_batches = feed.start_jobs(self.core.batches_ahead(), true)?;
        if let Some((upcoming, batches)) = self.upcoming.upgrade().zip(spare_batches) {
            spare_batches = lock(&upcoming).load_after(feed, batches, &self.core)?;
        }
        self.fills_window = spare_batches == Some(0);
        Ok(())
    }

    /// While the caller waits for a slow clip, the other workers must not run out of work.
    fn keep_workers_busy(&mut self, feed: &mut Feed) -> Result<()> {
        while self.fills_window && self.core.workers.has_idle_threads() && self.core.window.widen() {
            self.load_ahead(feed)?;
        }
        Ok(())
    }

    fn batches_done(&self) -> usize {
        self.progress.earlier_batches().saturating_add(self.progress.batches_done)
    }

    /// As `next`, but it gives up soon after `patience`, so that a front end can look for Ctrl-C. Nothing is lost then.
    pub fn next_within(&mut self, patience: Duration) -> Poll<Option<Result<BatchOf<T>>>> {
        let asked = Instant::now();
        let item = loop {
            let Some(feed) = self.feed.take() else { break Poll::Ready(None) };
            match feed.and_then(|feed| self.advance(feed)).transpose() {
                Some(item) => break Poll::Ready(Some(item)),
                None if self.feed.is_some() && asked.elapsed() >= patience => break Poll::Pending,
                None => {}
            }
        };
        if !matches!(item, Poll::Ready(None)) {
            self.stats.waiting += asked.elapsed();
            self.stats.elapsed = self.handed_over.elapsed();
        }
        item
    }

    /// Takes a step towards the next batch, and puts the feed back unless the epoch is over.
    fn advance(&mut self, mut feed: Feed) -> Result<Option<BatchOf<T>>> {
        if feed.poll(&mut self.stats)?.is_pending() {
            self.feed = Some(self.keep_workers_busy(&mut feed).map(|()| feed));
            return Ok(None);
        }
        let Some((open, places)) = feed.take_batch() else { return Ok(None) };
        let failed_clips = self.count_failures(&places)?;
        let Collated { batch: collated, bytes } = open.take(&self.core.worker.collator);
        self.core.memory.note_batch(bytes);
        let batch = collated.map(|batch| self.deliver(batch?)).transpose()?;
        if let Some(batch) = &batch {
            self.report.note_delivery(batch);
            self.stats.clips += batch.clips.len() as u64;
        }
        self.progress.batches_done += 1;
        self.progress.failed_clips += failed_clips;
        // The state counts this batch, so an error in loading ahead must not take its place.
        self.feed = Some(self.load_ahead(&mut feed).map(|()| feed));
        Ok(batch)
    }

    fn deliver(&self, batch: AnyBatch) -> Result<BatchOf<T>> {
        const AS_BUILT: &str = "the dataset was built with this conversion";
        match &self.delivery {
            Some(destination) => batch.downcast::<BatchOf>().expect(AS_BUILT).convert(&|it| destination.deliver(it)),
            None => Ok(*batch.downcast().expect(AS_BUILT)),
        }
    }

    /// Failures are counted as batches are taken, so that timing cannot decide which one ends the epoch.
    fn count_failures(&mut self, batch: &[Place]) -> Result<usize> {
        let failed_before = self.report.failed_clips;
        let mut verdict = Ok(());
        for place in batch.iter().filter(|place| !place.failures.is_empty()) {
            for (entry, error) in &place.failures {
                self.report.note_failure(*entry, error, 1);
            }
            self.report.failed_clips += 1;
            verdict = verdict.and(self.judge(place, batch));
        }
        verdict.map(|()| self.report.failed_clips - failed_before)
    }

    /// Whether the epoch may go on after this place's failures.
    fn judge(&self, place: &Place, batch: &[Place]) -> Result<()> {
        let (_, planned) = &place.failures[0];
        let (_, last) = &place.failures[place.failures.len() - 1];
        let EpochReport { failed_clips, planned_clips, .. } = self.report;
        let budget = self.core.settings.failure_budget;
        // Under a token budget no batch has a set number of rows.
        let can_be_spared = self.core.settings.token_budget().is_some() && batch.iter().any(|it| it.is_filled);
        let why = if !is_tolerable(last) {
            return Err(last.clone());
        } else if !budget.allows(failed_clips, planned_clips) {
            format!(
                "with that, {failed_clips} of {planned_clips} clips have failed, which exceeds the failure budget ({budget})"
            )
        } else if place.is_filled || can_be_spared || !self.core.settings.needs_every_row {
            return Ok(());
        } else if self.core.settings.sampler.is_streaming() {
            format!("the blank clip that was to keep its stream's row failed too: {}", last.message())
        } else if !self.core.settings.substitutes_failures {
            "several ranks or mixup need every row: set Mode::Training to have another request take its place, or \
             Mode::Evaluation to leave it out"
                .to_owned()
        } else {
            format!("no substitute was found among {} other videos", place.failures.len() - 1)
        };
        let error = Error::new(ErrorKind::TooManyFaults, format!("{}; {why}", planned.message()));
        Err(error.in_file(planned.file().unwrap_or_default()).quoting(planned.clone()))
    }
}

impl<T: Framework> Iterator for EpochOf<T> {
    type Item = Result<BatchOf<T>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Poll::Ready(item) = self.next_within(Duration::MAX) {
                return item;
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let most = match &self.feed {
            Some(Ok(_)) => self.batch_count().saturating_sub(self.batches_done()),
            Some(Err(_)) => 1,
            None => 0,
        };
        (0, Some(most))
    }
}

impl<T: Framework> FusedIterator for EpochOf<T> {}

impl<T: Framework> fmt::Debug for EpochOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Epoch({}, {} of {} batches done)", self.number(), self.batches_done(), self.batch_count())
    }
}

impl Upcoming {
    /// Loads this many batches of the epochs that follow `current`, if they are the next to be given. It returns
    /// as [`Feed::start_jobs`] does.
    fn load_after(&mut self, current: &Feed, mut batches: usize, core: &Arc<DatasetCore>) -> Result<Option<usize>> {
        if current.epoch().checked_add(1) != Some(self.epochs.start) || current.clip_count() == 0 {
            return Ok(Some(batches));
        }
        for (nth, epoch) in self.epochs.clone().enumerate() {
            if batches == 0 {
                break;
            }
            if nth == self.feeds.len() {
                self.feeds.push_back(Feed::new(
                    core,
                    &Progress::start_of(epoch, &core.timetable),
                    Some(self.epochs.end),
                ));
            }
            let Some(spare_batches) = self.feeds[nth].start_jobs(batches, false)? else { return Ok(None) };
            // An evaluating rank can have an empty share, which must still bring the loop to its end.
            batches = spare_batches.min(batches - 1);
        }
        Ok(Some(batches))
    }
}

impl<T> EpochsOf<T> {
    /// From `first` up to, but not including, epoch `end`.
    pub(super) fn new(core: &Arc<DatasetCore>, delivery: Delivery<T>, first: Progress, end: u64) -> Self {
        let upcoming = Upcoming { epochs: first.epoch..end, feeds: VecDeque::new() };
        Self { core: core.clone(), delivery, resumed: Some(first), upcoming: Arc::new(Mutex::new(upcoming)) }
    }
}

impl<T: Framework> Iterator for EpochsOf<T> {
    type Item = EpochOf<T>;

    fn next(&mut self) -> Option<EpochOf<T>> {
        let mut upcoming = lock(&self.upcoming);
        let number = upcoming.epochs.next()?;
        let progress = self.resumed.take().unwrap_or_else(|| Progress::start_of(number, &self.core.timetable));
        let end = Some(upcoming.epochs.end);
        let feed = upcoming.feeds.pop_front().unwrap_or_else(|| Feed::new(&self.core, &progress, end));
        drop(upcoming);
        Some(EpochOf::start(&self.core, self.delivery.clone(), feed, progress, Arc::downgrade(&self.upcoming)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        lock(&self.upcoming).epochs.size_hint()
    }
}

impl<T: Framework> FusedIterator for EpochsOf<T> {}

impl<T> fmt::Debug for EpochsOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Epochs({:?})", lock(&self.upcoming).epochs)
    }
}
