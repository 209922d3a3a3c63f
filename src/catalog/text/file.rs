//! Text files as editors and spreadsheets save them, and the limits on their size.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::json::{LONGEST_OBJECT, is_json};
use crate::catalog::message::at_line;
use crate::catalog::paths::Location;
use crate::error::{Error, ErrorKind, Result};
use crate::source::Source;

/// In bytes. It leaves room for a row with a transcript, or with boxes for every frame.
const LONGEST_LINE: usize = LONGEST_OBJECT;
/// In bytes, for lists and tables.
const LARGEST_FILE: u64 = 8 << 30;
/// In bytes, for files that are parsed whole: class files and `datasets.toml`.
const LARGEST_SMALL_FILE: u64 = 32 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Reads a file as text whose lines end in `\n`, and names the file in the errors of `parse`.
pub(crate) fn with_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source = file.source();
    read_text(&source, LARGEST_FILE).and_then(|text| parse(&text)).map_err(|error| error.in_file(source))
}

/// As [`with_text`], for a file that describes a dataset and has no row for each video.
pub(crate) fn with_small_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source = file.source();
    read_text(&source, LARGEST_SMALL_FILE).and_then(|text| parse(&text)).map_err(|error| error.in_file(source))
}

/// The encoding that a text's first bytes announce. UTF-16 may lack its mark.
pub(crate) fn stated_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=255, 0, 1..=255, 0, ..] if Encoding::for_bom(bytes).is_none() => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
    }
}

/// Decodes in pieces, so that an overlong line is refused before the rest of it is read.
fn read_text(source: &Source, largest: u64) -> Result<String> {
    const PIECE: u64 = 4 << 20;
    let storage = source.open()?;
    if storage.len() > largest {
        let message = format!("the file is over {} MiB, the limit for its kind", largest >> 20);
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let mut piece = vec![0; storage.len().min(PIECE) as usize];
    let mut count = storage.read_fully(0, &mut piece)?;
    refuse_binary_formats(&piece)?;
    let encoding = stated_encoding(&piece).unwrap_or(UTF_8);
    let mut decoder = encoding.new_decoder_with_bom_removal();
    let mut decoded = String::with_capacity(2 * piece.len() + 8);
    let mut text = String::new();
    let mut offset = 0;
    let mut line_check = LineCheck::default();
    loop {
        offset += count as u64;
        let is_last = count == 0 || offset >= storage.len();
        decoded.clear();
        let (result, _) = decoder.decode_to_string_without_replacement(&piece[..count], &mut decoded, is_last);
        text.push_str(&decoded);
        if result != DecoderResult::InputEmpty {
            let cause = if encoding == UTF_8 {
                "this is not UTF-8: save the file as UTF-8"
            } else {
                "the UTF-16 text is damaged or cut short"
            };
            return Err(at_line(line_of(text.as_bytes(), text.len()), cause));
        }
        line_check.advance(&text)?;
        if is_last {
            return normalized(text);
        }
        count = storage.read_fully(offset, &mut piece)?;
    }
}

/// The text with `\n` at the ends of lines.
fn normalized(text: String) -> Result<String> {
    let mut utf8 = text.into_bytes();
    replace_in_place(&mut utf8, b"\r\n", b"\n");
    replace_in_place(&mut utf8, b"\r", b"\n");
    // Files joined end to end have a byte-order mark at each seam.
    replace_in_place(&mut utf8, BYTE_ORDER_MARK.as_bytes(), b"");
    if let Some(offset) = memchr::memchr2(0, 0x1b, &utf8) {
        return Err(at_line(line_of(&utf8, offset), "there is a control character, so this is not plain text"));
    }
    Ok(String::from_utf8(utf8).expect("whole characters were replaced in valid text"))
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
        (b"PAR1\x15", "a Parquet file: convert it to CSV or JSON Lines"),
        (b"\x1f\x8b", "compressed: unpack it"),
    ];
    match FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        Some((_, what)) => Err(Error::new(ErrorKind::Unsupported, format!("this is {what}"))),
        None => Ok(()),
    }
}

/// Watches the lengths of the lines in a growing text.
#[derive(Default)]
struct LineCheck {
    /// No line before this offset is too long.
    line_start: usize,
    /// JSON may be one line. There, each object has the limit.
    is_json: bool,
}

impl LineCheck {
    fn advance(&mut self, text: &str) -> Result<()> {
        while !self.is_json
            && let Some(window) = text.as_bytes().get(self.line_start..=self.line_start + LONGEST_LINE)
        {
            if let Some(last_line_end) = memchr::memrchr2(b'\n', b'\r', window) {
                self.line_start += last_line_end + 1;
            } else if is_json(text) {
                self.is_json = true;
            } else {
                let line = line_of(text.as_bytes(), self.line_start);
                let message =
                    format!("line {line}: the line is over {} MiB, the limit for one row", LONGEST_LINE >> 20);
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            }
        }
        Ok(())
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
