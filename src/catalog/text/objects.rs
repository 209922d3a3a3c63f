//! JSON objects, one after another or in an array.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::file::TextFile;
use super::json::{LONGEST_OBJECT, skip_filler};
use crate::catalog::json::{self, Member};
use crate::catalog::message::at_line;
use crate::error::{Error, ErrorKind, Result};

/// Visits each object, with the line where it starts.
pub(super) fn for_each(mut file: TextFile, mut visit: impl FnMut(usize, Vec<Member>) -> Result<()>) -> Result<()> {
    let in_array = skip_filler(file.window()).strip_prefix('[');
    let mut used = in_array.map_or(0, |rest| file.window().len() - rest.len());
    let is_array = in_array.is_some();
    loop {
        let text = file.window();
        let mut lines = file.line_counter();
        let (line, rest) = loop {
            used = text.len() - text[used..].trim_ascii_start().len();
            let rest = skip_filler(&text[used..]);
            let line = lines.line_at(text, text.len() - rest.len());
            match json::leading_object(within_limit(rest)) {
                Some((members, after)) => {
                    used = text.len() - rest.len() + within_limit(rest).len() - after.len();
                    visit(line, members)?;
                }
                None => break (line, rest),
            }
        };
        // What is left may only be cut short by the window.
        if file.has_more() && text.len() - used <= LONGEST_OBJECT {
            file.advance(std::mem::take(&mut used))?;
            continue;
        }
        let is_closed = rest.strip_prefix(']').is_some_and(|after| skip_filler(after).is_empty());
        return match (is_array, rest.is_empty()) {
            _ if file.has_more() => Err(fault(rest, line)),
            (true, _) if is_closed => Ok(()),
            (false, true) => Ok(()),
            (true, true) => Err(at_line(line, "the file ends before the array does")),
            _ => Err(fault(rest, line)),
        };
    }
}

fn within_limit(text: &str) -> &str {
    let end = (0..=text.len().min(LONGEST_OBJECT)).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

/// Why there is no object at the start of a text.
fn fault(text: &str, line: usize) -> Error {
    if !text.starts_with('{') {
        return at_line(line, "this is not a JSON object");
    }
    match Deserializer::from_str(within_limit(text)).into_iter::<IgnoredAny>().next() {
        Some(Err(error)) if error.is_eof() && text.len() > LONGEST_OBJECT => {
            let limit = LONGEST_OBJECT >> 20;
            let message =
                format!("line {line}: the JSON object that starts here is over {limit} MiB, the limit for one row");
            Error::new(ErrorKind::LimitExceeded, message)
        }
        Some(Err(error)) => {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            // Python writes these for missing and endless numbers.
            let faulty_line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let at_fault = faulty_line.get(error.column().saturating_sub(1)..).unwrap_or_default();
            let is_python_number = at_fault.starts_with("NaN") || at_fault.starts_with("Infinity");
            malformed(line, if is_python_number { "JSON has no NaN or Infinity, so write null" } else { cause })
        }
        _ => malformed(line, NOT_UNICODE),
    }
}

pub(super) const NOT_UNICODE: &str = "a string in it has half of a surrogate pair";

pub(super) fn malformed(line: usize, cause: &str) -> Error {
    at_line(line, format!("the JSON object that starts here is malformed: {cause}"))
}
