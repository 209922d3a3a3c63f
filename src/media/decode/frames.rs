//! Delivers frames by index, from a stream or from images, and stands in for those that are lost.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::images::ImageReader;
use super::ledger::Outcome;
use super::stream::StreamReader;
use crate::base::error::{Error, Result};
use crate::media::av::Frame;
use crate::media::index::VideoIndex;
use crate::media::plan::Plan;

pub(crate) struct Delivered {
    pub picture: Arc<Frame>,
    pub is_damaged: bool,
}

pub(super) enum Pictures {
    Stream(Box<StreamReader>),
    Images(Box<ImageReader>),
}

pub(super) struct FrameReader {
    pictures: Pictures,
    /// The damaged frames that a good one stands in for, and that one.
    stand_in: Option<(RangeInclusive<usize>, Arc<Frame>)>,
}

impl FrameReader {
    pub fn new(pictures: Pictures) -> Self {
        Self { pictures, stand_in: None }
    }

    /// Cheapest when called for the plan's frames in rising order.
    pub fn frame(&mut self, index: &VideoIndex, plan: &Plan, frame: usize) -> Result<Delivered> {
        let outcome = match &mut self.pictures {
            Pictures::Stream(stream) => stream.outcome(Some(plan), frame),
            Pictures::Images(images) => images
                .picture(index.orientation, frame)
                .map(|picture| Outcome { is_damaged: picture.is_none(), picture }),
        };
        let delivered = outcome.and_then(|Outcome { picture, is_damaged }| {
            Ok(Delivered { picture: picture.map_or_else(|| self.stand_in_for(index, frame), Ok)?, is_damaged })
        });
        delivered.map_err(|error| error.at(index.time(frame)))
    }

    /// Reads the files of the plan's frames, if those are images.
    pub fn warm_images(&mut self, plan: &Plan) -> Result<()> {
        match &mut self.pictures {
            Pictures::Images(images) => images.warm(plan.packets()),
            Pictures::Stream(_) => Ok(()),
        }
    }

    /// How many frames were decoded since the last call.
    pub fn take_frames_decoded(&mut self) -> u64 {
        std::mem::take(match &mut self.pictures {
            Pictures::Stream(stream) => &mut stream.frames_decoded,
            Pictures::Images(images) => &mut images.frames_decoded,
        })
    }

    /// The last good frame before this one, or else the first good frame of the video.
    fn stand_in_for(&mut self, index: &VideoIndex, lost: usize) -> Result<Arc<Frame>> {
        for frame in (0..=lost).rev().chain(lost + 1..index.frame_count()) {
            let after_it = |picture| (frame + 1, picture);
            let found = match (&self.stand_in, &mut self.pictures) {
                (Some((served, picture)), _) if served.contains(&frame) => Some((*served.start(), picture.clone())),
                _ if frame == lost => None,
                (_, Pictures::Stream(stream)) => stream.good_picture(frame)?.map(after_it),
                (_, Pictures::Images(images)) => images.picture(index.orientation, frame)?.map(after_it),
            };
            if let Some((first_served, picture)) = found {
                let served = if frame > lost { 0..=frame - 1 } else { first_served..=lost };
                self.stand_in = Some((served, picture.clone()));
                return Ok(picture);
            }
        }
        Err(Error::data("no frame of the video can be decoded without damage"))
    }
}
