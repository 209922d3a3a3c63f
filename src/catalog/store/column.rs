//! Ways to keep something for each row. A column ends at the last row that has a value, so an unused one is empty.

use std::ops::Range;

#[derive(Default)]
pub(crate) struct Values<T> {
    pub by_row: Vec<T>,
}

impl<T: Clone + Default + PartialEq> Values<T> {
    pub fn get(&self, row: usize) -> T {
        self.by_row.get(row).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, row: usize, value: T) {
        if let Some(earlier) = self.by_row.get_mut(row) {
            *earlier = value;
        } else if value != T::default() {
            self.by_row.resize_with(row, T::default);
            self.by_row.push(value);
        }
    }
}

/// A list for each row, in two allocations.
pub(crate) struct Lists<T> {
    items: Vec<T>,
    spans: Values<Range<u32>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), spans: Values::default() }
    }
}

impl<T> Lists<T> {
    /// No later row may have an item yet.
    pub fn push(&mut self, row: usize, item: T) -> Result<(), String> {
        let end =
            u32::try_from(self.items.len() + 1).map_err(|_| "there are too many annotations: divide the dataset")?;
        self.spans.set(row, end - 1 - self.get(row).len() as u32..end);
        self.items.push(item);
        Ok(())
    }

    /// Has a row share the items of the one before it.
    #[cfg(feature = "parquet")]
    pub fn repeat(&mut self, row: usize) {
        self.spans.set(row, self.spans.get(row - 1));
    }

    pub fn get(&self, row: usize) -> &[T] {
        let span = self.spans.get(row);
        &self.items[span.start as usize..span.end as usize]
    }
}

/// Byte strings in two allocations, of at most 4 GiB in all.
#[derive(Default)]
pub(super) struct Strings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Strings {
    pub fn push(&mut self, string: &[u8]) -> Result<(), String> {
        let end = u32::try_from(self.bytes.len() + string.len()).ok().filter(|_| self.len() < u32::MAX as usize);
        self.ends.push(end.ok_or("the catalog's names exceed 4 GiB: divide the dataset")?);
        self.bytes.extend_from_slice(string);
        Ok(())
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)..self.ends[index] as usize]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }
}
