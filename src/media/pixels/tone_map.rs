//! From HLG or PQ to BT.709, in a pass before the kernel. It does what this chain of FFmpeg's filters does:
//!
//! `zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0:peak=10,zscale=t=bt709`
//!
//! Light is counted in units of 100 cd/m². Each step is a plain loop over a row, so that the compiler vectorises the
//! arithmetic, and the two transfer curves are tables.

use super::matrix::{Mix, to_bt709_primaries};
use super::picture::{Picture, Plane};
use crate::base::hdr::Hdr;
use crate::base::process::PerProcess;

/// The light that becomes white.
const PEAK: f32 = 10.0;
const SIGNAL_STEPS: usize = 1 << 14;
const ROOT_STEPS: usize = 1 << 12;

/// By the coded signal.
static HLG_LIGHT: PerProcess<Box<[f32; SIGNAL_STEPS]>> = PerProcess::new(|| table(|signal| hlg_light(signal) as f32));
static PQ_LIGHT: PerProcess<Box<[f32; SIGNAL_STEPS]>> = PerProcess::new(|| table(|signal| pq_light(signal) as f32));
/// The signal for a display of BT.1886, by the square root of its light: near black the curve itself is too steep.
static SDR_SIGNAL: PerProcess<Box<[[u8; 2]; ROOT_STEPS]>> =
    PerProcess::new(|| table(|root| ((root.powf(2.0 / 2.4) * 65_535.0).round() as u16).to_le_bytes()));

fn table<T, const STEPS: usize>(curve: impl Fn(f64) -> T) -> Box<[T; STEPS]> {
    Box::new(std::array::from_fn(|step| curve(step as f64 / (STEPS - 1) as f64)))
}

/// On a display of 1,000 cd/m². As in zscale, the system gamma applies to each channel.
fn hlg_light(signal: f64) -> f64 {
    const A: f64 = 0.178_832_77;
    const B: f64 = 0.284_668_92;
    const C: f64 = 0.559_910_73;
    let scene = if signal <= 0.5 { signal * signal / 3.0 } else { (((signal - C) / A).exp() + B) / 12.0 };
    10.0 * scene.powf(1.2)
}

fn pq_light(signal: f64) -> f64 {
    const M1: f64 = 2610.0 / 16_384.0;
    const M2: f64 = 2523.0 / 32.0;
    const C1: f64 = 3424.0 / 4096.0;
    const C2: f64 = 2413.0 / 128.0;
    const C3: f64 = 2392.0 / 128.0;
    let power = signal.powf(1.0 / M2);
    100.0 * ((power - C1).max(0.0) / (C2 - C3 * power)).powf(1.0 / M1)
}

/// John Hable's filmic curve, divided by its argument.
#[inline(always)]
fn hable_gain(light: f32) -> f32 {
    const SHOULDER: f32 = 0.15;
    const LINEAR: f32 = 0.5;
    const ANGLE: f32 = 0.1;
    const TOE: f32 = 0.2;
    const TOE_TOP: f32 = 0.02;
    const TOE_BOTTOM: f32 = 0.3;
    let above = light * (SHOULDER * (TOE_BOTTOM - TOE_TOP)) + LINEAR * (ANGLE * TOE_BOTTOM - TOE_TOP);
    above / (TOE_BOTTOM * (light * (light * SHOULDER + LINEAR) + TOE * TOE_BOTTOM))
}

/// Working memory, and that of the result.
#[derive(Default)]
pub(crate) struct ToneMapper {
    rgb_planes: [Vec<u8>; 3],
    /// A row of samples, and then of light.
    values: [Vec<f32>; 3],
    /// A row of places in a table.
    steps: [Vec<u32>; 3],
    subsampled: Vec<f32>,
}

impl ToneMapper {
    /// The picture in 16-bit RGB. `primaries` is their code in H.273.
    pub fn map(&mut self, picture: &Picture, hdr: Hdr, primaries: i32) -> Picture<'_> {
        let light = if hdr == Hdr::Hlg { &HLG_LIGHT } else { &PQ_LIGHT };
        self.map_fastest(picture, light, to_bt709_primaries(primaries));
        Picture::of_16_bit_rgb(&self.rgb_planes, picture.planes[0].size)
    }

    /// The result is the same on every CPU.
    fn map_fastest(&mut self, picture: &Picture, light: &[f32; SIGNAL_STEPS], gamut: Mix) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has AVX2.
            return unsafe { self.map_with_avx2(picture, light, gamut) };
        }
        self.map_rows(picture, light, gamut);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn map_with_avx2(&mut self, picture: &Picture, light: &[f32; SIGNAL_STEPS], gamut: Mix) {
        self.map_rows(picture, light, gamut);
    }

    #[inline(always)]
    fn map_rows(&mut self, picture: &Picture, light: &[f32; SIGNAL_STEPS], gamut: Mix) {
        let [width, height] = picture.planes[0].size;
        let to_signal = picture.to_rgb().map(|row| row.map(|weight| weight / 255.0));
        let sdr_signal = &**SDR_SIGNAL;
        for channel in 0..3 {
            self.rgb_planes[channel].resize(2 * width * height, 0);
            // Subsampled planes are widened in whole groups.
            self.values[channel].resize(width.next_multiple_of(4), 0.0);
            self.steps[channel].resize(width, 0);
        }
        for y in 0..height {
            for (plane, values) in picture.planes.iter().cycle().zip(&mut self.values) {
                read_row(picture, plane, y, &mut self.subsampled, values);
            }
            for ([from_first, from_second, from_third, offset], steps) in to_signal.iter().zip(&mut self.steps) {
                let [first, second, third] = &self.values;
                for (step, ((first, second), third)) in steps.iter_mut().zip(first.iter().zip(second).zip(third)) {
                    let signal = first * from_first + second * from_second + third * from_third + offset;
                    *step = nearest_step(signal, SIGNAL_STEPS);
                }
            }
            for (values, steps) in self.values.iter_mut().zip(&self.steps) {
                for (value, &step) in values.iter_mut().zip(steps) {
                    *value = light[step as usize % SIGNAL_STEPS];
                }
            }
            let [red, green, blue] = &mut self.steps;
            compress_row(&self.values, gamut, red, green, blue);
            for (plane, steps) in self.rgb_planes.iter_mut().zip(&self.steps) {
                for (sample, &step) in plane[2 * width * y..].as_chunks_mut().0.iter_mut().zip(steps) {
                    *sample = sdr_signal[step as usize % ROOT_STEPS];
                }
            }
        }
    }
}

