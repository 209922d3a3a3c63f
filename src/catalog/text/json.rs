//! JSON objects, one after another or in an array.

use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use crate::catalog::message::at_line;
use crate::error::{Error, ErrorKind, Result};

/// In bytes.
pub(crate) const LONGEST_OBJECT: usize = 16 << 20;

pub(crate) type Object = Map<String, Value>;

/// A JSON value as the cell of a table.
pub(crate) fn cell_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// A bracket alone does not tell, because a file's name may start with one.
pub(crate) fn is_json(text: &str) -> bool {
    let text = skip_filler(text);
    let in_array = text.strip_prefix('[').map(skip_filler);
    let in_object = in_array.unwrap_or(text).strip_prefix('{').map(skip_filler);
    in_object.or(in_array).is_some_and(|inside| inside.starts_with(['"', '\'', ']', '}']))
}

/// Visits each object, with the line where it starts.
pub(crate) fn for_each_object(text: &str, mut visit: impl FnMut(usize, Object) -> Result<()>) -> Result<()> {
    let in_array = skip_filler(text).strip_prefix('[');
    let mut rest = in_array.unwrap_or(text);
    let mut line = 1;
    let mut counted_up_to = 0;
    loop {
        rest = skip_filler(rest);
        let offset = text.len() - rest.len();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_up_to..offset]).count();
        counted_up_to = offset;
        if in_array.is_some() && rest.strip_prefix(']').is_some_and(|after| skip_filler(after).is_empty()) {
            return Ok(());
        }
        if rest.is_empty() {
            return in_array.map_or(Ok(()), |_| Err(at_line(line, "the file ends before the array does")));
        }
        let (object, length) = first_object(rest, line)?;
        rest = &rest[length..];
        visit(line, object)?;
    }
}

/// The object at the start of a text, and its length.
fn first_object(text: &str, line: usize) -> Result<(Object, usize)> {
    // Values take many times the memory of their text, so a long object is measured before it is built.
    const SURELY_SHORT: usize = 1 << 16;
    if !text.starts_with('{') {
        return Err(at_line(line, "this is not a JSON object"));
    }
    let start = |length: usize| &text.as_bytes()[..length.min(text.len())];
    if let Ok(parsed) = first_value(start(SURELY_SHORT)) {
        return Ok(parsed);
    }
    let is_cut_by_limit = |error: serde_json::Error| error.is_eof() && text.len() > LONGEST_OBJECT;
    if first_value::<IgnoredAny>(start(LONGEST_OBJECT)).is_err_and(is_cut_by_limit) {
        let limit = LONGEST_OBJECT >> 20;
        let message =
            format!("line {line}: the JSON object that starts here is over {limit} MiB, the limit for one row");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    first_value(start(LONGEST_OBJECT)).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.split(" at line ").next().unwrap_or_default();
        // Python writes these for missing and endless numbers.
        let faulty_line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let at_fault = faulty_line.get(error.column().saturating_sub(1)..).unwrap_or_default();
        let is_python_number = at_fault.starts_with("NaN") || at_fault.starts_with("Infinity");
        let cause = if is_python_number { "JSON has no NaN or Infinity, so write null" } else { cause };
        at_line(line, format!("the JSON object that starts here is malformed: {cause}"))
    })
}

fn first_value<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<(T, usize)> {
    let mut values = Deserializer::from_slice(bytes).into_iter();
    let value = values.next().unwrap_or_else(|| Err(serde::de::Error::custom("there is no value")))?;
    Ok((value, values.byte_offset()))
}

/// Skips what may lie between JSON objects: commas, comments and code fences.
fn skip_filler(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|character: char| character == ',' || character.is_whitespace());
        if !["//", "#", "```"].iter().any(|start| text.starts_with(start)) {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}
