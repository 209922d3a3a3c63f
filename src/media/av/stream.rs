//! What a container says about one of its streams.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi::{self, AVCodecID, AVMediaType};

use super::context::CodecContext;
use super::{allocated, by_number, check, enum_value, slice, text};
use crate::base::error::Result;
use crate::base::time::TimeBase;
use crate::media::bitstream::Codec;
use crate::media::index::Orientation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Media {
    Video,
    Audio,
}

/// The pixels that a container says to cut off each edge of the decoded picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Crop {
    pub top: usize,
    pub bottom: usize,
    pub left: usize,
    pub right: usize,
}

impl Crop {
    fn from_side_data(bytes: &[u8]) -> Self {
        let &[top, bottom, left, right, ..] = bytes.as_chunks().0 else { return Self::default() };
        let [top, bottom, left, right] = [top, bottom, left, right].map(|edge| u32::from_le_bytes(edge) as usize);
        Self { top, bottom, left, right }
    }
}

/// A copy of a stream's description, independent of the demuxer.
pub(crate) struct Stream {
    pub number: usize,
    pub is_default: bool,
    pub time_base: Option<TimeBase>,
    /// The length of a frame, if the header gives a rate.
    pub frame_period: Option<TimeBase>,
    /// In ticks, if the header gives it.
    pub duration: Option<i64>,
    /// The number of frames, if the header gives it.
    pub stated_frames: Option<u64>,
    pub orientation: Orientation,
    pub crop: Crop,
    /// A pixel's width over its height, as stored.
    pub pixel_aspect: Option<(i32, i32)>,
    parameters: *mut ffi::AVCodecParameters,
}

// SAFETY: the parameters are an owned copy that is never changed.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

pub(super) fn positive(ratio: ffi::AVRational) -> Option<(i32, i32)> {
    (ratio.num > 0 && ratio.den > 0).then_some((ratio.num, ratio.den))
}

impl Stream {
    /// `None` for another kind of stream, and for cover art and chapter thumbnails.
    pub(super) fn of_kind(stream: &ffmpeg_next::Stream, media: Media) -> Result<Option<Self>> {
        let wanted = match media {
            Media::Video => AVMediaType::AVMEDIA_TYPE_VIDEO,
            Media::Audio => AVMediaType::AVMEDIA_TYPE_AUDIO,
        };
        // SAFETY: the stream and its parameters live as long as the borrowed demuxer.
        unsafe {
            let raw = stream.as_ptr();
            let parameters = (*raw).codecpar;
            let is_picture = (*raw).disposition & ffi::AV_DISPOSITION_ATTACHED_PIC != 0;
            if enum_value(&raw const (*parameters).codec_type) != wanted as c_int || is_picture {
                return Ok(None);
            }
            let mut copy = Self {
                number: stream.index(),
                is_default: (*raw).disposition & ffi::AV_DISPOSITION_DEFAULT != 0,
                time_base: TimeBase::new((*raw).time_base.num, (*raw).time_base.den),
                frame_period: TimeBase::new((*raw).avg_frame_rate.den, (*raw).avg_frame_rate.num),
                duration: Some((*raw).duration).filter(|&ticks| ticks > 0),
                stated_frames: u64::try_from((*raw).nb_frames).ok().filter(|&frames| frames > 0),
                orientation: Orientation::default(),
                crop: Crop::default(),
                pixel_aspect: positive((*raw).sample_aspect_ratio).or(positive((*parameters).sample_aspect_ratio)),
                parameters: allocated(ffi::avcodec_parameters_alloc())?,
            };
            check(ffi::avcodec_parameters_copy(copy.parameters, parameters), "copy the codec parameters")?;
            if media == Media::Video {
                copy.read_side_data(stream)?;
            }
            Ok(Some(copy))
        }
    }

