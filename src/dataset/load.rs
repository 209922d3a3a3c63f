//! A worker's job: the clips of one video from one pass, and substitutes for those that fail.

use std::sync::Arc;
use std::time::Duration;

use tch::{Kind, Tensor};

use super::collate::Slots;
use super::readers::Readers;
use super::recipe::{Choice, OUTPUTS, Recipe, Target};
use super::{ClipInfo, Sample};
use crate::buffer::Memory;
use crate::decode::Reader;
use crate::draws::{Permutation, Purpose, Seed};
use crate::error::{Error, ErrorKind, Result, require};
use crate::interrupt::Scope;
use crate::pixels::Painter;
use crate::plan::{Afterwards, Plan};
use crate::prefetch::{Duty, Ticket};
use crate::render::{Canvas, Damaged, OwnTensor, Renderer};
use crate::settings::Mode;
use crate::source::Source;
use crate::stats::Stats;

const MOST_SUBSTITUTES: u64 = 32;

pub(super) struct Loaded {
    pub info: ClipInfo,
    /// Only where the batch had no slots ready.
    pub tensors: [Option<Tensor>; OUTPUTS],
    pub audio: Option<Vec<f32>>,
}

/// What became of one place in a batch.
pub(super) struct Filled {
    pub clip: Option<Loaded>,
    /// The entries that were tried in vain: the planned one, and then substitutes.
    pub failures: Vec<(usize, Error)>,
}

/// Whether an error is the fault of a video, and not of the program.
pub(super) fn is_tolerable(error: &Error) -> bool {
    !matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Panicked | ErrorKind::Cancelled | ErrorKind::Torch)
}

/// What the jobs of one epoch share.
pub(super) struct Loader {
    pub recipe: Arc<Recipe>,
    pub readers: Readers,
    pub seed: Seed,
}

/// A clip on its way through a pass.
struct Work {
    choice: Choice,
    painters: Vec<Painter>,
    own: [Option<OwnTensor>; OUTPUTS],
}

impl Loader {
    pub fn source(&self, entry: usize) -> Source {
        self.recipe.catalog.get(entry).map(|entry| entry.source().clone()).expect("targets come from the catalog")
    }

    /// Opens a remote video and fetches what these targets need, ahead of the worker that decodes them.
    pub fn fetch(&self, targets: &[Target], duty: &Duty) -> Result<Reader> {
        self.in_time(targets, duty, || {
            let mut reader = self.open(targets[0].entry)?;
            let choices =
                targets.iter().filter_map(|target| self.recipe.choose(target, reader.index(), self.seed).ok());
            let choices: Vec<Choice> = choices.collect();
            let starts = choices.iter().map(|choice| reader.index().time(choice.picked.frames[0]));
            let audio: Vec<_> = starts.filter_map(|start| Some(start..start + self.recipe.audio?.seconds)).collect();
            reader.warm(&self.plan(&reader, choices.iter()), &audio)?;
            Ok(reader)
        })
    }

    /// All targets name one video.
    pub fn load(
        &self,
        targets: &[Target],
        mut slots: Vec<Slots>,
        fetched: Option<Ticket<Result<Reader>>>,
        duty: &Duty,
    ) -> (Vec<Filled>, Stats) {
        let mut stats = Stats::default();
        let fetched = fetched.map(|ticket| ticket.wait().and_then(|reader| reader));
        let results = self.attempt(targets, &mut slots, fetched, duty, &mut stats);
        let mut filled = Vec::with_capacity(targets.len());
        for ((target, mut result), slots) in targets.iter().zip(results).zip(slots.chunks_mut(1)) {
            let (mut entry, mut failures) = (target.entry, Vec::new());
            let mut substitutes = self.substitutes(target);
            let clip = loop {
                let error = match result {
                    Ok(clip) => break Some(clip),
                    Err(error) => error,
                };
                let next = substitutes.next().filter(|_| is_tolerable(&error));
                failures.push((entry, error.in_file(self.source(entry))));
                let Some(substitute) = next else { break None };
                (entry, result) =
                    (substitute.entry, self.attempt(&[substitute], slots, None, duty, &mut stats).remove(0));
            };
            filled.push(Filled { clip, failures });
        }
        (filled, stats)
    }

