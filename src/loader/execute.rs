//! The loader's third stage: one pass over one video, which fills the slots of its clips.

use std::ops::Range;

use tch::Tensor;

use super::cameras::Camera;
use super::clip_info::ClipInfo;
use super::plan::{ClipPlan, OutputPlan, PassPlanner, Planner, SampleId};
use super::readers::{OpenVideo, Readers};
use super::views::Pathway;
use crate::base::buffer::{Buffer, LentSlot, Memory};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Limits;
use crate::base::stats::Stats;
use crate::base::tolerance::Tolerance;
use crate::media::decode::{Reader, Sound};
use crate::media::index::VideoIndex;
use crate::media::pixels::{Painter, Picture, Scratch};
use crate::media::plan::{Afterwards, Plan};
use crate::media::render::{FrameSink, OwnTensor, Renderer, checked_shape};

/// A clip's place in its batch, for each output. `None` where the clips bring their own tensors.
pub(super) type ClipSlots = Vec<Option<LentSlot>>;
/// For each view.
pub(super) type SampleSlots = Vec<ClipSlots>;
/// A clip for each view.
pub(super) type LoadedSample = Vec<LoadedClip>;

pub(super) struct LoadedClip {
    pub info: ClipInfo,
    /// The outputs that had no slot in the batch, or did not fit it.
    pub pathways: Vec<(Pathway, Tensor)>,
    /// What hooks have added, sorted by name.
    pub named: Vec<(String, Tensor)>,
    pub audio: Option<Vec<f32>>,
}

impl LoadedClip {
    pub fn brings(&self, pathway: Pathway) -> bool {
        self.pathways.iter().any(|(own, _)| *own == pathway)
    }

    /// The memory of the tensors that it brings along.
    pub fn own_bytes(&self) -> usize {
        let bytes_of = |tensor: &Tensor| tensor.f_kind().map_or(0, |kind| kind.elt_size_in_bytes() * tensor.numel());
        let named = self.named.iter().map(|(_, tensor)| tensor);
        self.pathways.iter().map(|(_, tensor)| tensor).chain(named).map(bytes_of).sum()
    }
}

/// One view of a sample, on its way through a pass.
pub(super) struct OpenClip {
    pub id: SampleId,
    pub plan: ClipPlan,
    /// One for each output.
    pub canvases: Vec<OutputCanvas>,
    /// Once it has been read. A video may have none.
    pub sound: Option<Option<Sound>>,
}

/// One output of a clip, as it is painted.
pub(super) struct OutputCanvas {
    frames: Vec<usize>,
    painter: Painter,
    slot: LentSlot,
    /// The tensor behind `slot`, unless that is the batch.
    own_tensor: Option<Buffer>,
    /// For each of the frames.
    damaged: Vec<bool>,
    /// With a clip cache, a frame must not show whether it came from there.
    paints_as_cached: bool,
    pub is_filled: bool,
}

/// What canvases are made for.
pub(super) struct CanvasSettings<'a> {
    pub index: &'a VideoIndex,
    pub limits: &'a Limits,
    pub paints_as_cached: bool,
}

impl OutputCanvas {
    fn new(plan: &OutputPlan, slot: Option<LentSlot>, settings: &CanvasSettings) -> Result<Self> {
        let mut painter = Painter::new(plan.look.clone(), plan.format, settings.index.orientation);
        painter.number_frames(&plan.frames);
        let shape = checked_shape(&painter, plan.frames.len(), settings.limits)?;
        let (slot, own_tensor) = match slot.filter(|slot| slot.takes(shape)) {
            Some(slot) => (slot, None),
            None => {
                let own = OwnTensor::new(&painter, plan.frames.len(), settings.limits, Memory::Fresh)?;
                (LentSlot::new(own.slot), Some(own.buffer))
            }
        };
        Ok(Self {
            frames: plan.frames.clone(),
            painter,
            slot,
            own_tensor,
            damaged: vec![false; plan.frames.len()],
            paints_as_cached: settings.paints_as_cached,
            is_filled: false,
        })
    }

