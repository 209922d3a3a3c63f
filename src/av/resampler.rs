//! Changes the sample rate of one channel.

use std::ffi::c_int;
use std::ptr;

use ffmpeg_next::ffi;

use super::check;
use crate::error::Result;

struct Context(*mut ffi::SwrContext);

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the context is null or owned.
        unsafe { ffi::swr_free(&mut self.0) };
    }
}

/// The first sample of the output is at the time of the first sample of the input.
pub(crate) fn resample(input: &[f32], from_rate: u32, to_rate: u32) -> Result<Vec<f32>> {
    const BLOCK: usize = 1 << 14;
    let mut context = Context(ptr::null_mut());
    let mut output = Vec::<f32>::new();
    // SAFETY: the layout is plain data, and each call is told how much room its buffers have.
    unsafe {
        let mut mono: ffi::AVChannelLayout = std::mem::zeroed();
        ffi::av_channel_layout_default(&mut mono, 1);
        let (mono, float) = (&raw mut mono, ffi::AVSampleFormat::AV_SAMPLE_FMT_FLTP);
        let (from, to) = (from_rate as c_int, to_rate as c_int);
        let status = ffi::swr_alloc_set_opts2(&mut context.0, mono, float, to, mono, float, from, 0, ptr::null_mut());
        check(status, "set up the resampler")?;
        check(ffi::swr_init(context.0), "start the resampler")?;
        // No block at all asks for what the resampler still holds.
        for block in input.chunks(BLOCK).map(Some).chain([None]) {
            let len = block.map_or(0, <[f32]>::len) as c_int;
            let room = check(ffi::swr_get_out_samples(context.0, len), "resample")? + 64;
            output.reserve(room as usize);
            let mut destination = output.as_mut_ptr().add(output.len()).cast::<u8>();
            let mut source = block.map_or(ptr::null(), |block| block.as_ptr().cast::<u8>());
            let source = if block.is_some() { &raw mut source } else { ptr::null_mut() };
            let written = check(ffi::swr_convert(context.0, &raw mut destination, room, source, len), "resample")?;
            output.set_len(output.len() + written as usize);
        }
    }
    Ok(output)
}
