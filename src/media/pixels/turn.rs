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
