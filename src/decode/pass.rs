//! One run of decoding, from a keyframe onward.

use std::sync::Arc;

use super::ledger::{Ledger, Sent};
use crate::av::{Decoder, DecoderSettings, Frame, Packet, Preparer, Track};
use crate::bitstream::{Codec, Shows};
use crate::error::Result;
use crate::index::{Change, CodecState, VideoIndex};
use crate::limits::Limits;
use crate::plan::Plan;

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
    /// The decoder has seen parameter sets that may not hold elsewhere in the video.
    has_local_headers: bool,
}

/// How a pass decodes.
#[derive(Clone, Copy)]
pub(super) struct DecodeSettings {
    pub threads: usize,
    pub limits: Limits,
}

impl Pass {
    /// `previous` lends its decoder, if that carries nothing over from where it was.
    pub fn start(
        track: &Track,
        index: &VideoIndex,
        (entry, first): (usize, Option<Packet>),
        setup: DecodeSettings,
        previous: Option<Self>,
    ) -> Result<Self> {
        let (state, codec) = (&index.codec_state, track.stream.codec());
        let extradata = in_force(&state.extradata, entry + 1).last().map(|change| &change.bytes[..]);
        let is_uniform = state.headers.len() <= 1 && state.extradata.is_empty() && !state.is_irregular;
        let decoder = match previous.filter(|previous| is_uniform && !previous.has_local_headers) {
            Some(Self { mut decoder, .. }) => {
                decoder.reset();
                decoder
            }
            None => {
                let (DecodeSettings { threads, limits }, reorder_depth) = (setup, index.timeline.reorder_depth);
                let settings =
                    DecoderSettings { threads, limits, reorder_depth, x264_build: state.x264_build, extradata };
                Decoder::open(&track.stream, &settings)?
            }
        };
        // H.264 holds frames back until they are right; other codecs predict from a grey picture.
        let starts_blind = entry == 0 && !index.role(0).is_key && !matches!(codec, Codec::H264 | Codec::Other);
        Ok(Self {
            decoder,
            preparer: Preparer::new(codec, extradata.unwrap_or(track.stream.extradata())),
            codec,
            limits: setup.limits,
            ledger: Ledger::new(starts_blind),
            entry,
            next: entry,
            first,
            is_in_first_group: entry > 0,
            has_ended: false,
            has_failures: false,
            has_local_headers: false,
        })
    }

    /// Deals with the next packet, and says whether it was decoded. Without a plan none is skipped.
    pub fn feed(&mut self, track: &mut Track, index: &VideoIndex, plan: Option<&Plan>) -> Result<bool> {
        let (number, state) = (self.next, &index.codec_state);
        let (mut role, time) = (index.role(number), index.places[number].time);
        self.next += 1;
        if role.is_absent {
            self.ledger.sent(Sent { packet: number, role, time, is_entry: false, is_reference: true }, false);
            self.ledger.settle();
            return Ok(false);
        }
        let packet = self.first.take().map_or_else(|| track.packet(&index.places, number), Ok)?;
        let (mut packet, traits) = self.preparer.prepare(packet)?;
        let has_headers = !traits.headers.is_empty() || !packet.new_extradata().is_empty();
        self.has_local_headers |=
            has_headers && state.headers.first().is_none_or(|first| first.bytes != traits.headers);

        self.is_in_first_group &= !role.is_key || number == self.entry;
        let lacks_references = role.is_leading && self.is_in_first_group;
        let is_unwanted = plan.is_some_and(|plan| role.frame.is_none_or(|frame| !plan.wants(number, frame as usize)));
        let is_plain = traits.shows == Shows::Frame && !has_headers && !state.is_irregular;
        let is_sound = !role.is_corrupt && !role.follows_loss;
        // H.264 counts its reference pictures, so it must see even those that it cannot decode.
        let is_useless = lacks_references && (traits.is_disposable || self.codec == Codec::Hevc);
        if is_plain && is_sound && (is_useless || is_unwanted && traits.is_disposable)
            || packet.size() <= 1 && role.frame.is_none()
        {
            return Ok(false);
        }
        if lacks_references {
            (role.frame, role.is_trimmed) = (None, false);
        }
        if number == self.entry && number > 0 && !state.headers.is_empty() {
            packet = packet.with_data(&[&headers_for(state, number), packet.data()])?;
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
            self.limits.check_frame_size(frame.size().0, frame.size().1)?;
            if let Some(packet) = frame.tag() {
                let is_concealed = frame.is_concealed();
                self.ledger.came_out(packet, Arc::new(frame), is_concealed);
            }
        }
        self.ledger.settle();
        Ok(())
    }
}

fn in_force(changes: &[Change], before: usize) -> &[Change] {
    &changes[..changes.partition_point(|change| change.packet < before)]
}

/// The parameter sets that a decoder would have seen on its way to this packet: the first and the latest.
fn headers_for(state: &CodecState, packet: usize) -> Vec<u8> {
    const LATEST: usize = 8;
    // New settings from the container replace those that came in packets.
    let reset = in_force(&state.extradata, packet + 1).last().map_or(0, |change| change.packet);
    let seen = &in_force(&state.headers, packet)[in_force(&state.headers, reset.min(packet)).len()..];
    let latest = seen.iter().skip(seen.len().saturating_sub(LATEST).max(1));
    seen.first().into_iter().chain(latest).flat_map(|change| change.bytes.iter().copied()).collect()
}
