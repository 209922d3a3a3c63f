//! Reads a file in few large pieces, since on a network file system every call is a round trip.
//!
//! The file is checked for changes after it has been read from, and not when bytes that passed that check are used.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::storage::{Stamp, Storage};
use super::{Latency, Source};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;

const SMALLEST_PIECE: usize = 4 << 10;
const LARGEST_PIECE: usize = 512 << 10;
/// Readers look this far past the packets that they want, and a read that starts so near the last goes on from it.
const NEAR: u64 = 64 << 10;
const MOST_WARM: u64 = 16 << 20;
/// A file up to this size is one piece where calls are slow, and for a scan, which begins at its start.
const SMALL_FILE: u64 = 2 << 20;

struct Buffered {
    source: Source,
    stamp: Stamp,
    latency: Arc<Latency>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// `None` while it is closed.
    file: Option<Arc<dyn Storage>>,
    warmed: Vec<Piece>,
    latest: Piece,
    /// Nothing has been read since the file was last found unchanged.
    is_checked: bool,
}

#[derive(Default)]
struct Piece {
    start: u64,
    bytes: Vec<u8>,
}

impl Piece {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn bytes_from(&self, offset: u64) -> Option<&[u8]> {
        (self.start..self.end()).contains(&offset).then(|| &self.bytes[(offset - self.start) as usize..])
    }
}

impl Source {
    /// For one reader of the `opened` source. What is not in a local file is left as it is.
    pub(crate) fn buffered(&self, opened: Arc<dyn Storage>, latency: Arc<Latency>) -> Arc<dyn Storage> {
        if self.container_path().is_none() || opened.images().is_some() {
            return opened;
        }
        let stamp = opened.stamp();
        let state = Mutex::new(State { file: Some(opened), is_checked: true, ..State::default() });
        Arc::new(Buffered { source: self.clone(), stamp, latency, state })
    }
}

impl Buffered {
    fn read_file(&self, state: &mut State, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let file = state.file.clone().map_or_else(|| self.source.open(), Ok)?;
        if !file.stamp().continues(self.stamp) {
            return Err(Error::new(ErrorKind::Changed, "the file was replaced or altered while it was being read"));
        }
        state.is_checked = false;
        self.latency.time(|| state.file.insert(file).read_fully(offset, buffer))
    }

    /// `memory` is used again.
    fn read_piece(&self, state: &mut State, range: Range<u64>, mut memory: Vec<u8>) -> Result<Piece> {
        memory.resize((range.end - range.start) as usize, 0);
        let count = self.read_file(state, range.start, &mut memory)?;
        memory.truncate(count);
        Ok(Piece { start: range.start, bytes: memory })
    }

    /// What to read for these bytes. Pieces double for as long as reading goes on in order.
    fn range_around(&self, offset: u64, wanted: usize, latest: &Piece) -> Range<u64> {
        if self.stamp.len <= SMALL_FILE && (offset == 0 || self.latency.is_high()) {
            return 0..self.stamp.len;
        }
        let goes_on = offset.checked_sub(latest.end()).is_some_and(|gap| gap <= NEAR);
        let len = (4 * wanted).max(if goes_on { 2 * latest.bytes.len() } else { 0 });
        // A scan that has jumped to a keyframe looks at the packet before it next.
        let behind = if offset != latest.end() && self.latency.is_high() { NEAR } else { 0 };
        offset.saturating_sub(behind)..(offset + len.clamp(SMALLEST_PIECE, LARGEST_PIECE) as u64).min(self.stamp.len)
    }
}

impl State {
    fn has_whole(&self, stamp: Stamp) -> bool {
        self.latest.bytes.len() as u64 == stamp.len
    }

    fn held_from(&self, offset: u64) -> Option<&[u8]> {
        self.warmed.iter().chain([&self.latest]).find_map(|piece| piece.bytes_from(offset))
    }
}

