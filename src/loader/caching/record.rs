//! The records of an entry. Each starts with a byte that is 1 if its content is damaged.
//!
//! A frame's record has the number that its video's keys give it, and holds a cutout. Audio has the number 0, and holds
//! little-endian floats, channel after channel. For a video without audio, that record is empty.

use super::keys::VideoKeys;
use crate::media::content::Content;
use crate::media::decode::Sound;

pub(super) const AUDIO_RECORD: usize = 0;

/// The numbers of the records that an output is made from.
pub(super) fn numbers(keys: &VideoKeys, output: &Content) -> Vec<usize> {
    match output {
        Content::Shot(shot) => shot.frames.iter().map(|&frame| keys.record_of(frame)).collect(),
        Content::Audio(_) => vec![AUDIO_RECORD],
    }
}

/// Empties the record, so that content can be appended.
pub(super) fn start(record: &mut Vec<u8>, is_damaged: bool) {
    record.clear();
    record.push(is_damaged.into());
}

/// The content, and whether it is damaged.
pub(super) fn content(record: &[u8]) -> Option<(&[u8], bool)> {
    record.split_first().map(|(&mark, content)| (content, mark == 1))
}

pub(super) fn from_sound(sound: Option<&Sound>) -> Vec<u8> {
    let mut record = Vec::new();
    if let Some(sound) = sound {
        start(&mut record, sound.is_damaged);
        record.extend(sound.channels.iter().flatten().flat_map(|sample| sample.to_le_bytes()));
    }
    record
}

pub(super) fn to_sound(record: &[u8], channels: usize) -> Option<Sound> {
    let (bytes, is_damaged) = content(record)?;
    let samples = bytes.as_chunks().0;
    let channel = |samples: &[[u8; 4]]| samples.iter().map(|&sample| f32::from_le_bytes(sample)).collect();
    Some(Sound { channels: samples.chunks((samples.len() / channels).max(1)).map(channel).collect(), is_damaged })
}
