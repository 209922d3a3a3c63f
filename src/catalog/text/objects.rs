//! JSON objects, one after another or in an array.

use super::file::{LONGEST_ROW, TextFile, too_long};
use crate::base::error::Result;
use crate::catalog::json::{self, Member};
use crate::catalog::message::at_line;

/// A bracket alone does not tell, because a file's name may start with one.
pub(crate) fn is_json(text: &str) -> bool {
    let text = skip_filler(text);
    let in_array = text.strip_prefix('[').map(skip_filler);
    let in_object = in_array.unwrap_or(text).strip_prefix('{').map(skip_filler);
    in_object.or(in_array).is_some_and(|inside| inside.starts_with(['"', '\'', ']', '}']))
}

/// Skips what may lie between objects: commas, comments and code fences.
fn skip_filler(mut text: &str) -> &str {
    loop {
        text = text
            .trim_start_matches(|character: char| matches!(character, ',' | '\u{feff}') || character.is_whitespace());
        if !["//", "#", "```"].iter().any(|start| text.starts_with(start)) {
            return text;
        }
        text = text.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
    }
}

/// Visits each object, with the line where it starts.
pub(super) fn for_each(mut file: TextFile, mut visit: impl FnMut(usize, Vec<Member>) -> Result<()>) -> Result<()> {
    let in_array = skip_filler(file.window()).strip_prefix('[');
    let mut used = in_array.map_or(0, |rest| file.window().len() - rest.len());
    let is_array = in_array.is_some();
    loop {
        let text = file.window();
        let mut lines = file.line_counter();
        let (line, rest, fault) = loop {
            used = text.len() - text[used..].trim_ascii_start().len();
            let rest = skip_filler(&text[used..]);
            let line = lines.line_at(text, text.len() - rest.len());
            match json::leading_object(rest) {
                Ok((_, length)) if length > LONGEST_ROW => return Err(too_long("JSON object", line)),
                Ok((members, length)) => {
                    used = text.len() - rest.len() + length;
                    visit(line, members)?;
                }
                Err(fault) => break (line, rest, fault),
            }
        };
        // What is left may only be cut short by the window.
        if file.has_more() && text.len() - used <= LONGEST_ROW {
            file.advance(std::mem::take(&mut used))?;
            continue;
        }
        let is_closed = rest.strip_prefix(']').is_some_and(|after| skip_filler(after).is_empty());
        return match (is_array, rest.is_empty()) {
            _ if fault.index > LONGEST_ROW => Err(too_long("JSON object", line)),
            _ if rest.starts_with('{') => {
                let cause =
                    fault.error_type.to_string().replace("unexpected end of hex escape", "half a surrogate pair");
                Err(at_line(line, format!("the JSON object that starts here is malformed: {cause}")))
            }
            (true, _) if is_closed && !file.has_more() => Ok(()),
            (false, true) if !file.has_more() => Ok(()),
            (true, true) => Err(at_line(line, "the file ends before the array does")),
            _ => Err(at_line(line, "this is not a JSON object")),
        };
    }
}
