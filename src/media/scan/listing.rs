//! Lists a video stream's packets, with what the container and their headers say about them.

use std::sync::Arc;

use super::headers::{HeaderLog, SPOT_CHECKED};
use super::picture_order::PictureCounts;
use crate::base::column::Column;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::media::av::{Container, Demuxed, Packet, Parser, Preparer, Stream, Track};
use crate::media::bitstream::{self, Codec, Shows};
use crate::media::index::{Change, CodecState, Listed, Place, Role};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Depth {
    /// An MP4's tables, if its first packets raise no doubt.
    #[default]
    Tables,
    /// Every packet's data.
    Packets,
}

pub(super) struct Listing {
    pub packets: Vec<Listed>,
    pub places: Column<Place>,
    pub codec_state: CodecState,
    pub depth: Depth,
    /// The first keyframe that its own data does not contradict.
    pub first_entry: Option<usize>,
    /// The size in the first headers.
    pub coded_size: Option<(usize, usize)>,
    /// The codec and its profile allow reordering, and number their pictures.
    pub has_picture_order: bool,
    pub has_fields: bool,
    /// Timestamps then know the order better than a decoder does.
    pub has_lost_keyframes: bool,
    /// Only decoding can tell which packets give frames, or in what order.
    pub needs_decoding: bool,
    pub may_state_orientation: bool,
    pub may_state_pixel_aspect: bool,
    counts: PictureCounts,
}

struct Lister {
    listing: Listing,
    stream: Arc<Stream>,
    codec: Codec,
    container: Container,
    preparer: Preparer,
    parser: Option<Parser>,
    headers: HeaderLog,
    distrusts_keys: bool,
}

impl Listing {
    pub fn read(track: &mut Track, limits: Limits, depth: Depth) -> Result<Self> {
        let mut lister = Lister::new(track, depth)?;
        let mut places = Vec::new();
        let mut lists_only = false;
        let mut has_palette = false;
        while let Some(Demuxed { packet, after_loss }) = track.read()? {
            let number = lister.listing.packets.len();
            let place = track.place_of(&packet);
            limits.check_frame_count(number + 1)?;
            has_palette |= packet.has_palette();
            let mut listed = lister.as_stated(&packet, after_loss, track.lacks(&place));
            lister.note_extradata(packet.new_extradata())?;
            if lists_only || listed.role.is_absent {
                lister.consider_unread(&place);
            } else {
                lister.examine(packet, &mut listed)?;
            }
            lister.listing.packets.push(listed);
            places.push(place);
            if number + 1 == SPOT_CHECKED {
                lists_only = lister.trusts_tables();
                if lists_only {
                    track.list_only(true);
                }
            }
        }
        let mut listing = lister.listing;
        listing.codec_state.headers = lister.headers.changes;
        if lists_only {
            track.list_only(false);
        } else {
            listing.depth = Depth::Packets;
        }
        match (track.container(), track.stream.duration) {
            (Container::TransportStream, _) => locate_transport_losses(&mut listing.packets),
            (Container::Mp4, Some(duration)) => restore_last_duration(&mut listing.packets, duration),
            _ => {}
        }
        if has_palette {
            // A palette is sent once, so decoding can start only at the beginning.
            listing.packets.iter_mut().skip(1).for_each(|packet| packet.role.is_key = false);
            listing.needs_decoding = true;
            listing.codec_state.is_irregular = true;
        }
        listing.first_entry = listing
            .first_entry
            .or_else(|| listing.packets.iter().position(|it| it.role.is_key).filter(|&it| it >= SPOT_CHECKED));
        listing.places = Column::new(&places);
        Ok(listing)
    }

    /// Compares the timestamps, once they are final, with the order that the codec gives its pictures.
    pub fn check_order(&mut self) {
        let check = self.counts.compare(&self.packets);
        self.needs_decoding |= check.needs_decoding(&self.packets);
        self.has_lost_keyframes = check.has_lost_keyframes(&self.packets);
    }
}

