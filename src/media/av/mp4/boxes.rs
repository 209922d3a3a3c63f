//! Finds the boxes of an MP4 by their headers alone.

use std::ops::Range;

use crate::base::error::Result;
use crate::base::source::Storage;
use crate::media::av::window::Window;
use crate::media::bitstream::big_endian;

pub(super) type Name = [u8; 4];

/// Boxes in which FFmpeg looks for others, wherever they stand.
const PARENTS: [&Name; 15] = [
    b"moov", b"hoov", b"trak", b"edts", b"mdia", b"minf", b"dinf", b"stbl", b"tref", b"udta", b"mvex", b"moof",
    b"traf", b"sinf", b"schi",
];
/// The other boxes that are looked at.
const LEAVES: [&Name; 18] = [
    b"mvhd", b"mdhd", b"hdlr", b"elst", b"stts", b"ctts", b"stss", b"stsc", b"stsz", b"stz2", b"stco", b"co64",
    b"sgpd", b"senc", b"saiz", b"sidx", b"trun", b"cmov",
];

#[derive(Clone)]
pub(super) struct Header {
    pub name: Name,
    pub name_offset: u64,
    pub contents: Range<u64>,
}

impl Header {
    pub fn len(&self) -> u64 {
        self.contents.end - self.contents.start
    }
}

pub(super) struct BoxReader<'a> {
    pub storage: &'a dyn Storage,
    window: Window,
}

impl<'a> BoxReader<'a> {
    pub fn new(storage: &'a dyn Storage) -> Self {
        Self { storage, window: Window::new(1024) }
    }

    /// Calls `visit` with each known box in the order of the file, parents before their children.
    pub fn walk(&mut self, visit: &mut dyn FnMut(&mut Self, Header) -> Result<()>) -> Result<()> {
        self.walk_within(0..self.storage.len(), 0, visit)
    }

    fn walk_within(
        &mut self,
        mut rest: Range<u64>,
        depth: usize,
        visit: &mut dyn FnMut(&mut Self, Header) -> Result<()>,
    ) -> Result<()> {
        /// FFmpeg goes no deeper.
        const DEEPEST: usize = 11;
        while let Some(header) = self.header_at(&rest)? {
            rest.start = header.contents.end;
            if LEAVES.contains(&&header.name) {
                visit(self, header)?;
            } else if PARENTS.contains(&&header.name) && depth < DEEPEST {
                visit(self, header.clone())?;
                self.walk_within(header.contents, depth + 1, visit)?;
            }
        }
        Ok(())
    }

    fn header_at(&mut self, within: &Range<u64>) -> Result<Option<Header>> {
        let room = within.end - within.start;
        let bytes = self.window.get(self.storage, within.start, room.min(16) as usize)?;
        let Some((&[size @ .., a, b, c, d], long_size)) = bytes.split_first_chunk::<8>() else { return Ok(None) };
        let (size, header_len) = match big_endian(&size) {
            0 => (room, 8),
            1 if long_size.len() == 8 => (big_endian(long_size) as u64, 16),
            size => (size as u64, 8),
        };
        let contents = within.start + header_len..within.start + size.min(room);
        Ok((size >= header_len).then_some(Header { name: [a, b, c, d], name_offset: within.start + 4, contents }))
    }

    /// The first 32-bit numbers in a box. Like FFmpeg, this reads on past the end of one that is too short.
    pub fn fields<const COUNT: usize>(&mut self, header: &Header) -> Result<[u64; COUNT]> {
        let bytes = self.window.get(self.storage, header.contents.start, 4 * COUNT)?;
        Ok(std::array::from_fn(|field| bytes.get(4 * field..4 * field + 4).map_or(0, big_endian) as u64))
    }

    /// The `moov` box that old QuickTime files keep compressed in a `cmov` box. `None` if it is malformed.
    pub fn inflated(&mut self, compressed: &Header) -> Result<Option<Vec<u8>>> {
        const LONGEST: usize = 64 << 20;
        // The box that names the method, and the header and stated size of the data.
        const DATA_OFFSET: u64 = 24;
        let len = compressed.len().saturating_sub(DATA_OFFSET).min(LONGEST as u64);
        let data = self.window.get(self.storage, compressed.contents.start + DATA_OFFSET, len as usize)?;
        Ok(miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, LONGEST).ok())
    }

    /// The rows of a table, which follow its version and their count, as far as the file holds them.
    pub fn rows<const COLUMNS: usize>(&mut self, table: Option<&Header>) -> Result<Vec<[u32; COLUMNS]>> {
        const LONGEST_OVERRUN: u64 = 1 << 20;
        let Some(table) = table else { return Ok(Vec::new()) };
        let [_, count] = self.fields(table)?;
        // FFmpeg goes by the size of this table, and by the count of the others.
        let len = if &table.name == b"elst" { table.len().saturating_sub(8) } else { count * 4 * COLUMNS as u64 };
        let len = len.min(table.len() + LONGEST_OVERRUN);
        let bytes = self.window.get(self.storage, table.contents.start + 8, len as usize)?;
        let (rows, _) = bytes.as_chunks::<4>().0.as_chunks::<COLUMNS>();
        Ok(rows.iter().map(|row| row.map(u32::from_be_bytes)).collect())
    }
}

/// The boxes inside one `trak`.
#[derive(Default)]
pub(super) struct TrackBoxes {
    pub is_video: bool,
    pub is_audio: bool,
    pub boxes: Vec<Header>,
}

impl TrackBoxes {
    pub fn named(&self, names: &[&Name]) -> impl Iterator<Item = &Header> {
        self.boxes.iter().filter(move |header| names.contains(&&header.name))
    }

    pub fn last(&self, name: &Name) -> Option<&Header> {
        self.boxes.iter().rfind(|header| &header.name == name)
    }
}
