//! FFmpeg's codec context, which decoders, encoders and parsers share.

use ffmpeg_next::ffi;

use super::{allocated, check};
use crate::base::error::Result;

/// An owned `AVCodecContext`.
pub(super) struct CodecContext(pub *mut ffi::AVCodecContext);

// SAFETY: FFmpeg lets a codec context move between threads, as long as one uses it at a time.
unsafe impl Send for CodecContext {}

impl CodecContext {
    /// # Safety
    ///
    /// `codec` is null or one of FFmpeg's codecs.
    pub unsafe fn new(codec: *const ffi::AVCodec) -> Result<Self> {
        // SAFETY: guaranteed by the caller.
        allocated(unsafe { ffi::avcodec_alloc_context3(codec) }).map(Self)
    }

    /// # Safety
    ///
    /// `parameters` is live.
    pub unsafe fn describe(&mut self, parameters: *const ffi::AVCodecParameters) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        check(unsafe { ffi::avcodec_parameters_to_context(self.0, parameters) }, "set up the codec").map(drop)
    }

    /// For a context that is not open yet.
    pub fn set_extradata(&mut self, bytes: &[u8]) -> Result<()> {
        // SAFETY: the context is live and owns its extradata. The copy has the padding that FFmpeg requires.
        unsafe {
            let copy = allocated(ffi::av_mallocz(bytes.len() + ffi::AV_INPUT_BUFFER_PADDING_SIZE as usize))?;
            copy.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            ffi::av_free((*self.0).extradata.cast());
            (*self.0).extradata = copy.cast();
            (*self.0).extradata_size = bytes.len().try_into().unwrap_or(0);
        }
        Ok(())
    }
}

impl Drop for CodecContext {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` and not freed before.
        unsafe { ffi::avcodec_free_context(&mut self.0) };
    }
}
