//! Lets the `parquet` crate read any source, and turns what goes wrong there into our errors.

use std::io::{self, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::parallel::lock;
use crate::base::source::Storage;
use crate::catalog::message::{quoted, redacted};

#[derive(Clone)]
pub(super) struct Input {
    pub storage: Arc<dyn Storage>,
    /// The storage's own error, of which the crate passes on only the text.
    failure: Arc<Mutex<Option<Error>>>,
}

pub(super) fn damaged(cause: &str) -> Error {
    Error::data(format!("the Parquet file is damaged: {cause}"))
}

impl Input {
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self { storage, failure: Arc::default() }
    }

    /// Calls into the crate, which meets some malformed files with a panic.
    pub fn call<T>(&self, call: impl FnOnce() -> ParquetResult<T>) -> Result<T> {
        let cause = match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(ParquetError::General(cause) | ParquetError::EOF(cause))) => cause,
            Ok(Err(other)) => other.to_string(),
            Err(_) => "its pages contradict their headers".to_owned(),
        };
        self.storage.check_unchanged()?;
        Err(lock(&self.failure).take().unwrap_or_else(|| damaged(&redacted(&cause))))
    }

    /// Refuses a column chunk that cannot be read.
    pub fn check(&self, chunk: &ColumnChunkMetaData) -> Result<()> {
        let name = || quoted(&chunk.column_path().string());
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let size = chunk.compressed_size();
        if start < 0 || size < 0 || start as u64 + size as u64 > self.storage.len() {
            return Err(damaged(&format!("the column {} lies outside the file", name())));
        }
        let codec = match chunk.compression() {
            Compression::BROTLI(_) => "Brotli",
            Compression::LZO => "LZO",
            _ => return Ok(()),
        };
        let message = format!("the column {} is compressed with {codec}: write it with Snappy or Zstandard", name());
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub fn column_reader(&self, chunk: &ColumnChunkMetaData, rows: usize) -> Result<ColumnReader> {
        self.check(chunk)?;
        let pages = self.call(|| SerializedPageReader::new(Arc::new(self.clone()), chunk, rows, None))?;
        Ok(get_column_reader(chunk.column_descr_ptr(), Box::new(CheckedPages(pages))))
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.storage.read_fully(offset, buffer).map_err(|error| {
            *lock(&self.failure) = Some(error);
            io::Error::other("the storage failed")
        })
    }
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.storage.len()
    }
}

impl ChunkReader for Input {
    type T = BufReader<InputFrom>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        // Only headers are read this way.
        Ok(BufReader::with_capacity(512, InputFrom { input: self.clone(), offset: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        let past_the_end = || ParquetError::EOF("a part of it lies past its end".into());
        if start.saturating_add(length as u64) > self.storage.len() {
            return Err(past_the_end());
        }
        let mut bytes = vec![0; length];
        if self.read(start, &mut bytes)? < length { Err(past_the_end()) } else { Ok(bytes.into()) }
    }
}

pub(super) struct InputFrom {
    input: Input,
    offset: u64,
}

impl Read for InputFrom {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(self.offset, buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// The crate makes room for as many values as a dictionary claims to have, and aborts if that is too much.
struct CheckedPages(SerializedPageReader<Input>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        match self.0.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) if num_values as usize > buf.len() + 1 => {
                Err(ParquetError::General("a dictionary claims more values than it has bytes".into()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for CheckedPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
