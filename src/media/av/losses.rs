//! Notices where the Matroska and FLV demuxers have passed over video.
//!
//! At malformed data they search for the next place that looks right, and tell only FFmpeg's global
//! log, which may be the application's. So the container's structure is followed here too, from each
//! packet to the next, by its headers alone.

use super::container::Container;
use super::stream::Media;
use super::window::Window;
use crate::base::error::Result;
use crate::base::source::Storage;
use crate::media::bitstream::big_endian;

const HEADER_READ_BYTES: usize = 64;

pub(super) enum LossFinder {
    Flv(FlvWalk),
    Matroska(MatroskaWalk),
    None,
}

impl LossFinder {
    pub fn new(container: Container, media: Media) -> Self {
        match (container, media) {
            (Container::Flv, Media::Video) => Self::Flv(FlvWalk::new()),
            (Container::Matroska, Media::Video) => Self::Matroska(MatroskaWalk::new()),
            _ => Self::None,
        }
    }

    /// To be called with the offset of every packet, in order.
    pub fn loses_video_before(&mut self, storage: &dyn Storage, position: i64) -> Result<bool> {
        match (self, u64::try_from(position)) {
            (Self::Flv(walk), Ok(position)) => walk.loses_video_before(storage, position),
            (Self::Matroska(walk), Ok(position)) => walk.loses_video_before(storage, position),
            _ => Ok(false),
        }
    }
}

/// Follows the tags of an FLV.
pub(super) struct FlvWalk {
    window: Window,
    next_tag: u64,
}

impl FlvWalk {
    const TAG_HEADER: usize = 11;
    /// Each tag is followed by its size.
    const TAG_TRAILER: u64 = 4;

    fn new() -> Self {
        Self { window: Window::new(HEADER_READ_BYTES), next_tag: 0 }
    }

    /// Goes on to the packet at this offset, and says whether video was or may have been lost on the way.
    fn loses_video_before(&mut self, storage: &dyn Storage, position: u64) -> Result<bool> {
        const AUDIO: u8 = 8;
        const VIDEO: u8 = 9;
        const SCRIPT: u8 = 18;
        if position < self.next_tag {
            return Ok(false);
        }
        let mut is_lost = false;
        while self.next_tag < position && !is_lost {
            let tag = self.window.get(storage, self.next_tag, Self::TAG_HEADER + 2)?;
            let &[kind, a, b, c, .., first, second] = tag else { break };
            let size = big_endian(&[a, b, c]);
            // Joined files repeat the file's header.
            if let [b'F', b'L', b'V', _, _, header_size @ .., _, _, _, _] = tag {
                self.next_tag += big_endian(header_size) as u64 + Self::TAG_TRAILER;
                continue;
            }
            is_lost = match kind & 0x1f {
                VIDEO => holds_picture(first, second, size),
                AUDIO | SCRIPT => false,
                _ => true,
            };
            self.next_tag += (Self::TAG_HEADER + size) as u64 + Self::TAG_TRAILER;
        }
        is_lost |= self.next_tag != position;
        let size = self.window.get(storage, position + 1, 3).map(big_endian)?;
        self.next_tag = position + (Self::TAG_HEADER + size) as u64 + Self::TAG_TRAILER;
        Ok(is_lost)
    }
}

/// Goes by the first two of a video tag's `size` bytes. Other tags hold codec settings or commands.
fn holds_picture(first: u8, second: u8, size: usize) -> bool {
    const COMMAND: u8 = 5;
    let is_enhanced = first & 0x80 != 0;
    match first & 0x0f {
        _ if first >> 4 & 7 == COMMAND => false,
        packet_type if is_enhanced => matches!(packet_type, 1 | 3),
        // H.264, MPEG-4 and HEVC.
        7 | 9 | 12 => second == 1 && size > 5,
        _ => size > 1,
    }
}

/// Follows the elements of a Matroska file.
pub(super) struct MatroskaWalk {
    window: Window,
    next_element: u64,
    tracks: Vec<u64>,
    is_in_cluster: bool,
}

