//! A list for each row, in two allocations.

use super::strings::span;

/// Costs nothing while no row has an item.
pub(crate) struct Lists<T> {
    items: Vec<T>,
    /// Ends at the last row that has an item.
    ends: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Lists<T> {
    /// No later row may have an item yet.
    pub fn push(&mut self, row: usize, item: T) -> Result<(), String> {
        let end =
            u32::try_from(self.items.len() + 1).map_err(|_| "there are too many annotations: divide the dataset")?;
        self.ends.resize(row + 1, end - 1);
        self.ends[row] = end;
        self.items.push(item);
        Ok(())
    }

    pub fn get(&self, row: usize) -> &[T] {
        if row < self.ends.len() { &self.items[span(&self.ends, row)] } else { &[] }
    }

    /// The number of rows up to the last that has an item.
    pub fn len(&self) -> usize {
        self.ends.len()
    }
}
