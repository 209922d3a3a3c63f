//! Decodes a stream from its start, to learn what its headers cannot tell.

use std::collections::{HashMap, HashSet};

use super::listing::Listing;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::time::TimeBase;
use crate::media::av::{Decoder, DecoderSettings, Frame, Preparer, Track};
use crate::media::bitstream::Shows;
use crate::media::index::{Orientation, Showing};

#[derive(Default)]
pub(super) struct Survey {
    /// The packets that gave a frame, in display order.
    order: Vec<usize>,
    pub came_out: HashSet<usize>,
    /// Packets that hold a picture by their headers, or that the decoder refused.
    expected: HashSet<usize>,
    predicted: Vec<usize>,
    /// Some frame came out only after a later packet had gone in.
    has_delay: bool,
    /// The packets whose pictures are shown for other than two fields.
    fields: HashMap<usize, u32>,
    /// The length of a frame according to the stream's headers, from each of these packets on.
    periods: Vec<(usize, TimeBase)>,
    /// Of the first frame.
    pub size: (usize, usize),
    pub pixel_aspect: Option<(i32, i32)>,
    pub orientation: Orientation,
    pub may_reorder: bool,
}

/// Decodes everything, or only up to the first frame.
pub(super) fn decode(track: &mut Track, listing: &Listing, limits: Limits, everything: bool) -> Result<Survey> {
    // A deep buffer makes H.264 give every frame in order, however far it is reordered.
    let settings = DecoderSettings { limits, reorder_depth: if everything { 15 } else { 0 }, ..Default::default() };
    let mut decoder = Decoder::open(&track.stream, &settings)?;
    let mut preparer = Preparer::new(track.stream.codec(), track.stream.extradata());
    let mut survey = Survey::default();
    if listing.needs_decoding {
        track.rewind()?;
    }
    for number in (0..listing.packets.len()).filter(|&number| !listing.packets[number].role.is_absent) {
        let (mut packet, traits) = preparer.prepare(track.demuxed_packet(&listing.places, number)?)?;
        packet.tag(number);
        let (frames, is_intact) = decoder.decode(Some(&packet))?;
        if traits.shows != Shows::Nothing && (!is_intact || traits.shows == Shows::Frame && !listing.has_fields) {
            survey.expected.insert(number);
        }
        if let Some(period) = decoder.frame_period()
            && survey.periods.last().is_none_or(|&(_, last)| last != period)
        {
            survey.periods.push((number, period));
        }
        survey.note(frames, number, limits)?;
        if !everything && !survey.order.is_empty() {
            break;
        }
    }
    if everything || survey.order.is_empty() {
        survey.note(decoder.decode(None)?.0, listing.packets.len() - 1, limits)?;
    }
    if survey.order.is_empty() {
        let (width, height) = listing.coded_size.unwrap_or_default();
        limits.check_frame_size(width, height)?;
        return Err(Error::data("no frame of the video can be decoded"));
    }
    Ok(Survey { may_reorder: decoder.may_reorder(), ..survey })
}

impl Survey {
    fn note(&mut self, frames: Vec<Frame>, last_sent: usize, limits: Limits) -> Result<()> {
        for frame in frames {
            let Some(packet) = frame.tag().filter(|&packet| packet <= last_sent) else { continue };
            let (width, height) = frame.size();
            limits.check_frame_size(width, height)?;
            if self.order.is_empty() {
                self.size = frame.size();
                self.pixel_aspect = frame.pixel_aspect();
                self.orientation = frame.orientation();
            }
            self.has_delay |= packet < last_sent;
            if frame.fields() != 2 {
                self.fields.insert(packet, frame.fields());
            }
            if self.came_out.insert(packet) {
                self.order.push(packet);
                self.predicted.extend(frame.is_predicted().then_some(packet));
            }
        }
        Ok(())
    }

    /// Corrects the listing, and gives the display order. A packet that should have given a frame
    /// and did not is a damaged frame, and keeps its place in the `presumed` order.
    pub fn settle(&self, listing: &mut Listing, presumed: &[usize]) -> Vec<usize> {
        let is_start = |&packet: &usize| self.came_out.contains(&packet) || Some(packet) == listing.first_entry;
        let start = presumed.iter().position(is_start).unwrap_or(0);
        let decoded: Vec<usize> =
            self.order.iter().copied().filter(|&packet| !listing.packets[packet].role.is_trimmed).collect();
        let mut decoded = decoded.into_iter();
        let mut order = Vec::new();
        for &packet in &presumed[start..] {
            if self.came_out.contains(&packet) {
                order.extend(decoded.next());
            } else if self.expected.contains(&packet) || listing.packets[packet].role.is_absent {
                listing.packets[packet].is_garbage = true;
                order.push(packet);
            }
        }
        order.extend(decoded);
        if listing.has_lost_keyframes {
            let pts = |packet: &usize| listing.packets[*packet].pts;
            let mut timed: Vec<usize> = order.iter().copied().filter(|packet| pts(packet).is_some()).collect();
            timed.sort_by_key(pts);
            order
                .iter_mut()
                .filter(|packet| pts(packet).is_some())
                .zip(timed)
                .for_each(|(slot, packet)| *slot = packet);
        }
        order
    }

    /// Takes the keyframe flag from packets that gave predicted frames. `false` if the decoder does not say
    /// which those are, and the remaining flags are in doubt.
    pub fn settles_keyframes(&self, listing: &mut Listing) -> bool {
        let is_contradicted = self.predicted.iter().any(|&packet| listing.packets[packet].role.is_key);
        self.predicted.iter().for_each(|&packet| listing.packets[packet].role.is_key = false);
        // A decoder that reorders frames must know their kinds.
        self.has_delay || !self.predicted.is_empty() && !is_contradicted
    }

    /// How long the stream says that this packet's picture is shown.
    pub fn showing_of(&self, packet: usize, default_period: TimeBase) -> Showing {
        let latest = self.periods.partition_point(|&(first, _)| first <= packet).saturating_sub(1);
        Showing {
            frame_period: self.periods.get(latest).map_or(default_period, |&(_, period)| period),
            fields: self.fields.get(&packet).copied().unwrap_or(2),
        }
    }
}