/// From light to places in [`SDR_SIGNAL`]. The brightest channel sets the gain for all, which keeps the hue.
#[inline(always)]
fn compress_row(light: &[Vec<f32>; 3], gamut: Mix, reds: &mut [u32], greens: &mut [u32], blues: &mut [u32]) {
    let to_white = 1.0 / (PEAK * hable_gain(PEAK));
    let inputs = light[0].iter().zip(&light[1]).zip(&light[2]);
    for (((red_step, green_step), blue_step), ((r, g), b)) in reds.iter_mut().zip(greens).zip(blues).zip(inputs) {
        let red = larger(gamut[0][0] * r + gamut[0][1] * g + gamut[0][2] * b, 0.0);
        let green = larger(gamut[1][0] * r + gamut[1][1] * g + gamut[1][2] * b, 0.0);
        let blue = larger(gamut[2][0] * r + gamut[2][1] * g + gamut[2][2] * b, 0.0);
        let gain = hable_gain(larger(larger(red, green), blue)) * to_white;
        *red_step = nearest_step((red * gain).sqrt(), ROOT_STEPS);
        *green_step = nearest_step((green * gain).sqrt(), ROOT_STEPS);
        *blue_step = nearest_step((blue * gain).sqrt(), ROOT_STEPS);
    }
}

/// One instruction, which `f32::max` is not.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The place of a value from 0 to 1 in a table. Adding 2^23 leaves it in the low bits, where a cast would not vectorise.
#[inline(always)]
fn nearest_step(value: f32, steps: usize) -> u32 {
    (value.clamp(0.0, 1.0) * (steps - 1) as f32 + 8_388_608.0).to_bits() & 0xffff
}

/// A plane at luma row `y` and at full width, interpolated linearly as in the kernel.
#[inline(always)]
fn read_row(picture: &Picture, plane: &Plane, y: usize, subsampled: &mut Vec<f32>, row: &mut [f32]) {
    if plane.shift[0] == 0 {
        return blend_rows(picture, plane, y, row);
    }
    let len = plane.size[0];
    subsampled.resize(len + 2, 0.0);
    blend_rows(picture, plane, y, &mut subsampled[1..]);
    subsampled[0] = subsampled[1];
    subsampled[len + 1] = subsampled[len];
    match plane.shift[0] {
        1 => widen::<2>(subsampled, picture.chroma_siting[0], row),
        _ => widen::<4>(subsampled, picture.chroma_siting[0], row),
    }
}

#[inline(always)]
fn blend_rows(picture: &Picture, plane: &Plane, y: usize, blended: &mut [f32]) {
    let factor = f64::from(1 << plane.shift[1]);
    let position = ((y as f64 - picture.chroma_siting[1] * (factor - 1.0)) / factor).max(0.0);
    let row = |number: usize| plane.row(number.min(plane.size[1] - 1));
    let upper = row(position as usize);
    let lower = row(position as usize + 1);
    let share = position.fract() as f32;
    if picture.sample_bytes() == 1 {
        for (value, (&upper, &lower)) in blended.iter_mut().zip(upper.iter().zip(lower)) {
            *value = f32::from(upper) * (1.0 - share) + f32::from(lower) * share;
        }
    } else {
        for (value, (&upper, &lower)) in blended.iter_mut().zip(upper.as_chunks().0.iter().zip(lower.as_chunks().0)) {
            *value =
                f32::from(u16::from_le_bytes(upper)) * (1.0 - share) + f32::from(u16::from_le_bytes(lower)) * share;
        }
    }
}

/// `subsampled` has its first and its last value twice.
#[inline(always)]
fn widen<const FACTOR: usize>(subsampled: &[f32], siting: f64, row: &mut [f32]) {
    let weights: [[f32; 3]; FACTOR] = std::array::from_fn(|phase| {
        let distance = ((phase as f64 - siting * (FACTOR - 1) as f64) / FACTOR as f64) as f32;
        [(-distance).max(0.0), 1.0 - distance.abs(), distance.max(0.0)]
    });
    let neighbours = subsampled.iter().zip(&subsampled[1..]).zip(&subsampled[2..]);
    for (group, ((previous, own), next)) in row.as_chunks_mut::<FACTOR>().0.iter_mut().zip(neighbours) {
        for (value, weights) in group.iter_mut().zip(&weights) {
            *value = previous * weights[0] + own * weights[1] + next * weights[2];
        }
    }
}