    /// Other entries in a random order that depends on the failed sample alone.
    fn substitutes(&self, failed: &Target) -> impl Iterator<Item = Target> {
        let (failed, entries) = (*failed, self.recipe.catalog.len() as u64);
        let order = Permutation::new(entries, self.seed.draws(Purpose::Substitute, failed.visit, failed.part));
        let tries = if self.recipe.mode == Mode::Training { entries.min(MOST_SUBSTITUTES) } else { 0 };
        let others = (0..tries).map(move |nth| order.get(nth) as usize).filter(move |&entry| entry != failed.entry);
        others.map(move |entry| Target { entry, is_substitute: true, ..failed })
    }

    fn in_time<T>(&self, targets: &[Target], duty: &Duty, work: impl FnOnce() -> T) -> T {
        const GRACE: Duration = Duration::from_secs(5);
        let allowed = self.recipe.deadline.saturating_mul(targets.len().div_ceil(self.recipe.transform.crops()) as u32);
        let stuck =
            format!("a read has blocked for longer than the deadline of {allowed:?}, and cannot be interrupted");
        let stuck = Error::new(ErrorKind::TimedOut, stuck).in_file(self.source(targets[0].entry));
        let _scope = Scope::enter(&duty.cancel, Some(allowed));
        duty.promise(allowed.saturating_add(GRACE), stuck, work)
    }

    fn open(&self, entry: usize) -> Result<Reader> {
        self.recipe
            .uncounted
            .get(&entry)
            .map_or_else(|| self.readers.take(&self.source(entry)), |error| Err(error.clone()))
    }

