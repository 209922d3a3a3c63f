//! From the caller's tensors to plain numbers.

use tch::{Device, Kind, Tensor};

use super::levels::Levels;
use super::options::WriteOptions;
use crate::base::error::{Result, require};
use crate::base::limits::Limits;
use crate::media::transform::Layout;

/// One frame, row by row, with levels from 0 to 255.
#[derive(Default)]
pub(super) struct RgbFrame {
    pub size: [usize; 2],
    pub pixels: Vec<[f32; 3]>,
    planes: [Vec<u8>; 3],
}

impl RgbFrame {
    pub fn picture(&mut self) -> crate::media::pixels::Picture<'_> {
        use crate::media::pixels::*;
        for (channel, plane) in self.planes.iter_mut().enumerate() {
            *plane = self.pixels.iter().flat_map(|it| ((it[channel] * 257.0 + 0.5) as u16).to_le_bytes()).collect();
        }
        let size = self.size;
        let planes = self.planes.iter().map(|data| Plane::packed(data, 2 * size[0], size, [0, 0])).collect();
        Picture { planes, depth: 16, model: ColorModel::Rgb, full_range: true, chroma_siting: [0.5; 2], is_deep: false }
    }
}

/// Frames whose shape and type have been checked.
pub(super) struct FrameTensor {
    /// `[T, H, W, C]`
    frames: Tensor,
    /// For each channel, the gain and the offset that give levels.
    to_levels: [[f32; 2]; 3],
    channels: usize,
    pub count: usize,
    pub size: [usize; 2],
}

fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Half | Kind::BFloat16 | Kind::Float | Kind::Double)
}

/// The tensor's elements in order, wherever and however they are stored.
fn floats_of(tensor: &Tensor) -> Result<Vec<f32>> {
    let mut values = vec![0.0; tensor.numel()];
    let floats = tensor.f_detach()?.f_to_device(Device::Cpu)?.f_to_kind(Kind::Float)?.f_contiguous()?;
    floats.f_copy_data(&mut values, tensor.numel())?;
    Ok(values)
}

impl FrameTensor {
    /// Takes a clip, or one frame: a clip without its time dimension.
    pub fn new(tensor: &Tensor, options: &WriteOptions) -> Result<Self> {
        const LONGEST_SIDE: i64 = 16_384;
        let kind = tensor.f_kind()?;
        require!(kind == Kind::Uint8 || is_float(kind), "frames must be bytes or floats, not {kind:?}");
        require!(is_float(kind) || options.normalization.is_none(), "bytes have no normalisation to undo");
        let shape = tensor.size();
        let layout = options.layout;
        let names = layout.arrange("C", "T", "H", "W").join(", ");
        require!(
            matches!(shape.len(), 3 | 4),
            "frames must be [{names}], or one frame without T, not {shape:?}; write a batch's clips one by one"
        );
        let clip =
            if shape.len() == 3 { tensor.f_unsqueeze(layout.time_dimension() as i64)? } else { tensor.shallow_clone() };
        let frames = clip.f_permute(match layout {
            Layout::Cthw => [1, 2, 3, 0],
            Layout::Tchw => [0, 2, 3, 1],
            Layout::Thwc => [0, 1, 2, 3],
        })?;
        let (count, height, width, channels) = frames.size4()?;
        require!(
            matches!(channels, 1 | 3),
            "frames of {shape:?} have {channels} channels as [{names}], and not 1 or 3; state their layout with \
             WriteOptions::layout"
        );
        require!(
            [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side))
                && (width * height) as u64 <= Limits::new().frame_pixels,
            "frames of {width}x{height} cannot be written: each side must be from 1 to {LONGEST_SIDE}, and the area \
             at most that of 8192x8192"
        );
        let per_channel = |values: [f32; 3]| if channels == 1 { [values.iter().sum::<f32>() / 3.0; 3] } else { values };
        let to_levels = options.normalization.map_or([[1.0, 0.0]; 3], |normalization| {
            let (mean, std) = (per_channel(normalization.mean), per_channel(normalization.std));
            [0, 1, 2].map(|channel| [255.0 * std[channel], 255.0 * mean[channel]])
        });
        let size = [width as usize, height as usize];
        Ok(Self { frames, to_levels, channels: channels as usize, count: count as usize, size })
    }

    /// Values beyond black and white are clamped. The levels of floats are added to `seen` before that.
    pub fn read(&self, number: usize, frame: &mut RgbFrame, seen: &mut Levels) -> Result<()> {
        let values = floats_of(&self.frames.f_select(0, number as i64)?)?;
        require!(!values.iter().any(|value| value.is_nan()), "a frame holds NaN");
        let levels = |pixel: &[f32]| {
            [0, 1, 2].map(|channel| {
                let [gain, offset] = self.to_levels[channel];
                pixel[channel.min(self.channels - 1)] * gain + offset
            })
        };
        frame.size = self.size;
        frame.pixels.clear();
        frame.pixels.extend(values.chunks_exact(self.channels).map(levels));
        if is_float(self.frames.f_kind()?) {
            seen.add(frame.pixels.as_flattened());
            frame.pixels.as_flattened_mut().iter_mut().for_each(|level| *level = level.clamp(0.0, 255.0));
        }
        Ok(())
    }
}

/// Audio whose shape and type have been checked.
pub(super) struct AudioTensor {
    /// `[C, S]`
    samples: Tensor,
}

impl AudioTensor {
    pub fn new(tensor: &Tensor, channels: usize) -> Result<Self> {
        let kind = tensor.f_kind()?;
        require!(is_float(kind), "audio must be floats from -1 to 1, not {kind:?}");
        let shape = tensor.size();
        let samples = if shape.len() == 1 { tensor.f_unsqueeze(0)? } else { tensor.shallow_clone() };
        require!(
            matches!(samples.size()[..], [rows, _] if rows == channels as i64),
            "WriteOptions::audio states {channels} channels, so the audio must be [{channels}, S], not {shape:?}"
        );
        Ok(Self { samples })
    }

    /// A stretch at a time, each as its channels.
    pub fn pieces(&self) -> impl Iterator<Item = Result<Vec<Vec<f32>>>> {
        const PIECE: i64 = 1 << 16;
        let len = self.samples.size()[1];
        (0..len).step_by(PIECE as usize).map(move |start| {
            let piece_len = PIECE.min(len - start);
            let values = floats_of(&self.samples.f_narrow(1, start, piece_len)?)?;
            require!(values.iter().all(|value| value.is_finite()), "the audio holds NaN or infinity");
            Ok(values.chunks(piece_len as usize).map(<[f32]>::to_vec).collect())
        })
    }
}
