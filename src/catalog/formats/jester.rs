//! The lists of Jester and of Something-Something v1, whose videos are folders of frames named by their ids.

use super::input::{FormatInput, for_each_line};
use crate::base::error::{Result, require};
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::store::Place;
use crate::catalog::text::{SEPARATORS, WrittenLabel, cells, is_digits, is_separator, unquoted};

/// A line is `1001;Swiping Left`, or in the test split only the id. Class ids are the lines of the file of labels.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    require!(draft.classes.is_some(), "this format needs `classes`, the path of the dataset's labels.csv");
    draft.note("each line is the id of a folder of frames, then any class");
    for_each_line(draft, &input.location(), |draft, line| {
        if line.chars().all(is_separator) {
            return Ok(());
        }
        let (id, label) = line.split_once(SEPARATORS).unwrap_or((line, ""));
        let id = cells::file_id(unquoted(id))?;
        if !is_digits(id) || label.trim().contains(char::is_control) {
            return Err(format!("{} is not an id and a class, as in `1001;Thumb Up`", quoted(line)));
        }
        draft.push(Place::File(&input.videos, id.as_bytes()))?;
        draft.set_label(WrittenLabel::named(unquoted(label.trim_end_matches(is_separator))))
    })
}
