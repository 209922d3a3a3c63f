//! Which outputs a sample has, and what each of them holds. It is pure, and alone knows why an output exists.

use std::ops::Range;

use super::cameras::{Camera, check_boxes_within, check_is_part, common_extent, episode_extent};
use super::clip_info::ClipInfo;
use super::flat::{FlatSample, Output};
use super::sample_id::SampleId;
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::config::{AudioRule, Mode, OutputName, Settings, ViewRule};
use crate::media::content::{Content, Excerpt, Shot};
use crate::media::sampling::{EpisodeRow, Extent, Frames, Length, Picked, Start, Within};
use crate::media::transform::{Look, PixelFormat};

/// Plans the samples of one entry.
#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    pub settings: &'a Settings,
    pub cameras: &'a [Camera],
}

/// Plans the views that come from one pass over one video.
#[derive(Clone, Copy)]
pub(super) struct PassPlanner<'a> {
    pub planner: Planner<'a>,
    pub views: &'a [usize],
}

impl PassPlanner<'_> {
    /// The outputs of each view. It leaves out those that cannot be planned, which fail when they are loaded.
    pub fn clips(self, id: SampleId) -> impl Iterator<Item = Vec<Content>> {
        self.views.iter().filter_map(move |&view| Some(self.planner.clip(&id, view).ok()?.contents))
    }
}

/// One view of one sample.
struct ClipPlan {
    /// In the video that the view shows.
    picked: Picked,
    look: Look,
    /// One for each of the view's outputs.
    contents: Vec<Content>,
}

impl<'a> Planner<'a> {
    pub fn sample(self, id: SampleId) -> Result<FlatSample<Content>> {
        check_boxes_within(&self.cameras[0], self.settings.catalog.pixel_boxes(id.entry))?;
        let mut sample = FlatSample { id, clips: Vec::new(), outputs: Vec::new() };
        for (view, rule) in self.views(&id).iter().enumerate() {
            let ClipPlan { picked, look, contents } = self.clip(&id, view)?;
            sample.clips.push(ClipInfo::new(self.settings, self.cameras, &id, rule, picked, &look));
            let named = rule.outputs.iter().zip(contents);
            sample.outputs.extend(named.map(|(output, value)| Output { view, name: output.name.clone(), value }));
        }
        Ok(sample)
    }

    /// For samplers that do not announce it.
    pub fn count_clips(self, entry: usize, bucket: usize) -> Result<usize> {
        if self.settings.catalog.moment(entry).is_some() {
            return Ok(1);
        }
        let draws = Seed::default().draws(Purpose::Starts, 0, 0);
        let view = &self.settings.shapes[bucket].views[0];
        Ok(self.settings.sampler.starts(&self.extent(entry, view)?, view.frames.length(), entry, draws)?.len())
    }

