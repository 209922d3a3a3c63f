//! Writes encoded streams into an MP4 or a WebM.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr;

use ffmpeg_next::ffi;

use super::{Encoder, Packet, allocated, format_version};
use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MovieFormat {
    Mp4,
    WebM,
}

pub(crate) struct Muxer {
    context: *mut ffi::AVFormatContext,
    streams: Vec<StreamClock>,
}

// SAFETY: the context has one owner, and no ties to the thread that made it.
unsafe impl Send for Muxer {}

/// How a stream's encoder counts time.
struct StreamClock {
    time_base: ffi::AVRational,
    /// Added to each timestamp. WebM counts audio from the start of its priming samples. From FFmpeg 6 on, the muxer
    /// sees to that. Older ones delay the video instead, which puts it 7 ms behind Opus.
    offset: i64,
}

fn check(status: i32) -> Result<()> {
    super::check(status, "write the video").map(drop).map_err(|error| Error::new(ErrorKind::Io, error.message()))
}

impl Muxer {
    /// The streams are numbered as `encoders` are, the video first. The tag is a key and its value.
    pub fn start(format: MovieFormat, file: &File, encoders: &[&Encoder], (key, value): (&CStr, &str)) -> Result<Self> {
        // By name and not through callbacks, because moving the index to the front opens the file again.
        let url = CString::new(format!("file:/dev/fd/{}", file.as_raw_fd())).unwrap_or_default();
        let value = CString::new(value).unwrap_or_default();
        let name = if format == MovieFormat::Mp4 { c"mp4" } else { c"webm" };
        let must_offset = format == MovieFormat::WebM && format_version() < 60;
        let mut muxer = Self { context: ptr::null_mut(), streams: Vec::new() };
        // SAFETY: every call gets the live context, which `Drop` frees along with its file and streams.
        unsafe {
            check(ffi::avformat_alloc_output_context2(&mut muxer.context, ptr::null(), name.as_ptr(), url.as_ptr()))?;
            let context = muxer.context;
            for encoder in encoders.iter().map(|encoder| encoder.context.0) {
                let stream = allocated(ffi::avformat_new_stream(context, ptr::null()))?;
                check(ffi::avcodec_parameters_from_context((*stream).codecpar, encoder))?;
                (*stream).time_base = (*encoder).time_base;
                (*stream).sample_aspect_ratio = (*encoder).sample_aspect_ratio;
                if format == MovieFormat::WebM {
                    (*stream).avg_frame_rate = (*encoder).framerate;
                }
                let offset = if must_offset { (*encoder).initial_padding.into() } else { 0 };
                muxer.streams.push(StreamClock { time_base: (*encoder).time_base, offset });
            }
            // However far one stream is ahead of the other, they are stored in the order of their times.
            (*context).max_interleave_delta = 0;
            check(ffi::av_dict_set(&raw mut (*context).metadata, key.as_ptr(), value.as_ptr(), 0))?;
            if format == MovieFormat::Mp4 {
                check(ffi::av_opt_set((*context).priv_data, c"movflags".as_ptr(), c"+faststart".as_ptr(), 0))?;
                // Edit lists are in these units, and the default of milliseconds would cut off a very short last frame.
                let timescale = muxer.streams.first().map_or(1000, |video| video.time_base.den.into());
                check(ffi::av_opt_set_int((*context).priv_data, c"movie_timescale".as_ptr(), timescale, 0))?;
            }
            check(ffi::avio_open(&raw mut (*context).pb, url.as_ptr(), ffi::AVIO_FLAG_WRITE))?;
            check(ffi::avformat_write_header(context, ptr::null_mut()))?;
        }
        Ok(muxer)
    }

    /// `duration` replaces the packet's own, in its encoder's ticks.
    pub fn write(&mut self, stream: usize, packet: Packet, duration: Option<i64>) -> Result<()> {
        let StreamClock { time_base, offset } = self.streams[stream];
        // SAFETY: the stream exists, as its clock does, and the packet is owned.
        unsafe {
            (*packet.0).stream_index = stream as i32;
            (*packet.0).duration = duration.unwrap_or(packet.duration());
            (*packet.0).pts += offset;
            (*packet.0).dts += offset;
            ffi::av_packet_rescale_ts(packet.0, time_base, (**(*self.context).streams.add(stream)).time_base);
            check(ffi::av_interleaved_write_frame(self.context, packet.0))
        }
    }

    pub fn finish(self) -> Result<()> {
        // SAFETY: the header has been written.
        unsafe {
            check(ffi::av_write_trailer(self.context))?;
            check(ffi::avio_closep(&raw mut (*self.context).pb))
        }
    }
}

impl Drop for Muxer {
    fn drop(&mut self) {
        if !self.context.is_null() {
            // SAFETY: the context is owned, and closing a closed file does nothing.
            unsafe {
                ffi::avio_closep(&raw mut (*self.context).pb);
                ffi::avformat_free_context(self.context);
            }
        }
    }
}