const SEGMENT: usize = 0x1853_8067;
const TRACKS: usize = 0x1654_ae6b;
const TRACK_ENTRY: usize = 0xae;
const TRACK_NUMBER: usize = 0xd7;
const CLUSTER: usize = 0x1f43_b675;
const BLOCK_GROUP: usize = 0xa0;
const BLOCK: usize = 0xa1;
const SIMPLE_BLOCK: usize = 0xa3;
/// What else a cluster or a block group may hold.
const CLUSTER_DETAILS: [usize; 15] =
    [0xe7, 0xa7, 0xab, 0x5854, 0xaf, 0xec, 0xbf, 0x9b, 0xfa, 0xfb, 0xfd, 0xa4, 0x75a1, 0x75a2, 0x8e];
/// A block's track, time and flags.
const BLOCK_HEADER: u64 = 4;

struct Element {
    id: usize,
    start: u64,
    size: u64,
}

impl MatroskaWalk {
    fn new() -> Self {
        Self { window: Window::new(HEADER_READ_BYTES), next_element: 0, tracks: Vec::new(), is_in_cluster: false }
    }

    /// Goes on to the block whose contents start at this offset, and says whether blocks of its track
    /// were or may have been lost on the way.
    fn loses_video_before(&mut self, storage: &dyn Storage, position: u64) -> Result<bool> {
        // One block can hold several frames.
        if position < self.next_element {
            return Ok(false);
        }
        let mut passed_tracks = Vec::new();
        while let Some(element) = self.element_at(storage, self.next_element)?.filter(|it| it.start <= position) {
            self.next_element = element.start + element.size;
            match element.id {
                BLOCK | SIMPLE_BLOCK => {
                    let track = variable_number(self.window.get(storage, element.start, 8)?).map(|(track, _)| track);
                    if element.start == position {
                        return Ok(passed_tracks.contains(&track));
                    }
                    if !track.is_some_and(|track| self.tracks.is_empty() || self.tracks.contains(&track)) {
                        break;
                    }
                    if element.size > BLOCK_HEADER && !passed_tracks.contains(&track) {
                        passed_tracks.push(track);
                    }
                }
                SEGMENT | TRACKS | TRACK_ENTRY | CLUSTER | BLOCK_GROUP => {
                    self.next_element = element.start;
                    self.is_in_cluster = matches!(element.id, CLUSTER | BLOCK_GROUP);
                }
                TRACK_NUMBER if !self.is_in_cluster && self.tracks.len() < 1000 => {
                    let number = self.window.get(storage, element.start, element.size.min(8) as usize)?;
                    self.tracks.push(big_endian(number) as u64);
                }
                // Only the elements beside clusters have names of four bytes.
                0x1000_0000.. => {}
                id if self.is_in_cluster && !CLUSTER_DETAILS.contains(&id) => break,
                _ => {}
            }
        }
        self.resume_after(storage, position)?;
        Ok(true)
    }

    /// Finds the header of the block that the demuxer has come to.
    fn resume_after(&mut self, storage: &dyn Storage, position: u64) -> Result<()> {
        self.is_in_cluster = true;
        self.next_element = position;
        for header_len in 2..=position.min(9) {
            let element = self.element_at(storage, position - header_len)?;
            if let Some(block) = element.filter(|it| matches!(it.id, BLOCK | SIMPLE_BLOCK) && it.start == position) {
                self.next_element = position + block.size;
                break;
            }
        }
        Ok(())
    }

    fn element_at(&mut self, storage: &dyn Storage, offset: u64) -> Result<Option<Element>> {
        let bytes = self.window.get(storage, offset, 12)?;
        let Some((_, id_len @ ..=4)) = variable_number(bytes) else { return Ok(None) };
        let id = big_endian(&bytes[..id_len]);
        let size = variable_number(&bytes[id_len..]);
        Ok(size.map(|(size, size_len)| Element { id, start: offset + (id_len + size_len) as u64, size }))
    }
}

/// A number whose leading zeros tell its length, and that length.
fn variable_number(bytes: &[u8]) -> Option<(u64, usize)> {
    let len = bytes.first().filter(|&&first| first != 0)?.leading_zeros() as usize + 1;
    Some((big_endian(bytes.get(..len)?) as u64 & ((1 << (7 * len)) - 1), len))
}
