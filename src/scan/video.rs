//! Builds a video's index with the least work that leaves no doubt.
//!
//! In rising cost: an MP4's tables; the headers of every packet; decoding the first frame; decoding
//! everything. Each step is taken only when the ones before it leave a question open.

use super::listing::{Depth, Listing};
use super::survey;
use crate::av::{Container, Track};
use crate::bitstream::Codec;
use crate::error::{Error, Result};
use crate::index::{Clock, Timeline, VideoIndex, display_order};
use crate::limits::Limits;
use crate::time::TimeBase;

pub(crate) fn index_video(track: &mut Track, limits: Limits, depth: Depth) -> Result<VideoIndex> {
    let (width, height) = track.stream.size();
    limits.check_frame_size(width, height)?;
    let mut listing = Listing::read(track, limits, depth)?;
    if listing.packets.iter().all(|packet| packet.role.is_absent) {
        return Err(Error::data("the file has a header but no video data"));
    }
    let mut time_base = track.stream.time_base.ok_or_else(|| Error::data("the video stream has no time base"))?;
    let clock = match track.container() {
        Container::Mp4 | Container::FragmentedMp4 | Container::Avi | Container::Raw => Clock::Steady,
        Container::Matroska | Container::Other => Clock::MayRestart,
        Container::TransportStream | Container::ProgramStream | Container::Flv => Clock::MayJump,
    };
    let splices = clock.splice(&mut listing.packets, time_base);
    let mut order = display_order(&listing.packets);
    let (mut size, mut pixel_aspect, mut unshown) = ((width, height), track.stream.pixel_aspect, 0);

    // What is shown before the first keyframe may lack its references, and then never comes out.
    let is_after_start = |&first: &usize| {
        first == 0 || listing.packets[first].pts > listing.packets[0].pts && !listing.packets[0].is_shown()
    };
    let starts_cleanly = listing.first_entry == Some(0) && order.first().is_none_or(is_after_start);
    // Without composition offsets in the tables, only the stream knows whether it has B-frames.
    let order_is_unchecked = listing.depth == Depth::Tables && listing.has_picture_order && order.is_sorted();
    let must_decode_all = listing.needs_decoding || track.container() == Container::Raw;
    let size_is_unsure = width * height == 0 || listing.coded_size.is_some_and(|coded| coded != size);
    if must_decode_all || !starts_cleanly || order_is_unchecked || size_is_unsure {
        let seen = survey::decode(track, &listing, limits, must_decode_all)?;
        if order_is_unchecked && seen.may_reorder && !must_decode_all {
            track.rewind()?;
            return index_video(track, limits, Depth::Packets);
        }
        (size, pixel_aspect) = (seen.size, pixel_aspect.or(seen.pixel_aspect));
        if track.container() == Container::Raw {
            time_base =
                seen.frame_period.or(track.stream.frame_period).unwrap_or(TimeBase { numerator: 1, denominator: 25 });
        }
        if must_decode_all {
            order = seen.settle(&mut listing, &order, track.stream.codec());
        } else {
            // Frames after a sound keyframe count even if they fail to decode: they are damaged.
            let is_start = |&packet: &usize| Some(packet) == listing.first_entry || seen.came_out.contains(&packet);
            unshown = order.iter().position(is_start).unwrap_or(0);
        }
    }
    limits.check_frame_size(size.0, size.1)?;

    let orientation = track.stream.orientation;
    let aspect = pixel_aspect.map_or(1.0, |(width, height)| f64::from(width) / f64::from(height));
    listing.codec_state.is_irregular |= listing.has_fields || track.stream.codec() == Codec::Other;
    let timeline = Timeline::new(listing.packets, &order, unshown, time_base, splices);
    let index = VideoIndex {
        codec_name: track.stream.codec_name(),
        has_audio: track.file_has_audio()?,
        size: if orientation.transpose { [size.1, size.0] } else { [size.0, size.1] },
        orientation,
        pixel_aspect: if orientation.transpose { 1.0 / aspect } else { aspect },
        codec_state: listing.codec_state,
        places: listing.places,
        timeline: timeline.ok_or_else(|| Error::data("the video stream has no frames"))?,
    };
    limits.check_frame_count(index.frame_count())?;
    Ok(index)
}