    /// As [`FrameSink::put`], for a frame from the clip cache. `None` if that is malformed.
    pub fn put_cutout(
        &mut self,
        position: usize,
        cutout: &[u8],
        is_damaged: bool,
        scratch: &mut Scratch,
    ) -> Result<Option<()>> {
        self.damaged[position] = is_damaged;
        self.slot.write(|clip| self.painter.paint_cutout(cutout, clip, position, scratch))
    }
}

impl FrameSink for OutputCanvas {
    fn frames(&self) -> &[usize] {
        &self.frames
    }

    fn put(&mut self, position: usize, picture: &Picture, is_damaged: bool, scratch: &mut Scratch) -> Result<()> {
        self.damaged[position] = is_damaged;
        self.slot.write(|clip| match self.paints_as_cached {
            true => self.painter.paint_as_cut(picture, clip, position, scratch),
            false => self.painter.paint(picture, clip, position, scratch),
        })
    }
}

impl OpenClip {
    pub fn new(id: SampleId, plan: ClipPlan, slots: &ClipSlots, settings: &CanvasSettings) -> Result<Self> {
        let canvases =
            plan.outputs.iter().zip(slots).map(|(plan, slot)| OutputCanvas::new(plan, slot.clone(), settings));
        Ok(Self { id, canvases: canvases.collect::<Result<_>>()?, plan, sound: None })
    }

    pub fn is_filled(&self) -> bool {
        self.canvases.iter().all(|canvas| canvas.is_filled) && (self.plan.audio.is_none() || self.sound.is_some())
    }

    /// Fails if more of its frames are damaged than `tolerance` allows.
    pub fn finish(self, planner: &Planner, cameras: &[Camera], tolerance: Tolerance) -> Result<LoadedClip> {
        let ClipPlan { view, ref picked, start_sec, .. } = self.plan;
        // Anchor windows hold their anchors, and are the last output.
        let judged = &self.canvases[if picked.windows.is_empty() { 0 } else { self.canvases.len() - 1 }].damaged;
        let damaged_frames = judged.iter().filter(|&&is_damaged| is_damaged).count();
        if !tolerance.allows(damaged_frames, judged.len()) {
            let message = format!(
                "{damaged_frames} of a clip's {} frames are damaged, which exceeds the tolerance ({tolerance})",
                judged.len()
            );
            return Err(Error::new(ErrorKind::TooManyFaults, message).at(start_sec));
        }
        let sound = self.sound.flatten();
        let mut info = ClipInfo::new(planner, &self.id, &self.plan, cameras);
        info.damaged = judged.chunks(judged.len() / picked.frames.len()).map(|window| window.contains(&true)).collect();
        info.audio_damaged = sound.as_ref().is_some_and(|sound| sound.is_damaged);
        let outputs = &planner.views_of_bucket(self.id.bucket)[view].outputs;
        let mut pathways = Vec::new();
        for (output, OutputCanvas { slot, own_tensor, .. }) in outputs.iter().zip(self.canvases) {
            drop(slot);
            if let Some(buffer) = own_tensor {
                pathways.push((output.pathway, buffer.publish()?.f_squeeze_dim(0)?));
            }
        }
        let mut audio = sound.and_then(|mut sound| sound.channels.pop());
        if let (Some(samples), Some(wanted)) = (&mut audio, planner.audio) {
            samples.resize(wanted.samples(), 0.0);
        }
        Ok(LoadedClip { info, pathways, named: Vec::new(), audio })
    }
}

/// The clips of one video, and what is needed to fill them.
pub(super) struct Pass<'a> {
    pub planning: PassPlanner<'a>,
    pub readers: &'a Readers,
    pub video: &'a mut OpenVideo,
    pub clips: &'a mut [Result<OpenClip>],
    pub stats: &'a mut Stats,
}

