//! Gives labels and depth colours to be seen in.

use xxhash_rust::xxh3::xxh3_64;

use crate::base::array::Array;
use crate::base::error::{Error, Result};
use crate::media::transform::Layout;

/// A clip of one channel as bytes in [`Layout::Thwc`]. An id has a colour of its own, and 0 is black. Floats go from
/// black to white at the clip's highest.
pub(super) fn colored(clip: &Array, layout: Layout) -> Result<Array> {
    const IGNORED: [u8; 3] = [128; 3];
    let of_id = |id: i64| match id {
        ..0 => IGNORED,
        0 => [0; 3],
        _ => std::array::from_fn(|channel| xxh3_64(&id.to_le_bytes()).to_le_bytes()[channel] | 64),
    };
    let colors: Vec<[u8; 3]> = match (clip.values::<i64>(), clip.values::<u8>(), clip.values::<f32>()) {
        (Some(ids), ..) => ids.iter().copied().map(of_id).collect(),
        (_, Some(ids), _) => ids.iter().map(|&id| of_id(id.into())).collect(),
        (.., Some(values)) => {
            let highest = values.iter().copied().filter(|it| it.is_finite()).fold(f32::MIN_POSITIVE, f32::max);
            values.iter().map(|value| [(value / highest * 255.0) as u8; 3]).collect()
        }
        _ => return Err(Error::argument(format!("a preview cannot show labels that a hook has left as {clip:?}"))),
    };
    let shape: [usize; 4] = clip.shape().try_into().unwrap_or_default();
    let [width, height] = layout.size_in(shape);
    Ok(Array::from_slice(colors.as_flattened())?.reshaped(&[colors.len() / (width * height), height, width, 3]))
}