impl Lister {
    fn new(track: &Track, depth: Depth) -> Result<Self> {
        let stream = track.stream.clone();
        let codec = stream.codec();
        let listing = Listing {
            packets: Vec::new(),
            places: Column::default(),
            codec_state: CodecState::default(),
            depth,
            first_entry: None,
            coded_size: None,
            has_picture_order: has_picture_order(codec, stream.extradata()),
            has_fields: false,
            has_lost_keyframes: false,
            needs_decoding: codec == Codec::Other,
            may_state_orientation: false,
            may_state_pixel_aspect: false,
            counts: PictureCounts::default(),
        };
        Ok(Self {
            listing,
            codec,
            container: track.container(),
            preparer: Preparer::new(codec, stream.extradata()),
            parser: if matches!(codec, Codec::IntraOnly | Codec::Other) { None } else { Parser::new(&stream)? },
            stream,
            headers: HeaderLog::default(),
            distrusts_keys: false,
        })
    }

    fn note_extradata(&mut self, extradata: &[u8]) -> Result<()> {
        let changes = &mut self.listing.codec_state.extradata;
        if extradata.is_empty() || changes.last().is_some_and(|last| last.bytes == extradata) {
            return Ok(());
        }
        changes.push(Change { packet: self.listing.packets.len(), bytes: extradata.to_vec() });
        self.headers.forget();
        self.listing.has_picture_order |= has_picture_order(self.codec, extradata);
        if self.parser.is_some() {
            self.parser = Parser::with_extradata(&self.stream, extradata)?;
        }
        Ok(())
    }

    fn as_stated(&self, packet: &Packet, follows_loss: bool, is_absent: bool) -> Listed {
        let role = Role {
            is_key: packet.is_key() || self.codec == Codec::IntraOnly,
            is_trimmed: packet.is_discarded(),
            is_corrupt: packet.is_corrupt(),
            is_absent,
            follows_loss,
            ..Role::default()
        };
        let stated = Listed { role, has_picture: packet.size() > 0, ..Listed::default() };
        match self.container {
            // Its pictures carry their own times, which FFmpeg passes on.
            Container::Raw if self.codec == Codec::Mpeg4 => Listed { pts: packet.pts(), ..stated },
            Container::Raw => Listed { duration: 1, ..stated },
            Container::Avi => Listed { dts: packet.dts(), duration: packet.duration(), ..stated },
            _ => Listed { pts: packet.pts(), dts: packet.dts(), duration: packet.duration(), ..stated },
        }
    }

    fn trusts_tables(&self) -> bool {
        let Listing { depth, needs_decoding, packets, counts, .. } = &self.listing;
        let is_plain = packets.iter().all(|packet| packet.has_picture) && !needs_decoding && !self.distrusts_keys;
        let is_plain = is_plain && self.codec != Codec::Vp8 && !counts.compare(packets).needs_decoding(packets);
        self.container == Container::Mp4 && *depth == Depth::Tables && is_plain
    }

    fn consider_unread(&mut self, place: &Place) {
        self.listing.needs_decoding |=
            self.codec == Codec::Mpeg4 && place.size as usize <= bitstream::LARGEST_PLACEHOLDER;
    }