impl Pass<'_> {
    pub fn run(self) -> Result<()> {
        fill(self.planning.planner, self.readers.reader(self.video)?, self.clips, Vec::new())
    }
}

/// Fills what the clips lack from one pass, in which `more_sinks` get their frames too. Each frame is decoded once.
/// A clip whose audio cannot be read becomes that error.
pub(super) fn fill(
    planner: &Planner,
    reader: &mut Reader,
    clips: &mut [Result<OpenClip>],
    more_sinks: Vec<&mut dyn FrameSink>,
) -> Result<()> {
    let canvases = clips.iter_mut().flatten().flat_map(|clip| &mut clip.canvases).filter(|canvas| !canvas.is_filled);
    let mut sinks: Vec<&mut dyn FrameSink> = canvases.map(|canvas| canvas as _).collect();
    sinks.extend(more_sinks.into_iter().map(|sink| sink as &mut dyn FrameSink));
    let plan = Plan::new(reader.index(), sinks.iter().flat_map(|sink| sink.frames()).copied(), Afterwards::Nothing);
    Renderer::default().render(reader, &plan, &mut sinks)?;
    for clip in clips {
        let Ok(OpenClip { plan: ClipPlan { audio: Some(wanted), .. }, sound: sound @ None, .. }) = clip else {
            continue;
        };
        match read_audio(planner, reader, wanted.clone()) {
            Ok(read) => *sound = Some(read),
            Err(error) => *clip = Err(error),
        }
    }
    Ok(())
}

/// Fetches what a remote video needs for these frames, and for these stretches of audio samples.
pub(super) fn warm<'a>(
    planner: &Planner,
    reader: &mut Reader,
    frames: impl Iterator<Item = usize>,
    audio: impl Iterator<Item = &'a Range<i64>>,
) -> Result<()> {
    let rate = planner.audio.map_or(1.0, |audio| f64::from(audio.sample_rate));
    let seconds: Vec<_> = audio.map(|samples| samples.start as f64 / rate..samples.end as f64 / rate).collect();
    reader.warm(&Plan::new(reader.index(), frames, Afterwards::Nothing), &seconds)
}

pub(super) fn read_audio(planner: &Planner, reader: &mut Reader, samples: Range<i64>) -> Result<Option<Sound>> {
    planner.audio.map_or(Ok(None), |audio| reader.audio(samples, audio.sample_rate, true))
}

#[cfg(test)]
mod tests {
    use super::super::plan::tests::{cameras, planner, sample};
    use super::*;
    use crate::{EncodedVideo, Frames, Sampler, Transform};

    #[test]
    fn overlapping_samples_come_from_one_pass_and_equal_a_lone_readers_frames() {
        let path = "tests/corpus/files/h264_single_gop.mp4";
        let planner = planner(path, Frames::strided(4, 20), Sampler::evenly(3), Transform::new());
        let source = planner.catalog.source(0);
        let mut reader = Reader::open(&source, source.open().unwrap(), &Default::default(), None).unwrap();
        let index = reader.index().clone();
        let settings = CanvasSettings { index: &index, limits: &Limits::new(), paints_as_cached: false };
        let cameras = cameras(&planner, index.clone());
        let open = |number| {
            let id = sample(&planner, number);
            OpenClip::new(id, planner.plan(&id, 0, &cameras)?, &vec![None], &settings)
        };
        let mut samples: Vec<_> = (0..3).map(open).collect();
        fill(&planner, &mut reader, &mut samples, Vec::new()).unwrap();
        assert!(reader.stats.frames_decoded <= index.frame_count() as u64);
        for sample in samples {
            let loaded = sample.unwrap().finish(&planner, &cameras, Tolerance::Strict).unwrap();
            let alone = EncodedVideo::open(path).unwrap().get_frames(&loaded.info.indices).unwrap();
            assert!(loaded.pathways[0].1.equal(&alone.video));
        }
    }
}