    fn views(self, id: &SampleId) -> &'a [ViewRule] {
        &self.settings.shapes[id.bucket].views
    }

    fn clip(self, id: &SampleId, view: usize) -> Result<ClipPlan> {
        let rule = &self.views(id)[view];
        let (picked, end_sec) = self.pick(id, view)?;
        let look = self.look(id, view, picked.frames.len())?;
        let shot =
            |frames: &[usize], format| Content::Shot(Shot { frames: frames.to_vec(), look: look.clone(), format });
        let gray = PixelFormat { is_gray: true, ..rule.format };
        let audio = self.settings.shapes[id.bucket].audio;
        let content = |name: &OutputName| match (name, audio) {
            (OutputName::Audio, Some(audio)) => {
                Content::Audio(excerpt(audio, &self.cameras[rule.camera], &picked, end_sec))
            }
            (OutputName::Slow, _) => shot(&picked.slow, rule.format),
            (OutputName::Gray, _) if !picked.windows.is_empty() => shot(&picked.windows, gray),
            (OutputName::Gray, _) => shot(&picked.frames, gray),
            _ => shot(&picked.frames, rule.format),
        };
        Ok(ClipPlan { contents: rule.outputs.iter().map(|output| content(&output.name)).collect(), picked, look })
    }

    /// A view's frames, and the time in its video at which the sample's footage ends.
    fn pick(self, id: &SampleId, view: usize) -> Result<(Picked, f64)> {
        let rule = &self.views(id)[view];
        let camera = &self.cameras[rule.camera];
        let frames = self.frames_of(id, view);
        if let Some((row, offsets)) = self.settings.catalog.episode_row(id.entry).zip(frames.offsets()) {
            let frame_of = |row| self.frame_of_row(row, rule.camera);
            let picked = self.timed(frames, id, view).pick_rows(row, offsets, frame_of, &camera.index)?;
            let footage = row.footage(self.camera_name(rule.camera));
            return Ok((picked, camera.index.duration().min(footage.end + camera.offset_sec)));
        }
        let extent = self.extent(id.entry, rule)?;
        let picked = match self.settings.wanted(id.entry).and_then(|wanted| wanted.frames.as_ref()) {
            Some(requested) => {
                if !self.settings.buckets.is_empty() && frames.count() != Some(requested.len()) {
                    return Err(Error::new(
                        ErrorKind::TooShort,
                        "it names another number of frames than the bucket has",
                    ));
                }
                frames.pick_exactly(self.aligned_frames(requested.indices(extent.index)?, &extent), extent.index)
            }
            None => self.sampled_frames(id, view, &extent)?,
        };
        Ok((camera.matching(&self.cameras[0], picked)?, extent.seconds.end + camera.offset_sec))
    }

    fn frames_of(self, id: &SampleId, view: usize) -> &'a Frames {
        let rule = &self.views(id)[view];
        let camera = self.camera_name(rule.camera).filter(|_| rule.takes_window);
        camera.and_then(|camera| self.settings.catalog.camera_window(id.entry, camera)).unwrap_or(&rule.frames)
    }

    /// `None` for the entry's own video.
    fn camera_name(self, camera: usize) -> Option<&'a str> {
        camera.checked_sub(1).map(|place| self.settings.video_names[place].as_str())
    }

    fn frame_of_row(self, row: EpisodeRow, camera: usize) -> Result<usize> {
        let Camera { source, index, offset_sec, .. } = &self.cameras[camera];
        row.frame(self.camera_name(camera), index, *offset_sec).map_err(|error| error.in_file(source))
    }

    /// The part of the entry's own video that a view's frames are picked from.
    fn extent(self, entry: usize, view: &ViewRule) -> Result<Extent<'a>> {
        let cameras = self.cameras;
        let mut segment = self.settings.catalog.segment(entry);
        let row = self.settings.catalog.episode_row(entry);
        match (&mut segment, row) {
            (Some(segment), Some(row)) => {
                for camera in 0..cameras.len() {
                    self.frame_of_row(row, camera)?;
                    segment.end = segment.end.min(row.footage(self.camera_name(camera)).end);
                }
            }
            // A request's end is clamped, as that of `get_clip` is.
            (Some(segment), None) if self.settings.requests.is_none() => check_is_part(&cameras[0], segment.clone())?,
            _ => {}
        }
        let is_around_row = view.frames.needs_moment() || row.is_some() && !view.has_own_moment;
        match self.settings.catalog.moment(entry).filter(|_| is_around_row) {
            Some(moment) => episode_extent(cameras, segment, moment),
            None => common_extent(cameras, segment),
        }
    }

    /// Views of one moment follow the first, and draw the same numbers for all that concerns time.
    fn timekeeper_of(self, id: &SampleId, view: usize) -> usize {
        if self.views(id)[view].has_own_moment { view } else { 0 }
    }

    /// These frames with the speed and the direction that this view has drawn.
    fn timed(self, frames: &Frames, id: &SampleId, view: usize) -> Frames {
        if !frames.has_random_timing() {
            return frames.clone();
        }
        frames.with_timing_drawn(id.seed.draws_in(
            self.timekeeper_of(id, view) as u16,
            Purpose::Timing,
            id.visit,
            id.part,
        ))
    }

    fn aligned(self, start: Start, extent: &Extent) -> Start {
        self.settings.max_keyframe_shift.map_or(start, |shift| extent.aligned(start, shift))
    }

    fn aligned_frames(self, frames: Vec<usize>, extent: &Extent) -> Vec<usize> {
        let first = frames.iter().copied().min().unwrap_or(0);
        let shift = first - extent.frame_of(self.aligned(Start::Frame(first), extent));
        frames.iter().map(|frame| frame - shift).collect()
    }

    fn sampled_frames(self, id: &SampleId, view: usize, extent: &Extent) -> Result<Picked> {
        let views = self.views(id);
        let timekeeper = self.timekeeper_of(id, view);
        let draws = |purpose, part| id.seed.draws_in(timekeeper as u16, purpose, id.visit, part);
        let frames = self.timed(self.frames_of(id, view), id, view);
        let within = |clip, clips| match (self.settings.mode, frames.length()) {
            (Mode::Training, _) => Within::Random(draws(Purpose::Frames, id.part).into()),
            (Mode::Evaluation, Length::Whole) => Within::Part { clip, clips },
            (Mode::Evaluation, _) => Within::MIDDLE,
        };
        if let Some(moment) = self.settings.catalog.moment(id.entry).filter(|_| !views[view].has_own_moment) {
            return frames.pick_around(extent, moment, within(0, 1));
        }

        // All clips of a visit come from one call of the sampler; each request is on its own.
        let call = if self.settings.requests.is_some() { id.part } else { 0 };
        let leading_length = self.timed(self.frames_of(id, timekeeper), id, view).length();
        let starts = self.settings.sampler.starts(extent, leading_length, id.entry, draws(Purpose::Starts, call))?;
        // The clips were counted for the first view of the planned video.
        let clip = if id.is_substitute || timekeeper > 0 { id.clip % starts.len().max(1) } else { id.clip };
        self.check_clip_count(starts.len(), clip)?;
        let mut start = self.aligned(starts[clip], extent);
        if frames.length() != leading_length {
            start = extent.centered(extent.middle(start, leading_length), frames.length());
        }
        frames.pick(extent, start, within(clip, starts.len()))
    }

    fn check_clip_count(self, clips: usize, wanted_clip: usize) -> Result<()> {
        match self.settings.sampler.clips_per_video() {
            Some(announced) => {
                require!(
                    clips == announced,
                    "the sampler gave {clips} clips, which is not the number that it announced"
                );
                Ok(())
            }
            None if clips == 0 => Err(Error::new(ErrorKind::TooShort, "the sampler takes no clip from this video")),
            None if wanted_clip >= clips => {
                let message = format!("the sampler gives {clips} clips, fewer than when the dataset was built");
                let kind =
                    if self.settings.sampler.is_custom() { ErrorKind::InvalidArgument } else { ErrorKind::Changed };
                Err(Error::new(kind, message))
            }
            None => Ok(()),
        }
    }

    fn look(self, id: &SampleId, view: usize, frame_count: usize) -> Result<Look> {
        let views = self.views(id);
        let leader = views[view].leader;
        let frame_count = match leader != view && views[leader].transform.depends_on_frame_count() {
            true => self.pick(id, leader)?.0.frames.len(),
            false => frame_count,
        };
        let transform_of = |view: usize| {
            let mut transform = views[view].transform.for_frame_count(frame_count);
            transform.steps.splice(0..0, self.settings.wanted(id.entry).and_then(|wanted| wanted.crop_step()));
            transform
        };
        let transform = transform_of(view);
        // A follower's video is scaled to the size of its leader's.
        let Camera { index, source, .. } = &self.cameras[views[leader].camera];
        let draws = &mut id.draws_of_view(leader, Purpose::Transform, id.part);
        let look = match leader == view {
            true => Look::new(&transform, index.size, index.pixel_aspect, id.crop, draws),
            false => Look::following(&transform_of(leader), &transform, index.size, index.pixel_aspect, id.crop, draws),
        };
        look.map_err(|error| error.in_file(source))
    }
}

