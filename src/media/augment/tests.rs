//! Operations at arguments and sizes that a transform cannot be made to choose.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::media::transform::Affine;

#[derive(Clone, Copy)]
struct Plain;

impl Bicubic for Plain {}

fn changed(operation: Operation, frame: &[u8], size: [usize; 2], scratch: &mut Scratch) -> Vec<u8> {
    let mut levels = frame.to_vec();
    apply(Plain, operation, &mut levels, size, scratch);
    levels
}

#[test]
fn hue_equals_torchvisions() {
    const SIZE: [usize; 2] = [29, 19];
    let input = include_bytes!("../../../tests/augment/input.rgb");
    let references = include_bytes!("../../../tests/augment/hue.rgb");
    assert_eq!(references.len(), 4 * input.len());
    for (turns, reference) in [-0.5, -0.15, 0.04, 0.3].into_iter().zip(references.chunks(input.len())) {
        let frames = input.chunks(input.len() / 2);
        let ours = frames.flat_map(|frame| changed(Operation::Hue(turns), frame, SIZE, &mut Scratch::default()));
        assert!(ours.zip(reference).all(|(ours, &theirs)| ours.abs_diff(theirs) <= 1), "{turns}");
    }
}

/// Keys's cubic convolution with `a = -1`, one pixel at a time.
fn plainly_warped(plane: &[u8], [width, height]: [usize; 2], map: Affine, at: usize) -> f64 {
    let [x, y] = map.apply([(at % width) as f64 + 0.5, (at / width) as f64 + 0.5]);
    if x < 0.0 || y < 0.0 || x >= width as f64 || y >= height as f64 {
        return 128.0;
    }
    let weight = |tap: i64, position: f64| match (tap as f64 + 0.5 - position).abs() {
        near @ ..1.0 => near.powi(3) - 2.0 * near * near + 1.0,
        far @ ..2.0 => -far.powi(3) + 5.0 * far * far - 8.0 * far + 4.0,
        _ => 0.0,
    };
    let clamped = |tap: i64, len: usize| tap.clamp(0, len as i64 - 1) as usize;
    let mut sum = 0.0;
    for row in y as i64 - 2..=y as i64 + 2 {
        for column in x as i64 - 2..=x as i64 + 2 {
            let level = plane[clamped(row, height) * width + clamped(column, width)];
            sum += f64::from(level) * weight(column, x) * weight(row, y);
        }
    }
    sum.clamp(0.0, 255.0)
}

#[test]
fn warps_of_any_size_equal_the_formula() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut scratch = Scratch::default();
    for case in 0..300 {
        let size = [0; 2].map(|_| random.random_range(1..if case < 150 { 6 } else { 40 }));
        let frame: Vec<u8> = (0..3 * size[0] * size[1]).map(|_| random.random()).collect();
        // Round amounts put pixels exactly on the frame's edge.
        let amount =
            if case % 4 == 0 { f64::from(random.random_range(-4..=4)) / 4.0 } else { random.random_range(-1.2..1.2) };
        let operation = match case % 5 {
            0 => Operation::rotation(amount * 180.0, size),
            axis @ (1 | 2) => Operation::shear(axis - 1, amount),
            axis => Operation::translation(axis - 3, amount, size),
        };
        let Operation::Warp(map) = operation else { unreachable!() };
        let warped = changed(operation, &frame, size, &mut scratch);
        for (ours, plane) in warped.chunks(frame.len() / 3).zip(frame.chunks(frame.len() / 3)) {
            for (at, &level) in ours.iter().enumerate() {
                let expected = plainly_warped(plane, size, map, at);
                assert!((f64::from(level) - expected).abs() < 0.9, "case {case}: {level}, not {expected}");
            }
        }
    }
}

#[test]
fn flat_frames_of_any_size_stay_flat() {
    use Operation::*;
    let mut scratch = Scratch::default();
    for size in [[1, 1], [1, 9], [9, 1], [2, 2], [3, 3], [40, 17]] {
        for level in [0, 77, 255] {
            let frame = vec![level; 3 * size[0] * size[1]];
            let strongest = [Saturation(1e30), Contrast(1e30), Sharpness(18.1), Hue(0.5), Blur(100.0)];
            for operation in
                strongest.into_iter().chain([AutoContrast, Equalize, Blur(0.0), Posterize(8), Solarize(256)])
            {
                assert_eq!(changed(operation, &frame, size, &mut scratch), frame, "{operation:?} at {size:?}");
            }
            assert!(changed(Posterize(0), &frame, size, &mut scratch).iter().all(|&level| level == 0));
        }
    }
}
