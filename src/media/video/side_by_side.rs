//! Decodes the keyframe intervals of one call on several threads, each with a reader of its own.
//!
//! For frames that are far apart this beats the decoder's own threads, which must fill up and drain in every interval.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::base::error::Result;
use crate::base::parallel::{self, lock};
use crate::base::source::Storage;
use crate::base::stats::Stats;
use crate::media::canvas::Canvas;
use crate::media::content::Content;
use crate::media::decode::{ReadSettings, Reader};
use crate::media::index::VideoIndex;
use crate::media::pixels::{Picture, Scratch};
use crate::media::render::{FrameSink, Renderer};

/// With less than this to decode for each thread, starting it and its reader costs more than it gains.
const LEAST_PIXELS: usize = 4 << 20;

/// What more readers of a video are opened from.
pub(super) struct ReaderSupply {
    pub storage: Arc<dyn Storage>,
    pub settings: ReadSettings,
}

/// The wanted frames that are decoded from one keyframe.
#[derive(Default)]
struct Interval {
    frames: Vec<usize>,
    /// For each of those: its canvas, and its position there.
    places: Vec<(usize, usize)>,
    /// From the keyframe to the last one that is wanted.
    packets: usize,
}

struct IntervalSink<'a, 'b> {
    interval: &'a Interval,
    canvases: &'a Mutex<&'b mut [Canvas]>,
}

impl FrameSink for IntervalSink<'_, '_> {
    fn frames(&self) -> &[usize] {
        &self.interval.frames
    }

    fn put(&mut self, number: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        let (canvas, position) = self.interval.places[number];
        lock(self.canvases)[canvas].put(position, picture, is_damaged, scratch)
    }
}

impl ReaderSupply {
    /// The canvases' frames by interval, longest first. `None` if one reader would do as well.
    fn intervals(&self, index: &VideoIndex, canvases: &[Canvas]) -> Option<Vec<Interval>> {
        if self.settings.threads < 2 {
            return None;
        }
        let mut by_keyframe: BTreeMap<usize, Interval> = BTreeMap::new();
        for (canvas, frames) in canvases.iter().map(Canvas::frames).enumerate() {
            for (position, &frame) in frames.iter().enumerate() {
                let packet = index.packet_of(frame).unwrap_or(0);
                let keyframe = index.entries_for(packet).next().unwrap_or(0);
                let interval = by_keyframe.entry(keyframe).or_default();
                interval.frames.push(frame);
                interval.places.push((canvas, position));
                interval.packets = interval.packets.max(packet - keyframe + 1);
            }
        }
        // An unbroken run is left to the main reader, which can then go on from it without a seek.
        let span = by_keyframe.last_key_value().map(|(keyframe, last)| keyframe + last.packets)?
            - by_keyframe.keys().next()?;
        let is_sparse = 2 * canvases.iter().map(|canvas| canvas.frames().len()).max()? <= span;
        // Images need no seek, and their decoder has no threads.
        let is_sparse = is_sparse || self.storage.images().is_some();
        let mut intervals: Vec<Interval> = by_keyframe.into_values().collect();
        intervals.sort_by_key(|interval| Reverse(interval.packets));
        let packets: usize = intervals.iter().map(|interval| interval.packets).sum();
        let readers = self.readers_for(&intervals);
        let is_balanced = 2 * intervals[0].packets * readers <= 3 * packets;
        let is_worth_it = packets * index.size[0] * index.size[1] >= readers * LEAST_PIXELS;
        (readers > 1 && is_sparse && is_balanced && is_worth_it).then_some(intervals)
    }

    /// Fills the shots, unless one reader would do as well. The work is counted in `main`'s statistics.
    pub fn paint_side_by_side(&self, main: &mut Reader, canvases: &mut [Canvas]) -> Result<()> {
        let Some(intervals) = self.intervals(main.index(), canvases) else { return Ok(()) };
        let readers = self.readers_for(&intervals);
        let settings = ReadSettings { threads: self.settings.threads / readers, ..self.settings.clone() };
        let source = main.source().clone();
        let indexes = main.indexes().clone();
        let shared = Mutex::new(&mut *canvases);
        let next = AtomicUsize::new(0);
        let take_turns = |_| -> Result<Stats> {
            let mut reader = Reader::open(&source, self.storage.clone(), &settings, Some(indexes.clone()))?;
            let mut renderer = Renderer::default();
            while let Some(interval) = intervals.get(next.fetch_add(1, Ordering::Relaxed)) {
                let fed = renderer.feed(&mut reader, None, &mut [&mut IntervalSink { interval, canvases: &shared }]);
                fed.inspect_err(|_| next.store(intervals.len(), Ordering::Relaxed))?;
            }
            Ok(reader.stats)
        };
        for stats in parallel::map(readers, readers, take_turns) {
            main.stats += stats?;
        }
        for canvas in canvases.iter_mut().filter(|canvas| matches!(canvas.content, Content::Shot(_))) {
            canvas.outcome = Some(Ok(()));
        }
        Ok(())
    }

    fn readers_for(&self, intervals: &[Interval]) -> usize {
        const MOST_READERS: usize = 64;
        self.settings.threads.min(intervals.len()).min(MOST_READERS)
    }
}
