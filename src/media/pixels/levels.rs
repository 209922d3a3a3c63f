//! Painting by way of levels from 0 to 255, which is the form that augmentation changes and the clip cache keeps.

use half::{bf16, f16};

use super::kernel::{FramePlace, Painting};
use super::picture::Picture;
use super::{Painter, Routine, Scratch, run};
use crate::media::augment::Noise;
use crate::media::transform::{Element, IMAGENET, Layout, Look, PixelFormat};

/// How a look's levels are held: a plane for each channel. Operations need all three, even for a grey output.
pub(super) fn levels_format(look: &Look, output: PixelFormat, element: Element) -> PixelFormat {
    let is_gray = output.is_gray && look.augmented.operations.is_empty();
    PixelFormat { is_gray, element, layout: Layout::Tchw }
}

impl Painter {
    pub(super) fn levels_len(&self, element: Element) -> usize {
        levels_format(&self.look, self.format, element).shape(1, self.look.size()).iter().product::<usize>()
            * element.bytes()
    }

    /// Writes the frame as it is before augmenting and normalising.
    pub(super) fn write_levels(
        &mut self,
        picture: &Picture,
        element: Element,
        levels: &mut [u8],
        scratch: &mut Scratch,
    ) {
        let format = self.format;
        self.format = levels_format(&self.look, format, element);
        let normalization = self.look.normalization.take();
        self.resample(picture, levels, 0, scratch);
        self.format = format;
        self.look.normalization = normalization;
    }

    pub(super) fn paint_through_levels(
        &mut self,
        picture: &Picture,
        clip: &mut [u8],
        frame: usize,
        scratch: &mut Scratch,
    ) {
        let mut levels = std::mem::take(&mut scratch.levels);
        levels.resize(self.levels_len(Element::U8), 0);
        self.write_levels(picture, Element::U8, &mut levels, scratch);
        self.paint_levels(&levels, Element::U8, clip, frame, scratch);
        scratch.levels = levels;
    }

    /// Does all that remains to be done to what [`write_levels`](Self::write_levels) gave. Operations take only bytes.
    pub(super) fn paint_levels(
        &self,
        levels: &[u8],
        element: Element,
        clip: &mut [u8],
        frame: usize,
        scratch: &mut Scratch,
    ) {
        let size @ [width, height] = self.look.size();
        let is_gray = self.format.is_gray;
        let operations = &self.look.augmented.operations[..];
        let mut levels = levels;
        if !operations.is_empty() {
            let augmented = &mut scratch.augmented_levels;
            augmented.clear();
            augmented.extend_from_slice(levels);
            let routine =
                Routine::Augment { operations, levels: augmented, size, is_gray, scratch: &mut scratch.augment };
            run(routine, scratch.widest);
            levels = &augmented[..width * height * self.format.channels()];
        }
        let whole = self.whole_frame(self.colors(Default::default(), None), clip, frame, &mut scratch.kernel);
        let painting = Painting { sample_bytes: element.bytes(), ..whole };
        run(Routine::Levels(levels, painting), scratch.widest);
        self.erase(clip, frame);
    }

    /// Fills the look's erased boxes in a frame that is otherwise finished.
    pub(super) fn erase(&self, clip: &mut [u8], frame: usize) {
        for erasure in self.look.augmented.erasures.iter().filter(|erasure| !erasure.columns.is_empty()) {
            let mut target = self.target(clip, frame);
            let mut noise = Noise::new(erasure.noise_seed, self.frame_numbers.get(frame).copied().unwrap_or(frame));
            let mut values = vec![0.0; erasure.columns.len()];
            for channel in 0..self.format.channels() {
                let [gain, offset] = self.scaling_of(IMAGENET)[channel];
                let start = channel * target.channel_stride + erasure.columns.start * target.pixel_stride;
                for y in erasure.rows.clone() {
                    noise.fill(&mut values);
                    if self.look.normalization.is_none() {
                        values.iter_mut().for_each(|value| *value = ((*value - offset) / gain).clamp(0.0, 255.0));
                    }
                    let first = target.offset + start + y * target.row_stride;
                    store_row(&mut target, first, &values);
                }
            }
        }
    }
}

fn store_row(target: &mut FramePlace, first: usize, values: &[f32]) {
    fn store<const BYTES: usize>(target: &mut FramePlace, first: usize, values: impl Iterator<Item = [u8; BYTES]>) {
        let places = target.clip.as_chunks_mut::<BYTES>().0[first..].iter_mut().step_by(target.pixel_stride);
        for (place, bytes) in places.zip(values) {
            *place = bytes;
        }
    }
    let values = values.iter().copied();
    match target.element {
        Element::U8 => store(target, first, values.map(|value| [(value + 0.5) as u8])),
        Element::F16 => store(target, first, values.map(|value| f16::from_f32(value).to_ne_bytes())),
        Element::Bf16 => store(target, first, values.map(|value| bf16::from_f32(value).to_ne_bytes())),
        Element::F32 => store(target, first, values.map(f32::to_ne_bytes)),
    }
}
