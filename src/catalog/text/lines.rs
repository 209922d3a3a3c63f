//! The lines of a text, and where the path on a line ends.

use crate::catalog::paths::{end_of_name, end_of_video_name, is_http, is_image};

/// What may stand between the cells of a line, besides spaces.
pub(crate) const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const QUOTES: [(char, char); 3] = [('"', '"'), ('\'', '\''), ('“', '”')];

/// The lines that are not blank, trimmed, with their numbers.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// The first line of a text, and what follows its end. Lines may end in any way.
pub(crate) fn first_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len()));
    (line, rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default())
}

pub(crate) fn is_separator(character: char) -> bool {
    character.is_whitespace() || SEPARATORS.contains(&character)
}

/// The text without the spaces and the quotes around it.
pub(crate) fn unquoted(text: &str) -> &str {
    if matches!(text.as_bytes(), [first, .., last] if first.is_ascii_alphanumeric() && last.is_ascii_alphanumeric()) {
        return text;
    }
    let text = text.trim();
    let inside =
        |(open, close)| text.strip_prefix(open)?.strip_suffix(close).filter(|rest: &&str| !rest.contains(close));
    QUOTES.into_iter().find_map(inside).map_or(text, str::trim)
}

/// A line's path and what follows it. The extension shows where a path with spaces ends.
pub(crate) fn split_path(line: &str) -> (&str, &str) {
    if let Some(parts) = split_quoted(line, is_separator) {
        return parts;
    }
    let first_word = line.split(char::is_whitespace).next().unwrap_or_default();
    let has_query = is_http(line.as_bytes()) && first_word.contains('?');
    let end_of_name = end_of_video_name(line).or_else(|| end_of_name(line, is_image));
    let end = end_of_name.filter(|_| !has_query).or_else(|| line.find(is_separator));
    line.split_at(end.unwrap_or(line.len()))
}

/// A line's path and what follows it, where the user named the delimiter.
pub(crate) fn split_path_at(line: &str, delimiter: char) -> (&str, &str) {
    split_quoted(line, |next| next == delimiter || next == ' ').unwrap_or_else(|| {
        let (path, rest) = line.split_at(line.find(delimiter).unwrap_or(line.len()));
        (path.trim_end(), rest)
    })
}

fn split_quoted(line: &str, may_follow: impl Fn(char) -> bool) -> Option<(&str, &str)> {
    let parts = QUOTES.into_iter().find_map(|(open, close)| line.strip_prefix(open)?.split_once(close));
    parts.filter(|(_, rest)| rest.chars().next().is_none_or(may_follow))
}
