//! Finds boxes in an MP4 by their headers alone. What is in them is left to FFmpeg.

use std::ops::Range;

use crate::bitstream::big_endian;
use crate::error::Result;
use crate::source::Storage;

type Name = [u8; 4];

struct Header {
    name_offset: u64,
    contents: Range<u64>,
}

/// The first boxes in a stretch of the file, which is where those that matter stand.
fn boxes_in(storage: &dyn Storage, within: Range<u64>, wanted: &[&Name], most: usize) -> Result<Vec<Header>> {
    let (mut offset, mut found) = (within.start, Vec::new());
    for _ in 0..32 {
        let mut bytes = [0; 16];
        if found.len() == most || offset >= within.end || storage.read_fully(offset, &mut bytes)? < 8 {
            break;
        }
        let (size, header_len) =
            if big_endian(&bytes[..4]) == 1 { (big_endian(&bytes[8..]), 16) } else { (big_endian(&bytes[..4]), 8) };
        let (name, end) =
            ([bytes[4], bytes[5], bytes[6], bytes[7]], offset.saturating_add(size as u64).min(within.end));
        if wanted.contains(&&name) {
            found.push(Header { name_offset: offset + 4, contents: offset + header_len..end });
        }
        if size < 8 {
            break;
        }
        offset = end;
    }
    Ok(found)
}

/// The contents of the first box of this name, or nothing.
fn inside(storage: &dyn Storage, within: Range<u64>, name: &Name) -> Result<Range<u64>> {
    Ok(boxes_in(storage, within, &[name], 1)?.pop().map_or(0..0, |header| header.contents))
}

pub(super) fn has_box(storage: &dyn Storage, names: &[&Name]) -> Result<bool> {
    Ok(!boxes_in(storage, 0..storage.len(), names, 1)?.is_empty())
}

/// Where the sample tables of audio tracks have their names, if the index is long. They are over
/// half of it, and a demuxer for the video has no use for them.
pub(super) fn long_audio_tables(storage: &dyn Storage) -> Result<Vec<u64>> {
    const LONG_INDEX_BYTES: u64 = 1 << 20;
    const HANDLER_OFFSET: u64 = 8;
    let (index, mut offsets) = (inside(storage, 0..storage.len(), b"moov")?, Vec::new());
    if index.end.saturating_sub(index.start) < LONG_INDEX_BYTES {
        return Ok(offsets);
    }
    for track in boxes_in(storage, index, &[b"trak"], usize::MAX)? {
        let (media, mut handler) = (inside(storage, track.contents, b"mdia")?, [0; 4]);
        storage.read_fully(inside(storage, media.clone(), b"hdlr")?.start + HANDLER_OFFSET, &mut handler)?;
        if &handler == b"soun" {
            let tables = inside(storage, inside(storage, media, b"minf")?, b"stbl")?;
            let names = [b"stts", b"stsc", b"stsz", b"stz2", b"stco", b"co64"];
            offsets.extend(boxes_in(storage, tables, &names, usize::MAX)?.iter().map(|table| table.name_offset));
        }
    }
    Ok(offsets)
}
