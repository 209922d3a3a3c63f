//! Whole 4:2:0 frames as floats, for a clip that is too large to stay in any cache.
//!
//! An ordinary store first reads its line from memory, and pushes the decoder's frames out of the cache. These go
//! straight out. The pixels are those of [`unscaled::paint`](super::unscaled::paint), bit for bit.

use super::kernel::{ColorSteps, FramePlace, Painting, mapped, scaled};
use super::lanes::{LANES, Lanes};
use super::picture::Picture;
use super::unscaled::{blend_rows, neighbour_shares, widen};
use crate::media::transform::Element;

/// Whoever takes a smaller clip may still find it in the cache.
const SMALLEST_CLIP_BYTES: usize = 32 << 20;

/// The painting's area is as large as the picture.
pub(super) fn suits(painting: &Painting) -> bool {
    let FramePlace { ref clip, element, offset, channel_stride, pixel_stride, .. } = painting.target;
    let [width, height] = [painting.area[0].len(), painting.area[1].len()];
    let is_plain =
        element == Element::F32 && pixel_stride == 1 && painting.colors.jitter.is_none() && !painting.colors.is_gray;
    let is_aligned = clip.as_ptr().addr().is_multiple_of(size_of::<[f32; LANES]>())
        && [offset, channel_stride, width * height].iter().all(|floats| floats.is_multiple_of(LANES));
    clip.len() >= SMALLEST_CLIP_BYTES && is_plain && is_aligned && width.is_multiple_of(2)
}

/// Rows lie end to end, so [`LANES`] of them are taken as one, which is a whole number of vectors at any width.
#[inline(always)]
pub(super) fn paint<L: Lanes>(lanes: L, picture: &Picture, painting: Painting) {
    let plane = &picture.planes[0];
    let [width, height] = picture.planes[0].size;
    let FramePlace { offset, channel_stride, .. } = painting.target;
    assert!(suits(&painting) && painting.area == [0..width, 0..height]);
    assert!((offset + 2 * channel_stride + width * height) * size_of::<f32>() <= painting.target.clip.len());
    let frame = painting.target.clip.as_mut_ptr().cast::<f32>().wrapping_add(offset);
    let ColorSteps { to_rgb, scaling, .. } = painting.colors;

    let mut blended = vec![0; width / 2 + 2];
    let mut luma = Vec::with_capacity(LANES * width);
    let mut chroma = [vec![[0; 2]; LANES * width / 2], vec![[0; 2]; LANES * width / 2]];
    for top in (0..height).step_by(LANES) {
        luma.clear();
        for y in top..height.min(top + LANES) {
            luma.extend_from_slice(plane.row(y));
            for (number, strip) in chroma.iter_mut().enumerate() {
                blend_rows(picture, number + 1, y, &mut blended);
                widen(&blended, neighbour_shares(picture), &mut strip[(y - top) * width / 2..]);
            }
        }
        let [blue, red] = [chroma[0].as_flattened().as_chunks().0, chroma[1].as_flattened().as_chunks().0];
        for (chunk, ((luma, blue), red)) in luma.as_chunks().0.iter().zip(blue).zip(red).enumerate() {
            let planes = [lanes.load_u8(luma), chroma_levels(lanes, blue), chroma_levels(lanes, red)];
            for (channel, value) in mapped(lanes, &to_rgb, planes).into_iter().enumerate() {
                let address = frame.wrapping_add(channel * channel_stride + top * width + chunk * LANES);
                // SAFETY: the chunk is within the frame, whose end and alignment were checked above. It is written once.
                unsafe { lanes.stream(address, scaled(lanes, value, scaling[channel])) };
            }
        }
    }
    lanes.end_streaming();
}

#[inline(always)]
fn chroma_levels<L: Lanes>(lanes: L, widened: &[i16; LANES]) -> L::Vector {
    scaled(lanes, lanes.load_i16(widened), [1.0 / 256.0, 128.0])
}
