//! Tries out the keyframes of a codec whose headers are not read.
//!
//! Some containers flag every packet as a keyframe, and many old decoders do not say which frames were
//! predicted. Started at such a packet, they paint its changes onto a blank picture without complaint.

use super::listing::Listing;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::media::av::{Decoder, DecoderSettings, Packet, Track};

/// Takes the flag from each packet where a fresh decoder does not give what decoding from the start gives.
pub(super) fn keep_true_ones(track: &mut Track, listing: &mut Listing, limits: Limits) -> Result<()> {
    if !listing.packets.iter().skip(1).any(|packet| packet.role.is_key) {
        return Ok(());
    }
    let settings = DecoderSettings { limits, ..DecoderSettings::default() };
    let mut from_start = Decoder::open(&track.stream, &settings)?;
    let mut from_last_key: Option<Decoder> = None;
    let mut trusted_keys = Vec::new();
    track.rewind()?;
    for number in 0..listing.packets.len() {
        let role = listing.packets[number].role;
        if role.is_absent {
            continue;
        }
        let packet = track.demuxed_packet(&listing.places, number)?;
        let truth = pictures(&mut from_start, &packet)?;
        if role.is_key && number > 0 {
            let mut fresh = Decoder::open(&track.stream, &settings)?;
            if !truth.is_empty() && pictures(&mut fresh, &packet)? == truth {
                from_last_key = Some(fresh);
                trusted_keys.push(number);
                continue;
            }
            listing.packets[number].role.is_key = false;
        }
        if let Some(decoder) = &mut from_last_key
            && pictures(decoder, &packet)? != truth
        {
            // The picture was whole, but the decoder lacked something else, such as a codebook.
            // That may stem from before any of the earlier keyframes too.
            trusted_keys.drain(..).for_each(|key| listing.packets[key].role.is_key = false);
            from_last_key = None;
        }
    }
    Ok(())
}

fn pictures(decoder: &mut Decoder, packet: &Packet) -> Result<Vec<Vec<u8>>> {
    decoder.decode(Some(packet))?.0.iter().map(|frame| frame.packed_bytes()).collect()
}
