//! Decodes the frames of a folder of images, or the one frame of an image.

use std::collections::HashMap;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::source::{FrameFiles, Latency, Storage};
use crate::media::av::{self, DecoderSettings, Frame, ImageDecoder};
use crate::media::bitstream::{ImageKind, ImageOutline};
use crate::media::index::{Orientation, Timeline, VideoIndex};

pub(super) struct ImageReader {
    storage: Arc<dyn Storage>,
    /// `None` if the storage is itself the one image.
    files: Option<Arc<FrameFiles>>,
    limits: Limits,
    latency: Arc<Latency>,
    decoder: ImageDecoder,
    bytes: Vec<u8>,
    /// The files that were read ahead, by frame.
    warmed: HashMap<usize, Vec<u8>>,
    pub frames_decoded: u64,
}

/// Whether a file starts as an image does. A video of such images does so too.
pub(super) fn starts_as_image(storage: &dyn Storage) -> Result<bool> {
    let mut start = [0; 8];
    storage.read_fully(0, &mut start)?;
    Ok(ImageKind::of(&start).is_some())
}

impl ImageReader {
    pub fn new(
        storage: Arc<dyn Storage>,
        files: Option<Arc<FrameFiles>>,
        settings: DecoderSettings<'static>,
        latency: Arc<Latency>,
    ) -> Self {
        let decoder = ImageDecoder::new(settings);
        let limits = settings.limits;
        Self { storage, files, limits, latency, decoder, bytes: Vec::new(), warmed: HashMap::new(), frames_decoded: 0 }
    }

    /// Reads these frames' files now, as far as there is room.
    pub fn warm(&mut self, frames: impl Iterator<Item = usize>) -> Result<()> {
        const MOST_BYTES: usize = 16 << 20;
        let mut held: usize = self.warmed.values().map(Vec::len).sum();
        for frame in frames {
            if held < MOST_BYTES && !self.warmed.contains_key(&frame) && self.read(frame)? {
                held += self.bytes.len();
                self.warmed.insert(frame, std::mem::take(&mut self.bytes));
            }
        }
        Ok(())
    }

    /// The first image that can be decoded gives the video its size.
    pub fn index(&mut self, fps: f64) -> Result<VideoIndex> {
        let frame_count = self.files.as_ref().map_or(1, |files| files.frame_count);
        self.limits.check_frame_count(frame_count)?;
        let mut present = vec![self.files.is_none(); frame_count];
        for (frame, _) in self.files.iter().flat_map(|files| &files.files) {
            present[*frame] = true;
        }
        for frame in (0..frame_count).filter(|&frame| present[frame]) {
            if let Some((picture, outline)) = self.decode(frame)? {
                let codec_name = outline.kind.codec_name();
                let timeline = Timeline::of_images(&present, av::frame_period(fps));
                return Ok(VideoIndex::of_images(codec_name, picture.size(), outline.orientation, timeline));
            }
        }
        Err(Error::data(match self.files {
            Some(_) => "none of the folder's images can be decoded as JPEG, PNG or TIFF",
            None => "the image is cut short, damaged, or of a kind that FFmpeg cannot decode",
        }))
    }

    /// The picture, lying so that `orientation` turns it upright. `None` if it is missing or damaged.
    pub fn picture(&mut self, orientation: Orientation, frame: usize) -> Result<Option<Arc<Frame>>> {
        let Some((mut picture, outline)) = self.decode(frame)? else { return Ok(None) };
        self.frames_decoded += 1;
        picture.turn(outline.orientation.relative_to(orientation));
        Ok(Some(Arc::new(picture)))
    }

    fn decode(&mut self, frame: usize) -> Result<Option<(Frame, ImageOutline)>> {
        if !self.read(frame)? {
            return Ok(None);
        }
        let Some(outline) = ImageOutline::read(&self.bytes) else { return Ok(None) };
        Ok(self.decoder.decode(&self.bytes, &outline)?.map(|picture| (picture, outline)))
    }

    /// Fills `bytes`. `false` if the frame has no file.
    fn read(&mut self, frame: usize) -> Result<bool> {
        /// Room for 16-bit RGBA that does not compress, and for metadata.
        const MOST_BYTES_OF_A_PIXEL: u64 = 9;
        const MOST_OTHER_BYTES: u64 = 16 << 20;
        if let Some(bytes) = self.warmed.remove(&frame) {
            self.bytes = bytes;
            return Ok(true);
        }
        let in_folder;
        let image = match (&self.files, self.storage.images()) {
            (Some(files), Some(folder)) => {
                let Some(name) = files.name_of(frame) else { return Ok(false) };
                let Some(image) = self.latency.time(|| folder.open(name))? else { return Ok(false) };
                in_folder = image;
                &*in_folder
            }
            _ => &*self.storage,
        };
        let longest = self.limits.frame_pixels.saturating_mul(MOST_BYTES_OF_A_PIXEL).saturating_add(MOST_OTHER_BYTES);
        self.bytes.resize(image.len().min(longest) as usize, 0);
        let count = image.read_fully(0, &mut self.bytes)?;
        self.bytes.truncate(count);
        Ok(true)
    }
}
