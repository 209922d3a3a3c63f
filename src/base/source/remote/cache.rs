//! Decides which blocks of an object to fetch, and which to keep. It does no I/O.

use std::ops::Range;

/// The bytes that one opened object holds, or has asked for.
pub(super) const CAPACITY: u64 = 16 << 20;
/// Enough for a short video's header and first frames.
pub(super) const FIRST_BLOCK: u64 = 256 << 10;
const SMALLEST_BLOCK: u64 = 16 << 10;
const LARGEST_BLOCK: u64 = 2 << 20;
/// A gap this small is cheaper to read through than a round trip is.
const NEAR: u64 = 64 << 10;
/// A rest this small is fetched whole. It is often an MP4's index.
const TAIL: u64 = 512 << 10;
/// Leaves room for reading, so that warmed blocks are not pushed out before their turn.
const MOST_WARM: u64 = CAPACITY - 2 * LARGEST_BLOCK;

#[derive(Clone)]
pub(super) struct Block<T> {
    pub bytes: Range<u64>,
    pub contents: T,
    /// How far sequential reading has come by this block's end.
    run: u64,
    /// Warmed, and not yet read.
    is_awaited: bool,
}

impl<T> Block<T> {
    fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

pub(super) struct Cache<T> {
    /// They do not overlap. The one that was used last comes last.
    blocks: Vec<Block<T>>,
    /// The part of the object that will be read. Reading ahead stays inside it.
    scope: Range<u64>,
}

impl<T: Clone> Cache<T> {
    pub fn new(scope: Range<u64>, bytes: Range<u64>, contents: T) -> Self {
        Self { blocks: vec![Block { run: bytes.end - bytes.start, bytes, contents, is_awaited: false }], scope }
    }

    /// The block that holds `offset`, for a read of `wanted` bytes.
    pub fn block<E>(
        &mut self,
        offset: u64,
        wanted: u64,
        mut fetch: impl FnMut(Range<u64>) -> Result<T, E>,
    ) -> Result<Block<T>, E> {
        let mut block = match self.position(offset) {
            Some(at) => self.blocks.remove(at),
            None => self.read_ahead(offset, wanted, &mut fetch)?,
        };
        block.is_awaited = false;
        self.keep(block.clone());
        // In a long run the next block travels while this one is read.
        let next = block.bytes.end;
        if block.run >= 2 * LARGEST_BLOCK && next < self.scope.end && self.position(next).is_none() {
            let next = self.read_ahead(next, wanted, &mut fetch)?;
            self.keep(next);
        }
        Ok(block)
    }

    /// Fetches what is missing of these bytes, as far as there is room.
    pub fn warm<E>(&mut self, bytes: Range<u64>, mut fetch: impl FnMut(Range<u64>) -> Result<T, E>) -> Result<(), E> {
        // Demuxers start a little before the first packet, and look a little past the last.
        let mut offset = bytes.start.saturating_sub(NEAR).max(self.scope.start);
        let end = bytes.end.saturating_add(NEAR).min(self.scope.end);
        while offset < end {
            let room = MOST_WARM.saturating_sub(self.blocks.iter().filter(|it| it.is_awaited).map(Block::len).sum());
            let block = match self.position(offset) {
                _ if room == 0 => break,
                Some(at) => self.blocks.remove(at),
                None => {
                    let bytes = self.gap(offset, end.min(offset + room.min(LARGEST_BLOCK)));
                    Block { contents: fetch(bytes.clone())?, bytes, run: 0, is_awaited: true }
                }
            };
            offset = block.bytes.end;
            self.keep(Block { is_awaited: true, ..block });
        }
        Ok(())
    }

    pub fn forget(&mut self, is_useless: impl Fn(&T) -> bool) {
        self.blocks.retain(|block| !is_useless(&block.contents));
    }

    fn position(&self, offset: u64) -> Option<usize> {
        self.blocks.iter().rposition(|block| block.bytes.contains(&offset))
    }

    /// From `start` to `end`, or to the next block if that comes first.
    fn gap(&self, start: u64, end: u64) -> Range<u64> {
        start..self.blocks.iter().map(|block| block.bytes.start).filter(|&next| next > start).fold(end, u64::min)
    }

    /// Blocks grow by half of the run so far, which bounds the waste when the run ends.
    fn read_ahead<E>(
        &self,
        offset: u64,
        wanted: u64,
        fetch: impl FnOnce(Range<u64>) -> Result<T, E>,
    ) -> Result<Block<T>, E> {
        let leads_here = |block: &&Block<T>| offset.checked_sub(block.bytes.end).is_some_and(|gap| gap <= NEAR);
        let run = self.blocks.iter().filter(leads_here).map(|block| block.run).max().unwrap_or(0);
        let size = (run / 2).max(wanted.saturating_mul(4)).clamp(SMALLEST_BLOCK, LARGEST_BLOCK);
        let rest = self.scope.end - offset;
        let bytes = self.gap(offset, offset + if rest <= TAIL { rest } else { size.min(rest) });
        Ok(Block { contents: fetch(bytes.clone())?, run: run + (bytes.end - offset), bytes, is_awaited: false })
    }

    fn keep(&mut self, block: Block<T>) {
        // Bounds the searches as well, which are linear.
        const MOST_BLOCKS: usize = 256;
        while !self.blocks.is_empty()
            && (self.blocks.len() >= MOST_BLOCKS
                || self.blocks.iter().chain([&block]).map(Block::len).sum::<u64>() > CAPACITY)
        {
            self.blocks.remove(self.blocks.iter().position(|block| !block.is_awaited).unwrap_or(0));
        }
        self.blocks.push(block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: u64 = 200 << 20;

    /// Reads as FFmpeg does, and returns the ranges that were fetched.
    fn read(cache: &mut Cache<()>, bytes: Range<u64>) -> Vec<Range<u64>> {
        let mut offset = bytes.start;
        let mut fetched = Vec::new();
        while offset < bytes.end {
            let fetch = |bytes| {
                fetched.push(bytes);
                Ok::<_, ()>(())
            };
            offset = cache.block(offset, 32 << 10, fetch).unwrap().bytes.end.min(offset + (32 << 10));
            assert!(cache.blocks.iter().map(Block::len).sum::<u64>() <= CAPACITY);
        }
        fetched
    }

    #[test]
    fn a_sequential_read_fetches_each_byte_once_in_growing_blocks() {
        let fetched = read(&mut Cache::new(0..LEN, 0..FIRST_BLOCK, ()), 0..LEN);
        assert!(fetched.windows(2).all(|pair| pair[0].end == pair[1].start));
        assert_eq!((fetched[0].start, fetched[fetched.len() - 1].end), (FIRST_BLOCK, LEN));
        assert!(fetched.len() < 110, "{}", fetched.len());
    }

    #[test]
    fn warming_is_bounded_and_outlasts_other_reads() {
        let mut cache = Cache::new(0..LEN, 0..FIRST_BLOCK, ());
        let mut warmed = 0;
        let fetch = |bytes: Range<u64>| {
            warmed += bytes.end - bytes.start;
            Ok::<_, ()>(())
        };
        cache.warm(100 << 20..LEN, fetch).unwrap();
        assert_eq!(warmed, MOST_WARM);
        read(&mut cache, 0..50 << 20);
        assert_eq!(read(&mut cache, 100 << 20..111 << 20), []);
    }
}
