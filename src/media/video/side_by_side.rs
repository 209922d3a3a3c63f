//! Decodes the keyframe intervals of one call on several threads, each with a reader of its own.
//!
//! For frames that are far apart this beats the decoder's own threads, which must fill up and drain in every interval.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use crate::base::array::{Allocator, Heap};
use crate::base::error::Result;
use crate::base::parallel::{self, lock};
use crate::base::source::{Source, Storage};
use crate::base::stats::Stats;
use crate::media::canvas::Canvas;
use crate::media::content::{Content, Shot};
use crate::media::decode::{ReadSettings, Reader};
use crate::media::index::VideoIndex;
use crate::media::pixels::{Picture, Scratch};
use crate::media::render::{FrameSink, Renderer};
use crate::media::transform::Layout;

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

/// A canvas's memory for one frame, which one thread can fill while others fill the rest.
struct FrameSlot<'a> {
    canvas: usize,
    /// One piece, or one for each channel where channels come before time.
    pieces: Vec<&'a mut [u8]>,
    is_damaged: &'a mut bool,
}

struct IntervalSink<'a, 'b> {
    frames: &'a [usize],
    slots: Vec<FrameSlot<'b>>,
    /// This thread's own: for each shot, a canvas of one frame.
    easels: &'a mut BTreeMap<usize, Canvas>,
}

impl FrameSink for IntervalSink<'_, '_> {
    fn frames(&self) -> &[usize] {
        self.frames
    }

    fn put(&mut self, number: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        let slot = &mut self.slots[number];
        let easel = self.easels.get_mut(&slot.canvas).expect("a canvas with frames is a shot");
        if let Some(painter) = &mut easel.painter {
            painter.number_frames(&self.frames[number..=number]);
        }
        easel.put(0, picture, is_damaged, scratch)?;
        let mut rest = easel.array.bytes();
        for piece in &mut slot.pieces {
            let painted;
            (painted, rest) = rest.split_at(piece.len());
            piece.copy_from_slice(painted);
        }
        *slot.is_damaged = is_damaged;
        Ok(())
    }
}

/// By canvas and position.
fn frame_slots(canvases: &mut [Canvas]) -> Result<BTreeMap<(usize, usize), FrameSlot<'_>>> {
    let mut slots = BTreeMap::new();
    for (canvas, Canvas { content, array, damaged, .. }) in canvases.iter_mut().enumerate() {
        let Content::Shot(Shot { frames, format, .. }) = content else { continue };
        let pieces_of_a_frame = if format.layout == Layout::Cthw { format.channels() } else { 1 };
        let mut own: Vec<FrameSlot> =
            damaged.iter_mut().map(|is_damaged| FrameSlot { canvas, pieces: Vec::new(), is_damaged }).collect();
        let bytes = array.bytes_mut()?;
        let piece_len = bytes.len() / (pieces_of_a_frame * frames.len()).max(1);
        for (number, piece) in bytes.chunks_exact_mut(piece_len.max(1)).enumerate() {
            own[number % frames.len()].pieces.push(piece);
        }
        slots.extend(own.into_iter().enumerate().map(|(position, slot)| ((canvas, position), slot)));
    }
    Ok(slots)
}

/// For each canvas that is a shot, its number and the content of one of its frames.
fn single_frames(canvases: &[Canvas]) -> Vec<(usize, Content)> {
    let single = |(number, canvas): (usize, &Canvas)| match &canvas.content {
        Content::Shot(shot) => Some((number, Content::Shot(Shot { frames: vec![0], ..shot.clone() }))),
        _ => None,
    };
    canvases.iter().enumerate().filter_map(single).collect()
}

impl ReaderSupply {
    pub fn storage_for_a_reader(&self, source: &Source) -> Arc<dyn Storage> {
        source.buffered(self.storage.clone(), self.settings.latency.clone())
    }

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
        let singles = single_frames(canvases);
        let mut slots = frame_slots(canvases)?;
        let mut slots_of = |interval: &Interval| interval.places.iter().filter_map(|it| slots.remove(it)).collect();
        let waiting = Mutex::new(intervals.iter().map(|it| (it, slots_of(it))).collect::<VecDeque<_>>());
        let take_turns = |_| -> Result<Stats> {
            let mut reader =
                Reader::open(&source, self.storage_for_a_reader(&source), &settings, Some(indexes.clone()))?;
            let mut renderer = Renderer::default();
            let mut easels = BTreeMap::new();
            for (canvas, content) in &singles {
                let array = Heap.allocate(&content.checked_shape(&settings.limits)?, content.dtype())?;
                easels.insert(*canvas, Canvas::new(content.clone(), array, indexes.video.orientation, &mut Vec::new()));
            }
            let next = || lock(&waiting).pop_front();
            while let Some((interval, slots)) = next() {
                let mut sink = IntervalSink { frames: &interval.frames, slots, easels: &mut easels };
                renderer.feed(&mut reader, None, &mut [&mut sink]).inspect_err(|_| lock(&waiting).clear())?;
            }
            Ok(reader.stats)
        };
        for stats in parallel::map(readers, readers, take_turns) {
            main.stats += stats?;
        }
        drop((waiting, slots));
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
