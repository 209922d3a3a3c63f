//! Keeps the columns that play no role as fields.

use std::collections::HashSet;

use crate::catalog::draft::Draft;
use crate::catalog::store::FieldId;
use crate::catalog::text::columns::ColumnNames;
use crate::catalog::text::records::Record;

/// The columns of one header that become fields.
#[derive(Default)]
pub(super) struct FieldColumns(Vec<(usize, FieldId)>);

impl FieldColumns {
    /// A column without a name, such as the index that pandas writes, is left out.
    pub fn choose(draft: &mut Draft, record: &Record, names: &ColumnNames, has_role: impl Fn(usize) -> bool) -> Self {
        let mut taken = HashSet::new();
        let mut kept = Vec::new();
        for (column, name) in record.header.iter().enumerate() {
            if name.is_empty() || !names.keeps(name) || (has_role(column) && !names.asks_for(name)) {
                continue;
            }
            let unique_name = if taken.insert(name) { name.clone() } else { format!("{name}.{}", column + 1) };
            kept.push((column, draft.field_id(&unique_name)));
        }
        Self(kept)
    }

    /// Adds the fields to the draft's last row, but for those in the columns that `is_taken` by something else.
    pub fn add(&self, draft: &mut Draft, record: &Record, is_taken: impl Fn(usize) -> bool) {
        for &(column, id) in self.0.iter().filter(|&&(column, _)| !is_taken(column)) {
            draft.add_field(id, &record.cells[column].value);
        }
    }
}
