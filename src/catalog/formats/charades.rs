//! Charades' tables, and their column `actions` in a table that has been given a path column.

use super::input::FormatInput;
use crate::base::error::Result;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::label::LabelKind;
use crate::catalog::message::quoted;
use crate::catalog::text::cells::is_digits;
use crate::catalog::text::columns::{ColumnNames, kind_named, position};
use crate::catalog::text::labels;
use crate::catalog::text::records::Record;

const CLASS_COUNT: usize = 157;

pub(super) struct Action<'a> {
    class: &'a str,
    start: f64,
    end: f64,
}

impl<'a> Action<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let [class, start, end] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let is_class = class.len() == 4 && class.strip_prefix('c').is_some_and(is_digits);
        is_class.then_some(Self { class, start: labels::number(start)?, end: labels::number(end)? })
    }
}

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let names = draft.classes.get_or_insert_with(class_names);
    for (id, line) in names.iter_mut().enumerate() {
        *line = name_after_code(line, id).unwrap_or(line).to_owned();
    }
    let names = names.clone();
    draft.labels_are_names = true;
    draft.remarks.note("Charades' columns: paths from `id`, labels and labelled segments from `actions`");
    input.for_each_record(draft, ["id"], ["actions"], |draft, record, [id], [cell]| {
        let mut actions = actions(cell.ok_or("this format needs the columns `id`, `actions`")?)?;
        for action in &mut actions {
            let name = action.class[1..].parse().ok().and_then(|id: usize| names.get(id));
            action.class =
                name.ok_or_else(|| format!("{} is not among the {} classes", quoted(action.class), names.len()))?;
        }
        videos.push(
            draft,
            &format!("{id}.mp4"),
            Row { line: record.line, label: &label(&actions), ..Row::default() },
        )?;
        add_segments(draft, &actions)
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

/// The actions in a cell such as `c092 11.90 21.20;c147 0.00 12.60`.
pub(super) fn actions(cell: &str) -> Result<Vec<Action<'_>>, String> {
    let read = |action| {
        Action::parse(action)
            .ok_or_else(|| format!("{} is not one of Charades' actions, such as `c092 11.9 21.2`", quoted(action)))
    };
    cell.split(';').filter(|action| !action.trim().is_empty()).map(read).collect()
}

/// A video's label is the classes of all its actions.
pub(super) fn label(actions: &[Action]) -> String {
    labels::several(actions.iter().map(|action| action.class))
}

pub(super) fn add_segments(draft: &mut Draft, actions: &[Action]) -> Result<(), String> {
    actions.iter().try_for_each(|action| draft.add_published_segment(action.start, action.end, action.class))
}

/// The name in a line of the class file, such as `c000 Holding some clothes`, whose code must be this id's.
fn name_after_code(line: &str, id: usize) -> Option<&str> {
    line.strip_prefix(&format!("c{id:03} ")).map(str::trim)
}
