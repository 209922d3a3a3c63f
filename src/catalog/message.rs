//! Users' text in messages: short, on one line, and without the secrets that a URL may hold.

use std::fmt::Display;

use crate::base::error::Error;

const LONGEST_QUOTE: usize = 80;
pub(crate) const GIVE_CLASSES: &str =
    "give the class names in the order of their ids, as `classes` in datasets.toml or in `TableOptions`";

/// Where labels and splits came from. These end the summary's line, and nothing may rest on their being read.
#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
}

impl Remarks {
    pub fn note(&mut self, note: impl Into<String>) {
        // Every object in a JSON file may have other keys.
        const MOST: usize = 16;
        let note = note.into();
        if self.notes.len() < MOST && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

pub(crate) fn at_line(line: usize, message: impl Display) -> Error {
    Error::data(format!("line {line}: {message}"))
}

/// The start of a value, in backticks.
pub(crate) fn quoted(value: &str) -> String {
    format!("`{}`", excerpt(value, LONGEST_QUOTE))
}

pub(crate) fn quoted_bytes(value: &[u8]) -> String {
    quoted(&String::from_utf8_lossy(value))
}

/// The first few values, each quoted.
pub(crate) fn listed(values: &[impl AsRef<str>]) -> String {
    const MOST: usize = 24;
    let shown: Vec<String> = values.iter().take(MOST).map(|value| quoted(value.as_ref())).collect();
    shown.join(", ") + if values.len() > MOST { ", ..." } else { "" }
}

/// As in "1 class" and "2 classes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// A parser's message, with the values that it quotes cut as [`quoted`] cuts them.
pub(crate) fn redacted(message: &str) -> String {
    const LONGEST_MESSAGE: usize = 600;
    const MARKS: [char; 2] = ['"', '`'];
    let mut shown = String::new();
    for piece in message.split_inclusive(MARKS) {
        if shown.len() > LONGEST_MESSAGE {
            return shown + "...";
        }
        let text = piece.strip_suffix(MARKS).unwrap_or(piece);
        shown += &excerpt(text, 2 * LONGEST_QUOTE);
        shown += &piece[text.len()..];
    }
    shown
}

/// At most `longest` characters, and nothing after a URL's scheme or the start of a query.
fn excerpt(value: &str, longest: usize) -> String {
    let start = value.char_indices().nth(longest).map_or(value, |(end, _)| &value[..end]);
    let after_scheme = start.find("://").map(|scheme_end| scheme_end + "://".len());
    let query = start.find('?').filter(|&mark| start[mark..].contains('='));
    let end = after_scheme.into_iter().chain(query).min().unwrap_or(start.len());
    let shown = start[..end].replace(char::is_control, " ");
    if end < value.len() { shown + "..." } else { shown }
}
