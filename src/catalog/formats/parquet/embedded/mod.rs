//! Videos that are stored in a column of bytes.
//!
//! They are read where they lie, like the members of a tar file. Where that is, the footer does not say, so a page is
//! looked into when its first video is opened. Only a page that allows no random access is unpacked whole.

mod page;
mod snappy;

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use parquet::basic::Compression;
use parquet::column::reader::ColumnReader;
use parquet::data_type::ByteArray;
use parquet::file::metadata::ColumnChunkMetaData;

use self::page::{PageContents, PagePlace};
use super::columns::Column;
use super::file::ParquetFile;
use super::input::{Input, damaged};
use crate::base::error::{Error, Result};
use crate::base::parallel::lock;
use crate::base::source::{Packing, Slice, Stamp, Storage};

/// The values of a page that was unpacked whole. `None` stands for a null.
type WholePage = Vec<Option<ByteArray>>;

/// The page that a dataset's files unpacked last, which serves videos that are read in order.
#[derive(Clone, Default)]
pub(crate) struct LastPage(Arc<Mutex<Option<Arc<WholePage>>>>);

/// One column of one file.
pub(crate) struct EmbeddedVideos {
    name: String,
    chunks: Vec<Chunk>,
    last_page: LastPage,
}

/// The column in one row group.
struct Chunk {
    rows: Range<usize>,
    metadata: ColumnChunkMetaData,
    pages: OnceLock<Pages>,
}

struct Pages {
    dictionary: Option<LazyPage>,
    data: Vec<LazyPage>,
}

struct LazyPage {
    place: PagePlace,
    /// Counted from the start of the chunk.
    rows: Range<usize>,
    contents: OnceLock<PageContents>,
    whole: Mutex<Weak<WholePage>>,
}

impl EmbeddedVideos {
    /// Reads nothing. The column must be in no list.
    pub fn new(file: &ParquetFile, column: &Column, last_page: LastPage) -> Result<Self> {
        let mut chunks: Vec<Chunk> = Vec::new();
        for group in file.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
            let metadata = group.column(column.leaf).clone();
            file.input.check(&metadata)?;
            let first_row = chunks.last().map_or(0, |chunk| chunk.rows.end);
            chunks.push(Chunk {
                rows: first_row..first_row + group.num_rows() as usize,
                metadata,
                pages: OnceLock::new(),
            });
        }
        Ok(Self { name: column.name.clone(), chunks, last_page })
    }

    /// Whether the row is not null. The footer usually tells.
    pub fn has(&self, file: &ParquetFile, row: usize) -> Result<bool> {
        let Chunk { rows, metadata, .. } = self.chunk_of(row);
        match metadata.statistics().and_then(|statistics| statistics.null_count_opt()) {
            Some(0) => Ok(true),
            Some(nulls) if nulls == rows.len() as u64 => Ok(false),
            _ => Ok(self.find(&file.input.storage, row)?.is_some()),
        }
    }

    /// Whether reading one video may take unpacking much more than that video.
    pub fn has_large_opaque_pages(&self) -> bool {
        const LARGE: i64 = 32 << 20;
        self.chunks.iter().any(|Chunk { rows, metadata, .. }| {
            let is_seekable = matches!(metadata.compression(), Compression::UNCOMPRESSED | Compression::SNAPPY);
            !is_seekable && rows.len() > 1 && metadata.uncompressed_size() > LARGE
        })
    }

    fn chunk_of(&self, row: usize) -> &Chunk {
        &self.chunks[self.chunks.partition_point(|chunk| chunk.rows.end <= row)]
    }

    /// `None` for a null.
    pub fn find(&self, file: &Arc<dyn Storage>, row: usize) -> Result<Option<Arc<dyn Storage>>> {
        let chunk = self.chunk_of(row);
        let pages = once(&chunk.pages, || chunk.list_pages(file))?;
        let in_chunk = row - chunk.rows.start;
        let page = &pages.data[pages.data.partition_point(|page| page.rows.end <= in_chunk)];
        let in_page = in_chunk - page.rows.start;
        let (contents, position) = match chunk.contents_of(page, file)? {
            PageContents::Keys(keys) => {
                let Some(key) = keys[in_page] else { return Ok(None) };
                let dictionary = pages.dictionary.as_ref().ok_or_else(|| damaged("a dictionary is missing"))?;
                (chunk.contents_of(dictionary, file)?, key as usize)
            }
            contents => (contents, in_page),
        };
        if let PageContents::Values { body, ranges } = contents {
            let range = ranges.get(position).ok_or_else(|| damaged("a key is not in its dictionary"))?;
            let Some(bytes) = range.clone() else { return Ok(None) };
            return Ok(Some(Arc::new(Slice::new(body.open(file), bytes)?)));
        }
        let whole = self.unpack(chunk, page, file)?;
        let Some(len) = whole[in_page].as_ref().map(|value| value.len() as u64) else { return Ok(None) };
        Ok(Some(Arc::new(InWholePage { whole, position: in_page, stamp: Stamp { len, ..file.stamp() } })))
    }

    fn unpack(&self, chunk: &Chunk, page: &LazyPage, file: &Arc<dyn Storage>) -> Result<Arc<WholePage>> {
        if let Some(whole) = lock(&page.whole).upgrade() {
            return Ok(whole);
        }
        lock(&self.last_page.0).take();
        let whole = Arc::new(chunk.read_rows(file, page.rows.clone())?);
        *lock(&page.whole) = Arc::downgrade(&whole);
        *lock(&self.last_page.0) = Some(whole.clone());
        Ok(whole)
    }
}

