//! Lets FFmpeg read from a [`Storage`]. It is never given a path, so it can open nothing itself.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ffmpeg_next::ffi;

use super::allocated;
use crate::base::error::{Error, Result};
use crate::base::interrupt;
use crate::base::source::Storage;

const BUFFER_BYTES: usize = 32 << 10;
const FURTHEST_OFFSET: i64 = i64::MAX / 2;

struct Cursor {
    storage: Arc<dyn Storage>,
    /// Asked once: the user's code gives it, and must not panic inside FFmpeg.
    len: u64,
    position: u64,
    hollow_from: Option<u64>,
    /// The offsets of the names of MP4 boxes that read as `free`.
    hidden_boxes: Vec<u64>,
    /// FFmpeg reduces an error to a number, and often to a clean end of file.
    error: Option<Error>,
}

pub(super) struct Input {
    context: *mut ffi::AVIOContext,
    cursor: *mut Cursor,
}

impl Input {
    pub fn new(storage: Arc<dyn Storage>) -> Result<Self> {
        let cursor = Box::into_raw(Box::new(Cursor {
            len: storage.len(),
            storage,
            position: 0,
            hollow_from: None,
            hidden_boxes: Vec::new(),
            error: None,
        }));
        let mut input = Self { context: std::ptr::null_mut(), cursor };
        // SAFETY: the context takes over the buffer, and `Drop` frees it before the cursor.
        unsafe {
            let buffer = allocated(ffi::av_malloc(BUFFER_BYTES))?;
            let size = BUFFER_BYTES as c_int;
            input.context =
                ffi::avio_alloc_context(buffer.cast(), size, 0, cursor.cast(), Some(read), None, Some(seek));
            allocated(input.context).inspect_err(|_| ffi::av_free(buffer))?;
        }
        Ok(input)
    }

    pub fn context(&self) -> *mut ffi::AVIOContext {
        self.context
    }

    fn cursor(&mut self) -> &mut Cursor {
        // SAFETY: FFmpeg uses the cursor only during calls that borrow this value's owner mutably.
        unsafe { &mut *self.cursor }
    }

    /// The first read error. It sticks, since FFmpeg's state is unknown after one.
    pub fn status(&mut self) -> Result<()> {
        self.cursor().error.clone().map_or(Ok(()), Err)
    }

    pub fn is_unread(&mut self) -> bool {
        self.cursor().position == 0
    }

    /// Makes FFmpeg pass over the MP4 boxes whose names are at these offsets. It must not have read any yet.
    pub fn hide_boxes(&mut self, name_offsets: Vec<u64>) {
        self.cursor().hidden_boxes = name_offsets;
    }

    /// Makes reads past the end of the storage, or all reads, succeed without writing anything.
    pub fn set_hollow(&mut self, everywhere: bool) {
        let offset = if everywhere { 0 } else { self.cursor().len };
        let was_hollow = self.cursor().hollow_from.replace(offset).is_some_and(|before| before < offset);
        if was_hollow {
            // SAFETY: the context is live. On an input this drops the buffered, arbitrary bytes.
            unsafe { ffi::avio_flush(self.context) };
        }
    }

    /// Whether the packet that was just read may hold bytes that were left uninitialised. Its own size does not tell,
    /// since a demuxer can make a packet out of something larger, as it does with the sound of DV.
    pub fn was_hollow(&mut self) -> bool {
        let Some(offset) = self.cursor().hollow_from else { return false };
        // SAFETY: the context is live. This only tells how far it has been read.
        let end = unsafe { ffi::avio_seek(self.context, 0, libc::SEEK_CUR) };
        u64::try_from(end).ok().is_none_or(|end| end > offset)
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        // SAFETY: both were allocated in `new`. FFmpeg may have swapped the buffer, so the current one is freed.
        unsafe {
            if !self.context.is_null() {
                ffi::av_free((*self.context).buffer.cast());
                ffi::avio_context_free(&mut self.context);
            }
            drop(Box::from_raw(self.cursor));
        }
    }
}

unsafe extern "C" fn read(opaque: *mut c_void, buffer: *mut u8, size: c_int) -> c_int {
    // SAFETY: `opaque` is the cursor given in `Input::new`, and nothing else borrows it now.
    let cursor = unsafe { &mut *opaque.cast::<Cursor>() };
    if cursor.error.is_some() {
        return ffi::AVERROR_EXIT;
    }
    let size = size.max(0) as usize;
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        interrupt::check()?;
        if cursor.hollow_from.is_some_and(|offset| cursor.position >= offset) {
            return Ok(size);
        }
        // At the end FFmpeg expects its buffer to be left as it was.
        let size = size.min(cursor.len.saturating_sub(cursor.position) as usize);
        if size == 0 {
            return Ok(0);
        }
        // SAFETY: FFmpeg lends `size` bytes. They are zeroed because a user's reader may look at them.
        let buffer = unsafe {
            buffer.write_bytes(0, size);
            std::slice::from_raw_parts_mut(buffer, size)
        };
        let count = cursor.storage.read_at(cursor.position, buffer)?.min(size);
        for (offset, letter) in cursor.hidden_boxes.iter().flat_map(|&start| (start..).zip(*b"free")) {
            if let Some(byte) = offset.checked_sub(cursor.position).and_then(|at| buffer.get_mut(at as usize)) {
                *byte = letter;
            }
        }
        Ok(count)
    }));
    match outcome.unwrap_or_else(|payload| Err(Error::panicked("the reader", &*payload))) {
        Ok(0) => ffi::AVERROR_EOF,
        Ok(count) => {
            cursor.position = cursor.position.saturating_add(count as u64);
            count as c_int
        }
        Err(error) => {
            cursor.error = Some(error);
            ffi::AVERROR_EXIT
        }
    }
}

unsafe extern "C" fn seek(opaque: *mut c_void, offset: i64, whence: c_int) -> i64 {
    // SAFETY: as in `read`.
    let cursor = unsafe { &mut *opaque.cast::<Cursor>() };
    let len = cursor.len as i64;
    let origin = match whence & !ffi::AVSEEK_FORCE {
        // FFmpeg reads a large packet byte by byte where it expects the file to have ended.
        ffi::AVSEEK_SIZE if cursor.hollow_from.is_some() => return FURTHEST_OFFSET,
        ffi::AVSEEK_SIZE => return len,
        libc::SEEK_CUR => cursor.position as i64,
        libc::SEEK_END => len,
        _ => 0,
    };
    match origin.checked_add(offset) {
        Some(position @ 0..=FURTHEST_OFFSET) => {
            cursor.position = position as u64;
            position
        }
        _ => i64::from(-libc::EINVAL),
    }
}
