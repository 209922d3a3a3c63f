//! Charades' tables, and their column `actions` in a table that has been given a path column.

use std::ops::Range;

use super::input::FormatInput;
use crate::base::error::Result;
use crate::catalog::draft::Draft;
use crate::catalog::label::LabelKind;
use crate::catalog::message::quoted;
use crate::catalog::text::columns::{ColumnNames, kind_named, position};
use crate::catalog::text::{Record, is_digits, number};

const CLASS_COUNT: usize = 157;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let names = draft.classes.get_or_insert_with(class_names);
    for (id, line) in names.iter_mut().enumerate() {
        // A line of the class file is like `c000 Holding some clothes`.
        *line = line.strip_prefix(&format!("c{id:03} ")).map_or(&**line, str::trim).to_owned();
    }
    let names = names.clone();
    draft.note("Charades' columns: paths from `id`, labels and labelled segments from `actions`");
    input.for_each_record(draft, ["id"], ["actions"], |draft, _, [id], [cell]| {
        let mut actions = actions(cell.ok_or("this format needs the columns `id`, `actions`")?)?;
        for (_, class) in &mut actions {
            let name = class[1..].parse().ok().and_then(|id: usize| names.get(id));
            *class = name.ok_or_else(|| format!("{} is not among the {} classes", quoted(class), names.len()))?;
        }
        draft.push(videos.find(&format!("{id}.mp4")))?;
        draft.set_published_segments(&actions)
    })
}

/// The column `actions`, if it is written as Charades writes it and no other is the label. `quality` beside it rates
/// the recording.
pub(super) fn label_column(record: &Record, names: &ColumnNames, kind: Option<LabelKind>) -> Option<usize> {
    let column = position(record.header, "actions")?;
    let usual = names.find_label(record.header).ok()?;
    let has_no_classes = names.label.is_none()
        && usual.is_none_or(|usual| kind_named(&record.header[usual]) == Some(LabelKind::Score))
        && kind != Some(LabelKind::Score);
    let cell = record.cell(Some(column));
    let has = |name| position(record.header, name).is_some();
    // Some videos have no action, so the first row may not tell.
    let is_charades = if cell.is_empty() { has("quality") && has("relevance") } else { actions(cell).is_ok() };
    (is_charades && (has_no_classes || usual == Some(column))).then_some(column)
}

/// `c000` to `c156`, so that `c092` has the id 92 in every file.
pub(super) fn class_names() -> Vec<String> {
    (0..CLASS_COUNT).map(|id| format!("c{id:03}")).collect()
}

/// The seconds and the class of each action in a cell such as `c092 11.90 21.20;c147 0.00 12.60`.
pub(super) fn actions(cell: &str) -> Result<Vec<(Range<f64>, &str)>, String> {
    let malformed = |text| format!("{} is not one of Charades' actions, such as `c092 11.9 21.2`", quoted(text));
    let written = cell.split(';').filter(|text| !text.trim().is_empty());
    written.map(|text| action(text).ok_or_else(|| malformed(text))).collect()
}

fn action(text: &str) -> Option<(Range<f64>, &str)> {
    let [class, start, end] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let is_class = class.len() == 4 && class.strip_prefix('c').is_some_and(is_digits);
    is_class.then_some((number(start)?..number(end)?, class))
}
