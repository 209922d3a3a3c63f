//! Finds the values in a page of byte strings, without reading them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use super::snappy::{Blocks, Unpacked};
use crate::base::error::Result;
use crate::base::parallel::lock;
use crate::base::source::Storage;
use crate::catalog::formats::parquet::input::{Input, damaged};

/// Where a page is.
pub(super) struct PagePlace {
    /// `None` for a dictionary.
    pub row_count: Option<usize>,
    /// In the file, with the header.
    bytes: Range<u64>,
}

/// Reads the pages' headers alone.
pub(super) fn places(input: &Input, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Vec<PagePlace>> {
    input.check(chunk)?;
    input.call(|| {
        let reader = Arc::new(WithoutBodies { input: input.clone(), reads_bodies: false, last_read: Mutex::default() });
        let mut pages = SerializedPageReader::new(reader.clone(), chunk, rows, None)?;
        let (start, length) = chunk.byte_range();
        let mut places: Vec<PagePlace> = Vec::new();
        while let Some(page) = pages.peek_next_page()? {
            let bytes = lock(&reader.last_read).start..start + length;
            if let Some(previous) = places.last_mut() {
                previous.bytes.end = bytes.start;
            }
            places.push(PagePlace { row_count: page.num_levels, bytes });
            pages.skip_next_page()?;
        }
        Ok(places)
    })
}

/// The crate does not show its parser of page headers. So it is told that nothing is compressed, and given no bodies.
struct WithoutBodies {
    input: Input,
    reads_bodies: bool,
    last_read: Mutex<Range<u64>>,
}

impl Length for WithoutBodies {
    fn len(&self) -> u64 {
        self.input.len()
    }
}

impl ChunkReader for WithoutBodies {
    type T = <Input as ChunkReader>::T;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        *lock(&self.last_read) = start..start;
        self.input.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        *lock(&self.last_read) = start..start + length as u64;
        if self.reads_bodies { self.input.get_bytes(start, length) } else { Ok(Bytes::new()) }
    }
}

/// What each row of a page has, or each entry of a dictionary. `None` stands for a null.
pub(super) enum PageContents {
    Values {
        body: Body,
        ranges: Vec<Option<Range<u64>>>,
    },
    /// Positions in the dictionary.
    Keys(Vec<Option<u32>>),
    /// The codec or the encoding allows no random access.
    Opaque,
}

pub(super) enum Body {
    Plain,
    Snappy(Arc<Blocks>),
}

impl Body {
    /// The storage that the page's ranges refer to.
    pub fn open(&self, file: &Arc<dyn Storage>) -> Arc<dyn Storage> {
        match self {
            Self::Plain => file.clone(),
            Self::Snappy(blocks) => Arc::new(Unpacked::new(file.clone(), blocks.clone())),
        }
    }
}

impl PagePlace {
    /// The header, and where the body is. A page that has a checksum fails without its body, and is then read whole.
    fn header(&self, input: &Input, chunk: &ColumnChunkMetaData) -> Result<(Page, Range<u64>)> {
        let read = |reads_bodies| {
            let alone = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED);
            let alone = alone.set_dictionary_page_offset(None).set_data_page_offset(self.bytes.start as i64);
            let alone = alone.set_total_compressed_size((self.bytes.end - self.bytes.start) as i64).build()?;
            let reader = Arc::new(WithoutBodies { input: input.clone(), reads_bodies, last_read: Mutex::default() });
            let page = SerializedPageReader::new(reader.clone(), &alone, 0, None)?.get_next_page()?;
            Ok(page.map(|page| (page, lock(&reader.last_read).clone())))
        };
        input.call(|| read(false).or_else(|_| read(true)))?.ok_or_else(|| damaged("a page is missing"))
    }

    /// The column must be in no list, and its row group has `rows`.
    pub fn contents(&self, file: &Arc<dyn Storage>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<PageContents> {
        let (page, body) = self.header(&Input::new(file.clone()), chunk)?;
        if page.num_values() as usize > rows {
            return Err(damaged("a page has more values than its row group"));
        }
        let has_keys = match page.encoding() {
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => page.is_data_page(),
            Encoding::PLAIN => false,
            _ => return Ok(PageContents::Opaque),
        };
        let mut stored = Cursor { storage: &**file, rest: body };
        // In version 2 of the format, the levels come before the part that is compressed.
        let mut levels = None;
        let mut codec = chunk.compression();
        if let Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } = page {
            stored.skip(rep_levels_byte_len.into())?;
            levels = Some(stored.take(def_levels_byte_len.into())?);
            codec = if is_compressed && !stored.rest.is_empty() { codec } else { Compression::UNCOMPRESSED };
        }
        let blocks = if codec == Compression::SNAPPY { Blocks::scan(&**file, stored.rest.clone())? } else { None };
        let body = match blocks {
            Some(blocks) => Body::Snappy(Arc::new(blocks)),
            None if codec == Compression::UNCOMPRESSED => Body::Plain,
            None => return Ok(PageContents::Opaque),
        };
        let storage = body.open(file);
        let rest = if matches!(body, Body::Plain) { stored.rest } else { 0..storage.len() };
        let mut cursor = Cursor { storage: &*storage, rest };

        let full_level = chunk.column_descr().max_def_level() as u32;
        if let Page::DataPage { def_level_encoding, .. } = page
            && full_level > 0
        {
            if def_level_encoding != Encoding::RLE {
                return Ok(PageContents::Opaque);
            }
            let len = cursor.length()?;
            levels = Some(cursor.take(len)?);
        }
        let count = page.num_values() as usize;
        let has_value: Vec<bool> = match levels.filter(|_| full_level > 0) {
            Some(levels) => {
                let levels = unpack_runs(&levels, u32::BITS - full_level.leading_zeros(), count)?;
                levels.into_iter().map(|level| level == full_level).collect()
            }
            None => vec![true; count],
        };
        if has_keys { cursor.keys(&has_value).map(PageContents::Keys) } else { cursor.values(body, &has_value) }
    }
}

