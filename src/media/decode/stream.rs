//! Decodes a stream's frames by index: chooses where decoding starts, and remembers what is damaged.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::ledger::Outcome;
use super::pass::{Entry, Pass, read_packet};
use crate::base::error::{Error, Result};
use crate::base::parallel::lock;
use crate::media::av::{DecoderSettings, Frame, Track};
use crate::media::bitstream::{Codec, Inspector, Traits};
use crate::media::index::{VideoIndex, in_force};
use crate::media::plan::Plan;
use crate::media::scan::{HeaderSearch, PacketTable};

#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameDamage {
    /// There is a picture, but it is or may be wrong.
    Spoiled,
    Lost,
}

pub(super) struct StreamReader {
    index: Arc<VideoIndex>,
    track: Track,
    settings: DecoderSettings<'static>,
    /// For a remote file whose keyframes the scan did not search. All its readers share it.
    header_search: Option<Arc<Mutex<HeaderSearch>>>,
    /// Some packet has held parameter sets, so those in the file's header may not hold everywhere.
    has_seen_headers: bool,
    pass: Option<Pass>,
    /// Packets flagged as keyframes from which decoding turned out not to be exact.
    false_entries: HashSet<usize>,
    /// Keyframes whose group showed damage, and is therefore decoded from the keyframe before. The seek
    /// itself may be to blame: FFmpeg 5.1 loses frames after one to an open group.
    doubted_entries: HashSet<usize>,
    /// Set at the first sign of damage. One thread and no skipping make its extent, and the
    /// decoder's concealment, the same however the frame is reached.
    is_careful: bool,
    damage: HashMap<usize, FrameDamage>,
    last_good: Option<(usize, Arc<Frame>)>,
    pub frames_decoded: u64,
}

impl StreamReader {
    pub fn new(
        index: Arc<VideoIndex>,
        header_search: Option<Arc<Mutex<HeaderSearch>>>,
        track: Track,
        settings: DecoderSettings<'static>,
    ) -> Self {
        Self {
            has_seen_headers: !index.codec_state.headers.is_empty(),
            header_search,
            index,
            track,
            settings,
            pass: None,
            false_entries: HashSet::new(),
            doubted_entries: HashSet::new(),
            is_careful: false,
            damage: HashMap::new(),
            last_good: None,
            frames_decoded: 0,
        }
    }

    /// `None` if the frame is damaged.
    pub fn good_picture(&mut self, frame: usize) -> Result<Option<Arc<Frame>>> {
        match &self.last_good {
            Some((good, picture)) if *good == frame => Ok(Some(picture.clone())),
            _ if self.damage_to(frame).is_some() => Ok(None),
            _ => self.outcome(None, frame).map(|Outcome { picture, is_damaged }| picture.filter(|_| !is_damaged)),
        }
    }

    /// Without a plan no frame is skipped. An error ends the pass that was under way.
    pub fn outcome(&mut self, plan: Option<&Plan>, frame: usize) -> Result<Outcome<Arc<Frame>>> {
        let Some(packet) = self.index.packet_of(frame).filter(|_| self.damage_to(frame) != Some(FrameDamage::Lost))
        else {
            return Ok(Outcome { picture: None, is_damaged: true });
        };
        loop {
            let mut pass = self.pass_for(frame, packet)?;
            let outcome = self.run(&mut pass, plan, frame, packet)?;
            self.has_seen_headers |= pass.has_other_headers;
            if let Some(outcome) = outcome {
                self.note(frame, &outcome);
                self.pass = Some(pass);
                return Ok(outcome);
            }
        }
    }

    /// `None` if the pass must be given up for a more careful one.
    fn run(
        &mut self,
        pass: &mut Pass,
        plan: Option<&Plan>,
        frame: usize,
        packet: usize,
    ) -> Result<Option<Outcome<Arc<Frame>>>> {
        loop {
            let is_first_group = || pass.entry > 0 && self.index.entries_for(packet).next() == Some(pass.entry);
            if pass.ledger.has_damaged_frames && is_first_group() && self.track.stream.codec() != Codec::IntraOnly {
                self.doubted_entries.insert(pass.entry);
                return Ok(None);
            }
            let is_alarmed = pass.ledger.has_damaged_frames || pass.has_failures && self.settings.threads > 1;
            if is_alarmed && !self.is_careful {
                self.is_careful = true;
                self.settings.threads = 1;
                return Ok(None);
            }
            while let Some((earlier, outcome)) = pass.ledger.take_before(frame) {
                self.note(earlier, &outcome);
            }
            if let Some(outcome) = pass.ledger.outcome(frame) {
                return Ok(Some(outcome.clone()));
            }
            if pass.has_ended {
                return Err(Error::data(format!("frame {frame} is not where the index has it")));
            }
            let plan = plan.filter(|_| !self.is_careful);
            if pass.next == self.index.places.len() || pass.next > packet && self.ends_run(plan, pass.next) {
                pass.end()?;
            } else {
                self.frames_decoded += u64::from(pass.feed(&mut self.track, &self.index, plan)?);
            }
        }
    }

