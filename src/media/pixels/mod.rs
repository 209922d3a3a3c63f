//! From decoded planes to a tensor's memory, in one pass.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx2_bicubic;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod cutout;
mod kernel;
mod labels;
mod lanes;
mod levels;
mod matrix;
mod nonlinear;
mod packing;
mod picture;
mod resample;
mod streaming;
mod taps;
mod tone_map;
mod turn;
mod unscaled;
#[cfg(target_arch = "x86_64")]
mod windows;

pub(crate) use cutout::{cut_whole, cutout_len, whole_cutout_len};
pub(crate) use matrix::Matrix;
pub(crate) use picture::{ColorModel, Picture, Plane};
pub(crate) use tone_map::ToneMapper;
pub(crate) use turn::{turn_samples, turned};

use self::kernel::{ColorSteps, FramePlace, Painting};
use self::lanes::{LANES, Lanes, Portable};
use self::taps::{SourceAxis, Taps};
use crate::base::error::Result;
use crate::media::augment;
use crate::media::index::Orientation;
use crate::media::transform::{Axis, ColorMap, Element, Layout, Look, Normalization, Operation, PixelFormat};

/// Working memory, which any number of painters on one thread can share.
#[derive(Default)]
pub(crate) struct Scratch {
    kernel: kernel::Scratch,
    copies: [Vec<u8>; 3],
    levels: Vec<u8>,
    augmented_levels: Vec<u8>,
    augment: augment::Scratch,
    full_planes: [Vec<u8>; 3],
    unpacked: Vec<u8>,
    packer: packing::Packer,
    widest: Instructions,
}

/// Lets tests run the narrower kernels on any CPU.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
#[cfg_attr(not(test), allow(dead_code))]
enum Instructions {
    Portable,
    Avx2,
    #[default]
    Avx512,
}

/// Paints frames as one look shows them.
pub(crate) struct Painter {
    look: Look,
    format: PixelFormat,
    orientation: Orientation,
    /// For luma and for chroma, and the sources that they were made for.
    taps: Vec<([SourceAxis; 2], [Taps; 2])>,
    /// The video's frame at each position of the clip, if the look needs to know.
    frame_numbers: Vec<usize>,
}

impl Painter {
    pub fn new(look: Look, format: PixelFormat, orientation: Orientation) -> Self {
        Self { look, format, orientation, taps: Vec::new(), frame_numbers: Vec::new() }
    }

    /// Says which of the video's frames the clip has. A frame's noise depends on that, and not on its position.
    pub fn number_frames(&mut self, frames: &[usize]) {
        if !self.look.augmented.erasures.is_empty() {
            self.frame_numbers = frames.to_vec();
        }
    }

    pub fn look(&self) -> &Look {
        &self.look
    }

    pub fn format(&self) -> PixelFormat {
        self.format
    }

    pub fn shape(&self, frames: usize) -> [usize; 4] {
        self.format.shape(frames, self.look.size())
    }

    /// Writes every element of frame number `frame` of a clip.
    pub fn paint(&mut self, picture: &Picture, clip: &mut [u8], frame: usize, scratch: &mut Scratch) {
        if self.look.augmented.operations.is_empty() {
            self.resample(picture, clip, frame, scratch);
            self.erase(clip, frame);
        } else {
            self.paint_through_levels(picture, clip, frame, scratch);
        }
    }

    /// Fills a frame that shows nothing: with the colour of padding, or with the labels' value to ignore.
    pub fn paint_blank(&self, clip: &mut [u8], frame: usize, scratch: &mut Scratch) -> Result<()> {
        match self.look.labels {
            Some(_) => self.paint_samples(&[], clip, frame)?,
            None => self.paint_padding(clip, frame, scratch),
        }
        Ok(())
    }

    fn paint_padding(&self, clip: &mut [u8], frame: usize, scratch: &mut Scratch) {
        let padding = self.colors(self.look.padding_color.map(|level| [0.0, 0.0, 0.0, f32::from(level)]), None);
        run(Routine::Fused(self.whole_frame(padding, clip, frame, &mut scratch.kernel)), scratch.widest);
    }

    /// The bytes of a clip of this one frame.
    pub fn paint_alone(&mut self, picture: &Picture, scratch: &mut Scratch) -> Vec<u8> {
        let len = self.shape(1).iter().product::<usize>() * self.format.element.bytes();
        let mut bytes = vec![0; len];
        self.paint(picture, &mut bytes, 0, scratch);
        bytes
    }

