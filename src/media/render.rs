//! The executor: one pass over a video, which decodes each wanted frame once and fills every output.

use super::av::Scaler;
use super::canvas::Canvas;
use super::content::{Content, Excerpt};
use super::decode::{Reader, Sound};
use super::index::VideoIndex;
use super::pixels::{Picture, Scratch};
use super::plan::{Afterwards, Plan};
use crate::base::error::{Error, Result};
use crate::base::stats::timed;

/// Something that takes decoded frames.
pub(crate) trait FrameSink {
    /// The frames that it wants, in any order.
    fn frames(&self) -> &[usize];

    /// Whether its pictures are the samples as they are stored, and not colours.
    fn takes_labels(&self) -> bool {
        false
    }

    /// Takes the frame at this position in [`frames`](Self::frames). Frames come in the video's order.
    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()>;
}

impl FrameSink for Canvas {
    fn frames(&self) -> &[usize] {
        self.content.frames()
    }

    fn takes_labels(&self) -> bool {
        self.content.has_labels()
    }

    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        self.put_picture(position, picture, is_damaged, scratch)
    }
}

#[derive(Default)]
pub(crate) struct Renderer {
    scaler: Scaler,
    stored_samples: Vec<u8>,
    scratch: Scratch,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FrameUse {
    frame: usize,
    takes_labels: bool,
    sink: usize,
    position: usize,
}

impl Renderer {
    /// Fills the canvases that are pending, and gives `more_sinks` their frames too. A `plan` must want all of those
    /// frames; without one, nothing else is decoded.
    pub fn fill<'a>(
        &mut self,
        reader: &mut Reader,
        plan: Option<&Plan>,
        canvases: impl IntoIterator<Item = &'a mut Canvas>,
        more_sinks: Vec<&mut dyn FrameSink>,
    ) -> Result<()> {
        let mut pending: Vec<&mut Canvas> = canvases.into_iter().filter(|canvas| canvas.is_pending()).collect();
        let mut sinks: Vec<&mut dyn FrameSink> = pending.iter_mut().map(|canvas| *canvas as _).collect();
        sinks.extend(more_sinks.into_iter().map(|sink| sink as &mut dyn FrameSink));
        self.feed(reader, plan, &mut sinks)?;
        for canvas in pending {
            canvas.outcome = Some(match &canvas.content {
                Content::Shot(_) => Ok(()),
                Content::Audio(excerpt) => read_sound(reader, excerpt).and_then(|it| canvas.put_sound(it.as_ref())),
            });
        }
        Ok(())
    }

    /// Gives every sink its frames.
    pub fn feed(&mut self, reader: &mut Reader, plan: Option<&Plan>, sinks: &mut [&mut dyn FrameSink]) -> Result<()> {
        let mut uses = Vec::new();
        for (sink, (frames, takes_labels)) in sinks.iter().map(|it| (it.frames(), it.takes_labels())).enumerate() {
            let used = |(position, &frame)| FrameUse { frame, takes_labels, sink, position };
            uses.extend(frames.iter().enumerate().map(used));
        }
        uses.sort_unstable();
        let plan = match plan {
            Some(plan) => plan,
            None => &Plan::new(reader.index(), uses.iter().map(|it| it.frame), Afterwards::Nothing),
        };
        let index = reader.index().clone();
        for uses in uses.chunk_by(|a, b| a.frame == b.frame) {
            let delivered = reader.frame(plan, uses[0].frame)?;
            reader.stats.frames_delivered += uses.len() as u64;
            let painted: Result<()> = timed(&mut reader.stats.pixels, || {
                for uses in uses.chunk_by(|a, b| a.takes_labels == b.takes_labels) {
                    let picture = match uses[0].takes_labels {
                        true => {
                            lying_as_the_others(delivered.picture.stored_samples(&mut self.stored_samples)?, &index)?
                        }
                        false => self.scaler.picture(&delivered.picture)?,
                    };
                    for &FrameUse { sink, position, .. } in uses {
                        sinks[sink].put(position, &picture, delivered.is_damaged, &mut self.scratch)?;
                    }
                }
                Ok(())
            });
            painted.map_err(|error| error.in_file(reader.source()))?;
        }
        Ok(())
    }
}

/// A frame of another size is scaled, which would put the labels of one that is turned on the wrong pixels.
fn lying_as_the_others<'a>(labels: Picture<'a>, index: &VideoIndex) -> Result<Picture<'a>> {
    let [across, down] = labels.planes[0].size;
    let [width, height] = if index.orientation.transpose { [down, across] } else { [across, down] };
    let [usual_width, usual_height] = index.size;
    if width == height || width.cmp(&height) != usual_height.cmp(&usual_width) {
        return Ok(labels);
    }
    Err(Error::data(format!(
        "one of its frames of labels is {width}x{height}, and the first {usual_width}x{usual_height}: turn them all alike"
    )))
}

/// `None` for a video without audio.
pub(crate) fn read_sound(reader: &mut Reader, excerpt: &Excerpt) -> Result<Option<Sound>> {
    reader.audio(excerpt.samples.clone(), excerpt.rate, excerpt.channels.unwrap_or(1))
}

/// Fetches what a video on slow storage needs for these contents, and for some more frames.
pub(crate) fn warm<'a>(
    reader: &mut Reader,
    contents: impl Iterator<Item = &'a Content>,
    mut frames: Vec<usize>,
) -> Result<()> {
    let mut seconds = Vec::new();
    for content in contents {
        match content {
            Content::Shot(shot) => frames.extend(&shot.frames),
            Content::Audio(excerpt) => seconds.push(excerpt.seconds()),
        }
    }
    reader.warm(&Plan::new(reader.index(), frames, Afterwards::Nothing), &seconds)
}
