//! Puts frames back in order where videos were joined.
//!
//! A copied cut starts at the keyframe before it, so the parts overlap in time. The muxer then pushes the second
//! part's first timestamps just past the last one that it wrote, in decoding order, and they no longer say
//! in which order the pictures are shown. The pictures' own headers still do.

use std::ops::Range;

use super::headers::SPOT_CHECKED;
use super::listing::Listing;
use crate::base::error::Result;
use crate::media::av::{Parser, Preparer, Track};
use crate::media::bitstream::{Codec, Shows};
use crate::media::index::{Listed, in_force, usual_step};

/// Deals the listing's display times out again, in the true order. It reads only the groups in doubt.
pub(super) fn untangle(track: &mut Track, listing: &mut Listing) -> Result<()> {
    let shown: Vec<usize> = (0..listing.packets.len()).filter(|&packet| listing.packets[packet].is_shown()).collect();
    let times: Option<Vec<i64>> = shown.iter().map(|&packet| listing.packets[packet].pts).collect();
    let Some(mut times) = times.filter(|_| !listing.needs_decoding) else { return Ok(()) };
    let tangled = tangled_groups(&listing.packets, usual_step(times.iter().copied()).unwrap_or(1));
    if tangled.is_empty() {
        return Ok(());
    }

    // Groups are shown one after the other, and within each the timestamps hold unless it is tangled.
    let mut ranks: Vec<(usize, i64)> = Vec::with_capacity(listing.packets.len());
    for group in groups(&listing.packets) {
        ranks.extend(listing.packets[group.clone()].iter().map(|packet| (group.start, packet.pts.unwrap_or(0))));
    }
    for group in tangled {
        let Some(counts) = picture_counts(track, listing, group.clone())? else { return Ok(()) };
        ranks[group].iter_mut().zip(counts).for_each(|((_, rank), count)| *rank = count);
    }
    let mut order = shown;
    order.sort_by_key(|&packet| ranks[packet]);
    times.sort_unstable();
    let mut previous: Option<(i64, usize)> = None;
    for (packet, time) in order.into_iter().zip(times) {
        // Frames of equal times count as shown in decoding order.
        let time =
            previous.map_or(time, |(last_time, last_packet)| time.max(last_time + i64::from(packet < last_packet)));
        listing.packets[packet].pts = Some(time);
        previous = Some((time, packet));
    }
    Ok(())
}

/// Whether a part with new parameter sets begins to reorder pictures that the tables list in plain order.
pub(super) fn hides_reordering(track: &mut Track, listing: &Listing) -> Result<bool> {
    const MOST_PARTS_CHECKED: usize = 16;
    let state = &listing.codec_state;
    let starts = state.headers.iter().chain(&state.extradata).map(|change| change.packet);
    for start in starts.filter(|&start| start > 0).take(MOST_PARTS_CHECKED) {
        let rest = &listing.packets[start..];
        let len = 1 + rest[1..].iter().take(SPOT_CHECKED).take_while(|it| !it.role.is_key).count();
        let is_plain = rest[..len].is_sorted_by_key(|it| it.pts) && rest[..len].iter().all(|it| !it.role.is_absent);
        if is_plain && picture_counts(track, listing, start..start + len)?.is_some_and(|counts| !counts.is_sorted()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// From each keyframe to the next.
fn groups(packets: &[Listed]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    packets.chunk_by(|_, next| !next.role.is_key).map(move |group| {
        end += group.len();
        end - group.len()..end
    })
}

/// The groups whose keyframe is timed before an earlier frame, or whose times are crowded together.
fn tangled_groups(packets: &[Listed], usual_step: i64) -> Vec<Range<usize>> {
    let crowded_step = if usual_step >= 8 { 1 } else { 0 };
    let mut latest = None;
    let mut is_tangled = |group: &Range<usize>| {
        let group = &packets[group.clone()];
        let mut times: Vec<i64> = group.iter().filter(|it| it.is_shown()).filter_map(|it| it.pts).collect();
        times.sort_unstable();
        let starts_early = group[0].is_shown() && group[0].pts <= latest;
        latest = latest.max(times.last().copied());
        let is_crowded = times.windows(2).any(|pair| pair[1] - pair[0] <= crowded_step);
        let is_harmed = |it: &Listed| it.is_garbage || it.role.is_absent || it.role.is_corrupt;
        let is_whole = !group.iter().any(is_harmed) && !group[1..].iter().any(|it| it.role.follows_loss);
        group[0].role.is_key && is_whole && (starts_early || is_crowded)
    };
    groups(packets).filter(|group| is_tangled(group)).collect()
}

/// For each packet of a group, a number that rises in display order. `None` if the headers do not tell.
fn picture_counts(track: &mut Track, listing: &Listing, group: Range<usize>) -> Result<Option<Vec<i64>>> {
    let stream = track.stream.clone();
    let codec = stream.codec();
    if !matches!(codec, Codec::H264 | Codec::Hevc | Codec::Mpeg2 | Codec::Mpeg4) {
        return Ok(Some(group.map(|packet| packet as i64).collect()));
    }
    let state = &listing.codec_state;
    let extradata = in_force(&state.extradata, group.start).map_or(stream.extradata(), |change| &change.bytes);
    let headers = in_force(&state.headers, group.start).map_or(&[][..], |change| &change.bytes);
    let mut preparer = Preparer::new(codec, extradata);
    let numbers_pictures = matches!(codec, Codec::H264 | Codec::Hevc);
    let mut parser = if numbers_pictures { Parser::with_extradata(&stream, extradata)? } else { None };
    let mut counts: Vec<i64> = Vec::new();
    let mut last_reference = 0;
    for number in group.clone() {
        let (mut packet, traits) = preparer.prepare(track.packet(&listing.places, number)?)?;
        if traits.shows != Shows::Frame || number == group.start && !traits.is_entry {
            return Ok(None);
        }
        if number == group.start {
            packet = packet.with_data(&[headers, packet.data()])?;
        }
        if let Some(parser) = &mut parser {
            counts.push(parser.parse(&packet).picture_order.into());
            continue;
        }
        // In MPEG-2 and MPEG-4, each reference waits for the B-frames that follow it.
        let count = 2 * counts.len() as i64;
        if traits.is_disposable {
            counts[last_reference] = count + 1;
        } else {
            last_reference = counts.len();
        }
        counts.push(count);
    }
    let mut sorted = counts.clone();
    sorted.sort_unstable();
    Ok(sorted.windows(2).all(|pair| pair[0] < pair[1]).then_some(counts))
}
