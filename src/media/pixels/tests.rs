//! The kernels against each other, and against a plain per-pixel version, on random pictures.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Instructions::{Avx2, Avx512, Portable};
use super::*;
use crate::base::array::{Allocator, Array, Heap};
use crate::base::draws::{Purpose, Seed};
use crate::media::transform::{Filter, Transform};

struct Example {
    samples: Vec<Vec<u8>>,
    size: [usize; 2],
    shift: [u8; 2],
    depth: u8,
    orientation: Orientation,
    siting: [f64; 2],
}

impl Example {
    fn new(random: &mut ChaCha8Rng) -> Self {
        let size = [0; 2].map(|_| random.random_range(1..70));
        let shift = [0; 2].map(|_| random.random_range(0..3));
        let orientation = Orientation { transpose: random.random(), flip: [random.random(), random.random()] };
        let mut example = Self {
            samples: Vec::new(),
            size,
            shift,
            depth: [8, 8, 10][random.random_range(0..3)],
            orientation,
            siting: [0.0, 0.5],
        };
        for number in 0..3 {
            let [width, height] = example.plane_size(number);
            let bytes = example.bytes();
            let highest = |at: usize| if at % bytes == 1 { 3 } else { 255 };
            example.samples.push((0..width * height * bytes).map(|at| random.random_range(0..=highest(at))).collect());
        }
        example
    }

    fn bytes(&self) -> usize {
        usize::from(self.depth).div_ceil(8)
    }

    fn plane_size(&self, number: usize) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(1 << if number == 0 { 0 } else { self.shift[axis] }))
    }

    fn upright_size(&self) -> [usize; 2] {
        if self.orientation.transpose { [self.size[1], self.size[0]] } else { self.size }
    }

    fn paint(&self, transform: &Transform, format: PixelFormat, widest: Instructions) -> Vec<u8> {
        self.paint_clip(transform, format, widest, 1).bytes().to_vec()
    }

    /// The last frame of a clip. The others are zeros.
    fn paint_clip(&self, transform: &Transform, format: PixelFormat, widest: Instructions, frames: usize) -> Array {
        let plane = |number: usize| {
            let size = self.plane_size(number);
            let shift = if number == 0 { [0, 0] } else { self.shift };
            Plane::packed(&self.samples[number], size[0] * self.bytes(), size, shift)
        };
        let model = ColorModel::YCbCr(0.2126, 0.0722);
        let picture = Picture {
            planes: (0..3).map(plane).collect(),
            depth: self.depth,
            model,
            full_range: false,
            chroma_siting: self.siting,
            is_deep: false,
        };
        let look =
            Look::new(transform, self.upright_size(), 1.0, 0, &mut Seed::default().draws(Purpose::Transform, 0, 0))
                .unwrap();
        let mut painter = Painter::new(look, format, self.orientation);
        let mut clip = Heap.allocate(&painter.shape(frames), format.element.into()).unwrap();
        painter.paint(&picture, clip.bytes_mut().unwrap(), frames - 1, &mut Scratch { widest, ..Scratch::default() });
        clip
    }

    /// BT.709 as the standard writes it, with chroma interpolated linearly.
    fn rgb_at(&self, upright: [usize; 2]) -> [f64; 3] {
        let unflipped = [0, 1].map(|axis| {
            if self.orientation.flip[axis] { self.upright_size()[axis] - 1 - upright[axis] } else { upright[axis] }
        });
        let [x, y] = if self.orientation.transpose { [unflipped[1], unflipped[0]] } else { unflipped };
        let sample = |number: usize, x: usize, y: usize| {
            let [width, height] = self.plane_size(number);
            let bytes =
                &self.samples[number][(y.min(height - 1) * width + x.min(width - 1)) * self.bytes()..][..self.bytes()];
            bytes.iter().rev().fold(0.0, |value, &byte| value * 256.0 + f64::from(byte))
                / f64::from(1 << (self.depth - 8))
        };
        let [across, down] = self.shift.map(|shift| f64::from(1 << shift));
        let u = x as f64 / across;
        let v = ((y as f64 + 0.5) / down - 0.5).max(0.0);
        let row = |number, y| {
            sample(number, u as usize, y) * (1.0 - u.fract()) + sample(number, u as usize + 1, y) * u.fract()
        };
        let [cb, cr] = [1, 2].map(|number| {
            (row(number, v as usize) * (1.0 - v.fract()) + row(number, v as usize + 1) * v.fract() - 128.0) / 224.0
        });
        let luma = (sample(0, x, y) - 16.0) / 219.0;
        [luma + 1.5748 * cr, luma - 0.187324 * cb - 0.468124 * cr, luma + 1.8556 * cb]
            .map(|value| (value * 255.0).clamp(0.0, 255.0))
    }
}

