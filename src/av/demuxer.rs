//! Reads the packets of one stream out of a container.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::Arc;

use ffmpeg_next::ffi;

use super::io::Input;
use super::{EAGAIN, Media, Packet, Stream, allocated, check, initialise, log, mp4, text};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::source::Storage;

/// Formats that hold their own video. Playlists and scripts, which name other files, are left out.
const FORMATS: &CStr = c"mov,matroska,avi,mpegts,mpeg,flv,live_flv,ogg,asf,gif,apng,mxf,nut,rm,dv,ivf,wtv,dhav,\
    yuv4mpegpipe,h264,hevc,vvc,h263,m4v,mpegvideo,vc1,obu,av1,mjpeg";

/// Containers, as far as they need different handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    /// MP4 or MOV whose header lists every packet.
    Mp4,
    FragmentedMp4,
    Matroska,
    Avi,
    TransportStream,
    ProgramStream,
    Flv,
    /// A bare codec stream without timestamps.
    Raw,
    Other,
}

impl Container {
    pub fn seeks_by_offset(self) -> bool {
        matches!(self, Self::TransportStream | Self::ProgramStream | Self::Flv | Self::Raw)
    }

    /// Whether the header describes the streams, and each packet is a whole frame.
    fn describes_itself(self) -> bool {
        matches!(self, Self::Mp4 | Self::FragmentedMp4 | Self::Matroska | Self::Avi)
    }
}

pub(crate) enum Read {
    /// `after_loss`: the demuxer passed over malformed data on its way here.
    Packet {
        packet: Packet,
        after_loss: bool,
    },
    End,
}

pub(crate) struct Demuxer {
    // Declared first: it must be closed before its input.
    context: ffmpeg_next::format::context::Input,
    input: Input,
    container: Container,
    selected: usize,
}

// SAFETY: the demuxer alone owns its contexts, and the storage behind them is `Send + Sync`.
unsafe impl Send for Demuxer {}

impl Demuxer {
    pub fn open(storage: &Arc<dyn Storage>, media: Media, limits: &Limits) -> Result<Self> {
        initialise()?;
        let mut input = Input::new(storage.clone())?;
        let (format, container) = recognise(&**storage, &mut input)?;
        // Probing a file without `ftyp` has buffered its start, where nothing can be hidden any more.
        if container == Container::Mp4 && media == Media::Video && input.is_unread() {
            input.hide_boxes(mp4::long_audio_tables(&**storage)?);
        }
        // Parsers cost time, overrule the container's keyframe flags and invent timestamps.
        let unparsed = container == Container::Mp4 || container.describes_itself() && media == Media::Video;
        // SAFETY: the context is fresh, `avformat_open_input` frees it on failure, and `input` outlives it.
        let (raw, status) = unsafe {
            let mut raw = allocated(ffi::avformat_alloc_context())?;
            (*raw).pb = input.context();
            (*raw).format_whitelist = ffi::av_strdup(FORMATS.as_ptr());
            (*raw).protocol_whitelist = ffi::av_strdup(c"none".as_ptr());
            (*raw).flags |= if unparsed { ffi::AVFMT_FLAG_NOPARSE | ffi::AVFMT_FLAG_NOFILLIN } else { 0 };
            let status = ffi::avformat_open_input(&mut raw, c"".as_ptr(), format, ptr::null_mut());
            (raw, status)
        };
        if let Err(error) = check(status, "read the file's header") {
            input.status()?;
            let lacks_index = container == Container::Mp4 && !mp4::has_box(&**storage, &[b"moov"])?;
            let unfinished = "the MP4 has no index (moov box): its recording or download was not finished";
            return Err(if lacks_index { Error::data(unfinished) } else { error });
        }
        // SAFETY: the context is open, and nothing else owns it.
        let context = unsafe { ffmpeg_next::format::context::Input::wrap(raw) };
        let mut demuxer = Self { context, input, container, selected: 0 };
        if container == Container::Mp4 {
            // Packets that a truncated file lacks are then still listed, so that indices do not shift.
            demuxer.input.set_hollow_from(storage.len());
        } else if !container.describes_itself() {
            demuxer.discover_streams(limits);
        }
        demuxer.input.status()?;
        Ok(demuxer)
    }

    fn raw(&mut self) -> *mut ffi::AVFormatContext {
        // SAFETY: the pointer is only used while `self` is borrowed mutably.
        unsafe { self.context.as_mut_ptr() }
    }

    /// A failure here shows up later, as a missing or undecodable stream.
    fn discover_streams(&mut self, limits: &Limits) {
        let pixels = CString::new(limits.frame_pixels.min(i32::MAX as u64).to_string()).unwrap_or_default();
        let mut options = vec![ptr::null_mut(); self.context.nb_streams() as usize];
        // SAFETY: there is one dictionary for each stream known so far, as FFmpeg requires, and each is freed.
        unsafe {
            for dictionary in &mut options {
                ffi::av_dict_set(dictionary, c"max_pixels".as_ptr(), pixels.as_ptr(), 0);
            }
            let list = if options.is_empty() { ptr::null_mut() } else { options.as_mut_ptr() };
            let raw = self.raw();
            (*raw).fps_probe_size = 0;
            let (_, complained) = log::listen(raw.cast(), || ffi::avformat_find_stream_info(raw, list));
            if complained && self.container == Container::Flv {
                // Drops the packets that were read ahead, so that `read` meets the loss in its place.
                ffi::av_seek_frame(raw, -1, 0, ffi::AVSEEK_FLAG_BYTE);
            }
            options.iter_mut().for_each(|dictionary| ffi::av_dict_free(dictionary));
        }
    }

