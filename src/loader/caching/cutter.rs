//! Writes a pass's frames into the cache as they are decoded, so that memory does not grow with the look-ahead.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use super::keys::VideoKeys;
use super::lookahead::{Growth, Packing, Wish, WishedContent, Wishes, Written};
use super::record::{self, AUDIO_RECORD};
use crate::base::error::Result;
use crate::base::stats::timed;
use crate::loader::cache_folder::{EntryWriter, PassClaim, Store};
use crate::loader::execute::Pass;
use crate::media::content::Content;
use crate::media::index::VideoIndex;
use crate::media::pixels::{Painter, Picture, Scratch, cut_whole};
use crate::media::render::{self, FrameSink};

thread_local! {
    /// One record at a time, whichever entry it is for.
    static RECORD: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The entries that one pass writes.
pub(super) struct Cutters<'a> {
    claim: &'a PassClaim<'a>,
    packing: Packing,
    pixels: Vec<FrameCutter<'a>>,
    audio: Vec<(Content, EntryWriter)>,
}

struct FrameCutter<'a> {
    claim: &'a PassClaim<'a>,
    frames: Vec<usize>,
    /// The number of each frame's record.
    records: Vec<usize>,
    /// `None` for whole frames.
    painter: Option<Painter>,
    /// `None` once it is given up.
    entry: Option<EntryWriter>,
    packing: Packing,
    estimated_bytes: u64,
    /// What its records so far would take, if they were not packed.
    plain_bytes: u64,
    writing: Duration,
}

impl FrameSink for FrameCutter<'_> {
    fn frames(&self) -> &[usize] {
        &self.frames
    }

    fn takes_labels(&self) -> bool {
        self.painter.as_ref().is_some_and(|painter| painter.look().labels.is_some())
    }

    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        let Some(entry) = &mut self.entry else { return Ok(()) };
        let is_written = RECORD.with_borrow_mut(|record| {
            record::start(record, is_damaged);
            let mut plain_len = None;
            match &mut self.painter {
                Some(painter) if self.packing != Packing::Never => {
                    plain_len = Some(painter.cut_packed(picture, self.packing == Packing::Always, record, scratch));
                }
                Some(painter) => painter.cut(picture, record, scratch),
                None => cut_whole(picture, record),
            }
            self.plain_bytes += plain_len.unwrap_or(record.len()) as u64;
            timed(&mut self.writing, || self.claim.append(entry, self.records[position], record))
        });
        if !is_written {
            self.entry = None;
        }
        if position + 1 == self.frames.len() {
            self.painter = None;
        }
        Ok(())
    }
}

impl<'a> Cutters<'a> {
    /// Starts the wished entries that the cache lacks, as far as there is room.
    pub fn start(
        claim: &'a PassClaim<'a>,
        store: &Store,
        keys: &VideoKeys,
        wishes: Wishes,
        index: &VideoIndex,
    ) -> Self {
        let mut cutters = Self { claim, packing: wishes.packing, pixels: Vec::new(), audio: Vec::new() };
        for choice in wishes.choices {
            let mut seen = HashSet::new();
            let mut is_taken = false;
            for Wish { key, content, bytes } in choice.into_iter().filter(|wish| seen.insert(wish.key)) {
                let (records, correction) = match &content {
                    WishedContent::Output(output @ Content::Audio(_)) => (record::numbers(keys, output), 1.0),
                    WishedContent::Output(output) => {
                        (record::numbers(keys, output), wishes.correction.max(1.0) * wishes.packed_share)
                    }
                    WishedContent::WholeFrames(frames) => {
                        (frames.iter().map(|&it| keys.record_of(it)).collect(), wishes.correction.max(1.0))
                    }
                };
                if store.find(&key).is_some_and(|entry| records.iter().all(|&record| entry.has(record))) {
                    is_taken = true;
                    continue;
                }
                let reserved = (bytes as f64 * correction) as u64;
                let Some(entry) = claim.start(key, records.len(), reserved, &wishes.in_reach) else { break };
                cutters.add(content, records, entry, bytes, index);
                is_taken = true;
            }
            if is_taken {
                break;
            }
        }
        cutters
    }

    /// Runs the pass, for the samples and the entries alike.
    pub fn run(mut self, pass: &mut Pass) -> Result<Written> {
        if pass.video.source().is_remote() {
            let wanted_now = pass.clips.iter().flat_map(|clip| &clip.canvases).map(|canvas| &canvas.content);
            let contents = wanted_now.chain(self.audio.iter().map(|(audio, _)| audio));
            let frames = self.pixels.iter().flat_map(|cutter| cutter.frames.iter().copied()).collect();
            render::warm(pass.readers.reader(pass.video)?, contents, frames)?;
        }
        pass.run(self.pixels.iter_mut().map(|cutter| cutter as &mut dyn FrameSink).collect())?;

        let reader = pass.readers.reader(pass.video)?;
        let mut entries = Vec::new();
        for cutter in self.pixels {
            // The renderer took these for frames that are painted into tensors.
            reader.stats.frames_delivered -= cutter.frames.len() as u64;
            reader.stats.pixels = reader.stats.pixels.saturating_sub(cutter.writing);
            pass.stats.cache += cutter.writing;
            let sizes = (cutter.estimated_bytes, cutter.plain_bytes, cutter.packing != Packing::Never);
            entries.extend(cutter.entry.map(|entry| (entry, Some(sizes))));
        }
        for (audio, mut entry) in self.audio {
            // Audio that cannot be read fails its sample in its own epoch.
            if let Content::Audio(excerpt) = &audio
                && let Ok(sound) = render::read_sound(reader, excerpt)
                && self.claim.append(&mut entry, AUDIO_RECORD, &record::from_sound(sound.as_ref()))
            {
                entries.push((entry, None));
            }
        }
        let mut written = Written::default();
        for (entry, sizes) in entries {
            let Some(bytes) = timed(&mut pass.stats.cache, || self.claim.finish(entry)) else { continue };
            pass.stats.cache_bytes_written += bytes;
            if let Some((estimated, plain, is_packed)) = sizes {
                written.plain.add(Growth { from: estimated, to: if is_packed { plain } else { bytes } });
                if is_packed {
                    written.packed.add(Growth { from: plain, to: bytes });
                }
            }
        }
        Ok(written)
    }

    fn add(
        &mut self,
        content: WishedContent,
        records: Vec<usize>,
        entry: EntryWriter,
        estimated_bytes: u64,
        index: &VideoIndex,
    ) {
        let (frames, painter) = match content {
            WishedContent::Output(audio @ Content::Audio(_)) => return self.audio.push((audio, entry)),
            WishedContent::WholeFrames(frames) => (frames, None),
            WishedContent::Output(Content::Shot(it)) => {
                (it.frames, Some(Painter::new(it.look, it.format, index.orientation)))
            }
        };
        let entry = Some(entry);
        self.pixels.push(FrameCutter {
            claim: self.claim,
            frames,
            records,
            packing: if painter.is_some() { self.packing } else { Packing::Never },
            plain_bytes: 0,
            painter,
            entry,
            estimated_bytes,
            writing: Duration::ZERO,
        });
    }
}
