//! One cell of a table, both as a field keeps it and as the text that gives a path, a label or a time.

use std::cell::OnceCell;

use super::file::{BYTE_ORDER_MARK, normalized};
use super::lines::unquoted;
use crate::catalog::json;
use crate::catalog::store::FieldValue;

pub(crate) struct Cell<'a> {
    pub value: FieldValue<'a>,
    /// Where the text is not part of the value. Most cells are never asked for it.
    text: OnceCell<String>,
}

impl<'a> Cell<'a> {
    pub fn new(value: FieldValue<'a>) -> Self {
        Self { value, text: OnceCell::new() }
    }

    /// Spreadsheets separate with semicolons where the comma is the decimal mark.
    pub fn delimited(text: &'a str, separator: u8) -> Self {
        Self::new(FieldValue::Untyped { text, has_decimal_comma: separator == b';' })
    }

    /// Has a field keep this. The cell's [`text`](Self::text) stays.
    pub fn keep_as_written(&mut self, written: &'a str) {
        self.text = self.text().to_owned().into();
        self.value = FieldValue::Untyped { text: written, has_decimal_comma: false };
    }

    /// From the text of a JSON value.
    pub fn of_json(written: &'a str) -> Self {
        let Some(string) = written.starts_with('"').then(|| json::unquoted(written)) else {
            return Self::new(if json::is_null(written) { FieldValue::Absent } else { FieldValue::Json(written) });
        };
        let cell = Self::new(FieldValue::Text(string));
        if !written.is_ascii() && written.contains(BYTE_ORDER_MARK) {
            cell.text.get_or_init(|| json::unquoted(&written.replace(BYTE_ORDER_MARK, "")).into_owned());
        }
        cell
    }

    /// Without what editors add: quotes and spaces around delimited text, byte-order marks and carriage returns.
    pub fn text(&self) -> &str {
        if let Some(text) = self.text.get() {
            return text;
        }
        match &self.value {
            FieldValue::Absent | FieldValue::Nan => "",
            FieldValue::Text(text) => text,
            FieldValue::Untyped { text, .. } => self.cleaned(text, unquoted),
            FieldValue::Json(text) => self.cleaned(text, str::trim),
            FieldValue::Field(field) if field.as_f64().is_some_and(f64::is_nan) => "",
            FieldValue::Field(field) => field.as_str().unwrap_or_else(|| self.text.get_or_init(|| field.to_string())),
        }
    }

    fn cleaned<'s>(&'s self, text: &'s str, trimmed: fn(&str) -> &str) -> &'s str {
        if memchr::memchr2(b'\r', BYTE_ORDER_MARK.as_bytes()[0], text.as_bytes()).is_none() {
            return trimmed(text);
        }
        self.text.get_or_init(|| trimmed(&normalized(text.to_owned())).to_owned())
    }
}
