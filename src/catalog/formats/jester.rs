//! The lists of Jester and of Something-Something v1, whose videos are folders of frames named by their ids.

use super::input::FormatInput;
use crate::base::error::{Error, Result, require};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{at_line, quoted};
use crate::catalog::text::cells::{file_id, is_digits};
use crate::catalog::text::file::with_text;
use crate::catalog::text::lines::{SEPARATORS, is_separator, numbered_lines, unquoted};

/// A line is `1001;Swiping Left`, or in the test split only the id. Class ids are the lines of the file of labels.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    require!(draft.classes.is_some(), "this format needs `classes`, the path of the dataset's labels.csv");
    draft.labels_are_names = true;
    draft.remarks.note("each line is the id of a folder of frames, then any class");
    let file = input.location();
    let rows_before = draft.len();
    with_text(&file, |text| {
        draft.begin_file(file.source());
        for (line, content) in numbered_lines(text).filter(|(_, content)| !content.chars().all(is_separator)) {
            let (id, label) = content.split_once(SEPARATORS).unwrap_or((content, ""));
            let id = file_id(unquoted(id)).map_err(|message| at_line(line, message))?;
            if !is_digits(id) || label.trim().contains(char::is_control) {
                return Err(at_line(
                    line,
                    format!("{} is not an id and a class, as in `1001;Thumb Up`", quoted(content)),
                ));
            }
            let row = Row { line, label: unquoted(label.trim_end_matches(is_separator)), ..Row::default() };
            draft.push_file(&input.videos, id.as_bytes(), row).map_err(|message| at_line(line, message))?;
        }
        if draft.len() == rows_before { Err(Error::data("the file lists no videos")) } else { Ok(()) }
    })
}
