//! MixUp and CutMix of two finished samples.

use super::clip_info::ClipInfo;
use super::flat::FlatSample;
use crate::base::array::Array;
use crate::base::error::{Error, Result, require};
use crate::config::{OutputName, Shape, ViewRule};
use crate::media::augment::{Mix, blend};
use crate::media::transform::{Element, Layout};

/// Rows pair up from the ends of the batch inwards, so the middle one of an odd batch is its own partner.
pub(super) fn partner_row(row: usize, rows: usize) -> usize {
    rows - 1 - row
}

/// Mixes frames as the batch has drawn, and audio in the share that this comes to. Other tensors stay each sample's own.
pub(super) fn mix_pair(
    mix: Mix,
    shape: &Shape,
    upper: &mut FlatSample<Array>,
    lower: &mut FlatSample<Array>,
) -> Result<()> {
    require!(
        upper.clips.iter().chain(&lower.clips).all(|clip| clip.boxes.is_empty()),
        "mixup cannot mix the boxes that the hook has added: turn mixup off with a probability of 0"
    );
    let mut own_share = 1.0;
    for (first, second) in upper.outputs.iter_mut().zip(&mut lower.outputs) {
        let rule = &shape.views[first.view];
        let clip = &upper.clips[first.view];
        if first.name == OutputName::Video {
            own_share = mix.own_share(frame_size(rule, first.value.shape(), clip));
        }
        if matches!(first.name, OutputName::Other(_)) {
            continue;
        }
        if first.name != second.name || !first.value.has_form_of(&second.value) {
            return Err(Error::argument(format!(
                "mixup needs clips of one shape, but the {} of {} is {:?}, and the {} of {} is {:?}: end the \
                 transform's geometry with a size",
                first.name, clip.source, first.value, second.name, lower.clips[second.view].source, second.value
            )));
        }
        let dtype = first.value.dtype();
        let unmixable = || Error::argument(format!("mixup cannot mix the {dtype:?} that the hook has left"));
        if matches!(mix, Mix::Cut { .. }) && first.name.has_frames() {
            let dimensions = picture_dimensions(rule, first.value.shape());
            require!(
                dimensions.is_some(),
                "the hook left a clip of shape {:?}, in which CutMix cannot find the picture: order the dimensions \
                 with Transform::layout, or set cutmix_alpha to 0",
                first.value.shape()
            );
            let layout = rule.format.layout;
            mix.swap_boxes(
                first.value.bytes_mut()?,
                second.value.bytes_mut()?,
                dimensions.unwrap_or_default(),
                layout,
                dtype,
            );
        } else {
            blend(
                first.value.bytes_mut()?,
                second.value.bytes_mut()?,
                Element::of(dtype).ok_or_else(unmixable)?,
                own_share as f32,
            );
        }
    }
    Ok(())
}

/// The width and height of a clip of this shape, which a hook may have resized.
pub(super) fn frame_size(rule: &ViewRule, shape: &[usize], clip: &ClipInfo) -> [usize; 2] {
    picture_dimensions(rule, shape).map_or(clip.geometry.size(), |shape| rule.format.layout.size_in(shape))
}

/// `None` if a hook has reduced the clip, or moved its channels to or from the last dimension.
fn picture_dimensions(rule: &ViewRule, shape: &[usize]) -> Option<[usize; 4]> {
    let shape: [usize; 4] = shape.try_into().ok()?;
    let ends_in_channels = matches!(shape[3], 1 | 3);
    let has_earlier_channels = shape[..2].iter().any(|len| matches!(len, 1 | 3));
    let has_moved = match rule.format.layout {
        Layout::Thwc => !ends_in_channels && has_earlier_channels,
        _ => ends_in_channels && rule.transform.fixed_size().is_none_or(|[width, _]| width != shape[3]),
    };
    (!has_moved).then_some(shape)
}
