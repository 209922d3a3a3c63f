//! What must be known about an MP4 before FFmpeg is let at it.

mod boxes;
mod claims;
mod edits;

use self::boxes::{BoxReader, TrackBoxes};
use self::claims::Budget;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::source::{Source, Storage};

#[derive(Debug, Default)]
pub(crate) struct Mp4Outline {
    /// There is a `moov` box.
    pub has_index: bool,
    pub is_fragmented: bool,
    /// Where the sample tables of audio tracks have their names, if the index is long. They are over
    /// half of it, and a demuxer for the video has no use for them.
    pub long_audio_tables: Vec<u64>,
}

impl Mp4Outline {
    /// Fails if the tables claim more than the file can hold. For a plain file it reads little but box headers.
    pub fn read(storage: &dyn Storage, limits: &Limits) -> Result<Self> {
        Self::read_within(storage, &mut Budget::new(storage.len()), limits, true)
    }

    fn read_within(storage: &dyn Storage, budget: &mut Budget, limits: &Limits, mut may_inflate: bool) -> Result<Self> {
        const LONG_INDEX_BYTES: u64 = 1 << 20;
        const VIDEO: u64 = u32::from_be_bytes(*b"vide") as u64;
        const AUDIO: u64 = u32::from_be_bytes(*b"soun") as u64;
        let mut outline = Self::default();
        let mut reader = BoxReader::new(storage);
        let mut tracks: Vec<TrackBoxes> = Vec::new();
        let mut track_end = 0;
        let mut movie_scale = 1;
        let mut is_long = false;
        reader.walk(&mut |reader, header| {
            match (&header.name, tracks.last_mut()) {
                (b"moov", _) => {
                    outline.has_index = true;
                    is_long |= header.len() >= LONG_INDEX_BYTES;
                }
                (b"moof" | b"sidx", _) => outline.is_fragmented = true,
                (b"mvhd", _) => movie_scale = edits::time_scale(reader, Some(&header))?,
                (b"cmov", _) => {
                    let index = if std::mem::take(&mut may_inflate) { reader.inflated(&header)? } else { None };
                    let index =
                        index.ok_or_else(|| Error::data("the MP4's compressed index is malformed or over 64 MiB"))?;
                    Self::read_within(&*Source::from_bytes("index", index).open()?, budget, limits, false)?;
                }
                (b"trun", _) => budget.pay_for_run(reader, &header)?,
                (b"senc" | b"saiz", _) => budget.pay_for_encryption(reader, &header)?,
                (b"trak", _) => {
                    tracks.push(TrackBoxes::default());
                    track_end = header.contents.end;
                }
                _ if header.name_offset > track_end => {}
                (b"hdlr", Some(track)) => {
                    let [_, _, handler] = reader.fields(&header)?;
                    track.is_video |= handler == VIDEO;
                    track.is_audio = !track.is_video && (track.is_audio || handler == AUDIO);
                }
                (_, None) => {}
                (_, Some(track)) => track.boxes.push(header),
            }
            Ok(())
        })?;
        for track in &tracks {
            budget.pay_for_track(&mut reader, track, movie_scale, limits)?;
            if is_long && track.is_audio {
                let tables = track.named(&[b"stts", b"stsc", b"stsz", b"stz2", b"stco", b"co64"]);
                outline.long_audio_tables.extend(tables.map(|table| table.name_offset));
            }
        }
        Ok(outline)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::base::error::ErrorKind;

    #[test]
    fn mutated_tables_give_an_outline_or_exceed_a_limit() {
        let original = include_bytes!("../../../../tests/corpus/files/edit_list_preroll.mp4");
        let index = memchr::memmem::find(original, b"moov").unwrap() - 4;
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut refused = 0;
        for _ in 0..3000 {
            let mut bytes = original[index..].to_vec();
            for _ in 0..20 {
                let at = random.random_range(8..bytes.len());
                bytes[at] = [0, 1, 0xff, random.random()][random.random_range(0..4)];
            }
            match Mp4Outline::read(&*Source::from_bytes("mutated", bytes).open().unwrap(), &Limits::default()) {
                Ok(outline) => assert!(outline.has_index),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
                    refused += 1;
                }
            }
        }
        assert!((1..1500).contains(&refused), "{refused}");
    }
}
