//! The fields of all rows, packed one after another, so that a row costs little more than its text.
//!
//! A field is its column's number and then a value. A value is a tag, a length and that many bytes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

use super::cell_type::CellType;
use super::locations::Locations;
use crate::catalog::field::{Field, Fields};
use crate::catalog::json;
use crate::media::sampling::EpisodeRow;

/// A value on its way into a catalog, in whatever form its reader has at hand.
#[derive(Clone)]
pub(crate) enum FieldValue<'a> {
    Absent,
    /// A cell of delimited text. Its type is settled by its whole column.
    Untyped {
        text: &'a str,
        has_decimal_comma: bool,
    },
    /// The text of one JSON value.
    Json(&'a str),
    Text(Cow<'a, str>),
    /// NaN is absent.
    Field(Cow<'a, Field>),
    /// NaN as a value. A robot's rows can have it, and so must their prepared copies.
    Nan,
}

/// Fields that a format works out when they are asked for, because storing them would repeat its data many times.
pub(crate) trait ComputedFields: Send + Sync {
    fn names(&self) -> &[String];

    /// `row` counts from the first that has these fields.
    fn get(&self, row: usize, name: &str) -> Option<Field>;

    /// Whether all the numbers of this field are whole ones.
    fn is_whole(&self, name: &str) -> bool;

    /// The row's place in its episode, if the format records episodes.
    fn episode_row(&self, _row: usize) -> Option<EpisodeRow<'_>> {
        None
    }
}

const UNTYPED: u8 = 0;
const TEXT: u8 = 1;
const INTEGER: u8 = 2;
const FLOAT: u8 = 3;
const BOOL: u8 = 4;
/// Of values.
const ARRAY: u8 = 5;
/// Text that repeats the end of the row's path, as a length.
const END_OF_PATH: u8 = 6;

#[derive(Default)]
pub(crate) struct FieldStore {
    bytes: Vec<u8>,
    /// Up to the last row that has a field.
    row_ends: Vec<usize>,
    columns: IndexMap<Arc<str>, Column>,
    /// Rows usually have their fields in one order, so this column is likely to come next.
    next_column: usize,
    computed: Vec<(Range<usize>, Arc<dyn ComputedFields>)>,
}

struct Column {
    cell_type: CellType,
    /// No number in it so far is stored as a float.
    is_whole: bool,
}

impl FieldStore {
    /// No later row may have a field yet.
    pub fn push(&mut self, row: usize, name: &str, value: &FieldValue, locations: &Locations) {
        if let FieldValue::Json(text) = value {
            return self.push(row, name, &FieldValue::Field(Cow::Owned(json::field(text))), locations);
        }
        let number = self.column_number(name);
        let column = &mut self.columns[number];
        let text = match *value {
            FieldValue::Absent | FieldValue::Json(_) => return,
            FieldValue::Field(ref field) if field.as_f64().is_some_and(f64::is_nan) => return,
            FieldValue::Field(ref field) => {
                column.is_whole &= field.is_whole();
                field.as_str()
            }
            FieldValue::Nan => {
                column.is_whole = false;
                None
            }
            FieldValue::Text(ref text) => Some(&**text),
            FieldValue::Untyped { text, has_decimal_comma } => {
                column.cell_type = column.cell_type.widened(text, has_decimal_comma);
                column.is_whole &= match column.cell_type {
                    CellType::Array if column.is_whole => json::field(text.trim()).is_whole(),
                    other => other != CellType::Float,
                };
                (column.cell_type == CellType::Text).then_some(text)
            }
        };
        self.row_ends.resize(row + 1, self.bytes.len());
        let out = &mut self.bytes;
        write_length(out, number);
        match (text, value) {
            (Some(text), _) if locations.ends_with(row, text) => {
                out.push(END_OF_PATH);
                write_length(out, text.len());
            }
            (Some(text), _) => write(out, TEXT, text.as_bytes()),
            (_, FieldValue::Field(field)) => write_field(out, field),
            (_, FieldValue::Nan) => write_field(out, &Field::Float(f64::NAN)),
            (_, FieldValue::Untyped { text, .. }) => write(out, UNTYPED, text.as_bytes()),
            _ => unreachable!("the others are text, or are settled before"),
        }
        self.row_ends[row] = out.len();
    }

    fn column_number(&mut self, name: &str) -> usize {
        let is_next = self.columns.get_index(self.next_column).is_some_and(|(next, _)| **next == *name);
        let number =
            is_next.then_some(self.next_column).or_else(|| self.columns.get_index_of(name)).unwrap_or_else(|| {
                self.columns.insert_full(name.into(), Column { cell_type: CellType::of_column(name), is_whole: true }).0
            });
        self.next_column = (number + 1) % self.columns.len();
        number
    }

    /// Their names differ from those of the rows' stored fields.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub fn add_computed(&mut self, rows: Range<usize>, fields: Arc<dyn ComputedFields>) {
        self.computed.push((rows, fields));
    }

    pub fn of_row(&self, row: usize, locations: &Locations) -> Fields {
        let named = |(number, packed): (usize, Packed)| {
            let (name, column) = self.columns.get_index(number)?;
            Some((name.clone(), packed.read(column.cell_type, &|| locations.path(row))?))
        };
        let mut fields: Vec<(Arc<str>, Field)> = self.packed(row).filter_map(named).collect();
        for (row, computed) in self.computed_for(row) {
            fields.extend(
                computed.names().iter().filter_map(|name| Some((name.as_str().into(), computed.get(row, name)?))),
            );
        }
        Fields(fields)
    }

    pub fn get(&self, row: usize, name: &str, locations: &Locations) -> Option<Field> {
        match self.packed(row).find(|&(number, _)| *self.columns.keys()[number] == *name) {
            Some((number, packed)) => packed.read(self.columns[number].cell_type, &|| locations.path(row)),
            None => self.computed_for(row).find_map(|(row, computed)| computed.get(row, name)),
        }
    }

    pub fn episode_row(&self, row: usize) -> Option<EpisodeRow<'_>> {
        self.computed_for(row).find_map(|(row, computed)| computed.episode_row(row))
    }

    /// For each column with this name, whether all its numbers are whole ones.
    pub fn wholeness(&self, name: &str) -> impl Iterator<Item = bool> {
        let computed = self.computed.iter().filter(move |(_, fields)| fields.names().iter().any(|known| known == name));
        let stored = self.columns.get(name).map(|column| column.is_whole);
        stored.into_iter().chain(computed.map(move |(_, fields)| fields.is_whole(name)))
    }

    /// The names that any of these rows has, in the order of their columns. A computed one may come twice.
    pub fn names(&self, rows: impl Iterator<Item = usize> + Clone) -> Vec<&str> {
        let mut is_used = vec![false; self.columns.len()];
        let mut unseen = self.columns.len();
        for (id, _) in rows.clone().take_while(|_| !self.bytes.is_empty()).flat_map(|row| self.packed(row)) {
            unseen -= usize::from(!std::mem::replace(&mut is_used[id], true));
            if unseen == 0 {
                break;
            }
        }
        let stored = self.columns.keys().zip(is_used).filter(|&(_, is_used)| is_used).map(|(name, _)| &**name);
        let computed = self.computed.iter().filter(|(range, _)| rows.clone().any(|row| range.contains(&row)));
        stored.chain(computed.flat_map(|(_, fields)| fields.names()).map(String::as_str)).collect()
    }

    /// Each with the row as it counts them.
    fn computed_for(&self, row: usize) -> impl Iterator<Item = (usize, &Arc<dyn ComputedFields>)> {
        let covering = self.computed.iter().filter(move |(rows, _)| rows.contains(&row));
        covering.map(move |(rows, fields)| (row - rows.start, fields))
    }

    fn packed(&self, row: usize) -> impl Iterator<Item = (usize, Packed<'_>)> {
        let start = || row.checked_sub(1).map_or(0, |previous| self.row_ends[previous]);
        let mut rest = self.row_ends.get(row).map_or(&[][..], |&end| &self.bytes[start()..end]);
        std::iter::from_fn(move || Some((take_length(&mut rest)?, Packed::take(&mut rest)?)))
    }
}

