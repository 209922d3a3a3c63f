//! Builds a video's index with the least work that leaves no doubt.
//!
//! In rising cost: an MP4's tables; the headers of every packet; decoding the first frame; decoding
//! everything. Each step is taken only when the ones before it leave a question open.

use serde::{Deserialize, Serialize};

use super::headers::{HeaderSearch, PacketTable, SMALL_FILE_BYTES};
use super::listing::{Depth, Listing};
use super::survey::{self, Survey};
use super::{joints, keyframes};
use crate::base::column::Column;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::time::TimeBase;
use crate::media::av::{Container, Crop, Track};
use crate::media::bitstream::Codec;
use crate::media::index::{Clock, Orientation, Timeline, VideoIndex, display_order};

#[derive(Clone, Copy, Default)]
pub(crate) struct ScanSettings {
    pub limits: Limits,
    pub depth: Depth,
    /// Each read at a new place costs a request.
    pub is_remote: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScannedVideo {
    pub index: VideoIndex,
    /// The index has the parameter sets of the first packets only, and a [`HeaderSearch`] must find the rest.
    pub has_unsearched_keyframes: bool,
}

pub(crate) fn index_video(track: &mut Track, settings: ScanSettings) -> Result<ScannedVideo> {
    let limits = settings.limits;
    let stream = track.stream.clone();
    let (width, height) = stream.size();
    limits.check_frame_size(width, height)?;
    let mut listing = Listing::read(track, limits, settings.depth)?;
    if listing.packets.iter().all(|packet| packet.role.is_absent) {
        return Err(Error::data("the file has a header but no video data"));
    }
    let has_unsearched_keyframes = !search_headers(track, &mut listing, settings.is_remote)?;
    if listing.depth == Depth::Tables && !has_unsearched_keyframes && joints::hides_reordering(track, &listing)? {
        return index_from_packets(track, settings);
    }
    let time_base = stream.time_base.ok_or_else(|| Error::data("the video stream has no time base"))?;
    let splices = clock_of(track.container()).splice(&mut listing.packets, time_base);
    joints::untangle(track, &mut listing)?;
    listing.check_order();
    let mut order = display_order(&listing.packets);

    // Without composition offsets in the tables, only the stream knows whether it has B-frames.
    let order_is_unchecked = listing.depth == Depth::Tables && listing.has_picture_order && order.is_sorted();
    let is_raw = track.container() == Container::Raw;
    let must_decode_all = listing.needs_decoding || is_raw && !matches!(stream.codec(), Codec::Av1 | Codec::IntraOnly);
    let must_decode = must_decode_all
        || is_raw
        || order_is_unchecked
        || !starts_cleanly(&listing, &order)
        || geometry_is_unsure(track, &listing);
    let survey = if must_decode { Some(survey::decode(track, &listing, limits, must_decode_all)?) } else { None };
    let mut unshown = 0;
    match &survey {
        Some(survey) if must_decode_all => {
            order = survey.settle(&mut listing, &order);
            if stream.codec() == Codec::Other && !survey.settles_keyframes(&mut listing) {
                keyframes::keep_true_ones(track, &mut listing, limits)?;
            }
        }
        Some(survey) if order_is_unchecked && survey.may_reorder => return index_from_packets(track, settings),
        Some(survey) => {
            // Frames after a sound keyframe count even if they fail to decode: they are damaged.
            let is_start = |&packet: &usize| Some(packet) == listing.first_entry || survey.came_out.contains(&packet);
            unshown = order.iter().position(is_start).unwrap_or(0);
        }
        None => {}
    }

    let is_timed = listing.packets.iter().all(|packet| packet.pts.is_some());
    listing.codec_state.is_irregular |= listing.has_fields || stream.codec() == Codec::Other;
    let timeline = Timeline::new(listing.packets, &order, unshown, time_base, splices);
    let mut timeline = timeline.ok_or_else(|| Error::data("the video stream has no frames"))?;
    if let Some(survey) = survey.as_ref().filter(|_| is_raw && !is_timed) {
        let default_period = stream.frame_period.unwrap_or(TimeBase { numerator: 1, denominator: 25 });
        timeline.retime(|packet| survey.showing_of(packet, default_period));
    }
    let geometry = Geometry::new(track, survey.as_ref());
    limits.check_frame_size(geometry.size[0], geometry.size[1])?;
    let index = VideoIndex {
        codec_name: stream.codec_name(),
        has_audio: track.description.file_has_audio,
        size: geometry.size,
        orientation: geometry.orientation,
        pixel_aspect: geometry.pixel_aspect,
        codec_state: listing.codec_state,
        places: listing.places,
        timeline,
        has_assumed_rate: false,
    };
    limits.check_frame_count(index.frame_count())?;
    Ok(ScannedVideo { index, has_unsearched_keyframes })
}

fn index_from_packets(track: &mut Track, settings: ScanSettings) -> Result<ScannedVideo> {
    track.rewind()?;
    index_video(track, ScanSettings { depth: Depth::Packets, ..settings })
}

/// Completes the parameter sets of a listing from tables. `false` if that is left for when they are needed.
fn search_headers(track: &Track, listing: &mut Listing, is_remote: bool) -> Result<bool> {
    const MOST_REQUESTS: usize = 8;
    if listing.depth == Depth::Packets || !track.stream.codec().has_parameter_sets() {
        return Ok(true);
    }
    let keys: Column<u32> = (0..).zip(&listing.packets).filter(|(_, it)| it.role.is_key).map(|(key, _)| key).collect();
    if is_remote && keys.len() > MOST_REQUESTS && track.storage().len() > SMALL_FILE_BYTES {
        return Ok(false);
    }
    let table = PacketTable { places: &listing.places, keys: &keys, extradata: &listing.codec_state.extradata };
    listing.codec_state.headers = HeaderSearch::default().through(usize::MAX, track, &table)?.to_vec();
    Ok(true)
}

fn clock_of(container: Container) -> Clock {
    match container {
        Container::Mp4 | Container::FragmentedMp4 | Container::Avi | Container::Raw => Clock::Steady,
        Container::Matroska | Container::Other => Clock::MayRestart,
        Container::TransportStream | Container::ProgramStream | Container::Flv => Clock::MayJump,
    }
}

/// What is shown before the first keyframe may lack its references, and then never comes out.
fn starts_cleanly(listing: &Listing, order: &[usize]) -> bool {
    let start = &listing.packets[0];
    let is_after_start = |&first: &usize| first == 0 || listing.packets[first].pts > start.pts && !start.is_shown();
    listing.first_entry == Some(0) && order.first().is_none_or(is_after_start)
}

/// Whether only a decoded frame tells the picture's size, orientation or pixel shape.
fn geometry_is_unsure(track: &Track, listing: &Listing) -> bool {
    let stream = &track.stream;
    let (width, height) = stream.size();
    let size_is_unsure = width * height == 0
        || listing.coded_size.is_some_and(|coded| coded != (width, height))
        || stream.crop != Crop::default();
    size_is_unsure
        || listing.may_state_orientation && stream.orientation == Orientation::default()
        || listing.may_state_pixel_aspect && stream.pixel_aspect.is_none()
}

/// The picture as it is shown.
struct Geometry {
    size: [usize; 2],
    orientation: Orientation,
    pixel_aspect: f64,
}

impl Geometry {
    /// What the container says counts before what the stream says.
    fn new(track: &Track, survey: Option<&Survey>) -> Self {
        let stream = &track.stream;
        let (width, height) = survey.map_or(stream.size(), |survey| survey.size);
        let orientation = match survey {
            Some(survey) if stream.orientation == Orientation::default() => survey.orientation,
            _ => stream.orientation,
        };
        let ratio = stream.pixel_aspect.or(survey.and_then(|survey| survey.pixel_aspect));
        let pixel_aspect = ratio.map_or(1.0, |(across, down)| f64::from(across) / f64::from(down));
        if orientation.transpose {
            Self { size: [height, width], orientation, pixel_aspect: 1.0 / pixel_aspect }
        } else {
            Self { size: [width, height], orientation, pixel_aspect }
        }
    }
}