    /// As [`paint`](Self::paint), without augmentation.
    fn resample(&mut self, picture: &Picture, clip: &mut [u8], frame: usize, scratch: &mut Scratch) {
        let [width, height] = self.look.size();
        let area = self.look.axes.each_ref().map(|axis| axis.content.clone());
        let sample_bytes = picture.sample_bytes();
        let widest = scratch.widest;
        let colors = self.colors(picture.to_rgb(), self.look.jitter);
        if self.takes_shortcut(picture) {
            let painting = self.whole_frame(colors, clip, frame, &mut scratch.kernel);
            return run(Routine::Unscaled(picture, painting), widest);
        }
        if area != [0..width, 0..height] {
            self.paint_padding(clip, frame, scratch);
        }
        if area.iter().any(|range| range.is_empty()) {
            return;
        }
        self.prepare_taps(picture);
        let planes = picture.planes.iter().zip(&mut scratch.copies).enumerate().map(|(number, (plane, copy))| {
            (readable(plane, sample_bytes, self.orientation.transpose, copy), &self.taps[number.min(1)].1)
        });
        let planes: Vec<_> = planes.collect();
        let whole = self.whole_frame(colors, clip, frame, &mut scratch.kernel);
        run(Routine::Fused(Painting { planes: &planes, sample_bytes, area, ..whole }), widest);
    }

    fn whole_frame<'a>(
        &self,
        colors: ColorSteps,
        clip: &'a mut [u8],
        frame: usize,
        scratch: &'a mut kernel::Scratch,
    ) -> Painting<'a> {
        let area = self.look.size().map(|side| 0..side);
        Painting { planes: &[], sample_bytes: 1, area, colors, target: self.target(clip, frame), scratch }
    }

    fn takes_shortcut(&self, picture: &Picture) -> bool {
        let is_plain_source =
            matches!(picture.model, ColorModel::YCbCr(..)) && (picture.depth, picture.planes[1].shift) == (8, [1, 1]);
        let is_whole =
            self.look.source_size == picture.planes[0].size && self.look.axes == self.look.source_size.map(Axis::whole);
        is_plain_source && is_whole && self.orientation == Orientation::default()
    }

    fn prepare_taps(&mut self, picture: &Picture) {
        for (number, plane) in picture.planes.iter().enumerate().take(2) {
            let sources = [0, 1].map(|upright| {
                let stored = upright ^ usize::from(self.orientation.transpose);
                SourceAxis {
                    nominal_len: self.look.source_size[upright],
                    len: picture.planes[0].size[stored],
                    is_reversed: self.orientation.flip[upright],
                    shift: plane.shift[stored],
                    siting: picture.chroma_siting[stored],
                }
            });
            if self.taps.get(number).is_none_or(|(known, _)| *known != sources) {
                self.taps.truncate(number);
                self.taps.push((
                    sources,
                    [0, 1].map(|axis| Taps::new(&self.look.axes[axis], self.look.filter, sources[axis])),
                ));
            }
        }
    }

    fn colors(&self, to_rgb: ColorMap, jitter: Option<ColorMap>) -> ColorSteps {
        let scaling = self.look.normalization.map_or([[1.0, 0.0]; 3], |normalization| self.scaling_of(normalization));
        ColorSteps { to_rgb, jitter, scaling, is_gray: self.format.is_gray }
    }

    /// A gain and an offset for each output channel.
    fn scaling_of(&self, normalization: Normalization) -> [[f32; 2]; 3] {
        let per_channel =
            |values: [f32; 3]| if self.format.is_gray { [values.iter().sum::<f32>() / 3.0; 3] } else { values };
        let mean = per_channel(normalization.mean);
        let std = per_channel(normalization.std);
        std::array::from_fn(|channel| [1.0 / (255.0 * std[channel]), -mean[channel] / std[channel]])
    }

    fn target<'a>(&self, clip: &'a mut [u8], frame: usize) -> FramePlace<'a> {
        let [width, height] = self.look.size();
        let channels = self.format.channels();
        let element = self.format.element;
        let plane = width * height;
        let elements = clip.len() / element.bytes();
        // The kernel's own checks add up offsets, which must not overflow.
        assert!(frame < elements / (plane * channels).max(1), "the clip has no frame {frame}");
        let frame_stride = if self.format.layout == Layout::Cthw { plane } else { plane * channels };
        let pixel_stride = if self.format.layout == Layout::Thwc { channels } else { 1 };
        let channel_stride = match self.format.layout {
            Layout::Cthw => elements / channels,
            Layout::Tchw => plane,
            Layout::Thwc => 1,
        };
        FramePlace {
            clip,
            element,
            offset: frame * frame_stride,
            channel_stride,
            row_stride: width * pixel_stride,
            pixel_stride,
        }
    }
}

