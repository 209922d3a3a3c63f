//! What a JPEG, PNG or TIFF file says about itself, and whether it is whole.

use std::io::Cursor;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::bits::big_endian;
use crate::media::index::Orientation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImageKind {
    Jpeg,
    Png,
    Tiff,
}

const PNG_SIGNATURE: &[u8; 8] = b"\x89PNG\r\n\x1a\n";

impl ImageKind {
    /// From a file's first 8 bytes. Names lie.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0xff, 0xd8, 0xff, ..] => Some(Self::Jpeg),
            [b'I', b'I', 42, 0, ..] | [b'M', b'M', 0, 42, ..] => Some(Self::Tiff),
            _ => start.starts_with(PNG_SIGNATURE).then_some(Self::Png),
        }
    }

    /// As FFmpeg calls it.
    pub fn codec_name(self) -> &'static str {
        match self {
            Self::Jpeg => "mjpeg",
            Self::Png => "png",
            Self::Tiff => "tiff",
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct ImageOutline {
    pub kind: ImageKind,
    /// As stored.
    pub size: [usize; 2],
    pub orientation: Orientation,
    /// Where the image ends. A photo can have a gain map or a video after that.
    pub len: usize,
    /// The same for images that state the same kinds of things, so that one leaves nothing in a decoder that the
    /// other does not replace.
    pub structure: u64,
}

impl ImageOutline {
    /// `None` if this is no image, or is cut short or evidently damaged.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let kind = ImageKind::of(bytes)?;
        let blank = Self { kind, size: [0, 0], orientation: Orientation::default(), len: 0, structure: 0 };
        match kind {
            ImageKind::Jpeg => blank.with_jpeg_segments(bytes),
            ImageKind::Png => blank.with_png_chunks(bytes),
            ImageKind::Tiff => blank.with_tiff_directory(bytes),
        }
    }

    fn note_structure(&mut self, bytes: &[u8]) {
        self.structure = xxh3_64_with_seed(bytes, self.structure);
    }

    fn with_jpeg_segments(mut self, bytes: &[u8]) -> Option<Self> {
        const SEQUENTIAL_FRAMES: [u8; 2] = [0xc0, 0xc1];
        const HUFFMAN_TABLES: u8 = 0xc4;
        const END_OF_IMAGE: u8 = 0xd9;
        const START_OF_SCAN: u8 = 0xda;
        const EXIF: u8 = 0xe1;
        const COMMENT: u8 = 0xfe;
        let mut scans = 0;
        let mut is_sequential = false;
        let mut zeros_can_be_flat = false;
        let mut at = next_marker(bytes, 2)?;
        while bytes[at + 1] != END_OF_IMAGE {
            let marker = bytes[at + 1];
            let end = at + 2 + big_endian(bytes.get(at + 2..at + 4)?);
            let payload = bytes.get(at + 4..end)?;
            at = next_marker(bytes, end)?;
            self.note_structure(&[marker]);
            match marker {
                HUFFMAN_TABLES => zeros_can_be_flat |= ends_blocks_with_zeros(payload),
                0xc0..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf => {
                    self.size = [big_endian(payload.get(3..5)?), big_endian(payload.get(1..3)?)];
                    is_sequential = SEQUENTIAL_FRAMES.contains(&marker);
                    self.note_structure(payload);
                }
                START_OF_SCAN => {
                    scans += 1;
                    if scans == 1 && is_sequential && !zeros_can_be_flat && has_hole(&bytes[end..at]) {
                        return None;
                    }
                }
                EXIF if payload.starts_with(b"Exif\0\0") => {
                    self.orientation = exif_orientation(&payload[6..]).unwrap_or(self.orientation);
                }
                // FFmpeg takes hints on the range and on flipping from these.
                COMMENT => self.note_structure(payload),
                _ => {}
            }
        }
        (scans > 0).then_some(Self { len: at + 2, ..self })
    }

    fn with_tiff_directory(self, bytes: &[u8]) -> Option<Self> {
        let (width, height) = tiff::decoder::Decoder::new(Cursor::new(bytes)).ok()?.dimensions().ok()?;
        let orientation = exif_orientation(bytes).unwrap_or_default();
        Some(Self { size: [width as usize, height as usize], orientation, len: bytes.len(), ..self })
    }

    fn with_png_chunks(mut self, bytes: &[u8]) -> Option<Self> {
        const CHECKSUM: usize = 4;
        let mut at = PNG_SIGNATURE.len();
        loop {
            let (len, name) = bytes.get(at..at + 8)?.split_at(4);
            let payload = bytes[at + 8..].get(..big_endian(len))?;
            at += 8 + payload.len() + CHECKSUM;
            match name {
                b"IEND" => return (at <= bytes.len()).then_some(Self { len: at, ..self }),
                b"IDAT" => {}
                b"IHDR" => {
                    self.size = [big_endian(payload.get(..4)?), big_endian(payload.get(4..8)?)];
                    self.note_structure(payload);
                }
                b"eXIf" => self.orientation = exif_orientation(payload).unwrap_or(self.orientation),
                _ => self.note_structure(name),
            }
        }
    }
}

/// The offset of the next JPEG marker that starts a segment or ends the image.
fn next_marker(bytes: &[u8], from: usize) -> Option<usize> {
    let is_marker = |at: &usize| !matches!(bytes.get(at + 1), None | Some(0x00 | 0x01 | 0xd0..=0xd7 | 0xff));
    memchr::memchr_iter(0xff, bytes.get(from..)?).map(|offset| from + offset).find(is_marker)
}

/// Whether zero bits can mean "end of block" in luma. A flat area is then a run of zeros.
fn ends_blocks_with_zeros(mut tables: &[u8]) -> bool {
    const CHROMA_COEFFICIENTS: u8 = 0x11;
    const END_OF_BLOCK: u8 = 0;
    while let Some(([table, counts @ ..], rest)) = tables.split_first_chunk::<17>() {
        let is_for_coefficients = table >> 4 == 1;
        // The first symbol has the code that is all zeros.
        if is_for_coefficients && *table != CHROMA_COEFFICIENTS && rest.first() == Some(&END_OF_BLOCK) {
            return true;
        }
        tables = rest.get(counts.iter().map(|&count| usize::from(count)).sum()..).unwrap_or_default();
    }
    false
}

/// Zeros that a failed disk or download left. They decode without complaint, to whole blocks of one coefficient.
fn has_hole(scan: &[u8]) -> bool {
    scan.as_chunks::<32>().0.contains(&[0; 32])
}

/// From the first directory of a TIFF structure.
fn exif_orientation(tiff: &[u8]) -> Option<Orientation> {
    const ORIENTATION: usize = 0x0112;
    const ENTRY_LEN: usize = 12;
    let is_little_endian = tiff.starts_with(b"II");
    let number = |at: usize, len: usize| {
        let bytes = tiff.get(at..at + len)?;
        Some(if is_little_endian {
            bytes.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte))
        } else {
            big_endian(bytes)
        })
    };
    let directory = number(4, 4)?;
    let mut entries = (0..number(directory, 2)?).map(|entry| directory + 2 + entry * ENTRY_LEN);
    let entry = entries.find(|&entry| number(entry, 2) == Some(ORIENTATION))?;
    let code = number(entry + 8, 2)?;
    let flip = [matches!(code, 2 | 3 | 6 | 7), matches!(code, 3 | 4 | 7 | 8)];
    Some(Orientation { transpose: (5..=8).contains(&code), flip })
}
