//! Decodes each wanted frame once, and paints it wherever it is wanted.

use tch::Tensor;

use crate::base::buffer::{Buffer, Memory, Slot};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::stats::timed;
use crate::media::av::Scaler;
use crate::media::decode::Reader;
use crate::media::pixels::{Painter, Picture, Scratch};
use crate::media::plan::Plan;

/// Something that takes decoded frames.
pub(crate) trait FrameSink {
    /// The frames that it wants, in any order.
    fn frames(&self) -> &[usize];

    /// Takes the frame at this position in [`frames`](Self::frames). Frames come in the video's order.
    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()>;
}

impl FrameSink for &mut dyn FrameSink {
    fn frames(&self) -> &[usize] {
        (**self).frames()
    }

    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        (**self).put(position, picture, is_damaged, scratch)
    }
}

/// One clip's tensor, and the frames that go into it.
pub(crate) struct Canvas<'a> {
    pub frames: &'a [usize],
    pub painter: &'a mut Painter,
    pub slot: &'a mut Slot,
}

impl FrameSink for Canvas<'_> {
    fn frames(&self) -> &[usize] {
        self.frames
    }

    fn put(&mut self, position: usize, picture: &Picture, _: bool, scratch: &mut Scratch) -> Result<()> {
        self.painter.paint(picture, self.slot.bytes()?, position, scratch);
        Ok(())
    }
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
    pub scratch: Scratch,
}

impl Renderer {
    /// Gives every sink its frames. The plan must want them all.
    pub fn render(&mut self, reader: &mut Reader, plan: &Plan, sinks: &mut [impl FrameSink]) -> Result<Damaged> {
        let mut uses = Vec::new();
        for (sink, frames) in sinks.iter().map(FrameSink::frames).enumerate() {
            uses.extend(frames.iter().enumerate().map(|(position, &frame)| FrameUse { frame, sink, position }));
        }
        uses.sort_unstable();
        let mut damaged = Damaged::default();
        for uses in uses.chunk_by(|a, b| a.frame == b.frame) {
            let frame = uses[0].frame;
            let delivered = reader.frame(plan, frame)?;
            if delivered.is_damaged {
                damaged.0.push(frame);
            }
            reader.stats.frames_delivered += uses.len() as u64;
            let painted: Result<()> = timed(&mut reader.stats.pixels, || {
                let picture = self.scaler.picture(&delivered.picture)?;
                for &FrameUse { sink, position, .. } in uses {
                    sinks[sink].put(position, &picture, delivered.is_damaged, &mut self.scratch)?;
                }
                Ok(())
            });
            painted.map_err(|error| error.in_file(reader.source()))?;
        }
        Ok(damaged)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FrameUse {
    frame: usize,
    sink: usize,
    position: usize,
}

/// A tensor for one clip alone.
pub(crate) struct OwnTensor {
    pub buffer: Buffer,
    pub slot: Slot,
}

/// The shape of a clip with this many frames. Fails if it would be too large.
pub(crate) fn checked_shape(painter: &Painter, frames: usize, limits: &Limits) -> Result<[usize; 4]> {
    let shape = painter.shape(frames);
    let advice = "stream the frames with EncodedVideo::iter_frames, ask for fewer or smaller ones";
    limits.check_output(&[&shape[..], &[painter.format().element.bytes()]].concat(), advice)?;
    Ok(shape)
}

impl OwnTensor {
    pub fn new(painter: &Painter, frames: usize, limits: &Limits, memory: Memory) -> Result<Self> {
        let shape = checked_shape(painter, frames, limits)?;
        let (buffer, mut slots) = Buffer::new(1, Some(shape), painter.format().element, memory);
        Ok(Self { buffer, slot: slots.remove(0) })
    }

    pub fn publish(self) -> Result<Tensor> {
        drop(self.slot);
        Ok(self.buffer.publish()?.f_squeeze_dim(0)?)
    }
}
