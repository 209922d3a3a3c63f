//! Decodes each wanted frame once, and paints it wherever it is wanted.

use tch::Tensor;

use crate::av::Scaler;
use crate::buffer::{Buffer, Memory, Slot};
use crate::decode::Reader;
use crate::error::Result;
use crate::limits::Limits;
use crate::pixels::{Painter, Scratch};
use crate::plan::Plan;
use crate::stats::timed;

/// One clip's tensor, and the frames that go into it.
pub(crate) struct Canvas<'a> {
    pub frames: &'a [usize],
    pub painter: &'a mut Painter,
    pub slot: &'a mut Slot,
}

/// The damaged ones among some frames.
#[derive(Default)]
pub(crate) struct Damaged(pub Vec<usize>);

impl Damaged {
    pub fn mask(&self, frames: &[usize]) -> Vec<bool> {
        frames.iter().map(|frame| self.0.binary_search(frame).is_ok()).collect()
    }
}

#[derive(Default)]
pub(crate) struct Renderer {
    scaler: Scaler,
    scratch: Scratch,
}

impl Renderer {
    /// Fills every canvas. The plan must want all their frames.
    pub fn render(&mut self, reader: &mut Reader, plan: &Plan, canvases: &mut [Canvas]) -> Result<Damaged> {
        let mut uses: Vec<(usize, usize, usize)> = Vec::new();
        for (number, canvas) in canvases.iter().enumerate() {
            uses.extend(canvas.frames.iter().enumerate().map(|(position, &frame)| (frame, number, position)));
        }
        uses.sort_unstable();
        let mut damaged = Damaged::default();
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let delivered = reader.frame(plan, uses[0].0)?;
            damaged.0.extend(delivered.is_damaged.then_some(uses[0].0));
            reader.stats.frames_delivered += uses.len() as u64;
            let painted: Result<()> = timed(&mut reader.stats.pixels, || {
                let picture = self.scaler.picture(&delivered.picture)?;
                for &(_, number, position) in uses {
                    let Canvas { painter, slot, .. } = &mut canvases[number];
                    painter.paint(&picture, slot.bytes()?, position, &mut self.scratch);
                }
                Ok(())
            });
            painted.map_err(|error| error.in_file(reader.source()))?;
        }
        Ok(damaged)
    }
}

/// A tensor for one clip alone.
pub(crate) struct OwnTensor {
    buffer: Buffer,
    pub slot: Slot,
}

impl OwnTensor {
    pub fn new(painter: &Painter, frames: usize, limits: &Limits, memory: Memory) -> Result<Self> {
        let (shape, element) = (painter.shape(frames), painter.format().element);
        let advice = "stream the frames with EncodedVideo::iter_frames, ask for fewer or smaller ones";
        limits.check_output(&[&shape[..], &[element.bytes()]].concat(), advice)?;
        let (buffer, mut slots) = Buffer::new(1, shape, element, memory);
        Ok(Self { buffer, slot: slots.remove(0) })
    }

    pub fn publish(self) -> Result<Tensor> {
        drop(self.slot);
        Ok(self.buffer.publish()?.f_squeeze_dim(0)?)
    }
}
