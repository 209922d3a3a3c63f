//! An entry's file: numbered records, each with a checksum.
//!
//! It starts with `MAGIC`, the format's version (u32), and the offset and the XXH3 checksum of its table (u64 each),
//! all little endian. The records follow, and last the table, in postcard's encoding. It is written under another
//! name and then renamed. It is never synced: what a power cut tears, the checksums find.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::files::{self, EntryKey};

const MAGIC: &[u8; 8] = b"tchclip\n";
pub(super) const VERSION: u32 = 1;
const HEADER_BYTES: u64 = 28;
const LARGEST_TABLE: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Table {
    subject: u128,
    state: u128,
    /// By rising number.
    records: Vec<Record>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Record {
    number: u64,
    offset: u64,
    len: u64,
    checksum: u64,
}

/// An upper bound on an entry's length.
pub(super) fn file_len(records: usize, record_bytes: u64) -> u64 {
    HEADER_BYTES + record_bytes + 50 + 40 * records as u64
}

pub(crate) struct EntryReader {
    file: File,
    table: Table,
}

impl EntryReader {
    /// A file that is not a whole entry of this subject is `InvalidData`.
    pub(super) fn open(path: &Path, subject: u128) -> io::Result<Self> {
        let file = files::options().read(true).open(path)?;
        let len = file.metadata()?.len();
        let mut header = [0; HEADER_BYTES as usize];
        read_at(&file, &mut header, 0)?;
        let rest = header.strip_prefix(MAGIC).and_then(|rest| rest.strip_prefix(&VERSION.to_le_bytes()));
        let Some((&[table_offset, checksum], _)) = rest.map(<[u8]>::as_chunks) else { return Err(corrupt()) };
        let table_offset = u64::from_le_bytes(table_offset);
        let table_len = len.checked_sub(table_offset).filter(|&len| len <= LARGEST_TABLE).ok_or_else(corrupt)?;
        let mut bytes = vec![0; table_len as usize];
        read_at(&file, &mut bytes, table_offset)?;
        if xxh3_64(&bytes).to_le_bytes() != checksum {
            return Err(corrupt());
        }
        let table: Table = postcard::from_bytes(&bytes).map_err(|_| corrupt())?;
        let is_inside = |record: &Record| record.offset.saturating_add(record.len) <= table_offset;
        if table.subject != subject || !table.records.iter().all(is_inside) {
            return Err(corrupt());
        }
        Ok(Self { file, table })
    }

    pub(super) fn state(&self) -> u128 {
        self.table.state
    }

    pub fn has(&self, number: usize) -> bool {
        self.record(number).is_some()
    }

    /// `buffer` only grows, so that it can serve many reads.
    pub fn read<'a>(&self, number: usize, buffer: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let record = self.record(number).ok_or_else(corrupt)?;
        buffer.resize(buffer.len().max(record.len as usize), 0);
        let bytes = &mut buffer[..record.len as usize];
        read_at(&self.file, bytes, record.offset)?;
        if xxh3_64(bytes) == record.checksum { Ok(bytes) } else { Err(corrupt()) }
    }

    fn record(&self, number: usize) -> Option<Record> {
        let records = &self.table.records;
        records.binary_search_by_key(&(number as u64), |record| record.number).ok().map(|at| records[at])
    }
}

fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
        .map_err(|cause| if cause.kind() == io::ErrorKind::UnexpectedEof { corrupt() } else { cause })
}

fn corrupt() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// A partial entry. It holds no open file, since one pass can be writing hundreds.
pub(crate) struct EntryWriter {
    pub(super) key: EntryKey,
    pub(super) path: PathBuf,
    /// The file's length, which the ledger has counted.
    pub(super) reserved: u64,
    records: Vec<Record>,
    end: u64,
}

impl EntryWriter {
    pub(super) fn create(key: EntryKey, path: PathBuf, reserved: u64) -> io::Result<Self> {
        files::options().write(true).create_new(true).open(&path)?.set_len(reserved)?;
        Ok(Self { key, path, reserved, records: Vec::new(), end: HEADER_BYTES })
    }

    pub(super) fn grow(&mut self, reserved: u64) -> io::Result<()> {
        self.open()?.set_len(reserved)?;
        self.reserved = reserved;
        Ok(())
    }

    /// What must be reserved to finish with one more record of this length.
    pub(super) fn len_with(&self, record_len: usize) -> u64 {
        file_len(self.records.len() + 1, self.end - HEADER_BYTES + record_len as u64)
    }

    /// Numbers must rise.
    pub(super) fn append(&mut self, number: usize, bytes: &[u8]) -> io::Result<()> {
        self.open()?.write_all_at(bytes, self.end)?;
        let len = bytes.len() as u64;
        self.records.push(Record { number: number as u64, offset: self.end, len, checksum: xxh3_64(bytes) });
        self.end += len;
        Ok(())
    }

    /// Writes the table, and returns the file's final length.
    pub(super) fn seal(&mut self) -> io::Result<u64> {
        let table =
            Table { subject: self.key.subject, state: self.key.state, records: std::mem::take(&mut self.records) };
        let table = postcard::to_stdvec(&table).map_err(io::Error::other)?;
        let header = [MAGIC, &VERSION.to_le_bytes()[..], &self.end.to_le_bytes(), &xxh3_64(&table).to_le_bytes()];
        let len = self.end + table.len() as u64;
        let file = self.open()?;
        file.write_all_at(&table, self.end)?;
        file.write_all_at(&header.concat(), 0)?;
        file.set_len(len)?;
        Ok(len)
    }

    fn open(&self) -> io::Result<File> {
        files::options().write(true).open(&self.path)
    }
}
