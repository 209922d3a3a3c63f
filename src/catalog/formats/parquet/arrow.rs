//! Which columns are durations. Parquet stores those as plain counts, and Arrow notes their unit in a schema of its own.
//!
//! That schema is a FlatBuffer, laid out by Arrow's `Message.fbs` and `Schema.fbs`.

use base64::prelude::{BASE64_STANDARD, Engine};

const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_KIND: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_CHILDREN: usize = 5;
const DURATION: u8 = 18;
const DURATION_UNIT: usize = 0;

/// For each of the `count` leaves of the schema, how many of its units make a second, if it is a duration.
pub(super) fn duration_units(note: &str, count: usize) -> Option<Vec<Option<f64>>> {
    let bytes = BASE64_STANDARD.decode(note).ok()?;
    // A length comes first, and since Arrow 0.15 a marker before that.
    let buffer = Buffer(bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?);
    let schema = buffer.follow(buffer.member(buffer.follow(0)?, MESSAGE_HEADER)?)?;
    let mut waiting = buffer.tables(schema, SCHEMA_FIELDS)?;
    let mut units = Vec::new();
    // A damaged buffer can have one field many times over.
    for _ in 0..bytes.len() {
        let Some(field) = waiting.pop() else { break };
        let children = buffer.tables(field, FIELD_CHILDREN).unwrap_or_default();
        if children.is_empty() {
            units.push(buffer.duration_unit(field));
        }
        waiting.extend(children.into_iter().take(count.saturating_sub(waiting.len())));
    }
    units.reverse();
    (units.len() == count).then_some(units)
}

/// A table is known by its offset.
struct Buffer<'a>(&'a [u8]);

impl Buffer<'_> {
    fn duration_unit(&self, field: usize) -> Option<f64> {
        const MILLISECONDS: u8 = 1;
        self.0.get(self.member(field, FIELD_KIND)?).filter(|&&kind| kind == DURATION)?;
        let unit = self.member(self.follow(self.member(field, FIELD_TYPE)?)?, DURATION_UNIT);
        Some(1000_f64.powi((*unit.map_or(Some(&MILLISECONDS), |at| self.0.get(at))?).into()))
    }

    fn tables(&self, table: usize, number: usize) -> Option<Vec<usize>> {
        let vector = self.follow(self.member(table, number)?)?;
        (1..=u32::from_le_bytes(self.bytes(vector)?) as usize).map(|item| self.follow(vector + 4 * item)).collect()
    }

    /// Where a table's member is. `None` if it has its default value.
    fn member(&self, table: usize, number: usize) -> Option<usize> {
        let layout = table.checked_add_signed(-(i32::from_le_bytes(self.bytes(table)?) as isize))?;
        let entry = |index: usize| self.bytes(layout + 2 * index).map(|bytes| usize::from(u16::from_le_bytes(bytes)));
        let is_listed = 2 * (number + 2) < entry(0)?;
        entry(number + 2).filter(|&offset| is_listed && offset > 0).map(|offset| table + offset)
    }

    fn follow(&self, at: usize) -> Option<usize> {
        Some(at + u32::from_le_bytes(self.bytes(at)?) as usize)
    }

    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }
}
