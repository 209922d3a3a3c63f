//! One run of decoding, from a keyframe onward.

use std::sync::Arc;

use super::ledger::{Ledger, Sent};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::media::av::{Decoder, DecoderSettings, Frame, Packet, Preparer, Track};
use crate::media::bitstream::{Codec, Shows};
use crate::media::index::{VideoIndex, in_force};
use crate::media::plan::Plan;

pub(super) struct Pass {
    decoder: Decoder,
    preparer: Preparer,
    codec: Codec,
    limits: Limits,
    pub ledger: Ledger<Arc<Frame>>,
    pub entry: usize,
    /// The packet to feed next.
    pub next: usize,
    /// The entry's packet, which was read to check it.
    first: Option<Packet>,
    /// Until another keyframe comes, leading frames lack their references.
    is_in_first_group: bool,
    pub has_ended: bool,
    /// The decoder reported an error. With several threads it is not known for which packet.
    pub has_failures: bool,
    /// The parameter sets that the decoder was started with.
    headers: Vec<u8>,
    /// It has since been given others, which may not hold elsewhere in the video.
    pub has_other_headers: bool,
}

/// Where a pass starts.
pub(super) struct Entry {
    pub number: usize,
    /// The packet, if it was read to check it.
    pub packet: Option<Packet>,
    /// The parameter sets in force there.
    pub headers: Vec<u8>,
}

impl Pass {
    /// `previous` lends its decoder, if that carries nothing over from where it was.
    pub fn start(
        track: &Track,
        index: &VideoIndex,
        entry: Entry,
        settings: DecoderSettings,
        previous: Option<Self>,
    ) -> Result<Self> {
        let state = &index.codec_state;
        let codec = track.stream.codec();
        let extradata = in_force(&state.extradata, entry.number).map(|change| &change.bytes[..]);
        let is_uniform = state.extradata.is_empty() && !state.is_irregular;
        let decoder = match previous {
            Some(Self { mut decoder, headers, has_other_headers: false, .. })
                if is_uniform && headers == entry.headers =>
            {
                decoder.reset();
                decoder
            }
            _ => {
                let reorder_depth = index.timeline.reorder_depth;
                let settings = DecoderSettings { reorder_depth, x264_build: state.x264_build, extradata, ..settings };
                Decoder::open(&track.stream, &settings)?
            }
        };
        let mut preparer = Preparer::new(codec, extradata.unwrap_or(track.stream.extradata()));
        // They tell it which of HEVC's layers can be skipped.
        preparer.inspector.inspect(&entry.headers);
        // H.264 holds frames back until they are right; other codecs predict from a grey picture.
        let starts_blind = entry.number == 0 && !index.role(0).is_key && !matches!(codec, Codec::H264 | Codec::Other);
        Ok(Self {
            decoder,
            preparer,
            codec,
            limits: settings.limits,
            ledger: Ledger::new(starts_blind),
            entry: entry.number,
            next: entry.number,
            first: entry.packet,
            is_in_first_group: entry.number > 0,
            has_ended: false,
            has_failures: false,
            headers: entry.headers,
            has_other_headers: false,
        })
    }

    /// Deals with the next packet, and says whether it was decoded. Without a plan none is skipped.
    pub fn feed(&mut self, track: &mut Track, index: &VideoIndex, plan: Option<&Plan>) -> Result<bool> {
        let number = self.next;
        let state = &index.codec_state;
        let mut role = index.role(number);
        let time = index.places.at(number).time;
        self.next += 1;
        if role.is_absent {
            self.ledger.sent(Sent { packet: number, role, time, is_entry: false, is_reference: true }, false);
            self.ledger.settle();
            return Ok(false);
        }
        let packet = self.first.take().map_or_else(|| read_packet(track, index, number), Ok)?;
        let (mut packet, traits) = self.preparer.prepare(packet)?;
        let has_headers = !traits.headers.is_empty() || !packet.new_extradata().is_empty();
        self.has_other_headers |=
            traits.headers.iter().any(|set| memchr::memmem::find(&self.headers, &set.bytes).is_none());

        self.is_in_first_group &= !role.is_key || number == self.entry;
        let lacks_references = role.is_leading && self.is_in_first_group;
        let is_unwanted = plan.is_some_and(|plan| role.frame.is_none_or(|frame| !plan.wants(number, frame as usize)));
        let is_plain = traits.shows == Shows::Frame && !has_headers && !state.is_irregular;
        let is_intact = !role.is_corrupt && !role.follows_loss;
        // H.264 counts its reference pictures, so it must see even those that it cannot decode.
        let is_useless = lacks_references && (traits.is_disposable || self.codec == Codec::Hevc);
        if is_plain && is_intact && (is_useless || is_unwanted && traits.is_disposable)
            || packet.size() <= 1 && role.frame.is_none()
        {
            return Ok(false);
        }
        if lacks_references {
            role.frame = None;
            role.is_trimmed = false;
        }
        if number == self.entry && number > 0 && !packet.data().starts_with(&self.headers) {
            packet = packet.with_data(&[&self.headers, packet.data()])?;
        }
        packet.tag(number);
        let (frames, was_accepted) = self.decoder.decode(Some(&packet))?;
        // A packet that should hold a frame and does not may have held a reference.
        let is_reference =
            !traits.is_disposable || role.is_corrupt || role.frame.is_some() && traits.shows != Shows::Frame;
        role.is_corrupt |= traits.has_hole;
        self.ledger.sent(Sent { packet: number, role, time, is_entry: traits.is_entry, is_reference }, was_accepted);
        self.collect(frames, was_accepted)?;
        Ok(true)
    }

    /// Takes out the frames that the decoder holds back. It cannot go on after this.
    pub fn end(&mut self) -> Result<()> {
        self.has_ended = true;
        let (frames, was_accepted) = self.decoder.decode(None)?;
        self.collect(frames, was_accepted)?;
        self.ledger.ended();
        self.ledger.settle();
        Ok(())
    }

    fn collect(&mut self, frames: Vec<Frame>, was_accepted: bool) -> Result<()> {
        self.has_failures |= !was_accepted;
        for frame in frames {
            let (width, height) = frame.size();
            self.limits.check_frame_size(width, height)?;
            if let Some(packet) = frame.tag() {
                let is_concealed = frame.is_concealed();
                self.ledger.came_out(packet, Arc::new(frame), is_concealed);
            }
        }
        self.ledger.settle();
        Ok(())
    }
}

/// A packet with the side data that a decoder needs.
pub(super) fn read_packet(track: &mut Track, index: &VideoIndex, number: usize) -> Result<Packet> {
    let state = &index.codec_state;
    if state.is_irregular {
        return track.demuxed_packet(&index.places, number);
    }
    let mut packet = track.packet(&index.places, number)?;
    if let Some(change) = in_force(&state.extradata, number).filter(|change| change.packet == number) {
        packet.set_new_extradata(&change.bytes)?;
    }
    Ok(packet)
}
