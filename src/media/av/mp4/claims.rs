//! Refuses an MP4 that claims far more samples than it can hold.
//!
//! A few bytes can declare millions of samples, and FFmpeg builds an entry for each while it opens the
//! file. So each must be paid for: by its own row in a table, or by bytes that could be its data.

use super::boxes::{BoxReader, Header, TrackBoxes};
use super::edits;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;

/// Samples that need not be paid for, so that a truncated file of uncompressed video still opens.
const FREE_SAMPLES: u64 = 1 << 17;
/// The most bytes that are asked for one sample.
const FULL_PRICE: u64 = 64;
const SMALLEST_PICTURE: u64 = 16;
/// Uncompressed sound may be listed sample by sample.
const SMALLEST_IN_A_FRAGMENT: u64 = 4;
/// FFmpeg searches the track anew for each edit.
const MOST_EDITS_TIMES_SAMPLES: u64 = 500_000_000;

pub(super) struct Budget {
    file_len: u64,
    bytes: u64,
    free_samples: u64,
    claimed: u64,
}

impl Budget {
    pub fn new(file_len: u64) -> Self {
        Self { file_len, bytes: file_len, free_samples: FREE_SAMPLES, claimed: 0 }
    }

    /// Pays `price` bytes for each sample beyond the `listed` ones.
    fn pay(&mut self, samples: u64, listed: u64, price: u64) -> Result<()> {
        let unlisted = samples.saturating_sub(listed);
        let paid = unlisted.min(self.bytes / price);
        self.bytes -= paid * price;
        self.claimed = self.claimed.saturating_add(samples);
        self.free_samples = self.free_samples.checked_sub(unlisted - paid).ok_or_else(|| {
            let message = format!("the MP4 claims {} samples, too many for its {} bytes", self.claimed, self.file_len);
            Error::new(ErrorKind::LimitExceeded, message)
        })?;
        Ok(())
    }

    /// For a `trun` box, which lists the samples of a fragment.
    pub fn pay_for_run(&mut self, reader: &mut BoxReader, run: &Header) -> Result<()> {
        const COLUMN_FLAGS: u64 = 0xf00;
        let [flags, samples] = reader.fields(run)?;
        let row_bytes = 4 * u64::from((flags & COLUMN_FLAGS).count_ones());
        self.pay(samples, run.len().checked_div(row_bytes).unwrap_or(0), SMALLEST_IN_A_FRAGMENT)
    }

    /// For a `senc` or `saiz` box, which says how each sample is encrypted.
    pub fn pay_for_encryption(&mut self, reader: &mut BoxReader, table: &Header) -> Result<()> {
        let [flags, second, third, fourth, fifth] = reader.fields(table)?;
        let samples = match &table.name {
            b"senc" => second,
            // The count follows a single byte.
            _ if flags & 1 == 0 => (second << 8 | third >> 24) & u64::from(u32::MAX),
            _ => (fourth << 8 | fifth >> 24) & u64::from(u32::MAX),
        };
        self.pay(samples, table.len(), SMALLEST_PICTURE)
    }

    pub fn pay_for_track(
        &mut self,
        reader: &mut BoxReader,
        track: &TrackBoxes,
        movie_scale: u64,
        limits: &Limits,
    ) -> Result<()> {
        let is_read_by_chunk = has_unit_durations(reader, track)?;
        let mut samples = 0;
        for table in track.named(&[b"stsz", b"stz2"]) {
            let [_, size, count] = reader.fields(table)?;
            samples = samples.max(count);
            if &table.name == b"stz2" || size == 0 {
                let row_bits = if &table.name == b"stz2" { (size & 0xff).max(4) } else { 32 };
                self.pay(count, table.len().saturating_mul(8) / row_bits, FULL_PRICE)?;
            } else if !(track.is_audio && is_read_by_chunk) {
                self.pay(count, 0, size.clamp(if track.is_audio { 1 } else { SMALLEST_PICTURE }, FULL_PRICE))?;
            }
        }
        // A lower limit is applied to the chosen track alone, once its edits are known.
        if track.is_video && samples > Limits::default().frames {
            limits.check_frame_count(samples as usize)?;
        }
        let mut packets = samples;
        if is_read_by_chunk {
            let (chunks, chunk_packets) = chunks_and_their_packets(reader, track)?;
            self.pay(chunk_packets, chunks, FULL_PRICE)?;
            if track.is_audio {
                packets = chunk_packets;
            }
        }
        // FFmpeg unpacks the composition offsets of a track that has a group of sync samples.
        for group in track.named(&[b"sgpd"]) {
            if reader.fields::<2>(group)?[1] == u64::from(u32::from_be_bytes(*b"sync")) {
                let offsets = reader.rows(track.last(b"ctts"))?.iter().map(|&[count, _]| u64::from(count)).sum();
                self.pay(offsets, samples, FULL_PRICE)?;
                break;
            }
        }

        let edits = edits::read(reader, track)?;
        if edits.len() <= 2 {
            return Ok(());
        }
        if (edits.len() as u64).saturating_mul(packets) > MOST_EDITS_TIMES_SAMPLES {
            let message = format!("the MP4 has {} edits in a track of {packets} samples: too many", edits.len());
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let played = edits::samples_played(reader, track, &edits, samples.max(packets), movie_scale)?;
        self.pay(played / (samples / packets.max(1)).max(1), packets, FULL_PRICE)
    }
}

/// Audio of this kind is uncompressed, and FFmpeg then ignores the count of samples and goes by the chunks.
fn has_unit_durations(reader: &mut BoxReader, track: &TrackBoxes) -> Result<bool> {
    let Some(table) = track.last(b"stts") else { return Ok(false) };
    Ok(matches!(reader.fields(table)?, [_, 1, _, 1]))
}

fn chunks_and_their_packets(reader: &mut BoxReader, track: &TrackBoxes) -> Result<(u64, u64)> {
    const SAMPLES_IN_A_PACKET: u64 = 1024;
    let mut chunks = 0;
    for table in track.named(&[b"stco", b"co64"]) {
        chunks = chunks.max(reader.fields::<2>(table)?[1].min(reader.storage.len() / 4));
    }
    // Of two such tables FFmpeg takes the first, or in older versions the last.
    let mut most = 0;
    let first_table = track.named(&[b"stsc"]).next();
    for table in [first_table, track.last(b"stsc")] {
        let rows = reader.rows(table)?;
        let ends = rows.iter().skip(1).map(|&[first_chunk, _, _]| u64::from(first_chunk)).chain([chunks + 1]);
        let packets = rows.iter().zip(ends).map(|(&[first_chunk, samples, _], end)| {
            end.saturating_sub(first_chunk.into()).max(1) * u64::from(samples).div_ceil(SAMPLES_IN_A_PACKET)
        });
        most = most.max(packets.fold(0, u64::saturating_add));
    }
    Ok((chunks, most))
}
