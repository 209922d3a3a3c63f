//! Tells JSON from delimited text, and its values from what lies between them.

use serde_json::Value;

/// In bytes.
pub(crate) const LONGEST_OBJECT: usize = 16 << 20;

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

/// Skips what may lie between JSON objects: commas, comments and code fences.
pub(super) fn skip_filler(mut text: &str) -> &str {
    loop {
        text = text
            .trim_start_matches(|character: char| matches!(character, ',' | '\u{feff}') || character.is_whitespace());
        if !["//", "#", "```"].iter().any(|start| text.starts_with(start)) {
            return text;
        }
        text = text.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
    }
}
