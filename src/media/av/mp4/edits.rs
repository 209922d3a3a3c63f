//! Bounds the packets that an edit list makes of a track's samples: it can play them any number of times.

use super::boxes::{BoxReader, Header, TrackBoxes};
use crate::base::error::Result;

/// The ticks in a second, from an `mvhd` or `mdhd` box.
pub(super) fn time_scale(reader: &mut BoxReader, header: Option<&Header>) -> Result<u64> {
    let Some(header) = header else { return Ok(1) };
    let [version, _, _, short_form, _, long_form] = reader.fields(header)?;
    Ok(if version >> 24 == 1 { long_form } else { short_form }.max(1))
}

pub(super) struct Edit {
    /// In the movie's ticks.
    duration: u64,
    /// In the track's ticks.
    start: u64,
}

pub(super) fn read(reader: &mut BoxReader, track: &TrackBoxes) -> Result<Vec<Edit>> {
    let Some(list) = track.last(b"elst") else { return Ok(Vec::new()) };
    let long = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let [version] = reader.fields(list)?;
    Ok(if version >> 24 == 1 {
        let edit = |[a, b, c, d, _]: [u32; 5]| Edit { duration: long(a, b), start: (long(c, d) as i64).max(0) as u64 };
        reader.rows(Some(list))?.into_iter().map(edit).collect()
    } else {
        let edit = |[a, b, _]: [u32; 3]| Edit { duration: a.into(), start: (b as i32).max(0) as u64 };
        reader.rows(Some(list))?.into_iter().map(edit).collect()
    })
}

/// At most how many of the track's `samples` FFmpeg lists for these edits, counting repeats.
///
/// For each edit it starts at the keyframe before, and stops at the second keyframe after.
pub(super) fn samples_played(
    reader: &mut BoxReader,
    track: &TrackBoxes,
    edits: &[Edit],
    samples: u64,
    movie_scale: u64,
) -> Result<u64> {
    let track_scale = time_scale(reader, track.last(b"mdhd"))?;
    let runs = runs(&reader.rows(track.last(b"stts"))?);
    let keyframes: Vec<u64> = reader.rows(track.last(b"stss"))?.into_iter().map(|[key]| key.into()).collect();
    let has_only_keyframes = track.last(b"stss").is_none();
    let has_sorted_keyframes = keyframes.is_sorted();
    let offsets = reader.rows(track.last(b"ctts"))?;
    let reordering = offsets.iter().map(|&[_, offset]| (offset as i32).unsigned_abs()).max().unwrap_or(0);
    // Audio is listed from a second earlier.
    let margin = 2 * u64::from(reordering) + if track.is_audio { track_scale } else { 0 };

    let played = |edit: &Edit| {
        let ticks = u128::from(edit.duration) * u128::from(track_scale) / u128::from(movie_scale);
        let end_time = edit.start.saturating_add(ticks.try_into().unwrap_or(u64::MAX)).saturating_add(margin);
        let mut first = samples_before(&runs, edit.start.saturating_sub(margin));
        let mut end = samples_before(&runs, end_time.saturating_add(1)).saturating_add(2);
        if !has_only_keyframes {
            first = keyframes[..keyframes.partition_point(|&key| key <= first)].last().map_or(0, |&key| key);
            end = keyframes.get(keyframes.partition_point(|&key| key <= end) + 1).map_or(samples, |&key| key);
        }
        if edit.duration == 0 || !has_sorted_keyframes { samples } else { end.min(samples).saturating_sub(first) + 2 }
    };
    Ok(edits.iter().map(played).fold(0, u64::saturating_add))
}

/// Samples of one duration.
struct Run {
    first_sample: u64,
    start: u64,
    step: u64,
}

fn runs(durations: &[[u32; 2]]) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut first_sample = 0;
    let mut start = 0u64;
    for [count, step] in durations.iter().map(|row| row.map(u64::from)) {
        runs.push(Run { first_sample, start, step });
        first_sample += count;
        start = start.saturating_add(count * step);
    }
    runs
}

/// How many samples are decoded before this time. The last run is taken to go on for good.
fn samples_before(runs: &[Run], time: u64) -> u64 {
    match runs[..runs.partition_point(|run| run.start < time)].last() {
        Some(run) if run.step == 0 => u64::MAX,
        Some(run) => run.first_sample.saturating_add((time - run.start).div_ceil(run.step)),
        None => 0,
    }
}
