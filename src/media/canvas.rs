//! One output while it is filled: the only way by which pixels and sound reach an array.

use super::content::{Content, Shot};
use super::decode::Sound;
use super::index::Orientation;
use super::pixels::{Painter, Picture, Scratch};
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind, Result};

pub(crate) struct Canvas {
    pub content: Content,
    pub array: Array,
    /// For a shot.
    pub painter: Option<Painter>,
    /// For each frame, or once for audio.
    pub damaged: Vec<bool>,
    /// It is audio of a video that has none.
    pub is_absent: bool,
    /// With a clip cache, a frame must not show whether it came from there.
    pub paints_as_cached: bool,
    /// `None` while it is to be filled. Audio can fail by itself, whereas a frame fails the whole pass.
    pub outcome: Option<Result<()>>,
}

impl Canvas {
    /// `array` has the content's shape and type. One of the `spare` painters is taken if it has the same look, which
    /// saves working out its taps.
    pub fn new(content: Content, array: Array, orientation: Orientation, spare: &mut Vec<Painter>) -> Self {
        let mut painter = None;
        if let Content::Shot(Shot { frames, look, format }) = &content {
            let same = spare.extract_if(.., |other| other.look() == look && other.format() == *format).next();
            painter
                .insert(same.unwrap_or_else(|| Painter::new(look.clone(), *format, orientation)))
                .number_frames(frames);
        }
        let damaged = vec![false; content.frames().len()];
        Self { content, array, painter, damaged, is_absent: false, paints_as_cached: false, outcome: None }
    }

    pub fn is_pending(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn put_picture(
        &mut self,
        position: usize,
        picture: &Picture,
        is_damaged: bool,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Some(painter) = &mut self.painter else { return Ok(()) };
        if picture.depth > 8 && painter.look().augmented.moves_exact_values() {
            let message = "rand_augment would round its values to 8 bits: drop that from the view that it follows";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.damaged[position] = is_damaged;
        match self.paints_as_cached {
            true => painter.paint_as_cut(picture, self.array.bytes_mut()?, position, scratch),
            false => painter.paint(picture, self.array.bytes_mut()?, position, scratch),
        }
        Ok(())
    }

    /// For a frame from the clip cache. `None` if that is malformed.
    pub fn put_cutout(
        &mut self,
        position: usize,
        cutout: &[u8],
        is_damaged: bool,
        scratch: &mut Scratch,
    ) -> Option<()> {
        self.damaged[position] = is_damaged;
        self.painter.as_mut()?.paint_cutout(cutout, self.array.bytes_mut().ok()?, position, scratch)
    }

    /// Takes what was read for an excerpt. `None` gives silence.
    pub fn put_sound(&mut self, sound: Option<&Sound>) -> Result<()> {
        let Content::Audio(excerpt) = &self.content else { return Ok(()) };
        self.is_absent = sound.is_none();
        self.damaged = vec![sound.is_some_and(|sound| sound.is_damaged)];
        let samples: &mut [f32] = bytemuck::cast_slice_mut(self.array.bytes_mut()?);
        for (channel, output) in samples.chunks_exact_mut(excerpt.len.max(1)).enumerate() {
            excerpt.arrange(sound.and_then(|sound| sound.channels.get(channel)).map_or(&[], Vec::as_slice), output);
        }
        Ok(())
    }
}
