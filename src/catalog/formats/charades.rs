//! Charades' column `actions`, in a table that has been given a path column.

use crate::catalog::message::quoted;
use crate::catalog::text::cells::is_digits;
use crate::catalog::text::columns::position;
use crate::catalog::text::labels;
use crate::catalog::text::records::Record;

const CLASS_COUNT: usize = 157;

/// The column `actions`, if it is written as Charades writes it. `quality` beside it rates the recording.
pub(super) fn actions_column(record: &Record) -> Option<usize> {
    let column = position(record.header, "actions")?;
    let cell = record.cell(Some(column));
    let has = |name| position(record.header, name).is_some();
    // Some videos have no action, so the first row may not tell.
    let is_charades = if cell.is_empty() { has("quality") && has("relevance") } else { label(cell).is_ok() };
    is_charades.then_some(column)
}

/// `c000` to `c156`, so that `c092` has the id 92 in every file.
pub(super) fn class_names() -> Vec<String> {
    (0..CLASS_COUNT).map(|id| format!("c{id:03}")).collect()
}

/// The classes in a cell such as `c092 11.90 21.20;c147 0.00 12.60`. The times are left aside.
pub(super) fn label(cell: &str) -> Result<String, String> {
    let mut classes = Vec::new();
    for action in cell.split(';').filter(|action| !action.trim().is_empty()) {
        let is_class = |word: &str| word.len() == 4 && word.strip_prefix('c').is_some_and(is_digits);
        match action.split_whitespace().collect::<Vec<_>>()[..] {
            [class, start, end] if is_class(class) && labels::number(start).and(labels::number(end)).is_some() => {
                classes.push(class);
            }
            _ => return Err(format!("{} is not one of Charades' actions, such as `c092 11.9 21.2`", quoted(action))),
        }
    }
    Ok(labels::several(classes))
}
