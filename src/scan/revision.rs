//! Which stored indexes can still be believed.

use crate::av::{Container, Crop, Track};
use crate::bitstream::Codec;
use crate::index::VideoIndex;

/// Rises whenever a change makes some file's frames, times or sound come out differently.
///
/// What was stored under another revision may hold a fault that has since been fixed, and is made anew.
pub(crate) const SCAN_REVISION: u32 = 2;

/// Whether an index of the first revision is what a scan would give today.
///
/// That revision could be wrong about parameter sets, keyframes, pixel shapes and orientations that only
/// other codecs have, and about crops and bare streams. It could miss a loss or misorder a joint, both of
/// which leave the frames unevenly spaced.
pub(crate) fn is_still_right(index: &VideoIndex, track: &Track) -> bool {
    let timeline = &index.timeline;
    let steps = || timeline.times[..index.frame_count()].windows(2).map(|pair| pair[1] - pair[0]);
    let is_steady = steps().min().zip(steps().max()).is_some_and(|(least, most)| most - least <= least / 8);
    matches!(track.stream.codec(), Codec::Vp8 | Codec::Vp9 | Codec::Av1)
        && track.container() != Container::Raw
        && track.stream.crop == Crop::default()
        && track.stream.orientation == index.orientation
        && timeline.origin == 0
        && timeline.packets.is_sorted()
        && is_steady
}