    fn ends_run(&self, plan: Option<&Plan>, packet: usize) -> bool {
        // The next keyframe may be false too, and a second field belongs to the frame before it.
        let may_stop = self.false_entries.is_empty() && !self.index.codec_state.is_irregular;
        may_stop && plan.is_some_and(|plan| plan.ends_run(&self.index, packet, self.reach()))
    }

    /// How many packets are cheaper to go through than to seek past.
    fn reach(&self) -> usize {
        match self.track.stream.codec() {
            Codec::IntraOnly if !self.is_careful => 32,
            _ => self.settings.threads - 1,
        }
    }

    /// The current pass if it is on the way to this frame, or else a new one.
    fn pass_for(&mut self, frame: usize, packet: usize) -> Result<Pass> {
        let mut current = self.pass.take();
        let index = self.index.clone();
        let reach = self.reach();
        // Concealment reads what earlier frames left in the decoder, so each group then gets a fresh one.
        let may_run_on = !self.is_careful || self.track.stream.codec() == Codec::IntraOnly;
        let mut start = None;
        let is_doubted = index.entries_for(packet).next().is_some_and(|own| self.doubted_entries.contains(&own));
        for entry in index.entries_for(packet).skip(is_doubted.into()) {
            let serves = |pass: &mut Pass| {
                let is_on_its_way =
                    !pass.has_ended && pass.next <= packet && (pass.entry..=pass.next + reach).contains(&entry);
                (may_run_on || pass.entry == entry) && (is_on_its_way || pass.ledger.holds(frame))
            };
            if let Some(pass) = current.take_if(serves) {
                return Ok(pass);
            }
            start = self.true_entry(entry)?;
            if start.is_some() {
                break;
            }
        }
        let start = start.unwrap_or_else(|| Entry { number: 0, packet: None, headers: self.indexed_headers(0) });
        // Some demuxers send what the decoder needs, a palette say, only once.
        if start.number == 0 && index.codec_state.is_irregular {
            self.track.rewind()?;
        }
        Pass::start(&self.track, &index, start, self.settings, current.filter(|_| !self.is_careful))
    }

    /// `None` unless the packet's data confirms that decoding can start there.
    fn true_entry(&mut self, number: usize) -> Result<Option<Entry>> {
        if number == 0 || self.false_entries.contains(&number) || self.index.role(number).is_absent {
            return Ok(None);
        }
        let packet = read_packet(&mut self.track, &self.index, number)?;
        let stream = &self.track.stream;
        let change = in_force(&self.index.codec_state.extradata, number);
        let extradata = change.map_or(stream.extradata(), |change| &change.bytes);
        let traits = Inspector::new(stream.codec(), extradata).inspect(packet.data());
        if !traits.is_entry {
            self.false_entries.insert(number);
            return Ok(None);
        }
        Ok(Some(Entry { number, packet: Some(packet), headers: self.headers_at(number, &traits)? }))
    }

    fn indexed_headers(&self, entry: usize) -> Vec<u8> {
        in_force(&self.index.codec_state.headers, entry).map(|change| change.bytes.clone()).unwrap_or_default()
    }

    /// The parameter sets in force at a keyframe.
    fn headers_at(&mut self, entry: usize, traits: &Traits) -> Result<Vec<u8>> {
        self.has_seen_headers |= !traits.headers.is_empty();
        let Some(search) = self.header_search.as_ref().filter(|_| self.has_seen_headers) else {
            return Ok(self.indexed_headers(entry));
        };
        if traits.has_all_headers {
            return Ok(traits.headers.iter().flat_map(|set| &set.bytes).copied().collect());
        }
        let index = &self.index;
        let table =
            PacketTable { places: &index.places, keys: &index.timeline.keys, extradata: &index.codec_state.extradata };
        let mut search = lock(search);
        let changes = search.through(entry, &self.track, &table)?;
        Ok(in_force(changes, entry).map(|change| change.bytes.clone()).unwrap_or_default())
    }

    fn note(&mut self, frame: usize, outcome: &Outcome<Arc<Frame>>) {
        match outcome {
            _ if !self.is_careful => {}
            Outcome { picture: Some(picture), is_damaged: false } => self.last_good = Some((frame, picture.clone())),
            Outcome { picture: Some(_), .. } => drop(self.damage.insert(frame, FrameDamage::Spoiled)),
            Outcome { picture: None, .. } => drop(self.damage.insert(frame, FrameDamage::Lost)),
        }
    }

    fn damage_to(&self, frame: usize) -> Option<FrameDamage> {
        if self.index.is_absent(frame) { Some(FrameDamage::Lost) } else { self.damage.get(&frame).copied() }
    }
}
