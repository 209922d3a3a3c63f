//! Many short strings in two allocations.

use std::ops::Range;

/// An append-only list of byte strings, of at most 4 GiB in all.
#[derive(Default)]
pub(crate) struct Strings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Strings {
    pub fn push(&mut self, string: &[u8]) -> Result<(), String> {
        let end = u32::try_from(self.bytes.len() + string.len());
        let (Ok(end), true) = (end, self.ends.len() < u32::MAX as usize) else {
            return Err("the catalog's names exceed 4 GiB: divide the dataset".into());
        };
        self.bytes.extend_from_slice(string);
        self.ends.push(end);
        Ok(())
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[span(&self.ends, index)]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
        self.ends.shrink_to_fit();
    }
}

/// Where an item lies, given where each item ends.
pub(crate) fn span(ends: &[u32], index: usize) -> Range<usize> {
    index.checked_sub(1).map_or(0, |previous| ends[previous] as usize)..ends[index] as usize
}
