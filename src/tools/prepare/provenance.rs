//! What a copy says of itself: a comment on what it was made from and how, and a checksum at its end.

use std::fmt;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::base::error::Result;
use crate::base::source::{ImageSeries, Source, Stamp, Storage};

const SIGNATURE: &str = "tch-video prepare";
/// An MP4 box of 40 bytes that players skip. The rest of it is the checksum of all that comes before the box.
const SEAL_START: &[u8; 24] = b"\0\0\0\x28freetch-video xxh128";
const SEAL_LEN: u64 = 40;

/// Tells an original from all others, even if it is later moved, or edited. Being hashes, these give no URL away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub name: String,
    pub contents: String,
}

pub(super) enum Comment {
    Second {
        original: Identity,
        state: String,
        settings: String,
    },
    /// Copies of the first version have no seal either.
    First {
        len: u64,
        modified: i128,
        settings: String,
    },
}

impl Comment {
    pub fn parse(text: &str) -> Option<Self> {
        let (origin, settings) = text.strip_prefix(SIGNATURE)?.split_once("; ")?;
        let settings = settings.to_owned();
        match origin.split_whitespace().collect::<Vec<_>>()[..] {
            ["1:", len, "bytes", "of", modified] => {
                Some(Self::First { len: len.parse().ok()?, modified: modified.parse().ok()?, settings })
            }
            ["2:", "name", name, "state", state, "contents", contents] => {
                let original = Identity { name: name.into(), contents: contents.into() };
                Some(Self::Second { original, state: state.into(), settings })
            }
            _ => None,
        }
    }
}

impl fmt::Display for Comment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::First { len, modified, settings } => {
                write!(f, "{SIGNATURE} 1: {len} bytes of {modified}; {settings}")
            }
            Self::Second { original: Identity { name, contents }, state, settings } => {
                write!(f, "{SIGNATURE} 2: name {name} state {state} contents {contents}; {settings}")
            }
        }
    }
}

fn hex(hash: u128) -> String {
    format!("{hash:032x}")
}

/// A folder of frames at another rate is the same original with other contents.
pub(super) fn name_hash(source: &Source) -> String {
    let at_usual_rate = source.image_series().cloned().unwrap_or_default().fps(ImageSeries::new().frame_rate());
    let source = Source::from_images(source, at_usual_rate);
    hex(xxh3_128(&source.lasting_name().unwrap_or_else(|| source.name().into_bytes())))
}

/// While this stays the same, so do the contents. `None` for memory and readers, which have no date.
pub(super) fn state_hash(source: &Source, stamp: Stamp) -> Option<String> {
    Some(hex(xxh3_128(&[source.lasting_name()?, format!("\0{stamp}").into_bytes()].concat())))
}

pub(super) fn contents_hash(storage: &dyn Storage) -> Result<String> {
    let mut hash = Xxh3::new();
    storage.read_contents(&mut |bytes| hash.update(bytes))?;
    Ok(hex(hash.digest128()))
}

/// Of the first `len` bytes.
fn checksum(storage: &dyn Storage, len: u64) -> Result<u128> {
    const CHUNK: usize = 256 << 10;
    let mut hash = Xxh3::new();
    let mut buffer = vec![0; CHUNK];
    for offset in (0..len).step_by(CHUNK) {
        let wanted = (len - offset).min(CHUNK as u64) as usize;
        let count = storage.read_fully(offset, &mut buffer[..wanted])?;
        hash.update(&buffer[..count]);
    }
    Ok(hash.digest128())
}

/// The seal for a copy that ends with these bytes.
pub(super) fn seal_for(copy: &dyn Storage, len: u64) -> Result<Vec<u8>> {
    Ok([&SEAL_START[..], &checksum(copy, len)?.to_be_bytes()].concat())
}

pub(super) fn append(mut file: &File, seal: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::End(0))?;
    file.write_all(seal)
}

/// Whether the copy is as it was written. `None` if it has no seal.
pub(super) fn is_intact(copy: &dyn Storage) -> Result<Option<bool>> {
    let start = copy.len().saturating_sub(SEAL_LEN);
    let mut seal = [0; SEAL_LEN as usize];
    copy.read_fully(start, &mut seal)?;
    if !seal.starts_with(SEAL_START) {
        return Ok(None);
    }
    Ok(Some(seal_for(copy, start)? == seal))
}

/// Also true of a file that a crash has left empty, or full of zeros.
pub(super) fn starts_like_copy(file: &dyn Storage) -> Result<bool> {
    let mut start = [0; 12];
    let count = file.read_fully(0, &mut start)?;
    // The list of brands is longer for H.264 than for PNG.
    let starts = [b"\0\0\0\x20ftypisom", b"\0\0\0\x1cftypisom", &[0; 12]];
    Ok(starts.iter().any(|known| known.starts_with(&start[..count])))
}

/// Whether an MP4's outermost boxes end where the file does, as they do not once it is cut short.
pub(super) fn is_whole(copy: &dyn Storage) -> Result<bool> {
    let mut offset = 0;
    let mut has_media = false;
    while offset < copy.len() {
        let mut header = [0; 16];
        copy.read_fully(offset, &mut header)?;
        let header = u128::from_be_bytes(header);
        has_media |= ((header >> 64) as u32).to_be_bytes() == *b"mdat";
        // A size of 1 says that the true one follows the box's type.
        let size = if header >> 96 == 1 { header as u64 } else { (header >> 96) as u64 };
        if size < 8 {
            return Ok(false);
        }
        offset = offset.saturating_add(size);
    }
    Ok(has_media && offset == copy.len())
}
