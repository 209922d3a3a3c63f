//! Boxes and labelled segments as the JSON in a cell.

use super::cells::CellReader;
use super::labels;
use crate::catalog::json::{self, Member};
use crate::catalog::message::quoted;

/// A box's corners, and its label as a draft takes it.
pub(crate) type WrittenBox = ([f64; 4], String);
/// A segment's start and end, and its class.
pub(crate) type WrittenSegment = (f64, f64, String);

/// An array of `[x1, y1, x2, y2]`, `[x1, y1, x2, y2, LABEL]` or `{"corners": [x1, y1, x2, y2], "label": LABEL}`.
pub(crate) fn boxes(cell: &str) -> Result<Vec<WrittenBox>, String> {
    const FORMS: &str = r#"[x1, y1, x2, y2, LABEL] or {"corners": [x1, y1, x2, y2], "label": LABEL}"#;
    let read = |item| read_box(item).ok_or_else(|| format!("{} is not a box: write {FORMS}", quoted(item)))?;
    items(cell, "boxes")?.into_iter().map(read).collect()
}

/// An array of `[start, end, LABEL]`, `{"start": .., "end": .., "label": LABEL}` or `{"segment": [start, end], "label": LABEL}`.
pub(crate) fn segments(cell: &str) -> Result<Vec<WrittenSegment>, String> {
    const FORMS: &str = r#"[start, end, LABEL] or {"start": 1.5, "end": 4, "label": LABEL}"#;
    let read = |item| read_segment(item).ok_or_else(|| format!("{} is not a segment: write {FORMS}", quoted(item)))?;
    items(cell, "segments")?.into_iter().map(read).collect()
}

fn items<'a>(cell: &'a str, what: &str) -> Result<Vec<&'a str>, String> {
    if cell.is_empty() {
        return Ok(Vec::new());
    }
    json::items(cell).ok_or_else(|| format!("{} is not a JSON array of {what}", quoted(cell)))
}

/// `None` if it has another form.
fn read_box(item: &str) -> Option<Result<WrittenBox, String>> {
    let Some(object) = json::members(item) else {
        let values = json::items(item).filter(|values| values.len() <= 5)?;
        let corners = numbers(values.get(..4)?)?;
        return Some(label(values.get(4).copied()).map(|label| (corners, label)));
    };
    let corners = numbers(&json::items(json::member(&object, "corners")?)?)?;
    let label = match (label_in(&object), json::member(&object, "score")) {
        (None, Some(score)) => Ok(labels::inner_score(json::number(score)?)),
        (written, _) => label(written),
    };
    Some(label.map(|label| (corners, label)))
}

fn read_segment(item: &str) -> Option<Result<WrittenSegment, String>> {
    let (times, class) = match json::members(item) {
        Some(object) => match json::member(&object, "segment") {
            Some(times) => (json::items(times)?, label_in(&object)?),
            None => (vec![json::member(&object, "start")?, json::member(&object, "end")?], label_in(&object)?),
        },
        None => {
            let mut values = json::items(item)?;
            let class = values.pop()?;
            (values, class)
        }
    };
    let seconds = |time: &str| json::number(time).or_else(|| CellReader::default().seconds(&json::string(time)?).ok());
    let [start, end] = times[..] else { return None };
    let (start, end) = seconds(start).zip(seconds(end))?;
    Some(label(Some(class)).map(|class| (start, end, class)))
}

fn label_in<'a>(object: &[Member<'a>]) -> Option<&'a str> {
    ["label", "labels", "class"].into_iter().find_map(|key| json::member(object, key))
}

fn label(value: Option<&str>) -> Result<String, String> {
    let Some(value) = value.filter(|&value| !json::is_null(value)) else { return Ok(String::new()) };
    let text = json::unquoted(value);
    Ok(CellReader::default().label(text.trim(), None)?.into_owned())
}

fn numbers(values: &[&str]) -> Option<[f64; 4]> {
    values.iter().map(|value| json::number(value)).collect::<Option<Vec<_>>>()?.try_into().ok()
}