fn values(bytes: &[u8], element: Element) -> Vec<f32> {
    let value = |bytes: &[u8]| match element {
        Element::U8 => f32::from(bytes[0]),
        Element::F16 => half::f16::from_ne_bytes([bytes[0], bytes[1]]).to_f32(),
        Element::Bf16 => half::bf16::from_ne_bytes([bytes[0], bytes[1]]).to_f32(),
        Element::F32 => f32::from_ne_bytes(bytes.try_into().unwrap()),
    };
    bytes.chunks(element.bytes()).map(value).collect()
}

#[test]
fn the_simd_and_portable_kernels_agree() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for case in 0..1500 {
        let example = Example::new(&mut random);
        let [(x, width), (y, height)] = example.upright_size().map(|side| {
            let offset = random.random_range(0..side);
            (offset, random.random_range(1..=side - offset))
        });
        let cropped = Transform::new().crop(x, y, (width, height));
        let size = (random.random_range(1..50), random.random_range(1..50));
        let filter =
            [Filter::Bilinear, Filter::BilinearNoAntialias, Filter::Bicubic, Filter::Area, Filter::Nearest][case % 5];
        let transform = match random.random_range(0..4) {
            0 => cropped,
            1 => cropped.letterbox(size).color_jitter(0.3, 0.3, 0.3),
            _ => cropped.resize(size),
        };
        let transform = transform.random_flip(f64::from(random.random::<bool>())).filter(filter);
        let (element, rounding) =
            [(Element::F32, 0.01), (Element::U8, 1.0), (Element::F16, 0.125), (Element::Bf16, 1.0)][case % 4];
        let format = PixelFormat {
            is_gray: case % 7 == 0,
            element,
            layout: [Layout::Cthw, Layout::Tchw, Layout::Thwc][case % 3],
        };
        let [widest, fast, portable] =
            [Avx512, Avx2, Portable].map(|it| values(&example.paint(&transform, format, it), element));
        assert!(widest == fast, "case {case}: {transform:?}");
        assert!(fast.iter().zip(&portable).all(|(a, b)| (a - b).abs() <= rounding), "case {case}: {transform:?}");
    }
}

#[test]
fn every_orientation_depth_and_subsampling_equals_the_standards_formula() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for case in 0..300 {
        let example = Example::new(&mut random);
        let format = PixelFormat { is_gray: false, element: Element::F32, layout: Layout::Thwc };
        let painted =
            values(&example.paint(&Transform::new(), format, [Portable, Avx2, Avx512][case % 3]), Element::F32);
        let [width, _] = example.upright_size();
        for (at, pixel) in painted.chunks(3).enumerate() {
            let expected = example.rgb_at([at % width, at / width]);
            assert!(
                pixel.iter().zip(expected).all(|(got, wanted)| (f64::from(*got) - wanted).abs() < 0.01),
                "case {case}: {pixel:?}, not {expected:?}"
            );
        }
    }
}

