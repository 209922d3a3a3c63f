//! From a batch's tensor back to pictures that can be looked at.

use embedded_graphics::prelude::Size;
use tch::{Device, Kind, Tensor};

use crate::Batch;
use crate::base::error::{Result, require};
use crate::media::transform::{Layout, Normalization};

/// A batch's frames as `[B, T, C, H, W]`, wherever they are.
pub(super) fn frames_of(batch: &Batch) -> Result<Tensor> {
    let layout = batch.appearance.0.layout;
    let shape = batch.video.size();
    let channel_dimension = match layout {
        Layout::Cthw => 1,
        Layout::Tchw => 2,
        Layout::Thwc => 4,
    };
    require!(
        shape.len() == 5
            && shape[0] == batch.clips.len() as i64
            && matches!(shape[channel_dimension], 1 | 3)
            && !shape.contains(&0),
        "a preview needs {} clips in the transform's layout, {layout:?}, with 1 or 3 channels; the batch has the shape \
         {shape:?}",
        batch.clips.len()
    );
    Ok(batch.video.f_detach()?.f_movedim(channel_dimension as i64, 2)?)
}

/// `[T, C, H, W]` as `[T, 3, H, W]` levels from 0 to 255 on the CPU.
pub(super) fn levels(frames: &Tensor, normalization: Option<Normalization>) -> Result<Tensor> {
    let mut values = frames.f_to_device(Device::Cpu)?.f_to_kind(Kind::Float)?;
    // A hook that makes bytes of normalised values has undone that itself.
    if let Some(Normalization { mean, std }) = normalization
        && frames.f_kind()? != Kind::Uint8
    {
        let by_channel = |rgb: [f32; 3]| match frames.size()[1] {
            1 => Tensor::f_from_slice(&[rgb.iter().sum::<f32>() / 3.0]),
            _ => Tensor::f_from_slice(&rgb)?.f_view([3, 1, 1]),
        };
        values = values.f_mul(&by_channel(std)?)?.f_add(&by_channel(mean)?)?.f_mul_scalar(255.0)?;
    }
    Ok(values.f_nan_to_num(0.0, None, None)?.f_clamp(0.0, 255.0)?.f_expand([-1, 3, -1, -1], false)?)
}

/// Darkens the hidden patches. `levels` has the frames `shown` of a clip of `frames`, and `hidden` is for all of them.
pub(super) fn dimmed(levels: &Tensor, hidden: &Tensor, shown: &[i64], frames: i64) -> Result<Tensor> {
    const KEPT_BRIGHTNESS: f64 = 0.15;
    let (_, _, height, width) = levels.size4()?;
    let (mask_times, _, _) = hidden.size3()?;
    let times: Vec<i64> = shown.iter().map(|frame| frame * mask_times / frames).collect();
    let patches = hidden.f_to_device(Device::Cpu)?.f_index_select(0, &Tensor::f_from_slice(&times)?)?;
    let pixels = patches.f_to_kind(Kind::Float)?.f_unsqueeze(1)?.f_upsample_nearest2d([height, width], None, None)?;
    Ok(levels.f_mul(&pixels.f_mul_scalar(KEPT_BRIGHTNESS - 1.0)?.f_add_scalar(1.0)?)?)
}

/// `[T, 3, H, W]` levels as pictures, each in rows of red, green and blue bytes.
pub(super) fn resized_bytes(levels: &Tensor, size: Size) -> Result<Vec<Vec<u8>>> {
    let size = [size.height, size.width].map(i64::from);
    let resized = levels.f_contiguous()?.f_internal_upsample_bilinear2d_aa(size, false, None, None)?;
    let bytes = resized.f_round()?.f_to_kind(Kind::Uint8)?.f_permute([0, 2, 3, 1])?.f_contiguous()?.f_flatten(1, -1)?;
    Ok(bytes.f_unbind(0)?.iter().map(Vec::try_from).collect::<Result<_, _>>()?)
}