struct Packed<'a> {
    tag: u8,
    length: usize,
    bytes: &'a [u8],
}

impl<'a> Packed<'a> {
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let tag = *rest.split_off_first()?;
        let length = take_length(rest)?;
        Some(Self { tag, length, bytes: rest.split_off(..if tag == END_OF_PATH { 0 } else { length })? })
    }

    fn read(self, cell_type: CellType, path: &dyn Fn() -> Vec<u8>) -> Option<Field> {
        let Self { tag, length, mut bytes } = self;
        Some(match tag {
            UNTYPED => cell_type.read(str::from_utf8(bytes).ok()?)?,
            TEXT => str::from_utf8(bytes).ok()?.into(),
            END_OF_PATH => {
                let path = path();
                str::from_utf8(&path[path.len() - length..]).ok()?.into()
            }
            INTEGER => i64::from_le_bytes(bytes.try_into().ok()?).into(),
            FLOAT => f64::from_le_bytes(bytes.try_into().ok()?).into(),
            BOOL => Field::Bool(bytes == [1]),
            _ => Field::Array(std::iter::from_fn(|| Self::take(&mut bytes)?.read(cell_type, path)).collect()),
        })
    }
}

fn write_field(out: &mut Vec<u8>, field: &Field) {
    match field {
        Field::Text(text) => write(out, TEXT, text.as_bytes()),
        Field::Integer(number) => write(out, INTEGER, &number.to_le_bytes()),
        Field::Float(number) => write(out, FLOAT, &number.to_le_bytes()),
        Field::Bool(truth) => write(out, BOOL, &[u8::from(*truth)]),
        Field::Array(items) => {
            let mut packed = Vec::new();
            items.iter().for_each(|item| write_field(&mut packed, item));
            write(out, ARRAY, &packed);
        }
    }
}

fn write(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    out.push(tag);
    write_length(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// Seven bits a byte, lowest first. The top bit says that more follow.
fn write_length(out: &mut Vec<u8>, mut length: usize) {
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

fn take_length(rest: &mut &[u8]) -> Option<usize> {
    let count = rest.iter().position(|&byte| byte < 0x80)? + 1;
    Some(rest.split_off(..count)?.iter().rev().fold(0, |length, &byte| (length << 7) | usize::from(byte & 0x7f)))
}
