//! Random access to a page that is compressed with Snappy.
//!
//! A page can hold a thousand videos. Snappy's usual encoders compress each 64 KiB of it alone, though the format
//! does not demand that. So the page is scanned once for its blocks, and later only those of one video are unpacked.
//! Video hardly compresses, which makes most blocks one literal that the scan jumps over.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::base::source::{Stamp, Storage};
use crate::catalog::formats::parquet::input::damaged;

const BLOCK: u64 = 1 << 16;

pub(super) struct Blocks {
    /// Where the compressed bytes start in the file.
    offset: u64,
    /// From there, where each block starts, and where the last one ends.
    bounds: Vec<u32>,
    unpacked_len: u64,
}

impl Blocks {
    /// `None` if blocks refer to each other, or the bytes are not Snappy's.
    pub fn scan(file: &dyn Storage, bytes: Range<u64>) -> Result<Option<Self>> {
        let mut lookahead = Lookahead { file, start: 0, bytes: Vec::new() };
        let preamble = lookahead.at(bytes.start)?;
        let Ok(unpacked_len) = snap::raw::decompress_len(&preamble) else { return Ok(None) };
        let unpacked_len = unpacked_len as u64;
        let mut position = bytes.start + 1 + preamble.iter().take_while(|&&byte| byte >= 0x80).count() as u64;
        let mut bounds = Vec::new();
        let mut unpacked = 0;
        while unpacked < unpacked_len && position < bytes.end {
            let in_block = unpacked % BLOCK;
            if in_block == 0 {
                bounds.push((position - bytes.start) as u32);
            }
            let element = Element::parse(lookahead.at(position)?);
            if in_block + element.unpacked_len > BLOCK || element.reaches_back > in_block {
                return Ok(None);
            }
            position += element.len;
            unpacked += element.unpacked_len;
        }
        bounds.push((position - bytes.start) as u32);
        let is_whole = unpacked == unpacked_len && position == bytes.end;
        Ok(is_whole.then_some(Self { offset: bytes.start, bounds, unpacked_len }))
    }

    fn unpack(&self, file: &dyn Storage, block: usize) -> Result<Vec<u8>> {
        // With its own length in front, a block is a whole Snappy stream. Three bytes hold any such length.
        let len = (self.unpacked_len - block as u64 * BLOCK).min(BLOCK);
        let mut stream = vec![len as u8 | 0x80, (len >> 7) as u8 | 0x80, (len >> 14) as u8];
        stream.resize(3 + (self.bounds[block + 1] - self.bounds[block]) as usize, 0);
        file.read_fully(self.offset + u64::from(self.bounds[block]), &mut stream[3..])?;
        snap::raw::Decoder::new().decompress_vec(&stream).map_err(|error| damaged(&error.to_string()))
    }
}

/// A literal, or a copy of earlier bytes.
struct Element {
    len: u64,
    unpacked_len: u64,
    reaches_back: u64,
}

impl Element {
    fn parse([tag, rest @ ..]: [u8; 5]) -> Self {
        let upper = u64::from(tag >> 2);
        let number = |bytes: u64| u64::from(u32::from_le_bytes(rest)) & ((1 << (8 * bytes)) - 1);
        match tag & 3 {
            0 => {
                let length_bytes = upper.saturating_sub(59);
                let unpacked_len = 1 + if length_bytes == 0 { upper } else { number(length_bytes) };
                Self { len: 1 + length_bytes + unpacked_len, unpacked_len, reaches_back: 0 }
            }
            1 => Self { len: 2, unpacked_len: 4 + (upper & 7), reaches_back: (upper >> 3) << 8 | number(1) },
            2 => Self { len: 3, unpacked_len: 1 + upper, reaches_back: number(2) },
            _ => Self { len: 5, unpacked_len: 1 + upper, reaches_back: number(4) },
        }
    }
}

struct Lookahead<'a> {
    file: &'a dyn Storage,
    start: u64,
    bytes: Vec<u8>,
}

impl Lookahead<'_> {
    /// Offsets must not fall. Past the end of the file there are zeros.
    fn at(&mut self, offset: u64) -> Result<[u8; 5]> {
        if let Some(bytes) = self.bytes.get((offset - self.start) as usize..).and_then(<[u8]>::first_chunk) {
            return Ok(*bytes);
        }
        self.start = offset;
        self.bytes = vec![0; 4096];
        self.file.read_fully(offset, &mut self.bytes)?;
        self.at(offset)
    }
}

/// The page as it was before compression.
pub(super) struct Unpacked {
    file: Arc<dyn Storage>,
    blocks: Arc<Blocks>,
    /// The block that was read last, with its number.
    last: Mutex<Option<(usize, Vec<u8>)>>,
}

impl Unpacked {
    pub fn new(file: Arc<dyn Storage>, blocks: Arc<Blocks>) -> Self {
        Self { file, blocks, last: Mutex::default() }
    }
}

impl Storage for Unpacked {
    fn stamp(&self) -> Stamp {
        Stamp { len: self.blocks.unpacked_len, ..self.file.stamp() }
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        if offset >= self.blocks.unpacked_len {
            return Ok(0);
        }
        let number = (offset / BLOCK) as usize;
        let held = lock(&self.last).take().filter(|(held, _)| *held == number);
        let block = match held {
            Some((_, block)) => block,
            None => self.blocks.unpack(&*self.file, number)?,
        };
        let rest = &block[(offset % BLOCK) as usize..];
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        *lock(&self.last) = Some((number, block));
        Ok(count)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.file.check_unchanged()
    }

    fn warm(&self, bytes: Range<u64>) -> Result<()> {
        let Blocks { offset, bounds, .. } = &*self.blocks;
        let bound = |block: u64| offset + u64::from(bounds[(block as usize).min(bounds.len() - 1)]);
        self.file.warm(bound(bytes.start / BLOCK)..bound(bytes.end.div_ceil(BLOCK)))
    }
}