impl Packing for EmbeddedVideos {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self, archive: Arc<dyn Storage>, row: usize) -> Result<Arc<dyn Storage>> {
        let found = self.find(&archive, row);
        archive.check_unchanged().and(found)?.ok_or_else(|| Error::data("the row has no video"))
    }
}

/// No lock is held meanwhile, so that a read that hangs holds up no other worker.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Chunk {
    fn list_pages(&self, file: &Arc<dyn Storage>) -> Result<Pages> {
        let mut pages = Pages { dictionary: None, data: Vec::new() };
        let mut rows_so_far = 0_usize;
        for place in page::places(&Input::new(file.clone()), &self.metadata, self.rows.len())? {
            let count = place.row_count;
            let rows = rows_so_far..rows_so_far.saturating_add(count.unwrap_or(0));
            rows_so_far = rows.end;
            let page = LazyPage { place, rows, contents: OnceLock::new(), whole: Mutex::default() };
            match count {
                Some(_) => pages.data.push(page),
                None => pages.dictionary = Some(page),
            }
        }
        if rows_so_far == self.rows.len() { Ok(pages) } else { Err(damaged("its pages and its footer disagree")) }
    }

    fn contents_of<'a>(&self, page: &'a LazyPage, file: &Arc<dyn Storage>) -> Result<&'a PageContents> {
        once(&page.contents, || page.place.contents(file, &self.metadata, self.rows.len()))
    }

    fn read_rows(&self, file: &Arc<dyn Storage>, rows: Range<usize>) -> Result<WholePage> {
        let input = Input::new(file.clone());
        let ColumnReader::ByteArrayColumnReader(mut reader) = input.column_reader(&self.metadata, self.rows.len())?
        else {
            return Err(Error::data("the column's values have a fixed length, so they are not videos"));
        };
        let mut levels = Vec::new();
        let mut values = Vec::new();
        let (count, ..) = input.call(|| {
            reader.skip_records(rows.start)?;
            reader.read_records(rows.len(), Some(&mut levels), None, &mut values)
        })?;
        if count < rows.len() {
            return Err(damaged("a page has too few rows"));
        }
        let full_level = self.metadata.column_descr().max_def_level();
        let mut values = values.into_iter();
        let is_null = |row: usize| levels.get(row).is_some_and(|&level| level < full_level);
        Ok((0..count).map(|row| if is_null(row) { None } else { values.next() }).collect())
    }
}

struct InWholePage {
    whole: Arc<WholePage>,
    position: usize,
    stamp: Stamp,
}

impl Storage for InWholePage {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let video = self.whole[self.position].as_ref().map_or(&[][..], ByteArray::data);
        let rest = video.get(offset as usize..).unwrap_or_default();
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }
}
