//! What a video tells of itself beyond its size and its times.

use std::ops::Range;

use super::VideoOf;
use crate::base::array::Framework;
use crate::base::error::Result;
use crate::base::hdr::Hdr;
use crate::media::decode::Delivered;
use crate::media::plan::{Afterwards, Plan};

impl<T: Framework> VideoOf<T> {
    /// The indices of the frames that [`get_clip`](Self::get_clip) would give. Nothing is decoded.
    ///
    /// # Errors
    ///
    /// As `get_clip`.
    pub fn indices_between(&self, start_sec: f64, end_sec: f64) -> Result<Range<usize>> {
        self.check_stretch(start_sec, end_sec)?;
        Ok(self.index().frames_between(start_sec, end_sec))
    }

    /// A pixel's width over its height, upright. It is 1 for most videos.
    pub fn pixel_aspect(&self) -> f64 {
        self.index().pixel_aspect
    }

    /// The transfer curve, if the video has a high dynamic range. Only a decoder can tell, so this decodes the first frame.
    pub fn hdr(&mut self) -> Result<Option<Hdr>> {
        Ok(self.first_frame()?.picture.hdr())
    }

    /// Whether the first frame is coded as two fields. This decodes it.
    pub fn is_interlaced(&mut self) -> Result<bool> {
        Ok(self.first_frame()?.picture.is_interlaced())
    }

    fn first_frame(&mut self) -> Result<Delivered> {
        let plan = Plan::new(self.index(), [0], Afterwards::Nothing);
        self.outputs.reader.frame(&plan, 0)
    }
}
