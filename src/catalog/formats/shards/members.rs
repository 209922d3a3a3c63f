//! The files in a tar, and where their bytes lie.

use std::fmt::Display;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Storage;
use crate::catalog::message::quoted_bytes;
use crate::catalog::paths::{file_name, folder_of, has_extension, is_litter, is_video};

const BLOCK: u64 = 512;

#[derive(Clone)]
pub(super) struct TarMember {
    pub name: Vec<u8>,
    pub bytes: Range<u64>,
}

impl TarMember {
    /// What WebDataset groups members by: the path up to the first dot in the file's name.
    pub fn key(&self) -> &[u8] {
        let start = folder_of(&self.name).len();
        &self.name[..memchr::memchr(b'.', &self.name[start..]).map_or(self.name.len(), |dot| start + dot)]
    }

    pub fn invalid(&self, message: impl Display) -> Error {
        Error::data(format!("member {}: {message}", quoted_bytes(&self.name)))
    }

    /// The member's text, unless it has over `longest` bytes.
    pub fn text(&self, storage: &dyn Storage, longest: u64) -> Result<String> {
        let len = self.bytes.end - self.bytes.start;
        if len > longest {
            let too_large = self.invalid(format!("it is too large for a field: the limit is {} MiB", longest >> 20));
            return Err(Error::new(ErrorKind::LimitExceeded, too_large.message()));
        }
        let mut bytes = vec![0; len as usize];
        storage.read_fully(self.bytes.start, &mut bytes)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed { Err(self.invalid("it is not UTF-8 text")) } else { Ok(text.into_owned()) }
    }
}

fn refuse_compressed(storage: &dyn Storage) -> Result<()> {
    let mut start = [0; 10];
    storage.read_fully(0, &mut start)?;
    let method = match start {
        [0x1f, 0x8b, ..] => "gzip",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "xz",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "bzip2",
        [b'P', b'K', 3, 4, ..] => "zip",
        _ => return Ok(()),
    };
    let message =
        format!("the shard is compressed with {method}, so its videos cannot be read in place: use a plain tar");
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Visits the plain files, other than hidden ones and WebDataset's own.
pub(super) fn for_each_member(storage: &dyn Storage, mut visit: impl FnMut(TarMember) -> Result<()>) -> Result<()> {
    refuse_compressed(storage)?;
    let truncated = || Error::data(format!("the tar file is cut short, at {} bytes", storage.len()));
    let explain = |cause: io::Error, header: u64| match cause.downcast::<Error>() {
        Ok(error) => error,
        Err(_) if header + 2 * BLOCK > storage.len() && header > 0 => truncated(),
        Err(cause) => Error::data(format!("there is no valid tar header at byte {header}")).caused_by(cause),
    };
    let mut next_header = 0;
    let mut archive = tar::Archive::new(StorageReader { storage, position: 0 });
    for entry in archive.entries_with_seek().map_err(|cause| explain(cause, 0))? {
        let entry = entry.map_err(|cause| explain(cause, next_header))?;
        let start = entry.raw_file_position();
        let end = start.checked_add(entry.size()).filter(|&end| end <= storage.len());
        let name = entry.path_bytes();
        let name = name.strip_prefix(b"./").unwrap_or(&name).to_vec();
        let member = TarMember { name, bytes: start..end.ok_or_else(truncated)? };
        next_header = member.bytes.end.next_multiple_of(BLOCK);

        let top = member.name.split(|&byte| byte == b'/').next().unwrap_or_default();
        let is_metadata = top.starts_with(b"__") && top.ends_with(b"__");
        if is_metadata || is_litter(&member.name) || file_name(&member.name).starts_with(b".") {
            continue;
        }
        if entry.header().entry_type().is_file() {
            visit(member)?;
        } else if is_video(&member.name) || has_extension(&member.name, &["cls"]) {
            return Err(member.invalid("it is a link or is sparse: pack with `tar --dereference --hard-dereference`"));
        }
    }
    // A whole archive ends in zeros. Without them, members may be missing.
    if next_header + BLOCK > storage.len() { Err(truncated()) } else { Ok(()) }
}

struct StorageReader<'a> {
    storage: &'a dyn Storage,
    position: u64,
}

impl Read for StorageReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.storage.read_at(self.position, buffer).map_err(io::Error::other)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for StorageReader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.storage.len().checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
