//! Operations that take a pixel's three channels together.

use super::tones::Gain;

/// BT.601, with Pillow's rounding.
#[inline(always)]
fn gray(red: u8, green: u8, blue: u8) -> u8 {
    ((u32::from(red) * 19_595 + u32::from(green) * 38_470 + u32::from(blue) * 7471 + 0x8000) >> 16) as u8
}

#[inline(always)]
pub(super) fn keep_gray([red, green, blue]: [&mut [u8]; 3]) {
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        *red = gray(*red, *green, *blue);
    }
}

#[inline(always)]
pub(super) fn mean_gray([red, green, blue]: [&mut [u8]; 3]) -> u8 {
    // A run's sum fits in 32 bits, of which a vector holds twice as many as of 64.
    const RUN: usize = 1 << 16;
    let mut total = 0;
    for ((red, green), blue) in red.chunks(RUN).zip(green.chunks(RUN)).zip(blue.chunks(RUN)) {
        let mut sum = 0;
        for ((&red, &green), &blue) in red.iter().zip(green).zip(blue) {
            sum += u32::from(gray(red, green, blue));
        }
        total += u64::from(sum);
    }
    let pixels = red.len() as u64;
    ((total + pixels / 2) / pixels) as u8
}

#[inline(always)]
pub(super) fn saturate([red, green, blue]: [&mut [u8]; 3], factor: f32) {
    let gain = Gain::new(factor);
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        let base = gray(*red, *green, *blue);
        *red = gain.apply(*red, base);
        *green = gain.apply(*green, base);
        *blue = gain.apply(*blue, base);
    }
}

/// Turns the hue of HSV, which keeps each pixel's highest and lowest level.
///
/// A sixth of the colour wheel is measured as the difference of those two, so nothing is divided.
#[inline(always)]
pub(super) fn turn_hue([red, green, blue]: [&mut [u8]; 3], turns: f32) {
    let sixths = (turns.rem_euclid(1.0) * 6.0 * (1 << HUE_FRACTION_BITS) as f32).round() as i32;
    for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
        let [r, g, b] = [i32::from(*red), i32::from(*green), i32::from(*blue)];
        let highest = r.max(g).max(b);
        let chroma = highest - r.min(g).min(b);
        let hue = if highest == r {
            g - b
        } else if highest == g {
            b - r + 2 * chroma
        } else {
            r - g + 4 * chroma
        };
        let turned = hue + ((chroma * sixths + (1 << (HUE_FRACTION_BITS - 1))) >> HUE_FRACTION_BITS);
        *red = (highest - shortfall(turned + 5 * chroma, chroma)) as u8;
        *green = (highest - shortfall(turned + 3 * chroma, chroma)) as u8;
        *blue = (highest - shortfall(turned + chroma, chroma)) as u8;
    }
}

const HUE_FRACTION_BITS: u32 = 12;

/// How far a channel is below the highest, at an angle of less than three turns from where it starts to fall.
#[inline(always)]
fn shortfall(mut angle: i32, sixth: i32) -> i32 {
    for _ in 0..2 {
        angle -= if angle >= 6 * sixth { 6 * sixth } else { 0 };
    }
    angle.min(4 * sixth - angle).min(sixth).max(0)
}
