//! Takes JSON apart into the texts of its values.
//!
//! serde_json's own `Value` sorts an object's keys, and may read a number one bit off. Its features that change this
//! would change it for the whole program, and with that the fingerprints of catalogs.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::field::Field;

/// A key, and the text of its value.
pub(crate) type Member<'a> = (Cow<'a, str>, &'a str);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of the object at the start of a text, and what follows it.
pub(crate) fn leading_object(text: &str) -> Option<(Vec<Member<'_>>, &str)> {
    leading_sequence(text, ['{', '}'], |rest| {
        let (Text(key), rest) = leading_value(rest)?;
        let (value, rest) = leading_text(rest.trim_ascii_start().strip_prefix(':')?)?;
        Some(((key, value), rest))
    })
}

/// `None` unless the text is one object.
pub(crate) fn members(text: &str) -> Option<Vec<Member<'_>>> {
    leading_object(text).and_then(alone)
}

/// The text of a key's value. Of two with one key, the last counts.
pub(crate) fn member<'a>(members: &[Member<'a>], key: &str) -> Option<&'a str> {
    members.iter().rfind(|(own_key, _)| own_key == key).map(|&(_, value)| value).filter(|&value| value != "null")
}

/// `None` unless the text is one array.
pub(crate) fn items(text: &str) -> Option<Vec<&str>> {
    leading_sequence(text, ['[', ']'], leading_text).and_then(alone)
}

/// `None` unless the text is one string.
pub(crate) fn string(text: &str) -> Option<Cow<'_, str>> {
    leading_value(text).and_then(alone).map(|Text(string)| string)
}

/// A finite number, which may be in quotes.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim_matches('"').parse().ok().filter(|number: &f64| number.is_finite())
}

/// The text of a value as a field. Null is NaN, and what no other kind of field holds exactly stays text.
pub(crate) fn field(text: &str) -> Field {
    const DEEPEST: usize = 32;
    nested_field(text, DEEPEST)
}

fn nested_field(text: &str, levels_left: usize) -> Field {
    let field = match text.as_bytes() {
        b"null" => Some(Field::Float(f64::NAN)),
        b"true" | b"false" => Some(Field::Bool(text == "true")),
        [b'"', ..] => string(text).map(|string| Field::Text(string.into_owned())),
        [b'[', ..] if levels_left > 0 => items(text)
            .map(|items| Field::Array(items.into_iter().map(|item| nested_field(item, levels_left - 1)).collect())),
        _ if text.contains(['.', 'e', 'E']) => number(text).map(Field::Float),
        _ => text.parse().ok().map(Field::Integer),
    };
    field.unwrap_or_else(|| text.into())
}

fn alone<T>((value, rest): (T, &str)) -> Option<T> {
    rest.trim_ascii().is_empty().then_some(value)
}

fn leading_value<'a, T: Deserialize<'a>>(text: &'a str) -> Option<(T, &'a str)> {
    let mut values = Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

fn leading_text(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_ascii_start();
    let (IgnoredAny, rest) = leading_value(text)?;
    Some((&text[..text.len() - rest.len()], rest))
}

fn leading_sequence<'a, T>(
    text: &'a str,
    [open, close]: [char; 2],
    leading_item: impl Fn(&'a str) -> Option<(T, &'a str)>,
) -> Option<(Vec<T>, &'a str)> {
    let mut rest = text.trim_ascii_start().strip_prefix(open)?;
    let mut items = Vec::new();
    loop {
        rest = rest.trim_ascii_start();
        if let Some(after) = rest.strip_prefix(close) {
            return Some((items, after));
        }
        let (item, after) = leading_item(if items.is_empty() { rest } else { rest.strip_prefix(',')? })?;
        items.push(item);
        rest = after;
    }
}
