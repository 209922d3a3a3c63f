//! Reads the packets of one stream out of a container.

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use ffmpeg_next::ffi;

use super::container::{Container, formats_of, recognise};
use super::io::Input;
use super::mp4::Mp4Outline;
use super::{EAGAIN, Media, Packet, Stream, allocated, check, initialise, text};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::source::Storage;

pub(crate) struct Demuxed {
    pub packet: Packet,
    /// Malformed data was passed over on the way here.
    pub after_loss: bool,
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
        let (format, mut container) = recognise(&**storage, &mut input, media)?;
        let outline =
            if container == Container::Mp4 { Mp4Outline::read(&**storage, limits)? } else { Mp4Outline::default() };
        if outline.is_fragmented {
            container = Container::FragmentedMp4;
        }
        // Probing a file without `ftyp` has buffered its start, where nothing can be hidden any more.
        if container == Container::Mp4 && media == Media::Video && input.is_unread() {
            input.hide_boxes(outline.long_audio_tables);
        }
        // Parsers cost time, overrule the container's keyframe flags and invent timestamps.
        let unparsed = container == Container::Mp4 || container.describes_itself() && media == Media::Video;
        // SAFETY: no preconditions.
        let mut raw = allocated(unsafe { ffi::avformat_alloc_context() })?;
        // SAFETY: the context is fresh, `avformat_open_input` frees it on failure, and `input` outlives it.
        let status = unsafe {
            (*raw).pb = input.context();
            (*raw).format_whitelist = ffi::av_strdup(formats_of(media).as_ptr());
            (*raw).protocol_whitelist = ffi::av_strdup(c"none".as_ptr());
            (*raw).flags |= if unparsed { ffi::AVFMT_FLAG_NOPARSE | ffi::AVFMT_FLAG_NOFILLIN } else { 0 };
            ffi::avformat_open_input(&mut raw, c"".as_ptr(), format, ptr::null_mut())
        };
        if let Err(error) = check(status, "read the file's header") {
            input.status()?;
            let lacks_index = container == Container::Mp4 && !outline.has_index;
            let unfinished = "the MP4 has no index (moov box): its recording or download was not finished";
            return Err(if lacks_index { Error::data(unfinished) } else { error });
        }
        // SAFETY: the context is open, and nothing else owns it.
        let context = unsafe { ffmpeg_next::format::context::Input::wrap(raw) };
        let mut demuxer = Self { context, input, container, selected: 0 };
        demuxer.check_index_size(storage.len())?;
        demuxer.list_only(false);
        if !container.describes_itself() {
            demuxer.discover_streams(limits);
        }
        demuxer.input.status()?;
        Ok(demuxer)
    }

    /// For claims that were not seen before FFmpeg read them, as in containers other than MP4.
    fn check_index_size(&self, file_len: u64) -> Result<()> {
        const FREE_ENTRIES: u64 = 1 << 20;
        // SAFETY: the streams are live.
        let counts = self.context.streams().map(|it| unsafe { ffi::avformat_index_get_entries_count(it.as_ptr()) });
        let entries: u64 = counts.map(|count| count.max(0) as u64).sum();
        if entries > FREE_ENTRIES + file_len {
            let message = format!("the file claims {entries} samples, too many for its {file_len} bytes");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(())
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
            ffi::avformat_find_stream_info(raw, list);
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

    /// With `true`, packets come from an MP4's tables alone and have no data.
    ///
    /// FFmpeg offers composition offsets and edit lists only through packets. Reading them this
    /// way gives exactly what a full scan would, without reading the media.
    /// Otherwise that holds only for the packets that a truncated MP4 lacks, so that indices do not shift.
    pub fn list_only(&mut self, on: bool) {
        if self.container == Container::Mp4 {
            self.input.set_hollow(on);
        }
    }

    pub fn read(&mut self) -> Result<Option<Demuxed>> {
        const MOST_FAILURES_IN_A_ROW: usize = 64;
        let mut failures = 0;
        let mut after_loss = false;
        while failures < MOST_FAILURES_IN_A_ROW {
            crate::base::interrupt::check()?;
            let mut packet = Packet::empty()?;
            let raw = self.raw();
            // SAFETY: the context is open and the packet is blank.
            let status = unsafe { ffi::av_read_frame(raw, packet.0) };
            self.input.status()?;
            match status {
                0.. if packet.raw().stream_index as usize == self.selected => {
                    if self.input.was_hollow() {
                        packet.hide_data();
                    }
                    return Ok(Some(Demuxed { packet, after_loss }));
                }
                0.. => failures = 0,
                ffi::AVERROR_EOF => break,
                _ => {
                    failures += 1;
                    after_loss |= status != EAGAIN;
                }
            }
        }
        Ok(None)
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
        let by_offset = self.container.seeks_by_offset();
        let target = if by_offset { position } else { time };
        let flags = if by_offset { ffi::AVSEEK_FLAG_BYTE } else { ffi::AVSEEK_FLAG_BACKWARD };
        // The stream was chosen when the file was first opened, and a file can change.
        if stream >= self.context.nb_streams() as usize {
            return Ok(false);
        }
        // SAFETY: the context is open, and has this stream.
        let status = unsafe { ffi::av_seek_frame(self.raw(), stream as i32, target, flags) };
        self.input.status()?;
        Ok(status >= 0)
    }
}
