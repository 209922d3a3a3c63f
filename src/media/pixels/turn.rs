//! Turns a copy of a picture. The kernel turns a whole video at little cost, so this is for the odd frame.

use super::nonlinear::interpolated;
use super::picture::{Picture, Plane};
use crate::media::index::Orientation;

/// `copies` is memory for the result. It has full chroma, as subsampled planes of an odd size cannot be mirrored.
pub(crate) fn turned<'a>(picture: &Picture, turn: Orientation, copies: &'a mut [Vec<u8>; 3]) -> Picture<'a> {
    let sample_bytes = picture.sample_bytes();
    let swapped = |[across, down]: [usize; 2]| if turn.transpose { [down, across] } else { [across, down] };
    let size = swapped(picture.planes[0].size);
    let mirrored = |axis: usize, at: usize| if turn.flip[axis] { size[axis] - 1 - at } else { at };
    let mut planes = Vec::with_capacity(3);
    for (plane, copy) in picture.planes.iter().zip(copies) {
        copy.clear();
        for y in 0..size[1] {
            for x in 0..size[0] {
                let value = interpolated(picture, plane, swapped([mirrored(0, x), mirrored(1, y)]));
                copy.extend_from_slice(&((value + 0.5) as u16).to_le_bytes()[..sample_bytes]);
            }
        }
        planes.push(Plane::packed(copy, size[0] * sample_bytes, size, [0, 0]));
    }
    Picture { planes, ..*picture }
}

/// Turns one plane without gaps in place, and gives its new size.
pub(crate) fn turn_samples(samples: &mut Vec<u8>, stored_size: [usize; 2], turn: Orientation) -> [usize; 2] {
    let swapped = |[across, down]: [usize; 2]| if turn.transpose { [down, across] } else { [across, down] };
    let size = swapped(stored_size);
    if turn != Orientation::default() {
        let sample_bytes = samples.len() / (size[0] * size[1]);
        let mirrored = |axis: usize, at: usize| if turn.flip[axis] { size[axis] - 1 - at } else { at };
        let stored = |pixel: usize| {
            let [x, y] = swapped([mirrored(0, pixel % size[0]), mirrored(1, pixel / size[0])]);
            &samples[(y * stored_size[0] + x) * sample_bytes..][..sample_bytes]
        };
        *samples = (0..size[0] * size[1]).flat_map(stored).copied().collect();
    }
    size
}
