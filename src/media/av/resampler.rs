//! swresample: changes the sample rate, and tells how FFmpeg mixes channels.

use std::ffi::{CString, c_int};
use std::ptr;

use ffmpeg_next::ffi;

use super::check;
use crate::base::error::{Error, ErrorKind, Result};

/// Which channels some audio has, and how loud the stream wants each in a mix.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChannelSetup {
    /// FFmpeg's name for the layout, such as `5.1(side)`.
    pub layout: String,
    /// Of the centre, the surround channels and LFE, where the stream states them, as AC-3 does.
    pub mix_levels: Option<[f64; 3]>,
}

struct Layout(ffi::AVChannelLayout);

impl Layout {
    /// A bare number of channels gets the usual layout for that number, as in the ffmpeg command.
    fn named(name: &str) -> Result<Self> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: zeros are an empty layout, which FFmpeg fills. One without an order owns no memory.
        unsafe {
            let mut layout = Self(std::mem::zeroed());
            let raw = &raw mut layout.0;
            check(ffi::av_channel_layout_from_string(raw, name.as_ptr()), "read the channel layout")?;
            if super::enum_value(&raw const (*raw).order) == ffi::AVChannelOrder::AV_CHANNEL_ORDER_UNSPEC as c_int {
                ffi::av_channel_layout_default(raw, (*raw).nb_channels);
            }
            Ok(layout)
        }
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: the layout is empty or was filled by FFmpeg.
        unsafe { ffi::av_channel_layout_uninit(&raw mut self.0) };
    }
}

/// Converts planar floats.
pub(crate) struct Resampler {
    raw: *mut ffi::SwrContext,
    input_channels: usize,
    output_channels: usize,
}

// SAFETY: the context has one owner, and no ties to the thread that made it.
unsafe impl Send for Resampler {}

impl Resampler {
    /// The first sample of the output is at the time of the first sample of the input.
    pub fn between_rates(channels: usize, from_rate: u32, to_rate: u32) -> Result<Self> {
        let usual_layout = format!("{channels}c");
        Self::new(&ChannelSetup { layout: usual_layout.clone(), mix_levels: None }, from_rate, &usual_layout, to_rate)
    }

    fn new(from: &ChannelSetup, from_rate: u32, to_layout: &str, to_rate: u32) -> Result<Self> {
        let mut input = Layout::named(&from.layout)?;
        let mut output = Layout::named(to_layout)?;
        let mut context = Self {
            raw: ptr::null_mut(),
            input_channels: input.0.nb_channels as usize,
            output_channels: output.0.nb_channels as usize,
        };
        let float = ffi::AVSampleFormat::AV_SAMPLE_FMT_FLTP;
        // SAFETY: FFmpeg copies the layouts, and the context is live once it has been allocated.
        unsafe {
            let status = ffi::swr_alloc_set_opts2(
                &mut context.raw,
                &raw mut output.0,
                float,
                to_rate as c_int,
                &raw mut input.0,
                float,
                from_rate as c_int,
                0,
                ptr::null_mut(),
            );
            check(status, "set up the resampler")?;
            for (name, &level) in [c"clev", c"slev", c"lfe_mix_level"].iter().zip(from.mix_levels.iter().flatten()) {
                check(ffi::av_opt_set_double(context.raw.cast(), name.as_ptr(), level, 0), "set a mixing level")?;
            }
            check(ffi::swr_init(context.raw), "start the resampler")?;
        }
        Ok(context)
    }

    /// Appends to each channel of `output`. No input at all asks for what the resampler still holds.
    pub fn convert(&mut self, input: &[&[f32]], output: &mut [Vec<f32>]) -> Result<()> {
        let len = input.first().map_or(0, |channel| channel.len());
        assert!(input.is_empty() || input.len() == self.input_channels && input.iter().all(|it| it.len() == len));
        assert_eq!(output.len(), self.output_channels);
        let mut sources: Vec<*const u8> = input.iter().map(|channel| channel.as_ptr().cast()).collect();
        let sources = if input.is_empty() { ptr::null_mut() } else { sources.as_mut_ptr() };
        // SAFETY: there is a buffer for each channel, and FFmpeg is told how much each holds or has room for.
        unsafe {
            let room = check(ffi::swr_get_out_samples(self.raw, len as c_int), "resample")? + 64;
            output.iter_mut().for_each(|channel| channel.reserve(room as usize));
            let mut ends: Vec<*mut u8> = output.iter_mut().map(|it| it.as_mut_ptr().add(it.len()).cast()).collect();
            let written =
                check(ffi::swr_convert(self.raw, ends.as_mut_ptr(), room, sources, len as c_int), "resample")?;
            output.iter_mut().for_each(|channel| channel.set_len(channel.len() + written as usize));
        }
        Ok(())
    }
}

impl Drop for Resampler {
    fn drop(&mut self) {
        // SAFETY: the context is null or owned.
        unsafe { ffi::swr_free(&mut self.raw) };
    }
}

/// One channel, all at once.
pub(crate) fn resample(input: &[f32], from_rate: u32, to_rate: u32) -> Result<Vec<f32>> {
    const BLOCK: usize = 1 << 14;
    let mut context = Resampler::between_rates(1, from_rate, to_rate)?;
    let mut output = [Vec::new()];
    for block in input.chunks(BLOCK) {
        context.convert(&[block], &mut output)?;
    }
    context.convert(&[], &mut output)?;
    let [samples] = output;
    Ok(samples)
}

/// For each channel of `to_layout`, the weight that FFmpeg gives to each channel of `from`.
pub(crate) fn mixing_weights(from: &ChannelSetup, to_layout: &str) -> Result<Vec<Vec<f32>>> {
    const ANY_RATE: u32 = 48_000;
    let mut context = Resampler::new(from, ANY_RATE, to_layout, ANY_RATE).map_err(|_| {
        let message = format!("FFmpeg cannot mix audio from the layout `{}` to `{to_layout}`", from.layout);
        Error::new(ErrorKind::Unsupported, message)
    })?;
    // Each channel sounds alone for one sample, so what comes out are its weights.
    let count = context.input_channels;
    let impulses: Vec<Vec<f32>> = (0..count).map(|own| (0..count).map(|at| f32::from(at == own)).collect()).collect();
    let mut weights = vec![Vec::new(); context.output_channels];
    context.convert(&impulses.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut weights)?;
    Ok(weights)
}
