//! Text files as editors and spreadsheets save them, and the limits on their size.

use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::json::{LONGEST_OBJECT, is_json};
use crate::catalog::message::at_line;
use crate::catalog::paths::Location;
use crate::error::{Error, ErrorKind, Result};
use crate::source::{Source, Storage};

/// In bytes. It leaves room for a row with a transcript, or with boxes for every frame.
pub(super) const LONGEST_LINE: usize = LONGEST_OBJECT;
/// In bytes, for lists and tables.
const LARGEST_FILE: u64 = 8 << 30;
/// In bytes, for files that are parsed whole: class files and `datasets.toml`.
const LARGEST_SMALL_FILE: u64 = 32 << 20;
/// In bytes. The first window has room for a header and the titles above it.
const SHORTEST_START: usize = 2 << 20;
const ESCAPE: u8 = 0x1b;
pub(super) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Reads a file as text whose lines end in `\n`, and names the file in the errors of `parse`.
pub(crate) fn with_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    with_text_file(file, |text| parse(&text.into_whole()?))
}

/// As [`with_text`], for a file that describes a dataset and has no row for each video.
pub(crate) fn with_small_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source = file.source();
    let text = TextFile::open(&source, LARGEST_SMALL_FILE).and_then(TextFile::into_whole);
    text.and_then(|text| parse(&text)).map_err(|error| error.in_file(source))
}

/// As [`with_text`], for a reader that takes a piece at a time.
pub(crate) fn with_text_file<T>(file: &Location, parse: impl FnOnce(TextFile) -> Result<T>) -> Result<T> {
    let source = file.source();
    TextFile::open(&source, LARGEST_FILE).and_then(parse).map_err(|error| error.in_file(source))
}

/// The encoding that a text's first bytes announce. UTF-16 may lack its mark.
pub(crate) fn stated_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=255, 0, 1..=255, 0, ..] if Encoding::for_bom(bytes).is_none() => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
    }
}

/// A window on a text, so that a table is never in memory beside its fields. Line ends are as they were written.
pub(crate) struct TextFile {
    window: String,
    /// The lines before the window.
    lines: LineCounter,
    /// `None` once the window reaches the end.
    unread: Option<Unread>,
    /// No line before this offset in the window is too long.
    checked_up_to: usize,
    /// JSON may be one line. There, each object has the limit.
    is_json: bool,
}

struct Unread {
    storage: Arc<dyn Storage>,
    offset: u64,
    decoder: Decoder,
    piece: Vec<u8>,
}

impl TextFile {
    pub fn of_text(text: &str) -> Self {
        Self { window: text.to_owned(), lines: LineCounter::default(), unread: None, checked_up_to: 0, is_json: false }
    }

