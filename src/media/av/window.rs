//! Buffered reading at any offset, for code that reads a container without FFmpeg.

use crate::base::error::Result;
use crate::base::source::Storage;

/// The bytes that were last read from a storage.
pub(crate) struct Window {
    start: u64,
    bytes: Vec<u8>,
    least_read: usize,
}

impl Window {
    pub fn new(least_read: usize) -> Self {
        Self { start: 0, bytes: Vec::new(), least_read }
    }

    /// Fewer bytes only at the end of the storage, which must be the same in every call.
    pub fn get(&mut self, storage: &dyn Storage, offset: u64, len: usize) -> Result<&[u8]> {
        let available = usize::try_from(storage.len().saturating_sub(offset)).unwrap_or(usize::MAX);
        let len = len.min(available);
        if !(self.start..self.start + self.bytes.len() as u64).contains(&offset) {
            self.bytes.clear();
            self.start = offset;
        }
        let skipped = (offset - self.start) as usize;
        if skipped + len <= self.bytes.len() {
            return Ok(&self.bytes[skipped..][..len]);
        }
        self.bytes.drain(..skipped);
        self.start = offset;
        let held = self.bytes.len();
        self.bytes.resize(len.max(held + self.least_read).min(available), 0);
        let count = storage.read_fully(offset + held as u64, &mut self.bytes[held..]);
        self.bytes.truncate(held + count.as_ref().map_or(0, |&count| count));
        count?;
        Ok(&self.bytes[..len.min(self.bytes.len())])
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::base::source::Source;

    #[test]
    fn any_sequence_of_reads_gives_the_bytes_of_the_storage() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let bytes: Vec<u8> = (0..300).map(|_| random.random()).collect();
        let storage = Source::from_bytes("random", bytes.clone()).open().unwrap();
        for least_read in [0, 7, 1000] {
            let mut window = Window::new(least_read);
            for _ in 0..2000 {
                let offset: usize = random.random_range(0..320);
                let len = random.random_range(0..80);
                let expected = &bytes[offset.min(300)..(offset + len).min(300)];
                assert_eq!(window.get(&*storage, offset as u64, len).unwrap(), expected);
            }
        }
    }
}