/// Work that is compiled once for each kind of CPU.
enum Routine<'a> {
    Fused(Painting<'a>),
    Unscaled(&'a Picture<'a>, Painting<'a>),
    Levels(&'a [u8], Painting<'a>),
    /// Changes three planes of levels. With `is_gray`, the first then takes their grey.
    Augment {
        operations: &'a [Operation],
        levels: &'a mut [u8],
        size: [usize; 2],
        is_gray: bool,
        scratch: &'a mut augment::Scratch,
    },
}

impl Routine<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        match self {
            Self::Fused(painting) => kernel::paint(lanes, painting),
            Self::Levels(levels, painting) if painting.sample_bytes == 1 => {
                kernel::paint_levels::<L, 1>(lanes, levels, painting)
            }
            Self::Levels(levels, painting) => kernel::paint_levels::<L, 4>(lanes, levels, painting),
            Self::Unscaled(
                picture,
                Painting { target, colors: ColorSteps { jitter: None, is_gray: false, .. }, .. },
            ) if target.element == Element::U8 => unscaled::paint_bytes(lanes, picture, target),
            Self::Unscaled(picture, painting) if streaming::suits(&painting) => {
                streaming::paint(lanes, picture, painting)
            }
            Self::Unscaled(picture, painting) => unscaled::paint(lanes, picture, painting),
            Self::Augment { operations, levels, size, is_gray, scratch } => {
                for &operation in operations {
                    augment::apply(lanes, operation, levels, size, scratch);
                }
                if is_gray {
                    augment::keep_gray(levels);
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn run(routine: Routine, widest: Instructions) {
    let avx2 = avx2::Avx2::detect().filter(|_| widest >= Instructions::Avx2);
    let avx512 = avx512::Avx512::detect().filter(|_| widest >= Instructions::Avx512);
    match (routine, avx512, avx2) {
        (Routine::Fused(painting), Some(avx512), _) if avx512::Avx512::suits(&painting) => avx512.paint(painting),
        (routine, _, Some(avx2)) => avx2.run(routine),
        (routine, ..) => routine.run(Portable),
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn run(routine: Routine, _: Instructions) {
    routine.run(Portable);
}

/// These two can differ in the last bit.
pub(crate) fn kernel_name() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if avx2::Avx2::detect().is_some() {
        return "avx2";
    }
    "portable"
}

/// The plane itself or, if it lies on its side or is narrower than a vector, a copy that does not.
fn readable<'a>(plane: &Plane<'a>, sample_bytes: usize, transpose: bool, copy: &'a mut Vec<u8>) -> Plane<'a> {
    if !transpose && plane.size[0] >= LANES {
        return *plane;
    }
    let [width, height] = if transpose { [plane.size[1], plane.size[0]] } else { plane.size };
    let size = [width.max(LANES), height];
    let stride = size[0] * sample_bytes;
    copy.resize(stride * height, 0);
    match sample_bytes {
        _ if !transpose => {
            for (y, row) in copy.chunks_exact_mut(stride).enumerate() {
                row[..width * sample_bytes].copy_from_slice(plane.row(y));
            }
        }
        1 => copy_transposed::<1>(plane, copy, stride),
        _ => copy_transposed::<2>(plane, copy, stride),
    }
    Plane::packed(copy, stride, size, plane.shift)
}

/// In strips, so that the source rows being read stay in the cache.
fn copy_transposed<const BYTES: usize>(source: &Plane, copy: &mut [u8], stride: usize) {
    const STRIP: usize = 64;
    let source_rows: Vec<&[[u8; BYTES]]> = (0..source.size[1]).map(|y| source.row(y).as_chunks().0).collect();
    for (strip, source_rows) in source_rows.chunks(STRIP).enumerate() {
        for (y, row) in copy.chunks_exact_mut(stride).enumerate() {
            for (sample, source_row) in row.as_chunks_mut().0[strip * STRIP..].iter_mut().zip(source_rows) {
                *sample = source_row[y];
            }
        }
    }
}

#[cfg(test)]
mod tests;
