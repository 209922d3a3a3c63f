//! Turns frame indices into tensors, and keeps count of the damage delivered.

use std::collections::HashSet;

use tch::Tensor;

use super::Clip;
use super::side_by_side::ReaderSupply;
use crate::base::buffer::{Memory, Recycler};
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::tolerance::Tolerance;
use crate::media::decode::Reader;
use crate::media::index::VideoIndex;
use crate::media::pixels::Painter;
use crate::media::plan::Plan;
use crate::media::render::{Canvas, Damaged, OwnTensor, Renderer};
use crate::media::transform::{Color, Look, PixelFormat, Transform};

/// Tensors up to this size fragment the heap as they come and go. Larger ones are too large for each reader to keep.
const LARGEST_SMALL_CLIP: usize = 32 << 20;

/// The painters for a clip's `video` and, if wanted, its `gray`.
pub(super) struct Painters {
    pub look: Look,
    pub video: Painter,
    pub gray: Option<Painter>,
}

impl Painters {
    /// For clips of `frame_count` frames.
    pub fn new(transform: &Transform, seed: Option<u64>, index: &VideoIndex, frame_count: usize) -> Result<Self> {
        let format = transform.checked_format()?;
        require!(transform.crops() == 1, "three_crop needs a ClipDataset; a lone video gives one crop");
        require!(
            seed.is_some() || !transform.is_random(),
            "random steps need a seed: give one with VideoOptions::seed, or use a ClipDataset"
        );
        let mut draws = Seed { seed: seed.unwrap_or(0), epoch: 0 }.draws(Purpose::Transform, 0, 0);
        // The caller chose the crop for this one video.
        let look = Look::new(&transform.for_frame_count(frame_count), index.size, index.pixel_aspect, 0, &mut draws)
            .map_err(|error| error.with_kind(ErrorKind::InvalidArgument))?;
        let painter = |format| Painter::new(look.clone(), format, index.orientation);
        let gray = (transform.color == Color::RgbAndGray).then(|| painter(PixelFormat { is_gray: true, ..format }));
        Ok(Self { video: painter(format), gray, look })
    }
}

pub(super) struct Output {
    pub reader: Reader,
    renderer: Renderer,
    small_clips: Recycler,
    supply: ReaderSupply,
    tolerance: Tolerance,
    delivered_damage: HashSet<usize>,
}

impl Output {
    pub fn new(reader: Reader, supply: ReaderSupply, tolerance: Tolerance) -> Self {
        let small_clips = Recycler::new(2, LARGEST_SMALL_CLIP);
        Self { reader, renderer: Renderer::default(), small_clips, supply, tolerance, delivered_damage: HashSet::new() }
    }

    /// A clip without audio, and a tensor for `extra`, from one pass.
    pub fn clip<'a>(
        &mut self,
        plan: &Plan,
        indices: &'a [usize],
        painters: &'a mut Painters,
        extra: Option<(&'a [usize], &'a mut Painter)>,
    ) -> Result<(Clip, Option<Tensor>, Damaged)> {
        let has_gray = painters.gray.is_some();
        let geometry = painters.look.geometry(self.reader.index().size);
        let own =
            [Some(&mut painters.video), painters.gray.as_mut()].into_iter().flatten().map(|painter| (indices, painter));
        let mut wanted: Vec<(&[usize], &mut Painter)> = own.chain(extra).collect();
        for (frames, painter) in &mut wanted {
            painter.number_frames(frames);
        }
        let tensors = wanted.iter().map(|(frames, painter)| {
            OwnTensor::new(painter, frames.len(), &self.supply.settings.limits, self.memory_for(painter, frames.len()))
        });
        let mut tensors = tensors.collect::<Result<Vec<_>>>().map_err(|error| error.in_file(self.reader.source()))?;
        let canvases = wanted.iter_mut().zip(&mut tensors).map(|((frames, painter), tensor)| Canvas {
            frames,
            painter,
            slot: &mut tensor.slot,
        });
        let mut canvases: Vec<Canvas> = canvases.collect();
        let damaged = match self.supply.intervals(self.reader.index(), &canvases) {
            Some(intervals) => self.supply.render(&mut self.reader, &intervals, &mut canvases)?,
            None => self.renderer.render(&mut self.reader, plan, &mut canvases)?,
        };
        self.tolerate(&damaged)?;

        let mut tensors = tensors.into_iter().map(OwnTensor::publish).collect::<Result<Vec<_>>>()?;
        let clip = Clip {
            video: tensors.remove(0),
            gray: has_gray.then(|| tensors.remove(0)),
            audio: None,
            audio_damaged: false,
            indices: indices.to_vec(),
            times: indices.iter().map(|&frame| self.reader.index().time(frame)).collect(),
            damaged: damaged.mask(indices),
            geometry,
        };
        Ok((clip, tensors.pop(), damaged))
    }

    fn memory_for(&self, painter: &Painter, frames: usize) -> Memory {
        let frame_bytes = painter.shape(1).iter().product::<usize>() * painter.format().element.bytes();
        let is_small = frame_bytes.saturating_mul(frames) <= LARGEST_SMALL_CLIP;
        Memory::Recycled(if is_small { self.small_clips.clone() } else { Recycler::for_large_clips() })
    }

    /// Frames of a refused call are not counted, since they are not delivered.
    fn tolerate(&mut self, damaged: &Damaged) -> Result<()> {
        let fresh: Vec<usize> =
            damaged.0.iter().copied().filter(|frame| !self.delivered_damage.contains(frame)).collect();
        let (count, index) = (self.delivered_damage.len() + fresh.len(), self.reader.index());
        if !self.tolerance.allows(count, index.frame_count()) {
            let (total, tolerance) = (index.frame_count(), self.tolerance);
            let message = format!("{count} of {total} frames are damaged, which exceeds the tolerance ({tolerance})");
            return Err(Error::new(ErrorKind::TooManyFaults, message)
                .in_file(self.reader.source())
                .at(index.time(fresh[0])));
        }
        self.delivered_damage.extend(fresh);
        Ok(())
    }
}
