//! A video that is read from start to end, as its copy is to show it.

use std::sync::Arc;

use crate::base::error::Result;
use crate::media::av::{Frame, Scaler};
use crate::media::decode::Reader;
use crate::media::index::VideoIndex;
use crate::media::pixels::{Painter, Scratch};
use crate::media::plan::{Afterwards, Plan};
use crate::media::transform::{Element, Layout, Look, PixelFormat};

pub(super) struct Playback<'a> {
    pub reader: &'a mut Reader,
    plan: Plan,
    painter: Painter,
    scaler: Scaler,
    scratch: Scratch,
}

impl<'a> Playback<'a> {
    /// It paints interleaved RGB of this type.
    pub fn new(reader: &'a mut Reader, look: Look, element: Element) -> Self {
        let index: &VideoIndex = reader.index();
        let plan = Plan::new(index, 0..index.frame_count(), Afterwards::Nothing);
        let format = PixelFormat { is_gray: false, element, layout: Layout::Thwc };
        let painter = Painter::new(look, format, index.orientation);
        Self { reader, plan, painter, scaler: Scaler::default(), scratch: Scratch::default() }
    }

    /// With whether it is damaged.
    pub fn decoded(&mut self, frame: usize) -> Result<(Arc<Frame>, bool)> {
        self.reader.frame(&self.plan, frame).map(|delivered| (delivered.picture, delivered.is_damaged))
    }

    pub fn paint(&mut self, decoded: &Frame) -> Result<Vec<u8>> {
        Ok(self.painter.paint_alone(&self.scaler.picture(decoded)?, &mut self.scratch))
    }

    pub fn painted(&mut self, frame: usize) -> Result<Vec<u8>> {
        let (decoded, _) = self.decoded(frame)?;
        self.paint(&decoded)
    }
}
