//! A video that is read from start to end, as its copy is to show it.

use std::sync::Arc;

use crate::base::array::Dtype;
use crate::base::error::Result;
use crate::media::av::{Frame, Scaler};
use crate::media::decode::Reader;
use crate::media::index::VideoIndex;
use crate::media::pixels::{Painter, Scratch};
use crate::media::plan::{Afterwards, Plan};
use crate::media::transform::{Element, LabelRule, Layout, Look, PixelFormat};

pub(super) struct Playback<'a> {
    pub reader: &'a mut Reader,
    plan: Plan,
    painter: Painter,
    label_painter: Painter,
    scaler: Scaler,
    scratch: Scratch,
}

impl<'a> Playback<'a> {
    /// It paints interleaved RGB of this type.
    pub fn new(reader: &'a mut Reader, look: Look, element: Element) -> Self {
        let index: &VideoIndex = reader.index();
        let plan = Plan::new(index, 0..index.frame_count(), Afterwards::Nothing);
        let format = PixelFormat { is_gray: false, element, layout: Layout::Thwc };
        let labels = Some(LabelRule { dtype: Dtype::F32, ignore: 0.0, depth: None });
        let label_painter =
            Painter::new(Look { labels, ..look.clone() }, PixelFormat { is_gray: true, ..format }, index.orientation);
        let painter = Painter::new(look, format, index.orientation);
        Self { reader, plan, painter, label_painter, scaler: Scaler::default(), scratch: Scratch::default() }
    }

    /// With whether it is damaged.
    pub fn decoded(&mut self, frame: usize) -> Result<(Arc<Frame>, bool)> {
        self.reader.frame(&self.plan, frame).map(|delivered| (delivered.picture, delivered.is_damaged))
    }

    pub fn paint(&mut self, decoded: &Frame) -> Result<Vec<u8>> {
        Ok(self.painter.paint_alone(&self.scaler.picture(decoded)?, &mut self.scratch))
    }

    /// As a view of labels gives them.
    pub fn samples(&mut self, decoded: &Frame) -> Result<Vec<f32>> {
        let mut stored = Vec::new();
        let picture = decoded.stored_samples(&mut stored)?;
        let mut samples = vec![0.0; self.painter.look().size().iter().product()];
        self.label_painter.paint_labels(&picture, bytemuck::cast_slice_mut(&mut samples), 0, &mut self.scratch)?;
        Ok(samples)
    }
}