struct Cursor<'a> {
    storage: &'a dyn Storage,
    rest: Range<u64>,
}

impl Cursor<'_> {
    fn skip(&mut self, len: u64) -> Result<Range<u64>> {
        if len > self.rest.end - self.rest.start {
            return Err(damaged("a value runs past the end of its page"));
        }
        self.rest.start += len;
        Ok(self.rest.start - len..self.rest.start)
    }

    fn take(&mut self, len: u64) -> Result<Vec<u8>> {
        let start = self.skip(len)?.start;
        let mut bytes = vec![0; len as usize];
        self.storage.read_fully(start, &mut bytes)?;
        Ok(bytes)
    }

    fn length(&mut self) -> Result<u64> {
        Ok(little_endian(&self.take(4)?))
    }

    fn values(mut self, body: Body, has_value: &[bool]) -> Result<PageContents> {
        let mut ranges = Vec::new();
        for &is_there in has_value {
            let len = if is_there { Some(self.length()?) } else { None };
            ranges.push(len.map(|len| self.skip(len)).transpose()?);
        }
        // A wrong length would otherwise pass for another video's. fastparquet adds eight bytes.
        if self.rest.end - self.rest.start > 8 {
            return Err(damaged("a page holds more than its values"));
        }
        Ok(PageContents::Values { body, ranges })
    }

    fn keys(mut self, has_value: &[bool]) -> Result<Vec<Option<u32>>> {
        let bytes = self.take(self.rest.end - self.rest.start)?;
        let (&width, runs) = bytes.split_first().unwrap_or((&0, &[]));
        let count = has_value.iter().filter(|&&is_there| is_there).count();
        let mut keys = unpack_runs(runs, width.into(), count)?.into_iter();
        Ok(has_value.iter().map(|&is_there| if is_there { keys.next() } else { None }).collect())
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The first numbers in Parquet's hybrid of repeated and bit-packed runs. Each is `width` bits wide.
fn unpack_runs(mut bytes: &[u8], width: u32, count: usize) -> Result<Vec<u32>> {
    let malformed = || damaged("a page has too few levels or keys");
    let width = if width <= u32::BITS { width as usize } else { return Err(malformed()) };
    let mut numbers = Vec::new();
    while numbers.len() < count {
        let header_len = 1 + bytes.iter().take(5).position(|&byte| byte < 0x80).ok_or_else(malformed)?;
        let header = bytes[..header_len].iter().rev().fold(0, |header, &byte| header << 7 | usize::from(byte & 0x7f));
        bytes = &bytes[header_len..];
        let lacking = count - numbers.len();
        if header & 1 == 0 {
            let number = bytes.split_off(..width.div_ceil(8)).ok_or_else(malformed)?;
            numbers.resize(numbers.len() + lacking.min(header >> 1), little_endian(number) as u32);
            continue;
        }
        let in_run = lacking.min(8 * (header >> 1));
        let packed = bytes.split_off(..(in_run * width).div_ceil(8)).ok_or_else(malformed)?;
        let bit = |at: usize| u32::from(packed[at / 8] >> (at % 8) & 1);
        let number = |index: usize| (0..width).map(|place| bit(index * width + place) << place).sum::<u32>();
        numbers.extend((0..in_run).map(number));
    }
    Ok(numbers)
}
