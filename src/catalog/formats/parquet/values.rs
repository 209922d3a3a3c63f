//! One column's values as fields, row by row.

use chrono::{DateTime, SecondsFormat};
use half::f16;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::metadata::RowGroupMetaData;

use super::columns::{Column, Meaning};
use super::input::{Input, damaged};
use crate::base::error::{Error, Result};
use crate::catalog::field::Field;
use crate::catalog::message::quoted;

const ROWS_AT_ONCE: usize = 1024;

/// Goes through a column in one row group.
pub(super) struct ColumnCursor<'a> {
    input: &'a Input,
    column: &'a Column,
    reader: ColumnReader,
    /// The definition level of a value that is not null.
    full_level: i16,
    levels: Levels,
    values: std::vec::IntoIter<Field>,
}

/// For each value, null and empty list of some rows: how much of its path is defined, and in which list it goes on.
/// Either is empty where the schema leaves no choice.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
    next: usize,
    rows_left: usize,
}

impl<'a> ColumnCursor<'a> {
    pub fn new(input: &'a Input, column: &'a Column, group: &RowGroupMetaData) -> Result<Self> {
        let chunk = group.column(column.leaf);
        Ok(Self {
            input,
            column,
            reader: input.column_reader(chunk, group.num_rows() as usize)?,
            full_level: chunk.column_descr().max_def_level(),
            levels: Levels::default(),
            values: Vec::new().into_iter(),
        })
    }

    /// `None` for a null.
    pub fn next_row(&mut self) -> Result<Option<Field>> {
        if self.levels.rows_left == 0 {
            self.read_on()?;
        }
        if self.levels.rows_left == 0 {
            return Err(damaged(&format!("the column {} has too few rows", quoted(&self.column.name))));
        }
        self.levels.rows_left -= 1;
        Ok(self.next_value(0))
    }

    /// `depth` counts the lists that are open.
    fn next_value(&mut self, depth: usize) -> Option<Field> {
        let level = self.levels.definition.get(self.levels.next).copied().unwrap_or(0);
        let Some(&element_level) = self.column.list_levels.get(depth) else {
            self.levels.next += 1;
            return if level == self.full_level { self.values.next() } else { None };
        };
        if level < element_level {
            self.levels.next += 1;
            return (level == element_level - 1).then(|| Field::Array(Vec::new()));
        }
        let mut elements = Vec::new();
        loop {
            let element = self.next_value(depth + 1);
            elements.push(element.unwrap_or(Field::Float(f64::NAN)));
            if self.levels.repetition.get(self.levels.next) != Some(&(depth as i16 + 1)) {
                return Some(Field::Array(elements));
            }
        }
    }

    fn read_on(&mut self) -> Result<()> {
        let Self { input, column, levels, .. } = self;
        let meaning = column.meaning;
        let values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => levels.read(input, reader, |it| Some(it.into())),
            ColumnReader::Int32ColumnReader(reader) if meaning == Meaning::Unsigned => {
                levels.read(input, reader, |it| Some(it.cast_unsigned().into()))
            }
            ColumnReader::Int32ColumnReader(reader) => levels.read(input, reader, |it| Some(whole(it.into(), meaning))),
            ColumnReader::Int64ColumnReader(reader) => levels.read(input, reader, |it| Some(whole(it, meaning))),
            ColumnReader::Int96ColumnReader(reader) => {
                levels.read(input, reader, |it| Some(whole(it.to_micros(), meaning)))
            }
            ColumnReader::FloatColumnReader(reader) if meaning == Meaning::SingleAsWritten => {
                levels.read(input, reader, |it| it.to_string().parse::<f64>().ok().map(Field::from))
            }
            ColumnReader::FloatColumnReader(reader) => levels.read(input, reader, |it| Some(f64::from(it).into())),
            ColumnReader::DoubleColumnReader(reader) => levels.read(input, reader, |it| Some(it.into())),
            ColumnReader::ByteArrayColumnReader(reader) => levels.read(input, reader, |it| bytes(it.data(), meaning)),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                levels.read(input, reader, |it| bytes(it.data(), meaning))
            }
        };
        let not_text = || Error::data(format!("the column {} has text that is not UTF-8", quoted(&column.name)));
        self.values = values?.ok_or_else(not_text)?.into_iter();
        Ok(())
    }
}

impl Levels {
    /// Takes the levels of the next rows, and gives their values. `None` if one cannot be converted.
    fn read<T: DataType>(
        &mut self,
        input: &Input,
        reader: &mut ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> Option<Field>,
    ) -> Result<Option<Vec<Field>>> {
        *self = Self::default();
        let mut values = Vec::new();
        let Self { definition, repetition, .. } = self;
        (self.rows_left, ..) =
            input.call(|| reader.read_records(ROWS_AT_ONCE, Some(definition), Some(repetition), &mut values))?;
        Ok(values.into_iter().map(convert).collect())
    }
}

/// A date outside the calendar's range stays a number.
fn whole(value: i64, meaning: Meaning) -> Field {
    match meaning {
        Meaning::Unsigned => value.cast_unsigned().into(),
        Meaning::Fraction(parts) | Meaning::Duration(parts) if parts != 1.0 => (value as f64 / parts).into(),
        Meaning::Instant(parts) => {
            let nanoseconds = value.rem_euclid(parts) * (1_000_000_000 / parts);
            let instant = DateTime::from_timestamp(value.div_euclid(parts), nanoseconds as u32);
            instant.map_or(value.into(), |it| Field::Text(it.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
        }
        Meaning::Date => {
            let date = DateTime::from_timestamp(value * 86_400, 0).map(|it| it.date_naive());
            date.map_or(value.into(), |it| Field::Text(it.to_string()))
        }
        _ => value.into(),
    }
}

fn bytes(value: &[u8], meaning: Meaning) -> Option<Field> {
    Some(match meaning {
        Meaning::Half => f16::from_le_bytes(value.try_into().ok()?).to_f64().into(),
        // Big-endian, in two's complement.
        Meaning::Fraction(parts) => {
            let sign = if value.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
            let exact = value.iter().try_fold(sign, |sum: i64, &byte| Some(sum.checked_mul(256)? + i64::from(byte)));
            let rounded = value.iter().fold(sign as f64, |sum, &byte| sum * 256.0 + f64::from(byte));
            exact.map_or((rounded / parts).into(), |exact| whole(exact, meaning))
        }
        Meaning::Uuid => {
            let digits = format!("{:032x}", u128::from_be_bytes(value.try_into().ok()?));
            Field::Text([&digits[..8], &digits[8..12], &digits[12..16], &digits[16..20], &digits[20..]].join("-"))
        }
        _ => Field::Text(str::from_utf8(value).ok()?.to_owned()),
    })
}