impl Storage for Buffered {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut state = lock(&self.state);
        if offset < self.stamp.len && state.held_from(offset).is_none() {
            if buffer.len() >= LARGEST_PIECE {
                return self.read_file(&mut state, offset, buffer);
            }
            let range = self.range_around(offset, buffer.len(), &state.latest);
            let memory = std::mem::take(&mut state.latest).bytes;
            state.latest = self.read_piece(&mut state, range, memory)?;
        }
        let held = state.held_from(offset).unwrap_or_default();
        let count = held.len().min(buffer.len());
        buffer[..count].copy_from_slice(&held[..count]);
        Ok(count)
    }

    fn check_unchanged(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if let Some(file) = state.file.as_ref().filter(|_| !state.is_checked) {
            file.check_unchanged()?;
            state.is_checked = true;
        }
        Ok(())
    }

    fn warm(&self, bytes: Range<u64>) -> Result<()> {
        let mut state = lock(&self.state);
        let mut start = bytes.start;
        while let Some(piece) = state.warmed.iter().find(|piece| piece.bytes_from(start).is_some()) {
            start = piece.end();
        }
        let room = MOST_WARM - state.warmed.iter().map(|piece| piece.bytes.len() as u64).sum::<u64>();
        let end = bytes.end.saturating_add(NEAR).min(self.stamp.len).min(start.saturating_add(room));
        if start < end && !state.has_whole(self.stamp) {
            let piece = match state.latest.bytes_from(start).and_then(|held| held.get(..(end - start) as usize)) {
                Some(held) => Piece { start, bytes: held.to_vec() },
                None => self.read_piece(&mut state, start..end, Vec::new())?,
            };
            state.warmed.push(piece);
        }
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.check_unchanged()?;
        let mut state = lock(&self.state);
        state.file = None;
        if !state.has_whole(self.stamp) {
            state.latest = Piece::default();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use rand::{RngExt, SeedableRng};

    use super::*;

    fn buffered_file(bytes: &[u8], latency: &Arc<Latency>) -> (tempfile::NamedTempFile, Arc<dyn Storage>) {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let source = Source::from(file.path());
        (file, source.buffered(source.open().unwrap(), latency.clone()))
    }

    #[test]
    fn any_sequence_of_calls_gives_the_bytes_of_the_file() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let pattern: Vec<u8> = (0..10_007).map(|_| random.random()).collect();
        for bytes in [0, 30, 300].map(|times| pattern.repeat(times)) {
            let latency = Arc::default();
            let (_file, storage) = buffered_file(&bytes, &latency);
            let mut offset = 0;
            for _ in 0..400 {
                let len = random.random_range(0..1 << 20) >> random.random_range(0..20);
                match random.random_range(0..40) {
                    0 => storage.warm(offset as u64..(offset + len) as u64).unwrap(),
                    1 | 2 => storage.close().unwrap(),
                    3 => latency.time(|| std::thread::sleep(std::time::Duration::from_millis(1))),
                    4..20 => offset = random.random_range(0..bytes.len() + 9000),
                    _ => {}
                }
                let mut buffer = vec![0; len];
                let count = storage.read_fully(offset as u64, &mut buffer).unwrap();
                assert!(buffer[..count] == bytes[offset.min(bytes.len())..(offset + len).min(bytes.len())]);
                offset += count;
            }
        }
    }

    #[test]
    fn bytes_of_two_versions_never_pass_for_one_file() {
        for is_closed in [false, true] {
            let (file, storage) = buffered_file(&[1; 200_000], &Arc::default());
            storage.warm(0..10).and_then(|()| storage.check_unchanged()).unwrap();
            if is_closed {
                storage.close().unwrap();
            }
            fs::write(&file, [2; 200_001]).unwrap();
            let read = |offset| {
                let mut byte = [0];
                storage.read_at(offset, &mut byte).and_then(|_| storage.check_unchanged()).map(|()| byte[0])
            };
            assert_eq!(read(5).unwrap(), 1);
            assert_eq!(read(150_000).unwrap_err().kind(), ErrorKind::Changed);
        }
    }
}
