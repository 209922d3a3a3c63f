//! Text files as editors and spreadsheets save them, and messages about their lines.

use std::fmt::Display;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::paths::Location;
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, ErrorKind, Result};

/// Reads a file as text whose lines end in `\n`, and names the file in the errors of `parse`.
pub(super) fn with_text<T>(file: &Location, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let source = file.source();
    source.read_all().and_then(decode).and_then(|text| parse(&text)).map_err(|error| error.in_file(source))
}

/// The encoding if it is UTF-16 or marked, and the length of the mark.
pub(super) fn encoding_of(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(bytes).or(match bytes {
        [1..=255, 0, 1..=255, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=255, 0, 1..=255, ..] => Some((UTF_16BE, 0)),
        _ => None,
    })
}

fn decode(mut bytes: Vec<u8>) -> Result<String> {
    let binary_formats: [(&[u8], &str); 4] = [
        (b"PK\x03\x04", "a workbook or a zip file: save it as CSV, or unpack it"),
        (b"\xd0\xcf\x11\xe0", "a workbook: save it as CSV"),
        (b"PAR1\x15", "a Parquet file: convert it to CSV or JSON Lines"),
        (b"\x1f\x8b", "compressed: unpack it"),
    ];
    if let Some((_, what)) = binary_formats.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Error::new(ErrorKind::Unsupported, format!("this is {what}")));
    }
    match encoding_of(&bytes) {
        Some((encoding, mark)) if encoding == UTF_8 => drop(bytes.drain(..mark)),
        Some((encoding, mark)) => {
            let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
            bytes = text.ok_or_else(|| Error::data("the UTF-16 text is damaged or cut short"))?.into_owned().into();
        }
        None => {}
    }
    if memchr::memchr(b'\r', &bytes).is_some() {
        let mut after_return = false;
        bytes.retain_mut(|byte| {
            let repeats_line_end = after_return && *byte == b'\n';
            after_return = *byte == b'\r';
            *byte = if after_return { b'\n' } else { *byte };
            !repeats_line_end
        });
    }
    if let Some(offset) = memchr::memchr2(0, 0x1b, &bytes) {
        return Err(at_line(line_of(&bytes, offset), "there is a control character, so this is not plain text"));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        at_line(
            line_of(error.as_bytes(), error.utf8_error().valid_up_to()),
            "this is not UTF-8: save the file as UTF-8",
        )
    })?;
    // Files joined end to end have a byte-order mark at each seam.
    Ok(if text.contains('\u{feff}') { text.replace('\u{feff}', "") } else { text })
}

pub(super) fn line_of(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

/// The lines that are not blank, trimmed, with their numbers.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

pub(super) fn at_line(line: usize, message: impl Display) -> Error {
    Error::data(format!("line {line}: {message}"))
}

/// A value for a message: short, on one line, and without what follows a URL's scheme.
pub(super) fn quoted(value: &str) -> String {
    const LONGEST: usize = 80;
    let shown = value.find("://").map_or(value, |scheme_end| &value[..scheme_end + 3]);
    let shown: String = shown.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if shown.len() < value.len() { "..." } else { "" })
}

pub(super) fn listed(values: &[impl AsRef<str>]) -> String {
    const MOST: usize = 20;
    let shown: Vec<String> = values.iter().take(MOST).map(|value| quoted(value.as_ref())).collect();
    shown.join(", ") + if values.len() > MOST { ", ..." } else { "" }
}

/// The text without the spaces and the quotes around it.
pub(super) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside =
        |(open, close)| text.strip_prefix(open)?.strip_suffix(close).filter(|rest: &&str| !rest.contains(close));
    QUOTES.into_iter().find_map(inside).map_or(text, str::trim)
}

pub(super) const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

/// A name in lower case, without a final period and without what keyboards substitute for ASCII.
pub(super) fn folded(name: &str) -> String {
    let plain = |character| if matches!(character, '‘' | '’') { '\'' } else { character };
    name.trim_end_matches('.').nfkc().map(plain).flat_map(char::to_lowercase).collect()
}