    fn examine(&mut self, packet: Packet, listed: &mut Listed) -> Result<()> {
        let number = self.listing.packets.len();
        let (packet, traits) = self.preparer.prepare(packet)?;
        listed.has_picture = traits.shows != Shows::Nothing;
        listed.is_garbage = traits.shows == Shows::Garbage;
        listed.is_b_frame = matches!(self.codec, Codec::Mpeg2 | Codec::Mpeg4) && traits.is_disposable;
        self.listing.needs_decoding |= traits.shows == Shows::Unsure;
        if self.listing.first_entry.is_none() {
            self.listing.may_state_orientation |=
                traits.states_orientation || number == 0 && has_exif(self.codec, &packet);
            self.listing.may_state_pixel_aspect |= self.container.describes_itself()
                && !self.preparer.inspector.has_square_pixels(self.stream.extradata(), packet.data());
        }
        if number == 0 && self.codec == Codec::H264 {
            self.listing.codec_state.x264_build = bitstream::x264_build(packet.data());
        }

        // A keyframe that was overwritten stays one: it marks where frames begin. FFmpeg drops an FLV's flag then.
        listed.role.is_key |= self.container == Container::Flv && number == 0 && listed.is_garbage;
        let is_false_key = listed.role.is_key && !traits.is_entry && traits.shows != Shows::Garbage;
        if listed.role.is_key && !is_false_key {
            self.listing.first_entry.get_or_insert(number);
        }
        // An MP4's flags are left as its tables have them, unless they are wrong from the start.
        self.distrusts_keys |= is_false_key && (self.container != Container::Mp4 || number < SPOT_CHECKED);
        listed.role.is_key &= !(is_false_key && self.distrusts_keys);

        self.headers.note(&traits.headers);
        if listed.role.is_key || number == 0 {
            self.headers.record(number)?;
        }

        let counts_pictures = matches!(self.codec, Codec::H264 | Codec::Hevc);
        let is_wanted = counts_pictures || self.listing.coded_size.is_none() && number < SPOT_CHECKED;
        let Some(parsed) = self.parser.as_mut().filter(|_| is_wanted).map(|parser| parser.parse(&packet)) else {
            return Ok(());
        };
        self.listing.coded_size =
            self.listing.coded_size.or(Some(parsed.size).filter(|&(width, height)| width.min(height) > 0));
        if counts_pictures && traits.shows == Shows::Frame {
            self.listing.has_fields |= parsed.is_field && self.codec == Codec::H264;
            self.listing.needs_decoding |= self.listing.has_fields;
            if self.container == Container::Matroska && listed.pts.is_none() {
                listed.pts =
                    self.listing.counts.time_before_keyframe(parsed.picture_order, listed.duration, self.codec);
            }
            if self.listing.first_entry.is_some() {
                self.listing.counts.note(number, listed.pts, parsed.picture_order, traits.is_entry);
            }
        }
        Ok(())
    }
}

fn has_picture_order(codec: Codec, extradata: &[u8]) -> bool {
    const H264_BASELINE: u8 = 66;
    codec == Codec::Hevc || codec == Codec::H264 && !extradata.starts_with(&[1, H264_BASELINE])
}

/// A JPEG can state its orientation there.
fn has_exif(codec: Codec, packet: &Packet) -> bool {
    codec == Codec::IntraOnly && memchr::memmem::find(packet.data(), b"Exif\0\0").is_some()
}

/// FFmpeg 5.1 gives no durations for an MP4 that reorders frames. The last follows from the track's,
/// which FFmpeg takes as the shorter of its spans in decoding and in display order.
fn restore_last_duration(packets: &mut [Listed], track_duration: i64) {
    let [first, .., last] = &*packets else { return };
    let ends_the_video = packets.iter().all(|packet| !packet.role.is_trimmed && packet.pts <= last.pts);
    let span = |time: fn(&Listed) -> Option<i64>| time(last)?.checked_sub(time(first)?);
    let shorter = span(|packet| packet.dts).min(span(|packet| packet.pts));
    if let Some(shorter) = shorter.filter(|&span| last.duration == 0 && ends_the_video && span >= 0) {
        packets[packets.len() - 1].duration = (track_duration - shorter).clamp(0, u32::MAX.into());
    }
}

/// FFmpeg's parser holds each picture back until the next begins, so the flag for a loss lands one
/// packet early. The loss itself lies in or after the packet that it belongs to.
fn locate_transport_losses(packets: &mut [Listed]) {
    for flagged in (0..packets.len()).rev() {
        if !std::mem::take(&mut packets[flagged].role.is_corrupt) {
            continue;
        }
        let hit = (flagged + 1).min(packets.len() - 1);
        // Joined files break the count of transport packets too, always just before a keyframe.
        let may_be_join = packets.get(hit + 1).is_some_and(|next| next.role.is_key);
        packets[hit].role.is_corrupt = !may_be_join;
        if let Some(next) = packets.get_mut(hit + 1) {
            next.role.follows_loss = true;
        }
    }
}