/// It starts with the clip's earliest frame, and ends with the footage unless the clip goes round that.
fn excerpt(audio: AudioRule, camera: &Camera, picked: &Picked, end_sec: f64) -> Excerpt {
    let sample_at = |seconds: f64| (seconds * f64::from(audio.rate)).round() as i64;
    let plain = |samples| Excerpt { samples, rate: audio.rate, channels: None, len: audio.len, round: None };
    if let Some(Range { start, end }) = &picked.looped {
        let [start, end] = [start, end].map(|seconds| sample_at(seconds + camera.offset_sec).max(0));
        let first = (sample_at(camera.index.time(picked.frames[0])) - start).max(0) as usize;
        return Excerpt { round: Some(first..first + audio.heard), ..plain(start..end.max(start)) };
    }
    let first = sample_at(camera.index.time(picked.frames.iter().copied().min().unwrap_or(0)));
    plain(first..sample_at(end_sec).clamp(first, first + audio.heard as i64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{Catalog, Entry};
    use crate::config::{Config, Rank, Videos, resolve};
    use crate::loader::measure::Measures;
    use crate::loader::schedule::ScheduledSample;
    use crate::loader::timetable::Timetable;
    use crate::media::index::VideoIndex;

    #[test]
    fn each_output_gets_its_content_without_any_file() {
        let config: Config = toml::from_str(
            "frames = { strided = { count = 4, stride = 2 }, slow_pathway = 2 }
             sampler = { evenly = { clips = 2 } }
             transform = [{ three_crop = 240 }, { color = 'rgb_and_gray' }]
             audio = { seconds = 1, sample_rate = 8000 }",
        )
        .unwrap();
        let catalog = Catalog::from_entries([Entry::new("absent.mp4")]).unwrap();
        let cameras = [Camera::new(catalog.source(0), VideoIndex::regular(20, 10, 5).into(), 0.0, None).unwrap()];
        let settings = resolve(&config, &Videos::Catalog(catalog), Rank::default(), false).unwrap();
        let schedule = Timetable::new(&settings, Measures::default(), 1).unwrap().schedule;
        let last_crop = ScheduledSample { visit: 0, video: 0, number: 5, is_repeat: false };
        let id = SampleId::new(&settings, &schedule, last_crop, Seed::default());

        let sample = Planner { settings: &settings, cameras: &cameras }.sample(id).unwrap();
        let frames: Vec<_> = sample.outputs.iter().map(|output| output.value.frames()).collect();
        assert_eq!(frames, [&[13, 15, 17, 19][..], &[13, 19], &[13, 15, 17, 19], &[]]);
        assert!(matches!(&sample.outputs[3].value, Content::Audio(it) if it.samples == (10_400..16_000)));
        assert_eq!(sample.clips[0].geometry.crop(), [80.0, 0.0, 320.0, 240.0]);
    }
}
