//! Text files as editors and spreadsheets save them, and the limits on their size.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::json::{LONGEST_OBJECT, is_json};
use crate::catalog::message::at_line;
use crate::catalog::paths::Location;
use crate::error::{Error, ErrorKind, Result};

/// In bytes. It leaves room for a row with a transcript, or with boxes for every frame.
const LONGEST_LINE: usize = LONGEST_OBJECT;
/// In bytes, for files that are parsed whole: class files and `datasets.toml`.
const LARGEST_SMALL_FILE: u64 = 32 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Reads a file as text whose lines end in `\n`, and names the file in the errors of `parse`.
pub(crate) fn with_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source = file.source();
    source.read_all().and_then(decode).and_then(|text| parse(&text)).map_err(|error| error.in_file(source))
}

/// As [`with_text`], for a file that describes a dataset and has no row for each video.
pub(crate) fn with_small_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    if file.source().open()?.len() > LARGEST_SMALL_FILE {
        let message = format!("the file is over {} MiB, the limit for its kind", LARGEST_SMALL_FILE >> 20);
        return Err(Error::new(ErrorKind::LimitExceeded, message).in_file(file.source()));
    }
    with_text(file, parse)
}

/// The encoding that a text's first bytes announce. UTF-16 may lack its mark.
pub(crate) fn stated_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [1..=255, 0, 1..=255, 0, ..] if Encoding::for_bom(bytes).is_none() => Some(UTF_16LE),
        [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
    }
}

/// The text in a file's bytes, with `\n` at the ends of lines.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String> {
    refuse_binary_formats(&bytes)?;
    let encoding = stated_encoding(&bytes).unwrap_or(UTF_8);
    refuse_long_lines(&bytes, encoding)?;
    let mut utf8 = match encoding.decode_without_bom_handling_and_without_replacement(&bytes) {
        Some(Cow::Borrowed(_)) => bytes,
        Some(Cow::Owned(text)) => text.into_bytes(),
        None if encoding == UTF_8 => {
            let line = line_of(&bytes, Encoding::utf8_valid_up_to(&bytes));
            return Err(at_line(line, "this is not UTF-8: save the file as UTF-8"));
        }
        None => return Err(Error::data("the UTF-16 text is damaged or cut short")),
    };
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

/// Comes before decoding, which may copy the text. JSON may be one line: there, each object has the limit.
fn refuse_long_lines(bytes: &[u8], encoding: &'static Encoding) -> Result<()> {
    const ENOUGH_TO_TELL_JSON: usize = 1 << 16;
    let mut line_start = 0;
    while let Some(window) = bytes.get(line_start..=line_start + LONGEST_LINE) {
        let Some(last_line_end) = memchr::memrchr2(b'\n', b'\r', window) else {
            if is_json(&encoding.decode(&bytes[..ENOUGH_TO_TELL_JSON]).0) {
                return Ok(());
            }
            let line = line_of(bytes, line_start);
            let message = format!("line {line}: the line is over {} MiB, the limit for one row", LONGEST_LINE >> 20);
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        };
        line_start += last_line_end + 1;
    }
    Ok(())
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
