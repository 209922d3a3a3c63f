//! Takes JSON apart into the texts of its values, so that keys keep their order and numbers every digit.
//!
//! `NaN` and `Infinity` are read, since Python writes them.

use std::borrow::Cow;

use jiter::{Jiter, JiterError};

use super::field::Field;

/// A key, and the text of its value.
pub(crate) type Member<'a> = (Cow<'a, str>, &'a str);

/// The members of the object at the start of a text, and its length.
pub(crate) fn leading_object(text: &str) -> Result<(Vec<Member<'_>>, usize), JiterError> {
    let mut parser = parser(text);
    let mut members = Vec::new();
    let mut next_key = parser.next_object()?.map(|key| part_of(text, key));
    while let Some(key) = next_key {
        members.push((key, next_value(&mut parser, text)?));
        next_key = parser.next_key()?.map(|key| part_of(text, key));
    }
    Ok((members, parser.current_index()))
}

/// Says why a text is not one value.
pub(crate) fn check(text: &str) -> Result<(), String> {
    let mut parser = parser(text);
    parser.next_skip().and_then(|()| parser.finish()).map_err(|error| error.description(&parser))
}

/// `None` unless the text is one object.
pub(crate) fn members(text: &str) -> Option<Vec<Member<'_>>> {
    let (members, length) = leading_object(text).ok()?;
    text[length..].trim_ascii().is_empty().then_some(members)
}

/// The text of a key's value. Of two with one key, the last counts.
pub(crate) fn member<'a>(members: &[Member<'a>], key: &str) -> Option<&'a str> {
    members.iter().rfind(|(own_key, _)| own_key == key).map(|&(_, value)| value).filter(|value| !is_null(value))
}

/// `None` unless the text is one array.
pub(crate) fn items(text: &str) -> Option<Vec<&str>> {
    let mut parser = parser(text);
    let mut items = Vec::new();
    let mut next = parser.next_array().ok()?;
    while next.is_some() {
        items.push(next_value(&mut parser, text).ok()?);
        next = parser.array_step().ok()?;
    }
    parser.finish().ok().map(|()| items)
}

/// `None` unless the text is one string.
pub(crate) fn string(text: &str) -> Option<Cow<'_, str>> {
    let mut parser = parser(text);
    let string = part_of(text, parser.next_str().ok()?);
    parser.finish().ok().map(|()| string)
}

/// A string's contents, or any other value as it is written.
pub(crate) fn unquoted(text: &str) -> Cow<'_, str> {
    string(text).unwrap_or(text.into())
}

/// A finite number, which may be in quotes.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
}

pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "null" | "NaN")
}

/// The text of a value as a field. Null is NaN, and what no other kind of field holds exactly stays text.
pub(crate) fn field(text: &str) -> Field {
    const DEEPEST: usize = 32;
    nested_field(text, DEEPEST)
}

fn nested_field(text: &str, levels_left: usize) -> Field {
    let field = match text.as_bytes() {
        _ if is_null(text) => Some(Field::Float(f64::NAN)),
        b"true" | b"false" => Some(Field::Bool(text == "true")),
        [b'"', ..] => string(text).map(|string| Field::Text(string.into_owned())),
        [b'[', ..] if levels_left > 0 => items(text)
            .map(|items| Field::Array(items.into_iter().map(|item| nested_field(item, levels_left - 1)).collect())),
        _ if text.contains(['.', 'e', 'E']) => number(text).map(Field::Float),
        _ => text.parse().ok().map(Field::Integer),
    };
    field.unwrap_or_else(|| text.into())
}

fn parser(text: &str) -> Jiter<'_> {
    Jiter::new(text.as_bytes()).with_allow_inf_nan()
}

fn next_value<'a>(parser: &mut Jiter, text: &'a str) -> Result<&'a str, JiterError> {
    let start = parser.current_index();
    parser.next_skip()?;
    Ok(text[start..parser.current_index()].trim_ascii_start())
}

/// The parser lends a string for one step. One without escapes lies in the text, and needs no copy.
fn part_of<'a>(text: &'a str, string: &str) -> Cow<'a, str> {
    let start = string.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    text.get(start..).and_then(|rest| rest.get(..string.len())).map_or_else(|| string.to_owned().into(), Cow::from)
}
