//! Which split a row is in: the user's word comes first, then the names of files and folders, then the row's own.

use std::collections::HashSet;
use std::ops::Range;

use super::Draft;
use crate::base::error::Result;
use crate::catalog::message::quoted;
use crate::catalog::paths::{SplitRole, split_role};
use crate::catalog::spelling::folded;

impl Draft {
    /// Puts the rows that are in no split in this one.
    pub fn fill_split(&mut self, rows: Range<usize>, name: &str) -> Result<()> {
        self.declare_splits(rows.map(|row| (row, name)), true)
    }

    /// Puts each row in the split that its file or folder declares, if the name is not empty.
    ///
    /// A column that the user has named stays in force. Any other is overruled, unless that would lose a held-out
    /// split to training.
    pub fn declare_splits<'a>(
        &mut self,
        splits: impl Iterator<Item = (usize, &'a str)> + Clone,
        is_column_named: bool,
    ) -> Result<()> {
        let role_of = |name: &str| split_role(name.as_bytes());
        let names: HashSet<&str> = splits.clone().map(|(_, name)| name).collect();
        let roles: HashSet<SplitRole> = names.into_iter().filter_map(role_of).collect();
        for (row, name) in splits.filter(|(_, name)| !name.is_empty()) {
            match self.rows.split(row) {
                None => {}
                Some(own) if is_column_named || own == name || own == folded(name) => continue,
                Some(own) => {
                    let is_lost = role_of(own).is_some_and(|role| !roles.contains(&role));
                    if is_lost && role_of(name) == Some(SplitRole::Training) {
                        let message = format!(
                            "a column puts this row in {}, but its file or folder puts it in {}: name that column \
                             as the split, or give \"\" for none, under `columns` in datasets.toml or in `TableOptions`",
                            quoted(own),
                            quoted(name)
                        );
                        return Err(self.error_at(row, message));
                    }
                    self.rows.corrections.has_other_rows = true;
                }
            }
            self.move_to_split(row, name)?;
        }
        Ok(())
    }

    /// Puts these rows in the imposed split, if there is one. They must not hold several by their own word.
    pub fn apply_imposed_split(&mut self, rows: Range<usize>) -> Result<()> {
        let Some(imposed) = self.imposed_split.take() else { return Ok(()) };
        let mut first: Option<String> = None;
        for row in rows {
            if let Some(own) = self.rows.split(row).filter(|&own| first.as_deref() != Some(own))
                && split_role(own.as_bytes()).is_some()
                && let Some(first) = first.replace(own.to_owned())
            {
                let both = [&first, own].map(quoted).join(" and ");
                let advice = format!("make it the dataset's `path`, not that of the split {}", quoted(&imposed));
                return Err(self.error_at(row, format!("this holds the splits {both}, so {advice}")));
            }
            self.move_to_split(row, &imposed)?;
        }
        Ok(())
    }

    /// An empty name changes nothing.
    pub(super) fn put_in_split(&mut self, row: usize, name: &str) -> Result<(), String> {
        if !name.is_empty() {
            let names = &mut self.rows.split_names;
            let index = names.get_index_of(name).unwrap_or_else(|| names.insert_full(folded(name)).0);
            self.rows.splits.set(row, u16::try_from(index + 1).map_err(|_| "the split column has over 65,535 values")?);
        }
        Ok(())
    }

    fn move_to_split(&mut self, row: usize, name: &str) -> Result<()> {
        self.put_in_split(row, name).map_err(|message| self.error_at(row, message))
    }
}
