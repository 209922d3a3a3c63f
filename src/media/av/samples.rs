//! A decoded frame's audio.

use std::ffi::{c_char, c_int};
use std::ptr;

use ffmpeg_next::ffi::{self, AVSampleFormat};

use super::frame::{Frame, field};
use super::packet::Packet;
use super::resampler::ChannelSetup;
use super::{slice, text};

/// FFmpeg's `AVDownmixInfo`, which the bindings lack.
#[repr(C)]
struct DownmixInfo {
    preferred_type: c_int,
    center: f64,
    center_for_surround_matrix: f64,
    surround: f64,
    surround_for_surround_matrix: f64,
    lfe: f64,
}

impl Packet {
    /// Whether the container announces another rate or other channels from this packet on, as FLV does.
    pub fn changes_audio_format(&self) -> bool {
        let kind = ffi::AVPacketSideDataType::AV_PKT_DATA_PARAM_CHANGE;
        // SAFETY: the packet is live, and the size may be left out.
        !unsafe { ffi::av_packet_get_side_data(self.0, kind, ptr::null_mut()) }.is_null()
    }
}

impl Frame {
    pub fn sample_rate(&self) -> u32 {
        field!(self, sample_rate).max(0) as u32
    }

    /// In each channel.
    pub fn sample_count(&self) -> u32 {
        field!(self, nb_samples).max(0) as u32
    }

    pub fn channel_count(&self) -> usize {
        field!(self, ch_layout.nb_channels).max(0) as usize
    }

    pub fn channel_setup(&self) -> ChannelSetup {
        let mut name = [0 as c_char; 1024];
        // SAFETY: the frame is live, and FFmpeg writes a terminated string of at most the given length.
        let layout = unsafe {
            ffi::av_channel_layout_describe(&raw const (*self.raw).ch_layout, name.as_mut_ptr(), name.len());
            text(name.as_ptr())
        };
        ChannelSetup { layout, mix_levels: self.mix_levels() }
    }

    /// Chosen as by the ffmpeg command.
    fn mix_levels(&self) -> Option<[f64; 3]> {
        const SURROUND_MATRIX_TYPES: [c_int; 2] = [2, 3];
        // SAFETY: the frame is live, and side data of this kind and size holds this struct.
        let info = unsafe {
            let side_data = ffi::av_frame_get_side_data(self.raw, ffi::AVFrameSideDataType::AV_FRAME_DATA_DOWNMIX_INFO);
            if side_data.is_null() || (*side_data).size < size_of::<DownmixInfo>() {
                return None;
            }
            (*side_data).data.cast::<DownmixInfo>().read_unaligned()
        };
        Some(match SURROUND_MATRIX_TYPES.contains(&info.preferred_type) {
            true => [info.center_for_surround_matrix, info.surround_for_surround_matrix, info.lfe],
            false => [info.center, info.surround, info.lfe],
        })
    }

    /// The audio, a vector for each channel, with full scale at 1.
    pub fn samples(&self) -> Vec<Vec<f32>> {
        use AVSampleFormat::*;
        let is = |format: AVSampleFormat| field!(self, format) == format as c_int;
        let planar = [AV_SAMPLE_FMT_U8P, AV_SAMPLE_FMT_S16P, AV_SAMPLE_FMT_S32P, AV_SAMPLE_FMT_S64P];
        let planar = planar.into_iter().any(is) || is(AV_SAMPLE_FMT_FLTP) || is(AV_SAMPLE_FMT_DBLP);
        // SAFETY: each arm names the type that the frame's format says it holds.
        unsafe {
            if is(AV_SAMPLE_FMT_FLT) || is(AV_SAMPLE_FMT_FLTP) {
                self.channels(planar, |sample: f32| sample)
            } else if is(AV_SAMPLE_FMT_DBL) || is(AV_SAMPLE_FMT_DBLP) {
                self.channels(planar, |sample: f64| sample as f32)
            } else if is(AV_SAMPLE_FMT_U8) || is(AV_SAMPLE_FMT_U8P) {
                self.channels(planar, |sample: u8| (f32::from(sample) - 128.0) / 128.0)
            } else if is(AV_SAMPLE_FMT_S16) || is(AV_SAMPLE_FMT_S16P) {
                self.channels(planar, |sample: i16| f32::from(sample) / -f32::from(i16::MIN))
            } else if is(AV_SAMPLE_FMT_S32) || is(AV_SAMPLE_FMT_S32P) {
                self.channels(planar, |sample: i32| sample as f32 / -(i32::MIN as f32))
            } else if is(AV_SAMPLE_FMT_S64) || is(AV_SAMPLE_FMT_S64P) {
                self.channels(planar, |sample: i64| sample as f32 / -(i64::MIN as f32))
            } else {
                Vec::new()
            }
        }
    }

    /// # Safety
    ///
    /// The frame holds audio samples of type `T`, arranged as `planar` says.
    unsafe fn channels<T: Copy>(&self, planar: bool, convert: impl Fn(T) -> f32) -> Vec<Vec<f32>> {
        let count = self.channel_count();
        let len = self.sample_count() as usize;
        let step = if planar { 1 } else { count };
        let channel = |channel: usize| {
            let plane = if planar { channel } else { 0 };
            // SAFETY: a planar frame has a plane for each channel, and a packed one has them all in the first.
            let samples = unsafe { slice((*(*self.raw).extended_data.add(plane)).cast::<T>(), len * step) };
            samples.iter().skip(channel - plane).step_by(step).map(|&sample| convert(sample)).collect()
        };
        (0..count).map(channel).collect()
    }
}
