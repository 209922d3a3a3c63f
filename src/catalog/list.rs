//! Lists without a header: a path on each line, then its labels.

use super::cells::{self, Cells, is_digits};
use super::draft::{Draft, Row};
use super::labels::{self, SAY_THE_KIND};
use super::names::{end_of_video_name, has_any_extension, is_video};
use super::paths::{self, Location};
use super::text::{self, QUOTES, at_line, quoted, unquoted};
use crate::error::Result;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const ADD_A_HEADER: &str = "add a header that names the columns, such as `path label start end`";

pub(super) fn read(draft: &mut Draft, text: &str, root: &Location) -> Result<()> {
    let mut cells = Cells::default();
    let mut first_title = None;
    let mut first_video = None;
    let (mut videos, mut segment_like) = (0, 0);
    for (line, content) in text::lines(text) {
        let at_this_line = |message| at_line(line, message);
        let (written_path, rest) = split_path(content);
        let is_comment = content.starts_with('#') && !root.join(written_path).is_file();
        if is_comment || content.starts_with("```") || content.chars().all(is_separator) {
            continue;
        }
        let Some(path) = cells::path(written_path).map_err(at_this_line)? else { continue };
        if !names_a_video(&path, rest, root) {
            if first_video.is_some() || !may_be_title(content) {
                return Err(at_this_line(no_video_in(content)));
            }
            first_title.get_or_insert((line, content));
            continue;
        }
        if content.starts_with(written_path) && may_be_several_cells(&path, rest) && !root.join(&*path).is_file() {
            let path = quoted(&path);
            return Err(at_this_line(format!("{path} is not a file: quote it if it is one path, or {ADD_A_HEADER}")));
        }
        cells.has_semicolons = rest.trim_start().starts_with(';');
        let label = label_cell(rest).map_err(at_this_line)?;
        segment_like += usize::from(may_be_label_and_segment(label));
        let label = cells.label(label, draft.label_kind).map_err(at_this_line)?;
        draft.push_file(root, path.as_bytes(), Row { line, label: &label, ..Row::default() }).map_err(at_this_line)?;
        first_video.get_or_insert(line);
        videos += 1;
    }
    match (first_video, first_title) {
        (None, Some((line, content))) => Err(at_line(line, no_video_in(content))),
        (Some(line), _) if videos > 1 && segment_like == videos && draft.label_kind.is_none() => Err(at_line(
            line,
            format!(
                "every line may have three classes, or a class, a start and an end: {ADD_A_HEADER}, or {SAY_THE_KIND}"
            ),
        )),
        _ => Ok(()),
    }
}

/// A line's path and what follows it. The extension shows where a path with spaces ends.
pub(super) fn split_path(line: &str) -> (&str, &str) {
    let in_quotes = QUOTES.into_iter().find_map(|(open, close)| line.strip_prefix(open)?.split_once(close));
    if let Some(parts) = in_quotes.filter(|(_, rest)| rest.chars().next().is_none_or(is_separator)) {
        return parts;
    }
    let first_word = line.split(char::is_whitespace).next().unwrap_or_default();
    let has_query = paths::is_http(line.as_bytes()) && first_word.contains('?');
    let end = end_of_video_name(line).filter(|_| !has_query).or_else(|| line.find(is_separator));
    line.split_at(end.unwrap_or(line.len()))
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || SEPARATORS.contains(&character)
}

fn names_a_video(path: &str, rest: &str, root: &Location) -> bool {
    let only_numbers_follow = || rest.split(is_separator).all(|word| word.is_empty() || is_number(word));
    is_video(path.as_bytes())
        || paths::is_url(path.as_bytes())
        || (has_any_extension(path) && only_numbers_follow())
        || root.join(path).is_file()
}

/// Anything that could be a path or end in a label is reported rather than skipped.
fn may_be_title(line: &str) -> bool {
    !line.contains(['/', '\\']) && !line.split(is_separator).rfind(|word| !word.is_empty()).is_some_and(is_number)
}

fn no_video_in(line: &str) -> String {
    format!(
        "{} names no video: a line is a path with its extension, then any labels (folders of frames are not read)",
        quoted(line)
    )
}

/// As in `7,cat.mp4,3` or `3 cat.mp4`, where the path does not come first.
fn may_be_several_cells(path: &str, rest: &str) -> bool {
    let starts_with_number = || path.split_once(' ').is_some_and(|(first, _)| is_number(first));
    (path.contains(SEPARATORS) && !rest.starts_with([' ', '\t'])) || (rest.is_empty() && starts_with_number())
}

fn is_number(word: &str) -> bool {
    labels::number(word).is_some()
}

/// The labels in what follows a path.
fn label_cell(rest: &str) -> Result<&str, String> {
    let rest = rest.split_once(" # ").map_or(rest, |(before, _)| before).trim_start_matches(' ');
    let separator = rest.chars().next().filter(|first| SEPARATORS.contains(first));
    let written = rest[separator.map_or(0, char::len_utf8)..].trim_end_matches(is_separator).trim_start();
    let cell = unquoted(written);
    if cell.len() < written.len() || cell.starts_with('[') {
        return Ok(cell);
    }
    let words = cell.split_whitespace();
    let numbers = words.clone().filter(|word| is_number(word)).count();
    let is_several_columns = separator.is_some_and(|separator| cell.contains(separator))
        || (numbers > 1 && !words.clone().all(is_digits))
        || (numbers == 1 && words.clone().nth(1).is_some_and(|_| words.clone().next().is_some_and(is_number)));
    if is_several_columns {
        return Err(format!("{} is more than a label: {ADD_A_HEADER}, or quote the label", quoted(cell)));
    }
    Ok(cell)
}

/// DALI writes `path label start end`, and mmaction2 writes `path label label label`.
fn may_be_label_and_segment(cell: &str) -> bool {
    let numbers: Vec<Option<f64>> = cell.split_whitespace().skip(1).map(labels::number).collect();
    matches!(numbers[..], [Some(start), Some(end)] if start < end)
}