    fn open(source: &Source, largest: u64) -> Result<Self> {
        let storage = source.open()?;
        if storage.len() > largest {
            let message = format!("the file is over {} MiB, the limit for its kind", largest >> 20);
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let piece_len = if source.is_remote() { 4 << 20 } else { 512 << 10 };
        let mut piece = vec![0; storage.len().min(piece_len) as usize];
        let count = storage.read_fully(0, &mut piece)?;
        refuse_binary_formats(&piece)?;
        let decoder = stated_encoding(&piece).unwrap_or(UTF_8).new_decoder_with_bom_removal();
        let mut file = Self::of_text("");
        file.append(Unread { storage, offset: 0, decoder, piece }, count)?;
        while file.has_more() && file.window.len() < SHORTEST_START {
            file.advance(0)?;
        }
        file.is_json = is_json(&file.window);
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

    /// Drops the first `used` bytes of the window, and extends it by at least a piece if there is one.
    pub fn advance(&mut self, used: usize) -> Result<()> {
        self.lines.line_at(&self.window, used);
        self.lines.offset = 0;
        self.window.drain(..used);
        self.checked_up_to = self.checked_up_to.saturating_sub(used);
        // A long row is parsed anew after each step, so the steps grow with it.
        let wanted = self.window.len() + self.window.len().min(LONGEST_LINE / 4);
        while let Some(mut unread) = self.unread.take() {
            let count = unread.storage.read_fully(unread.offset, &mut unread.piece)?;
            self.append(unread, count)?;
            if self.window.len() >= wanted {
                break;
            }
        }
        Ok(())
    }

    /// The window and all that follows it, with `\n` at the ends of lines.
    pub fn into_whole(mut self) -> Result<String> {
        while self.has_more() {
            self.advance(0)?;
        }
        // `ls --color` leaves these in a list. Only in a table can they be part of a caption.
        match memchr::memchr(ESCAPE, self.window.as_bytes()) {
            Some(found) => Err(self.not_text_at(found)),
            None => Ok(normalized(self.window)),
        }
    }

    /// Decodes the first `count` bytes of the piece.
    fn append(&mut self, mut unread: Unread, count: usize) -> Result<()> {
        let Unread { storage, offset, decoder, piece } = &mut unread;
        *offset += count as u64;
        let is_last = count == 0 || *offset >= storage.len();
        let mut decoded = String::with_capacity(2 * count + 8);
        let (result, _) = decoder.decode_to_string_without_replacement(&piece[..count], &mut decoded, is_last);
        let start = self.window.len();
        self.push_without_seams(&decoded);
        if result != DecoderResult::InputEmpty {
            let cause = if decoder.encoding() == UTF_8 {
                "this is not UTF-8: save the file as UTF-8"
            } else {
                "the UTF-16 text is damaged or cut short"
            };
            return Err(at_line(self.line_at(self.window.len()), cause));
        }
        self.check_line_lengths()?;
        if let Some(found) = memchr::memchr(0, &self.window.as_bytes()[start..]) {
            return Err(self.not_text_at(start + found));
        }
        self.unread = (!is_last).then_some(unread);
        Ok(())
    }

    /// Files joined end to end have a byte-order mark at each seam. One inside a line may belong to a caption.
    fn push_without_seams(&mut self, text: &str) {
        let mut pushed = 0;
        for mark in memchr::memmem::find_iter(text.as_bytes(), BYTE_ORDER_MARK) {
            self.window.push_str(&text[pushed..mark]);
            let starts_line = self.window.is_empty() || self.window.ends_with(['\n', '\r']);
            pushed = if starts_line { mark + BYTE_ORDER_MARK.len() } else { mark };
        }
        self.window.push_str(&text[pushed..]);
    }

    /// An overlong line is refused before the rest of it is read.
    fn check_line_lengths(&mut self) -> Result<()> {
        while !self.is_json
            && let Some(longest) = self.window.as_bytes().get(self.checked_up_to..=self.checked_up_to + LONGEST_LINE)
        {
            let Some(last_line_end) = memchr::memrchr2(b'\n', b'\r', longest) else {
                let line = self.line_at(self.checked_up_to);
                let message =
                    format!("line {line}: the line is over {} MiB, the limit for one row", LONGEST_LINE >> 20);
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            };
            self.checked_up_to += last_line_end + 1;
        }
        Ok(())
    }

    fn not_text_at(&self, offset: usize) -> Error {
        at_line(self.line_at(offset), "there is a control character, so this is not plain text")
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_counter().line_at(&self.window, offset)
    }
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

/// The text with `\n` at the ends of lines, and without byte-order marks.
pub(super) fn normalized(text: String) -> String {
    let mut utf8 = text.into_bytes();
    replace_in_place(&mut utf8, b"\r\n", b"\n");
    replace_in_place(&mut utf8, b"\r", b"\n");
    replace_in_place(&mut utf8, BYTE_ORDER_MARK.as_bytes(), b"");
    String::from_utf8(utf8).expect("whole characters were replaced in valid text")
}

/// The number of the line that holds a byte, whichever way lines end.
pub(crate) fn line_of(text: &[u8], offset: usize) -> usize {
    let before = &text[..offset.min(text.len())];
    1 + memchr::memchr_iter(b'\n', before).count().max(memchr::memchr_iter(b'\r', before).count())
}

fn refuse_binary_formats(bytes: &[u8]) -> Result<()> {
    const FORMATS: [(&[u8], &str); 4] = [
        (b"PK\x03\x04", "a workbook or a zip file: save it as CSV, or unpack it"),
        (b"\xd0\xcf\x11\xe0", "a workbook: save it as CSV"),
        (b"PAR1\x15", "a Parquet file: name it `.parquet`, or convert it to CSV"),
        (b"\x1f\x8b", "compressed: unpack it"),
    ];
    match FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        Some((_, what)) => Err(Error::new(ErrorKind::Unsupported, format!("this is {what}"))),
        None => Ok(()),
    }
}

/// `new` is no longer than `old`. A copy would double the memory that a large file takes.
fn replace_in_place(bytes: &mut Vec<u8>, old: &[u8], new: &[u8]) {
    let finder = memchr::memmem::Finder::new(old);
    let mut read = 0;
    let mut written = 0;
    while let Some(distance) = finder.find(&bytes[read..]) {
        bytes.copy_within(read..read + distance, written);
        written += distance;
        bytes[written..written + new.len()].copy_from_slice(new);
        written += new.len();
        read += distance + old.len();
    }
    bytes.drain(written..read);
}