    /// FFmpeg 6.1 moved side data from the stream into its parameters, where ffmpeg-next looks only from 8.0 on.
    /// A codec context has a copy of those, in a field that every version has.
    fn read_side_data(&mut self, stream: &ffmpeg_next::Stream) -> Result<()> {
        // SAFETY: a context needs no codec. The side data lives as long as the stream, or the context.
        unsafe {
            let mut context = CodecContext::new(ptr::null())?;
            context.describe(self.parameters)?;
            let in_parameters = (0..(*context.0).nb_coded_side_data.max(0) as usize)
                .map(|number| (*context.0).coded_side_data.add(number).cast_const());
            for entry in stream.side_data().map(|entry| entry.as_ptr()).chain(in_parameters) {
                let bytes = slice((*entry).data, (*entry).size);
                // By name, since versions before 7.1 lack the constant for cropping.
                match &*text(by_number::av_packet_side_data_name(enum_value(&raw const (*entry).type_))) {
                    "Display Matrix" => self.orientation = Orientation::from_matrix(bytes),
                    "Frame Cropping" => self.crop = Crop::from_side_data(bytes),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub(super) fn parameters(&self) -> *const ffi::AVCodecParameters {
        self.parameters
    }

    pub(super) fn codec_id(&self) -> c_int {
        // SAFETY: the parameters are live.
        unsafe { enum_value(&raw const (*self.parameters).codec_id) }
    }

    pub(super) fn is(&self, codec: AVCodecID) -> bool {
        self.codec_id() == codec as c_int
    }

    pub fn codec_name(&self) -> String {
        // SAFETY: FFmpeg returns a static string for any id.
        unsafe { text(by_number::avcodec_get_name(self.codec_id())) }
    }

    pub fn has_decoder(&self) -> bool {
        // SAFETY: any id may be looked up.
        !unsafe { by_number::avcodec_find_decoder(self.codec_id()) }.is_null()
    }

    pub fn codec(&self) -> Codec {
        const KNOWN: [(AVCodecID, Codec); 9] = [
            (AVCodecID::AV_CODEC_ID_H264, Codec::H264),
            (AVCodecID::AV_CODEC_ID_HEVC, Codec::Hevc),
            (AVCodecID::AV_CODEC_ID_MPEG1VIDEO, Codec::Mpeg2),
            (AVCodecID::AV_CODEC_ID_MPEG2VIDEO, Codec::Mpeg2),
            (AVCodecID::AV_CODEC_ID_MPEG4, Codec::Mpeg4),
            (AVCodecID::AV_CODEC_ID_VP8, Codec::Vp8),
            (AVCodecID::AV_CODEC_ID_VP9, Codec::Vp9),
            (AVCodecID::AV_CODEC_ID_AV1, Codec::Av1),
            // Older FFmpeg lists this one as intra-only, although its frames share coder state.
            (AVCodecID::AV_CODEC_ID_FFV1, Codec::Other),
        ];
        if let Some(&(_, codec)) = KNOWN.iter().find(|&&(id, _)| self.is(id)) {
            return codec;
        }
        // SAFETY: the descriptor is static or null.
        let is_intra_only = unsafe {
            let descriptor = by_number::avcodec_descriptor_get(self.codec_id());
            !descriptor.is_null() && (*descriptor).props & ffi::AV_CODEC_PROP_INTRA_ONLY != 0
        };
        if is_intra_only { Codec::IntraOnly } else { Codec::Other }
    }

    /// As stored, before any rotation; zero if the container does not say.
    pub fn size(&self) -> (usize, usize) {
        // SAFETY: the parameters are live.
        unsafe { ((*self.parameters).width.max(0) as usize, (*self.parameters).height.max(0) as usize) }
    }

    pub fn extradata(&self) -> &[u8] {
        // SAFETY: the parameters own `extradata_size` bytes.
        unsafe { slice((*self.parameters).extradata, (*self.parameters).extradata_size.max(0) as usize) }
    }

    /// The samples in an audio packet of this size, for codecs where the size tells.
    pub fn samples_in(&self, packet_size: u32) -> Option<u32> {
        // SAFETY: FFmpeg only reads the live parameters.
        let samples = unsafe { ffi::av_get_audio_frame_duration2(self.parameters, packet_size as i32) };
        // SAFETY: any id may be looked up.
        let bits = unsafe { by_number::av_get_bits_per_sample(self.codec_id()) };
        (bits > 0 && samples > 0).then_some(samples as u32)
    }

    /// Whether all of the stream's packets decode to the same number of samples.
    pub fn has_fixed_packet_length(&self) -> bool {
        ["aac", "aac_latm", "mp1", "mp2", "mp3", "ac3", "eac3", "amr_nb", "amr_wb"].contains(&&*self.codec_name())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: allocated in `of_kind` and not freed before.
        unsafe { ffi::avcodec_parameters_free(&mut self.parameters) };
    }
}
