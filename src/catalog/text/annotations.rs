//! Boxes and labelled segments as the JSON in a cell.

use std::ops::Range;

use super::cell::Cell;
use super::cells::CellReader;
use super::label::WrittenLabel;
use crate::catalog::json::{self, Member};
use crate::catalog::message::quoted;

/// An array of `[x1, y1, x2, y2]`, `[x1, y1, x2, y2, LABEL]` or `{"corners": [x1, y1, x2, y2], "label": LABEL}`.
pub(crate) fn boxes(cell: &str) -> Result<Vec<([f64; 4], WrittenLabel)>, String> {
    const FORMS: &str = r#"[x1, y1, x2, y2, LABEL] or {"corners": [x1, y1, x2, y2], "label": LABEL}"#;
    let read = |item| {
        let (corners, label) = read_box(item).ok_or_else(|| format!("{} is not a box: write {FORMS}", quoted(item)))?;
        Ok((corners, label?))
    };
    items(cell, "boxes")?.into_iter().map(read).collect()
}

/// An array of `[start, end, LABEL]`, `{"start": .., "end": .., "label": LABEL}` or `{"segment": [start, end], "label": LABEL}`.
pub(crate) fn segments(cell: &str) -> Result<Vec<(Range<f64>, WrittenLabel)>, String> {
    const FORMS: &str = r#"[start, end, LABEL] or {"start": 1.5, "end": 4, "label": LABEL}"#;
    let read = |item| {
        let (seconds, class) =
            segment(item).ok_or_else(|| format!("{} is not a segment: write {FORMS}", quoted(item)))?;
        Ok((seconds, label(Some(class))?))
    };
    items(cell, "segments")?.into_iter().map(read).collect()
}

fn items<'a>(cell: &'a str, what: &str) -> Result<Vec<&'a str>, String> {
    if cell.is_empty() {
        return Ok(Vec::new());
    }
    json::items(cell).ok_or_else(|| format!("{} is not a JSON array of {what}", quoted(cell)))
}

/// `None` if it has another form.
fn read_box(item: &str) -> Option<([f64; 4], Result<WrittenLabel, String>)> {
    let Some(object) = json::members(item) else {
        let values = json::items(item).filter(|values| values.len() <= 5)?;
        return Some((numbers(values.get(..4)?)?, label(values.get(4).copied())));
    };
    let corners = numbers(&json::items(json::member(&object, "corners")?)?)?;
    match (label_in(&object), json::member(&object, "score")) {
        (None, Some(score)) => Some((corners, Ok(WrittenLabel::Score(json::number(score)?)))),
        (written, _) => Some((corners, label(written))),
    }
}

/// Its times, and the JSON of its label. `None` if it has another form.
fn segment(item: &str) -> Option<(Range<f64>, &str)> {
    match json::members(item) {
        Some(object) => segment_in(&object),
        None => json::items(item)?.split_last().and_then(|(class, times)| Some((seconds(times)?, *class))),
    }
}

pub(crate) fn segment_in<'a>(object: &[Member<'a>]) -> Option<(Range<f64>, &'a str)> {
    let times = match json::member(object, "segment") {
        Some(times) => json::items(times)?,
        None => vec![json::member(object, "start")?, json::member(object, "end")?],
    };
    seconds(&times).zip(label_in(object))
}

fn seconds(times: &[&str]) -> Option<Range<f64>> {
    let read = |time: &str| json::number(time).or_else(|| CellReader::default().seconds(&json::string(time)?).ok());
    let [start, end] = times else { return None };
    Some(read(start)?..read(end)?)
}

fn label_in<'a>(object: &[Member<'a>]) -> Option<&'a str> {
    ["label", "labels", "class"].into_iter().find_map(|key| json::member(object, key))
}

fn label(value: Option<&str>) -> Result<WrittenLabel, String> {
    CellReader::default().label(&Cell::of_json(value.unwrap_or("null")), None)
}

fn numbers(values: &[&str]) -> Option<[f64; 4]> {
    values.iter().map(|value| json::number(value)).collect::<Option<Vec<_>>>()?.try_into().ok()
}
