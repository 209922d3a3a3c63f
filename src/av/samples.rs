//! A decoded frame's audio.

use std::ffi::c_int;

use ffmpeg_next::ffi::AVSampleFormat;

use super::frame::{Frame, field};
use super::slice;

impl Frame {
    pub fn sample_rate(&self) -> u32 {
        field!(self, sample_rate).max(0) as u32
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
        let (count, len) =
            (field!(self, ch_layout.nb_channels).max(0) as usize, field!(self, nb_samples).max(0) as usize);
        let channel = |channel: usize| {
            let (plane, first, step) = if planar { (channel, 0, 1) } else { (0, channel, count) };
            // SAFETY: a planar frame has a plane for each channel, and a packed one has them all in the first.
            let samples = unsafe { slice((*(*self.0).extended_data.add(plane)).cast::<T>(), len * step) };
            samples.iter().skip(first).step_by(step).map(|&sample| convert(sample)).collect()
        };
        (0..count).map(channel).collect()
    }
}