    fn plan<'a>(&self, reader: &Reader, choices: impl Iterator<Item = &'a Choice>) -> Plan {
        let frames = choices.flat_map(|choice| self.recipe.frames_of(&choice.picked)).flatten();
        Plan::new(reader.index(), frames.copied(), Afterwards::Nothing)
    }

    fn attempt(
        &self,
        targets: &[Target],
        slots: &mut [Slots],
        fetched: Option<Result<Reader>>,
        duty: &Duty,
        stats: &mut Stats,
    ) -> Vec<Result<Loaded>> {
        let decoded = self.in_time(targets, duty, || {
            let mut reader = fetched.unwrap_or_else(|| self.open(targets[0].entry))?;
            let clips = self.decode(&mut reader, targets, slots);
            *stats += reader.stats;
            clips.inspect(|_| self.readers.give_back(reader))
        });
        match decoded {
            Ok(clips) => clips.into_iter().map(|clip| clip.and_then(|clip| self.hooked(clip))).collect(),
            Err(error) => targets.iter().map(|_| Err(error.clone())).collect(),
        }
    }

    fn decode(&self, reader: &mut Reader, targets: &[Target], slots: &mut [Slots]) -> Result<Vec<Result<Loaded>>> {
        let mut works: Vec<Result<Work>> = targets.iter().map(|target| self.prepare(target, reader)).collect();
        let plan = self.plan(reader, works.iter().flatten().map(|work| &work.choice));
        let mut canvases = Vec::new();
        for (Work { choice, painters, own }, slots) in
            works.iter_mut().zip(slots).filter_map(|(work, slots)| Some((work.as_mut().ok()?, slots)))
        {
            let slots =
                own.iter_mut().zip(slots).map(|(own, slot)| own.as_mut().map(|own| &mut own.slot).or(slot.as_mut()));
            for ((frames, painter), slot) in self.recipe.frames_of(&choice.picked).into_iter().zip(painters).zip(slots)
            {
                canvases.extend(slot.map(|slot| Canvas { frames, painter, slot }));
            }
        }
        let damaged = Renderer::default().render(reader, &plan, &mut canvases)?;
        Ok(targets.iter().zip(works).map(|(target, work)| self.finish(target, work?, &damaged, reader)).collect())
    }

    fn prepare(&self, target: &Target, reader: &Reader) -> Result<Work> {
        let (recipe, index) = (&self.recipe, reader.index());
        let choice = recipe.choose(target, index, self.seed)?;
        let painters =
            Vec::from(recipe.formats().map(|format| Painter::new(choice.view.clone(), format, index.orientation)));
        let mut own = <[Option<OwnTensor>; OUTPUTS]>::default();
        for (output, frames) in recipe.frames_of(&choice.picked).into_iter().enumerate() {
            if !frames.is_empty() && recipe.shapes[output].is_none() {
                let limits = &self.readers.store.settings.limits;
                own[output] = Some(OwnTensor::new(&painters[output], frames.len(), limits, Memory::Fresh)?);
            }
        }
        Ok(Work { choice, painters, own })
    }

    fn finish(&self, target: &Target, work: Work, damaged: &Damaged, reader: &mut Reader) -> Result<Loaded> {
        let (Choice { picked, end_sec, .. }, recipe) = (work.choice, &self.recipe);
        let times: Vec<f64> = picked.frames.iter().map(|&frame| reader.index().time(frame)).collect();
        let start = times.iter().copied().fold(f64::INFINITY, f64::min);
        let mask = damaged.mask(if picked.windows.is_empty() { &picked.frames } else { &picked.windows });
        let (count, total, tolerance) = (mask.iter().filter(|&&it| it).count(), mask.len(), recipe.clip_tolerance);
        if !tolerance.allows(count, total) {
            let message =
                format!("{count} of a clip's {total} frames are damaged, which exceeds the tolerance ({tolerance})");
            return Err(Error::new(ErrorKind::TooManyFaults, message).at(start));
        }
        let mut sound = None;
        if let Some(audio) = recipe.audio {
            let [first, end] = [start, end_sec].map(|time| (time * f64::from(audio.sample_rate)).round() as i64);
            sound = reader.audio(first..end.clamp(first, first + audio.samples() as i64), audio.sample_rate, true)?;
            sound.iter_mut().for_each(|sound| sound.channels[0].resize(audio.samples(), 0.0));
        }
        let mut tensors = <[Option<Tensor>; OUTPUTS]>::default();
        for (tensor, own) in tensors.iter_mut().zip(work.own) {
            *tensor = own.map(OwnTensor::publish).transpose()?;
        }
        let info = ClipInfo {
            source: reader.source().clone(),
            video_id: target.entry,
            clip_id: target.clip,
            crop_id: target.crop,
            label: recipe.catalog.label(target.entry),
            damaged: mask.chunks(total / times.len()).map(|window| window.contains(&true)).collect(),
            indices: picked.frames,
            times,
            padding: picked.padding,
            audio_damaged: sound.as_ref().is_some_and(|sound| sound.is_damaged),
            is_substitute: target.is_substitute,
            is_repeat: target.is_repeat,
        };
        Ok(Loaded { info, tensors, audio: sound.and_then(|mut sound| sound.channels.pop()) })
    }

    fn hooked(&self, clip: Loaded) -> Result<Loaded> {
        let Some(hook) = &self.recipe.hook else { return Ok(clip) };
        let Loaded { info, tensors: [video, slow, gray], audio } = clip;
        let audio = audio.map(|samples| Tensor::f_from_slice(&samples)).transpose()?;
        let mut sample = Sample { video: video.unwrap_or_default(), slow, gray, audio, info };
        hook(&mut sample)
            .map_err(|cause| Error::new(ErrorKind::Hook, format!("the hook failed: {cause}")).caused_by(cause))?;
        let audio = sample.audio.map(|audio| Vec::<f32>::try_from(audio.f_to_kind(Kind::Float)?)).transpose()?;
        let samples = self.recipe.audio.map(|audio| audio.samples());
        require!(
            audio.as_ref().is_none_or(|audio| Some(audio.len()) == samples),
            "the hook must not change the audio's length"
        );
        Ok(Loaded { info: sample.info, tensors: [Some(sample.video), sample.slow, sample.gray], audio })
    }
}
