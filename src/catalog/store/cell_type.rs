//! Whether a column of delimited text holds numbers, arrays or text. All its cells decide together.

use crate::catalog::field::Field;
use crate::catalog::json;

/// The narrowest type that holds a column's cells so far.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellType {
    Empty,
    Integer,
    Float,
    Array,
    Text,
}

impl CellType {
    /// The type before any cell is seen. A caption is text even in a table whose only caption is `42`.
    pub fn of_column(name: &str) -> Self {
        const PROSE: &str = "caption text txt prompt description narration sentence title question transcript name";
        let name = name.to_lowercase();
        if PROSE.split(' ').any(|ending| name.ends_with(ending)) { Self::Text } else { Self::Empty }
    }

    pub fn widened(self, cell: &str, has_decimal_comma: bool) -> Self {
        if self == Self::Text || cell.trim().is_empty() {
            return self;
        }
        match (self, Self::of_cell(cell.trim(), has_decimal_comma)) {
            (Self::Empty, first) => first,
            (Self::Integer, Self::Float) | (Self::Float, Self::Integer) => Self::Float,
            (before, now) if before == now => now,
            _ => Self::Text,
        }
    }

    /// An empty cell has no value, unless it is among text.
    pub fn read(self, cell: &str) -> Option<Field> {
        const LARGEST_EXACT_FLOAT: u64 = 1 << 53;
        let trimmed = cell.trim();
        match (self, trimmed.parse::<i64>()) {
            (Self::Empty | Self::Text, _) => Some(cell.into()),
            _ if trimmed.is_empty() => None,
            (Self::Array, _) => Some(json::field(trimmed)),
            (_, Ok(whole)) if self == Self::Integer || whole.unsigned_abs() > LARGEST_EXACT_FLOAT => Some(whole.into()),
            _ => trimmed.replace(',', ".").parse().ok().map(Field::Float),
        }
    }

    /// What would not survive as a number is text: `007`, `+49`, `NaN`, or an id of 20 digits.
    fn of_cell(cell: &str, has_decimal_comma: bool) -> Self {
        let is_float = |text: &str| text.parse::<f64>().is_ok_and(f64::is_finite);
        let unsigned = cell.strip_prefix('-').unwrap_or(cell);
        match unsigned.as_bytes() {
            [b'[', ..] if json::items(cell).is_some() => Self::Array,
            [b'0', b'0'..=b'9', ..] | [b'+', ..] => Self::Text,
            _ if cell.parse::<i64>().is_ok() => Self::Integer,
            digits if digits.iter().all(u8::is_ascii_digit) => Self::Text,
            _ if is_float(cell) || (has_decimal_comma && is_float(&cell.replace(',', "."))) => Self::Float,
            _ => Self::Text,
        }
    }
}
