//! Text files in UTF-8 or UTF-16, and the limits on their size.

use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Storage;
use crate::catalog::message::at_line;
use crate::catalog::paths::Location;

/// In bytes. It leaves room for a row with a transcript, or with boxes for every frame.
pub(super) const LONGEST_ROW: usize = 16 << 20;
/// In bytes, for lists and tables.
const LARGEST_FILE: u64 = 8 << 30;
/// In bytes, for files that are parsed whole: class files, captions and `datasets.toml`.
const LARGEST_SMALL_FILE: u64 = 32 << 20;
/// In bytes. The first window has room for a header and the titles above it.
const SHORTEST_START: usize = 2 << 20;
/// In bytes. With larger ones, the allocator holds on to some 20 MB more.
const PIECE: u64 = 512 << 10;
/// In bytes. Each costs a request.
const REMOTE_PIECE: u64 = 4 << 20;
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";
const SAVE_AS_TEXT: &str = "save the file as UTF-8 text: a workbook as CSV, and an archive unpacked";

/// Reads a file as text whose lines end in `\n`, and names the file in the errors of `parse`.
pub(crate) fn with_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    with_text_file(file, |text| parse(&text.into_whole()?))
}

/// As [`with_text`], for a file that has no row for each video.
pub(crate) fn with_small_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text = TextFile::open(file, LARGEST_SMALL_FILE).and_then(TextFile::into_whole);
    text.and_then(|text| parse(&text)).map_err(|error| error.in_file(file.source()))
}

/// As [`with_text`], for a reader that takes a piece at a time.
pub(crate) fn with_text_file<T>(file: &Location, parse: impl FnOnce(TextFile) -> Result<T>) -> Result<T> {
    TextFile::open(file, LARGEST_FILE).and_then(parse).map_err(|error| error.in_file(file.source()))
}

/// A window on a text, so that a table is never in memory beside its fields. Line ends are as they were written.
pub(crate) struct TextFile {
    window: String,
    /// The lines before the window.
    lines: LineCounter,
    /// `None` once the window reaches the end.
    unread: Option<Unread>,
}

struct Unread {
    storage: Arc<dyn Storage>,
    offset: u64,
    decoder: Decoder,
    piece: Vec<u8>,
}

impl TextFile {
    pub fn of_text(text: &str) -> Self {
        Self { window: text.to_owned(), lines: LineCounter::default(), unread: None }
    }

    fn open(file: &Location, largest: u64) -> Result<Self> {
        let storage = file.source().open()?;
        if storage.len() > largest {
            let message = format!("the file is over {} MiB, the limit for its kind", largest >> 20);
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let piece = vec![0; storage.len().min(if file.source().is_remote() { REMOTE_PIECE } else { PIECE }) as usize];
        let unread = Unread { storage, offset: 0, decoder: UTF_8.new_decoder(), piece };
        let mut file = Self { unread: Some(unread), ..Self::of_text("") };
        while file.has_more() && file.window.len() < SHORTEST_START {
            file.advance(0)?;
        }
        Ok(file)
    }

    /// At first, the start of the file.
    pub fn window(&self) -> &str {
        &self.window
    }

    pub fn has_more(&self) -> bool {
        self.unread.is_some()
    }

    /// Counts lines from the start of the window.
    pub fn line_counter(&self) -> LineCounter {
        self.lines
    }

    /// Drops the first `used` bytes of the window, and extends it by a piece if there is one.
    pub fn advance(&mut self, used: usize) -> Result<()> {
        self.lines.line_at(&self.window, used);
        self.lines.offset = 0;
        self.window.drain(..used);
        let Some(mut unread) = self.unread.take() else { return Ok(()) };
        let count = unread.storage.read_fully(unread.offset, &mut unread.piece)?;
        unread.offset += count as u64;
        let is_last = count == 0 || unread.offset >= unread.storage.len();
        let start = self.window.len();
        self.window.reserve(2 * count + 8);
        let (result, _) =
            unread.decoder.decode_to_string_without_replacement(&unread.piece[..count], &mut self.window, is_last);
        self.refuse_control(b'\0', start)?;
        if result != DecoderResult::InputEmpty {
            let cause = format!("this is not {}: {SAVE_AS_TEXT}", unread.decoder.encoding().name());
            return Err(at_line(self.line_at(self.window.len()), cause));
        }
        self.unread = (!is_last).then_some(unread);
        Ok(())
    }

    /// The window and all that follows it, with `\n` at the ends of lines. `may_be_one_line` is for JSON.
    pub fn into_whole(mut self) -> Result<String> {
        let may_be_one_line = self.window.trim_start().starts_with(['{', '[']);
        let mut line_start = 0;
        loop {
            while !may_be_one_line
                && let Some(longest) = self.window.as_bytes().get(line_start..=line_start + LONGEST_ROW)
            {
                let last_end = memchr::memrchr2(b'\n', b'\r', longest);
                line_start += 1 + last_end.ok_or_else(|| too_long("line", self.line_at(line_start)))?;
            }
            if !self.has_more() {
                // `ls --color` leaves escapes in a list. Only in a table can they be part of a caption.
                return self.refuse_control(0x1b, 0).map(|()| normalized(self.window));
            }
            self.advance(0)?;
        }
    }

    fn refuse_control(&self, byte: u8, start: usize) -> Result<()> {
        let Some(found) = memchr::memchr(byte, &self.window.as_bytes()[start..]) else { return Ok(()) };
        Err(at_line(self.line_at(start + found), format!("there is a control character: {SAVE_AS_TEXT}")))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_counter().line_at(&self.window, offset)
    }
}

pub(super) fn too_long(what: &str, line: usize) -> Error {
    let message = format!("line {line}: the {what} is over {} MiB, the limit for one row", LONGEST_ROW >> 20);
    Error::new(ErrorKind::LimitExceeded, message)
}

/// Follows the line numbers through a text, whichever way its lines end.
#[derive(Clone, Copy, Default)]
pub(crate) struct LineCounter {
    offset: usize,
    line_ends: usize,
    follows_return: bool,
}

impl LineCounter {
    /// `offset` is no lower than in the last call.
    pub fn line_at(&mut self, text: &str, offset: usize) -> usize {
        let passed = &text.as_bytes()[self.offset..offset];
        let follows_return =
            |at: usize| at.checked_sub(1).map_or(self.follows_return, |before| passed[before] == b'\r');
        let ends = memchr::memchr2_iter(b'\n', b'\r', passed).filter(|&at| passed[at] == b'\r' || !follows_return(at));
        *self = Self { offset, line_ends: self.line_ends + ends.count(), follows_return: follows_return(passed.len()) };
        self.line_ends + 1
    }
}

/// The number of the line that holds a byte.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    LineCounter::default().line_at(text, offset.min(text.len()))
}

/// The text with `\n` at the ends of lines, and without the byte-order marks of files that were joined end to end.
pub(super) fn normalized(mut text: String) -> String {
    for (old, new) in [("\r\n", "\n"), ("\r", "\n"), (BYTE_ORDER_MARK, "")] {
        if text.contains(old) {
            text = text.replace(old, new);
        }
    }
    text
}
