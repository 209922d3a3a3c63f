//! One pass over one video, for the outputs of all the samples that show it.

use super::flat::FlatSample;
use super::plan::PassPlanner;
use super::readers::{OpenVideo, Readers};
use super::sample_id::SampleId;
use crate::base::array::Array;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::stats::Stats;
use crate::base::tolerance::Tolerance;
use crate::config::OutputName;
use crate::media::canvas::Canvas;
use crate::media::content::Content;
use crate::media::plan::{Afterwards, Plan};
use crate::media::render::{self, FrameSink, Renderer};

pub(super) struct Pass<'a> {
    pub planning: PassPlanner<'a>,
    pub readers: &'a Readers,
    pub video: &'a mut OpenVideo,
    pub clips: Vec<OpenClip<'a>>,
    pub stats: &'a mut Stats,
}

/// One view of a sample, on its way through a pass.
pub(super) struct OpenClip<'a> {
    pub id: SampleId,
    pub canvases: Vec<&'a mut Canvas>,
}

impl OpenClip<'_> {
    pub fn is_filled(&self) -> bool {
        !self.canvases.iter().any(|canvas| canvas.is_pending())
    }
}

impl Pass<'_> {
    /// Fills what the clips lack, and gives `more_sinks` their frames too.
    pub fn run(&mut self, more_sinks: Vec<&mut dyn FrameSink>) -> Result<()> {
        if self.clips.iter().all(OpenClip::is_filled) {
            return Ok(());
        }
        let is_remote = self.video.source().is_remote();
        let reader = self.readers.reader(self.video)?;
        let mut plan = None;
        if self.planning.planner.settings.sampler.is_streaming() {
            let pending = self.clips.iter().flat_map(|clip| &clip.canvases).filter(|canvas| canvas.is_pending());
            let contents = pending.map(|canvas| &canvas.content);
            let more_frames = more_sinks.iter().flat_map(|sink| sink.frames());
            let frames = contents.clone().flat_map(Content::frames).chain(more_frames).copied();
            plan = Some(Plan::new(reader.index(), frames, Afterwards::PerhapsMore));
            // No fetcher has gone ahead, since the stream has the reader.
            if is_remote {
                render::warm(reader, contents, Vec::new())?;
            }
        }
        let canvases = self.clips.iter_mut().flat_map(|clip| &mut clip.canvases).map(|canvas| &mut **canvas);
        Renderer::default().fill(reader, plan.as_ref(), canvases, more_sinks)
    }
}

impl FlatSample<Canvas> {
    /// Those of these views.
    pub fn open_clips<'a>(&'a mut self, views: &'a [usize]) -> impl Iterator<Item = OpenClip<'a>> {
        let id = self.id;
        let clips = self.outputs.chunk_by_mut(|a, b| a.view == b.view).filter(|clip| views.contains(&clip[0].view));
        clips.map(move |outputs| OpenClip { id, canvases: outputs.iter_mut().map(|it| &mut it.value).collect() })
    }

    /// Notes what was found damaged. Fails if that is more of a clip's frames than `tolerance` allows.
    pub fn into_arrays(mut self, tolerance: Tolerance) -> Result<FlatSample<Array>> {
        for (outputs, clip) in self.outputs.chunk_by(|a, b| a.view == b.view).zip(&mut self.clips) {
            for output in outputs.iter().filter(|output| output.name == OutputName::Audio) {
                output.value.outcome.clone().transpose()?;
                clip.has_audio = !output.value.is_absent;
                clip.audio_damaged = output.value.damaged.contains(&true);
            }
            // Anchor windows hold their anchors, and no other output has more frames than the clip.
            let shots = outputs.iter().filter(|output| output.name.has_frames());
            let judged = shots.map(|it| it.value.damage_by_place()).max_by_key(Vec::len).expect("a view has frames");
            let damaged_frames = judged.iter().filter(|&&is_damaged| is_damaged).count();
            if !tolerance.allows(damaged_frames, judged.len()) {
                let message = format!(
                    "{damaged_frames} of a clip's {} frames are damaged, which exceeds the tolerance ({tolerance})",
                    judged.len()
                );
                let start = clip.times.iter().copied().fold(f64::INFINITY, f64::min);
                return Err(Error::new(ErrorKind::TooManyFaults, message).at(start).in_file(&clip.source));
            }
            clip.damaged = judged.chunks(judged.len() / clip.indices.len()).map(|it| it.contains(&true)).collect();
        }
        self.try_map(|_, _, canvas| Ok(canvas.array))
    }
}
