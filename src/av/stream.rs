//! What a container says about one of its streams.

use ffmpeg_next::codec::packet::side_data::Type as SideData;
use ffmpeg_next::ffi::{self, AVCodecID, AVMediaType};

use super::{allocated, check, enum_value, slice, text};
use crate::bitstream::Codec;
use crate::error::Result;
use crate::index::Orientation;
use crate::time::TimeBase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Media {
    Video,
    Audio,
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
    pub orientation: Orientation,
    /// A pixel's width over its height, as stored.
    pub pixel_aspect: Option<(i32, i32)>,
    parameters: *mut ffi::AVCodecParameters,
}

// SAFETY: the parameters are an owned copy that is never changed.
unsafe impl Send for Stream {}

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
            let raw = &*stream.as_ptr();
            let is_picture = raw.disposition & ffi::AV_DISPOSITION_ATTACHED_PIC != 0;
            if enum_value(&raw const (*raw.codecpar).codec_type) != wanted as i32 || is_picture {
                return Ok(None);
            }
            let matrix = stream.side_data().find(|data| data.kind() == SideData::DisplayMatrix);
            let copy = Self {
                number: stream.index(),
                is_default: raw.disposition & ffi::AV_DISPOSITION_DEFAULT != 0,
                time_base: TimeBase::new(raw.time_base.num, raw.time_base.den),
                frame_period: TimeBase::new(raw.avg_frame_rate.den, raw.avg_frame_rate.num),
                duration: Some(raw.duration).filter(|&ticks| ticks > 0),
                orientation: matrix.map(|matrix| Orientation::from_matrix(matrix.data())).unwrap_or_default(),
                pixel_aspect: positive(raw.sample_aspect_ratio).or(positive((*raw.codecpar).sample_aspect_ratio)),
                parameters: allocated(ffi::avcodec_parameters_alloc())?,
            };
            check(ffi::avcodec_parameters_copy(copy.parameters, raw.codecpar), "copy the codec parameters")?;
            Ok(Some(copy))
        }
    }

    pub(super) fn parameters(&self) -> *const ffi::AVCodecParameters {
        self.parameters
    }

    pub(super) fn codec_id(&self) -> AVCodecID {
        // SAFETY: the parameters are live. Codec ids come from FFmpeg's own tables, never from a file.
        unsafe { (*self.parameters).codec_id }
    }

    pub fn codec_name(&self) -> String {
        // SAFETY: FFmpeg returns a static string for any id.
        unsafe { text(ffi::avcodec_get_name(self.codec_id())) }
    }

    pub fn codec(&self) -> Codec {
        // SAFETY: the descriptor is static or null.
        let descriptor = unsafe { ffi::avcodec_descriptor_get(self.codec_id()).as_ref() };
        match self.codec_id() {
            AVCodecID::AV_CODEC_ID_H264 => Codec::H264,
            AVCodecID::AV_CODEC_ID_HEVC => Codec::Hevc,
            AVCodecID::AV_CODEC_ID_MPEG1VIDEO | AVCodecID::AV_CODEC_ID_MPEG2VIDEO => Codec::Mpeg2,
            AVCodecID::AV_CODEC_ID_MPEG4 => Codec::Mpeg4,
            AVCodecID::AV_CODEC_ID_VP8 => Codec::Vp8,
            AVCodecID::AV_CODEC_ID_VP9 => Codec::Vp9,
            AVCodecID::AV_CODEC_ID_AV1 => Codec::Av1,
            // Older FFmpeg lists this one as intra-only, although its frames share coder state.
            AVCodecID::AV_CODEC_ID_FFV1 => Codec::Other,
            _ if descriptor.is_some_and(|it| it.props & ffi::AV_CODEC_PROP_INTRA_ONLY != 0) => Codec::IntraOnly,
            _ => Codec::Other,
        }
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
        let (bits, samples) = unsafe {
            let samples = ffi::av_get_audio_frame_duration2(self.parameters, packet_size as i32);
            (ffi::av_get_bits_per_sample(self.codec_id()), samples)
        };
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