    pub fn container(&self) -> Container {
        self.container
    }

    /// The file's comment tag, or nothing.
    pub fn comment(&self) -> String {
        // SAFETY: the context is open, and an entry's value is a terminated string.
        unsafe {
            let entry = ffi::av_dict_get((*self.context.as_ptr()).metadata, c"comment".as_ptr(), ptr::null(), 0);
            entry.as_ref().map(|entry| text(entry.value)).unwrap_or_default()
        }
    }

    pub fn streams(&self, media: Media) -> Result<Vec<Stream>> {
        self.context.streams().filter_map(|stream| Stream::of_kind(&stream, media).transpose()).collect()
    }

    /// From now on only this stream is read.
    pub fn select(&mut self, number: usize) {
        self.selected = number;
        for mut stream in self.context.streams_mut().filter(|stream| stream.index() != number) {
            // SAFETY: the stream is live and borrowed mutably.
            unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// With `true`, packets come from an MP4's tables alone and their data is arbitrary.
    ///
    /// FFmpeg offers composition offsets and edit lists only through packets. Reading them this
    /// way gives exactly what a full scan would, without reading the media.
    pub fn list_only(&mut self, on: bool, file_len: u64) {
        debug_assert_eq!(self.container, Container::Mp4);
        self.input.set_hollow_from(if on { 0 } else { file_len });
    }

    pub fn read(&mut self) -> Result<Read> {
        const MOST_FAILURES_IN_A_ROW: usize = 64;
        let (mut failures, mut after_loss) = (0, false);
        while failures < MOST_FAILURES_IN_A_ROW {
            crate::interrupt::check()?;
            let packet = Packet::empty()?;
            let raw = self.raw();
            // SAFETY: the context is open and the packet is blank.
            let (status, complained) = log::listen(raw.cast(), || unsafe { ffi::av_read_frame(raw, packet.0) });
            self.input.status()?;
            after_loss |= complained && matches!(self.container, Container::Matroska | Container::Flv);
            match status {
                0.. if packet.raw().stream_index as usize == self.selected => {
                    return Ok(Read::Packet { packet, after_loss });
                }
                0.. => failures = 0,
                ffi::AVERROR_EOF => break,
                _ => (failures, after_loss) = (failures + 1, after_loss || status != EAGAIN),
            }
        }
        Ok(Read::End)
    }

    /// Moves near a packet. Where it landed is known only by reading on. `false`: it did not move.
    pub fn seek(&mut self, position: i64, time: i64) -> Result<bool> {
        let mut stream = self.selected;
        if self.container == Container::Matroska {
            // Only video has cues, and all streams share one time base.
            let video = self.streams(Media::Video)?;
            if video.iter().all(|video| video.number != stream) {
                stream = video.first().map_or(stream, |video| video.number);
            }
        }
        let (target, flags) = match self.container.seeks_by_offset() {
            true => (position, ffi::AVSEEK_FLAG_BYTE),
            false => (time, ffi::AVSEEK_FLAG_BACKWARD),
        };
        // SAFETY: the context is open, and has this stream.
        let status = unsafe { ffi::av_seek_frame(self.raw(), stream as i32, target, flags) };
        self.input.status()?;
        Ok(status >= 0)
    }
}

/// Goes by the contents alone: names lie.
fn recognise(storage: &dyn Storage, input: &mut Input) -> Result<(*const ffi::AVInputFormat, Container)> {
    let mut start = [0; 12];
    if storage.read_fully(0, &mut start)? == 0 {
        return Err(Error::data("the file is empty"));
    }
    let mut format = ptr::null();
    // SAFETY: the input is live, and the formats and their names are static.
    let name = unsafe {
        if &start[4..8] == b"ftyp" {
            format = ffi::av_find_input_format(c"mov".as_ptr());
        } else {
            ffi::av_probe_input_buffer2(input.context(), &mut format, c"".as_ptr(), ptr::null_mut(), 0, 0);
        }
        format.as_ref().map(|format| text(format.name)).unwrap_or_default()
    };
    input.status()?;
    let container = match name.split(',').next().unwrap_or_default() {
        "" if start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) => {
            return Err(Error::data("this is text, not a video"));
        }
        "" => return Err(Error::data("this is not a video in any known format")),
        name if name.ends_with("_pipe") => {
            let kind = name.trim_end_matches("_pipe");
            return Err(Error::new(ErrorKind::Unsupported, format!("this holds {kind} images, not a video")));
        }
        name if !FORMATS.to_string_lossy().split(',').any(|allowed| allowed == name) => {
            let message = format!("this is a `{name}` file, not a video container; playlists and scripts are refused");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        "mov" if mp4::has_box(storage, &[b"moof", b"sidx"])? => Container::FragmentedMp4,
        "mov" => Container::Mp4,
        "matroska" => Container::Matroska,
        "avi" => Container::Avi,
        "mpegts" => Container::TransportStream,
        "mpeg" => Container::ProgramStream,
        "flv" | "live_flv" => Container::Flv,
        "h264" | "hevc" | "vvc" | "h263" | "m4v" | "mpegvideo" | "vc1" | "mjpeg" => Container::Raw,
        _ => Container::Other,
    };
    Ok((format, container))
}
