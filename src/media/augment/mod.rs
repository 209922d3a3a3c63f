//! Carries out augmentation on pixels in memory.
//!
//! The loops are plain, in integers where they can be, and always inlined: `pixels` calls them from a function that is
//! compiled for the CPU's vector instructions. Every CPU gives the same levels.

pub(crate) mod bicubic;
mod color;
mod filters;
mod mask;
mod mix;
mod noise;
mod tones;
mod warp;

pub use mask::Masking;
pub use mix::MixUp;
pub(crate) use mix::{Mix, blend};
pub(crate) use noise::Noise;

use self::bicubic::Bicubic;
use crate::media::transform::Operation;

/// Working memory, which any number of clips on one thread can share.
#[derive(Default)]
pub(crate) struct Scratch {
    filters: filters::Scratch,
    warp: warp::Scratch,
}

/// Changes a frame of this size in place. `levels` holds a plane each of red, green and blue.
#[inline(always)]
pub(crate) fn apply(
    bicubic: impl Bicubic,
    operation: Operation,
    levels: &mut [u8],
    size: [usize; 2],
    scratch: &mut Scratch,
) {
    match operation {
        Operation::Invert => tones::solarize(levels, 0),
        Operation::Solarize(threshold) => tones::solarize(levels, threshold),
        Operation::SolarizeAdd(amount) => tones::solarize_add(levels, amount),
        Operation::Posterize(bits) => tones::posterize(levels, bits),
        Operation::Brightness(factor) => tones::scale_about(levels, 0, factor),
        Operation::Contrast(factor) => {
            let mean = color::mean_gray(planes(levels));
            tones::scale_about(levels, mean, factor);
        }
        Operation::Saturation(factor) => color::saturate(planes(levels), factor),
        Operation::Hue(turns) => color::turn_hue(planes(levels), turns),
        Operation::Warp(map) => warp::warp(bicubic, planes(levels), size, map, &mut scratch.warp),
        Operation::Move(map, fill) => {
            for (plane, fill) in planes(levels).into_iter().zip(fill) {
                warp::move_nearest(plane, size, map, fill, &mut scratch.warp);
            }
        }
        Operation::AutoContrast => {
            for plane in planes(levels) {
                tones::stretch(plane);
            }
        }
        Operation::Equalize => {
            for plane in planes(levels) {
                tones::equalize(plane);
            }
        }
        Operation::Sharpness(factor) => {
            for plane in planes(levels) {
                filters::sharpen(plane, size, factor, &mut scratch.filters);
            }
        }
        Operation::Blur(sigma) => {
            for plane in planes(levels) {
                filters::blur(plane, size, sigma, &mut scratch.filters);
            }
        }
    }
}

/// Puts the frame's grey in place of its red.
#[inline(always)]
pub(crate) fn keep_gray(levels: &mut [u8]) {
    color::keep_gray(planes(levels));
}

#[inline(always)]
fn planes(levels: &mut [u8]) -> [&mut [u8]; 3] {
    let pixels = levels.len() / 3;
    let (red, rest) = levels.split_at_mut(pixels);
    let (green, blue) = rest.split_at_mut(pixels);
    [red, green, blue]
}

#[cfg(test)]
mod tests;
