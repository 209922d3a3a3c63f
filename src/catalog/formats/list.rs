//! Lists without a header: a path on each line, then its labels.

use super::lookalikes;
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::paths::{self, Location, has_any_extension, is_video};
use crate::catalog::store::Place;
use crate::catalog::text::{
    CellReader, SAY_THE_KIND, SEPARATORS, cells, is_digits, is_separator, number, numbered_lines, split_path,
    split_path_at, unquoted,
};

const NAME_THE_FORMAT: &str = "for folders of frames with their counts, say `format = \"rawframes\"` in datasets.toml";
const ADD_A_HEADER: &str = "add a header that names the columns, such as `path label start end`";

pub(super) fn read_text(draft: &mut Draft, text: &str, root: &Location, delimiter: Option<u8>) -> Result<()> {
    // Paths may have spaces, so a space says nothing about where they end.
    let delimiter = delimiter.map(char::from).filter(|&delimiter| delimiter != ' ');
    let mut cells = CellReader::default();
    let mut first_title = None;
    let mut tally = LineTally::default();
    for (line, content) in numbered_lines(text) {
        let at_this_line = |message| at_line(line, message);
        let (written_path, rest) = delimiter.map_or_else(|| split_path(content), |it| split_path_at(content, it));
        let is_comment = content.starts_with('#') && !root.join(written_path).is_file();
        let is_blank = content.chars().all(|character| is_separator(character) || Some(character) == delimiter);
        if is_comment || is_blank || content.starts_with("```") {
            continue;
        }
        let Some(path) = cells::path(written_path).map_err(at_this_line)? else { continue };
        if !names_a_video(&path, rest, root) {
            if tally.videos > 0 || !may_be_title(content) {
                return Err(at_this_line(no_video_in(content)));
            }
            first_title.get_or_insert((line, content));
            continue;
        }
        let path_end_is_inferred = delimiter.is_none() && content.starts_with(written_path);
        if path_end_is_inferred && may_be_several_cells(&path, rest) && !root.join(&*path).is_file() {
            let path = quoted(&path);
            return Err(at_this_line(format!("{path} is not a file: quote it if it is one path, or {ADD_A_HEADER}")));
        }
        cells.has_semicolons = rest.trim_start().starts_with(';');
        let label = label_cell(rest, delimiter).map_err(at_this_line)?;
        tally.add(line, label, || root.join(&*path)).map_err(at_this_line)?;
        let label = cells.label_in_text(label, draft.label_kind).map_err(at_this_line)?;
        draft.line = line;
        draft.push(Place::File(root, path.as_bytes())).and_then(|()| draft.set_label(label)).map_err(at_this_line)?;
    }
    match (tally.videos, first_title) {
        (0, None) => Err(Error::data("the file lists no videos")),
        (0, Some((line, content))) => Err(at_line(line, no_video_in(content))),
        _ => tally.conclude(draft),
    }
}

/// How many lines have each of the forms that other tools give another meaning.
#[derive(Default)]
struct LineTally {
    videos: usize,
    /// DALI writes `path label start end`, and mmaction2 writes `path label label label`.
    with_segment_numbers: usize,
    /// mmaction2 also writes `folder frames label`, and VideoMAE `path frames label`.
    with_several_numbers: usize,
    first_with_several: Option<usize>,
    /// A video has several frames, and classes are usually listed in rising order.
    with_first_above_one: usize,
    has_falling_numbers: bool,
}

impl LineTally {
    fn add(&mut self, line: usize, label: &str, location: impl Fn() -> Location) -> Result<(), String> {
        // Enough to tell a list of folders, without a `stat` for each row.
        const PATHS_LOOKED_AT: usize = 16;
        self.videos += 1;
        let mut words = label.split_whitespace();
        if words.clone().nth(1).is_none() {
            return Ok(());
        }
        if words.clone().all(is_digits) {
            self.with_several_numbers += 1;
            self.first_with_several.get_or_insert(line);
            let numbers = words.clone().filter_map(number);
            self.with_first_above_one += usize::from(numbers.clone().next() > Some(1.0));
            self.has_falling_numbers |= !numbers.is_sorted();
            if self.with_several_numbers <= PATHS_LOOKED_AT && location().is_folder() {
                let advice = "if all the numbers are classes, add the header `path label`";
                return Err(format!(
                    "the path is a folder, and several numbers follow it: {NAME_THE_FORMAT}; {advice}"
                ));
            }
        }
        let times = (words.nth(1).and_then(number), words.next().and_then(number), words.next());
        self.with_segment_numbers += usize::from(matches!(times, (Some(start), Some(end), None) if start <= end));
        Ok(())
    }

    fn conclude(self, draft: &mut Draft) -> Result<()> {
        draft.note("no header: each line is a path, then any labels");
        let Some(line) = self.first_with_several.filter(|_| draft.label_kind.is_none()) else { return Ok(()) };
        let doubt = if self.with_segment_numbers >= self.with_several_numbers {
            format!("the numbers may be three classes, or a class and a segment: {ADD_A_HEADER}")
        } else if self.with_first_above_one == self.videos && self.has_falling_numbers {
            "every line has several numbers, and the first may count frames: add the header `path frames label`".into()
        } else {
            return Ok(());
        };
        Err(at_line(line, format!("{doubt}, or {SAY_THE_KIND}")))
    }
}

fn names_a_video(path: &str, rest: &str, root: &Location) -> bool {
    let only_numbers_follow = || rest.split(is_separator).all(|word| word.is_empty() || is_number(word));
    is_video(path.as_bytes())
        || paths::is_url(path.as_bytes())
        || (has_any_extension(path) && only_numbers_follow())
        || root.join(path).is_file()
        || root.join(path).has_images()
}

/// Anything that could be a path or end in a label is reported rather than skipped.
fn may_be_title(line: &str) -> bool {
    !line.contains(['/', '\\']) && !line.split(is_separator).rfind(|word| !word.is_empty()).is_some_and(is_number)
}

fn no_video_in(line: &str) -> String {
    lookalikes::line_refusal(line).unwrap_or_else(|| {
        format!("{} names no video: a line is a path, then any labels ({NAME_THE_FORMAT})", quoted(line))
    })
}

/// As in `7,cat.mp4,3` or `3 cat.mp4`, where the path does not come first.
fn may_be_several_cells(path: &str, rest: &str) -> bool {
    let starts_with_number = || path.split_once(' ').is_some_and(|(first, _)| is_number(first));
    (path.contains(SEPARATORS) && !rest.starts_with([' ', '\t'])) || (rest.is_empty() && starts_with_number())
}

fn is_number(word: &str) -> bool {
    number(word).is_some()
}

/// The labels in what follows a path.
fn label_cell(rest: &str, delimiter: Option<char>) -> Result<&str, String> {
    let rest = rest.split_once(" # ").map_or(rest, |(before, _)| before).trim_start_matches(' ');
    let separator = rest.chars().next().filter(|first| SEPARATORS.contains(first) || Some(*first) == delimiter);
    let is_padding = |character| is_separator(character) || Some(character) == delimiter;
    let written = rest[separator.map_or(0, char::len_utf8)..].trim_end_matches(is_padding).trim_start();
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
