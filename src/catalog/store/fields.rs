//! The fields of all rows, packed one after another, so that a row costs little more than its text.
//!
//! A field is its column's number and then a value. A value is a tag, a length and that many bytes.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::cell_type::CellType;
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

/// The number of a field's name.
#[derive(Clone, Copy)]
pub(crate) struct FieldId(usize);

const UNTYPED: u8 = 0;
const TEXT: u8 = 1;
const INTEGER: u8 = 2;
const FLOAT: u8 = 3;
const BOOL: u8 = 4;
/// Of values.
const ARRAY: u8 = 5;

#[derive(Default)]
pub(crate) struct FieldStore {
    bytes: Vec<u8>,
    /// The low 32 bits of where each row ends, up to the last that has a field.
    row_ends: Vec<u32>,
    /// For each multiple of 4 GiB, the first row that ends at or after it.
    carries: Vec<usize>,
    columns: Vec<Column>,
    ids: HashMap<Arc<str>, FieldId>,
    computed: Vec<(Range<usize>, Arc<dyn ComputedFields>)>,
}

struct Column {
    name: Arc<str>,
    cell_type: CellType,
    /// No number in it so far is stored as a float.
    is_whole: bool,
}

impl FieldStore {
    pub fn id(&mut self, name: &str) -> FieldId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = FieldId(self.columns.len());
        let name: Arc<str> = name.into();
        self.columns.push(Column { name: name.clone(), cell_type: CellType::of_column(&name), is_whole: true });
        self.ids.insert(name, id);
        id
    }

    /// No later row may have a field yet.
    pub fn push(&mut self, row: usize, id: FieldId, value: &FieldValue) {
        let column = &mut self.columns[id.0];
        match *value {
            FieldValue::Absent => return,
            FieldValue::Json(text) => return self.push(row, id, &FieldValue::Field(Cow::Owned(json::field(text)))),
            FieldValue::Field(ref field) if field.as_f64().is_some_and(f64::is_nan) => return,
            FieldValue::Field(ref field) => column.is_whole &= field.is_whole(),
            FieldValue::Text(_) => {}
            FieldValue::Untyped { text, has_decimal_comma } => {
                column.cell_type = column.cell_type.widened(text, has_decimal_comma);
                column.is_whole &= match column.cell_type {
                    CellType::Array if column.is_whole => json::field(text.trim()).is_whole(),
                    other => other != CellType::Float,
                };
            }
        }
        self.row_ends.resize(row + 1, self.bytes.len() as u32);
        write_length(&mut self.bytes, id.0);
        write_value(&mut self.bytes, value);
        self.row_ends[row] = self.bytes.len() as u32;
        self.carries.resize((self.bytes.len() as u64 >> 32) as usize, row);
    }

    /// Their names differ from those of the rows' stored fields.
    pub fn add_computed(&mut self, rows: Range<usize>, fields: Arc<dyn ComputedFields>) {
        self.computed.push((rows, fields));
    }

    pub fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
        self.row_ends.shrink_to_fit();
    }

    pub fn of_row(&self, row: usize) -> Fields {
        let named = |(id, packed): (usize, Packed)| {
            let column = &self.columns[id];
            Some((column.name.clone(), packed.read(column.cell_type)?))
        };
        let mut fields: Vec<(Arc<str>, Field)> = self.packed(row).filter_map(named).collect();
        for (row, computed) in self.computed_for(row) {
            fields.extend(
                computed.names().iter().filter_map(|name| Some((name.as_str().into(), computed.get(row, name)?))),
            );
        }
        Fields(fields)
    }

    pub fn get(&self, row: usize, name: &str) -> Option<Field> {
        match self.packed(row).find(|&(id, _)| *self.columns[id].name == *name) {
            Some((id, packed)) => packed.read(self.columns[id].cell_type),
            None => self.computed_for(row).find_map(|(row, computed)| computed.get(row, name)),
        }
    }

    pub fn episode_row(&self, row: usize) -> Option<EpisodeRow<'_>> {
        self.computed_for(row).find_map(|(row, computed)| computed.episode_row(row))
    }

    /// For each column with this name, whether all its numbers are whole ones.
    pub fn wholeness(&self, name: &str) -> impl Iterator<Item = bool> {
        let computed = self.computed.iter().filter(move |(_, fields)| fields.names().iter().any(|known| known == name));
        let stored = self.ids.get(name).map(|id| self.columns[id.0].is_whole);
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
        let stored = self.columns.iter().zip(is_used).filter(|&(_, is_used)| is_used).map(|(column, _)| &*column.name);
        let computed = self.computed.iter().filter(|(range, _)| rows.clone().any(|row| range.contains(&row)));
        stored.chain(computed.flat_map(|(_, fields)| fields.names()).map(String::as_str)).collect()
    }

    /// Each with the row as it counts them.
    fn computed_for(&self, row: usize) -> impl Iterator<Item = (usize, &Arc<dyn ComputedFields>)> {
        let covering = self.computed.iter().filter(move |(rows, _)| rows.contains(&row));
        covering.map(move |(rows, fields)| (row - rows.start, fields))
    }

    fn packed(&self, row: usize) -> impl Iterator<Item = (usize, Packed<'_>)> {
        let end_of = |row: usize| {
            let high_bits = self.carries.partition_point(|&first| first <= row) as u64;
            ((high_bits << 32) + u64::from(self.row_ends[row])) as usize
        };
        let mut rest = if row < self.row_ends.len() {
            &self.bytes[row.checked_sub(1).map_or(0, end_of)..end_of(row)]
        } else {
            &[]
        };
        std::iter::from_fn(move || Some((take_length(&mut rest)?, Packed::take(&mut rest)?)))
    }
}

struct Packed<'a> {
    tag: u8,
    bytes: &'a [u8],
}

impl<'a> Packed<'a> {
    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let tag = *rest.split_off_first()?;
        let length = take_length(rest)?;
        Some(Self { tag, bytes: rest.split_off(..length)? })
    }

    fn read(self, cell_type: CellType) -> Option<Field> {
        let Self { tag, mut bytes } = self;
        Some(match tag {
            UNTYPED => cell_type.read(str::from_utf8(bytes).ok()?)?,
            TEXT => str::from_utf8(bytes).ok()?.into(),
            INTEGER => i64::from_le_bytes(bytes.try_into().ok()?).into(),
            FLOAT => f64::from_le_bytes(bytes.try_into().ok()?).into(),
            BOOL => Field::Bool(bytes == [1]),
            _ => Field::Array(std::iter::from_fn(|| Self::take(&mut bytes)?.read(cell_type)).collect()),
        })
    }
}

fn write_value(out: &mut Vec<u8>, value: &FieldValue) {
    match value {
        FieldValue::Absent | FieldValue::Json(_) => unreachable!("these are settled before"),
        FieldValue::Untyped { text, .. } => write(out, UNTYPED, text.as_bytes()),
        FieldValue::Text(text) => write(out, TEXT, text.as_bytes()),
        FieldValue::Field(field) => write_field(out, field),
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