#[test]
fn the_shortcuts_for_whole_frames_equal_the_kernel_but_for_rounding_to_bytes() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let examples =
        std::iter::repeat_with(|| Example::new(&mut random)).filter(|it| (it.depth, it.shift) == (8, [1, 1]));
    for (case, example) in examples.take(180).enumerate() {
        let siting = [case % 3, case / 3 % 3].map(|halves| halves as f64 / 2.0);
        let example = Example { orientation: Orientation::default(), siting, ..example };
        let layout = [Layout::Cthw, Layout::Thwc][case % 2];
        let paint = |element, widest| {
            values(&example.paint(&Transform::new(), PixelFormat { is_gray: false, element, layout }, widest), element)
        };
        assert_eq!(paint(Element::U8, Avx512), paint(Element::U8, Portable));
        // A mirrored picture goes through the kernel.
        let format = PixelFormat { is_gray: case % 5 == 0, element: Element::F32, layout };
        let mirrored = values(&example.paint(&Transform::new().random_flip(1.0), format, Avx512), Element::F32);
        let channels = if layout == Layout::Thwc { format.channels() } else { 1 };
        let rows = mirrored.chunks(example.size[0] * channels);
        let kernel: Vec<f32> = rows.flat_map(|row| row.chunks(channels).rev().flatten()).copied().collect();
        assert_eq!(values(&example.paint(&Transform::new(), format, Avx512), Element::F32), kernel, "case {case}");
        assert!(
            paint(Element::U8, Avx512).iter().zip(paint(Element::F32, Avx512)).all(|(a, b)| (a - b).abs() < 0.62),
            "case {case}"
        );
    }
}

#[test]
fn augmentation_gives_the_same_levels_on_every_cpu() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    for case in 0..200 {
        let size = [random.random_range(1..70), random.random_range(1..20)];
        let is_harsh = case % 2 == 0;
        let level = |_| if is_harsh { 255 * random.random_range(0..2) } else { random.random() };
        let frame: Vec<u8> = (0..3 * size[0] * size[1]).map(level).collect();
        let amount = random.random_range(-0.5..0.5);
        let operation = match case % 5 {
            0 => Operation::rotation(amount * 360.0, size),
            axis @ (1 | 2) => Operation::shear(axis - 1, amount),
            axis => Operation::translation(axis - 3, amount, size),
        };
        let [fast, portable] = [Avx2, Portable].map(|widest| {
            let mut levels = frame.clone();
            let scratch = &mut augment::Scratch::default();
            run(
                Routine::Augment { operations: &[operation], levels: &mut levels, size, is_gray: false, scratch },
                widest,
            );
            levels
        });
        assert!(fast == portable, "case {case}");
    }
}

#[test]
fn wide_pictures_at_any_scale_have_the_same_values_with_avx512() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for case in 0..60 {
        let mut example = Example { size: [random.random_range(60..330), 6], depth: 8, ..Example::new(&mut random) };
        let len = |number| example.plane_size(number).iter().product();
        example.samples = (0..3).map(|number| (0..len(number)).map(|_| random.random()).collect()).collect();
        let transform =
            Transform::new().resize((random.random_range(30..200), random.random_range(1..9))).random_flip(0.5);
        let format = PixelFormat { is_gray: false, element: Element::F32, layout: Layout::Cthw };
        assert!(example.paint(&transform, format, Avx512) == example.paint(&transform, format, Avx2), "case {case}");
    }
}

#[test]
fn a_clip_that_is_stored_past_the_caches_has_the_same_values() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let examples = std::iter::repeat_with(|| Example::new(&mut random)).filter(|it| it.depth == 8);
    for (case, example) in examples.take(12).enumerate() {
        let resized = Transform::new().resize((48, 32)).normalize(crate::KINETICS);
        let transform = if case % 2 == 0 { resized } else { resized.random_grayscale(1.0) };
        let format = PixelFormat { is_gray: false, element: Element::F32, layout: Layout::Tchw };
        let alone = example.paint(&transform, format, Avx2);
        assert!(example.paint_clip(&transform, format, Avx512, 256).bytes().ends_with(&alone), "case {case}");
    }
}
