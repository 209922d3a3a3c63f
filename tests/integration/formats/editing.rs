//! Alters bare streams and MP4s in ways that the ffmpeg command does not offer.

use std::path::{Path, PathBuf};

use crate::support::*;

pub const X264: &str = "-c:v libx264 -preset veryfast -x264-params scenecut=0:keyint=10";
pub const X265: &str = "-c:v libx265 -preset ultrafast -x265-params log-level=none:info=0:scenecut=0:keyint=10";

/// The NAL units of a bare H.264 or HEVC stream that has one slice in each picture.
pub struct BareStream {
    path: PathBuf,
    is_hevc: bool,
    pub units: Vec<Vec<u8>>,
}

impl BareStream {
    /// The corpus's first 30 numbered frames, without B-frames, whose order a bare stream cannot pass on.
    pub fn encode(folder: &Path, name: &str, options: &str) -> Self {
        let is_hevc = options.contains("x265");
        let name = format!("{name}.{}", if is_hevc { "hevc" } else { "h264" });
        let path = recoded(folder, &name, &format!("-an -frames:v 30 -bf 0 {options}:bframes=0"));
        let bytes = std::fs::read(&path).unwrap();
        let starts: Vec<usize> = memchr::memmem::find_iter(&bytes, &[0, 0, 1]).chain([bytes.len()]).collect();
        let units = starts.windows(2).map(|pair| &bytes[pair[0] + 3..pair[1]]);
        let units = units.map(|unit| unit.strip_suffix(&[0]).unwrap_or(unit).to_vec()).collect();
        Self { path, is_hevc, units }
    }

    pub fn is_parameter_set(&self, unit: &[u8]) -> bool {
        if self.is_hevc { matches!(unit[0] >> 1, 32..=34) } else { matches!(unit[0] & 31, 7 | 8) }
    }

    /// Keeps only the parameter sets before the first picture.
    pub fn without_repeated_sets(mut self) -> Self {
        let mut rest = self.units.split_off(self.slice_of(0));
        rest.retain(|unit| !self.is_parameter_set(unit));
        self.units.extend(rest);
        self
    }

    pub fn slice_of(&self, picture: usize) -> usize {
        let is_slice = |unit: &[u8]| if self.is_hevc { unit[0] >> 1 < 32 } else { matches!(unit[0] & 31, 1 | 5) };
        (0..self.units.len()).filter(|&at| is_slice(&self.units[at])).nth(picture).unwrap()
    }

    /// Puts an SEI message, which must need no escaping, before a picture.
    pub fn insert_message(&mut self, picture: usize, message: &[u8]) {
        let header: &[u8] = if self.is_hevc { &[0x4e, 1] } else { &[6] };
        self.units.insert(self.slice_of(picture), [header, message, &[0x80]].concat());
    }

    /// Copies it into the container that the extension names.
    pub fn muxed(&self, extension: &str) -> PathBuf {
        let framed: Vec<u8> = self.units.iter().flat_map(|unit| [&[0, 0, 0, 1], &unit[..]].concat()).collect();
        std::fs::write(&self.path, framed).unwrap();
        let path = self.path.with_extension(extension);
        // In FFmpeg 5.1, `TB` is not the time base that these timestamps are in.
        let times = if ffmpeg_version() < 6 { "N*DURATION" } else { "N/25/TB" };
        ffmpeg(&format!("-r 25 -i {{}} -c copy -bsf:v setts=ts={times} {{}}"), &[&self.path, &path]);
        path
    }
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

pub fn number_at(bytes: &[u8], offset: usize) -> usize {
    u32::from_be_bytes(bytes[offset..offset + 4].try_into().unwrap()) as usize
}

pub fn mp4_box(name: &[u8; 4], fields: &[u32]) -> Vec<u8> {
    let size = 8 + 4 * fields.len() as u32;
    [size, u32::from_be_bytes(*name)].iter().chain(fields).flat_map(|field| field.to_be_bytes()).collect()
}

/// Where the last box of this name starts.
pub fn last_box(bytes: &[u8], name: &[u8; 4]) -> usize {
    memchr::memmem::rfind(bytes, name).unwrap() - 4
}

/// Replaces bytes in the last track of an MP4 whose index comes last, and resizes the boxes around them.
pub fn splice_mp4(bytes: &mut Vec<u8>, old: std::ops::Range<usize>, new: &[u8]) {
    for name in [b"moov", b"trak", b"edts", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"] {
        let Some(start) = memchr::memmem::rfind(&bytes[..old.start], name).map(|at| at - 4) else { continue };
        let size = number_at(bytes, start);
        if start >= last_box(bytes, b"moov") && old.end <= start + size {
            bytes[start..start + 4].copy_from_slice(&((size + new.len() - old.len()) as u32).to_be_bytes());
        }
    }
    bytes.splice(old, new.iter().copied());
}

pub fn replace_box(bytes: &mut Vec<u8>, name: &[u8; 4], fields: &[u32]) {
    let start = last_box(bytes, name);
    let end = start + number_at(bytes, start);
    splice_mp4(bytes, start..end, &mp4_box(name, fields));
}

/// The frames are the ffmpeg command's, none is marked, and each is the same however it is reached.
pub fn check_against_ffmpeg(path: &Path, allowed_difference: f64) {
    let mut video = open(path, 1);
    let truth = ffmpeg_frames(path, 1, video.width(), video.height());
    let whole = read_all(&mut video);
    let name = path.display();
    assert_eq!(whole.video.size(), truth.size(), "{name}");
    assert!(!whole.damaged.contains(&true), "{name}: {:?}", whole.damaged);
    let mut threaded = open(path, 3);
    for &index in &whole.indices {
        let (mean, _) = difference(&whole.video.select(1, index as i64), &truth.select(1, index as i64));
        assert!(mean < allowed_difference, "{name} frame {index} is off by {mean}");
    }
    for &index in whole.indices.iter().rev().step_by(4) {
        assert!(is_part_of(&open(path, 1).get_frames(&[index]).unwrap(), &whole), "{name} frame {index} alone");
        assert!(is_part_of(&video.get_frames(&[index]).unwrap(), &whole), "{name} frame {index} going back");
        assert!(is_part_of(&threaded.get_frames(&[index, index / 3]).unwrap(), &whole), "{name} frame {index}");
    }
}

/// The major version of the ffmpeg command, which the tests take from the same place as the libraries.
pub fn ffmpeg_version() -> u32 {
    let text = String::from_utf8(ffmpeg("-version", &[])).unwrap();
    text.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap()
}
