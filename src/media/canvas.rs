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
        if let Content::Shot(Shot { frames, look, format, .. }) = &content {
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

    /// Paints the frames that show nothing. An output that has nothing else to show is then filled.
    pub fn put_blanks(&mut self, has_video: bool) -> Result<()> {
        if let (Content::Shot(shot), Some(painter)) = (&self.content, &self.painter) {
            for frame in (0..shot.blanks.len()).filter(|&frame| shot.blanks[frame]) {
                painter.paint_blank(self.array.bytes_mut()?, frame, &mut Scratch::default())?;
            }
        }
        if !has_video {
            self.outcome = Some(self.put_sound(None));
        }
        Ok(())
    }

    /// For each of the output's frames. One that is blank is not damaged.
    pub fn damage_by_place(&self) -> Vec<bool> {
        let mut damaged = self.damaged.iter().copied();
        match &self.content {
            Content::Shot(Shot { blanks, .. }) if !blanks.is_empty() => {
                blanks.iter().map(|&is_blank| !is_blank && damaged.next() == Some(true)).collect()
            }
            _ => damaged.collect(),
        }
    }

    /// The output's frame that shows the content's at this position.
    pub fn place_of(&self, position: usize) -> usize {
        let Content::Shot(Shot { blanks, .. }) = &self.content else { return position };
        (0..blanks.len()).filter(|&frame| !blanks[frame]).nth(position).unwrap_or(position)
    }

    pub fn put_picture(
        &mut self,
        position: usize,
        picture: &Picture,
        is_damaged: bool,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let place = self.place_of(position);
        let Some(painter) = &mut self.painter else { return Ok(()) };
        self.damaged[position] = is_damaged;
        match painter.look().labels {
            // Another frame's labels would be wrong ones.
            Some(_) if is_damaged => return painter.paint_blank(self.array.bytes_mut()?, place, scratch),
            Some(_) => return painter.paint_labels(picture, self.array.bytes_mut()?, place, scratch),
            None => {}
        }
        if picture.depth > 8 && painter.look().augmented.moves_exact_values() {
            let message = "rand_augment would round its values to 8 bits: make it a view of labels, with labels_for";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        match self.paints_as_cached {
            true => painter.paint_as_cut(picture, self.array.bytes_mut()?, place, scratch),
            false => painter.paint(picture, self.array.bytes_mut()?, place, scratch),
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
        let place = self.place_of(position);
        let (painter, clip) = (self.painter.as_mut()?, self.array.bytes_mut().ok()?);
        match is_damaged && painter.look().labels.is_some() {
            true => painter.paint_blank(clip, place, scratch).ok(),
            false => painter.paint_cutout(cutout, clip, place, scratch),
        }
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
