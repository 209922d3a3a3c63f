//! Which frames a view of a sample has.

use std::borrow::Cow;

use super::Planner;
use crate::base::draws::{Purpose, Seed};
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::config::{Mode, ViewRule};
use crate::loader::cameras::{Camera, Tie, check_is_part, common_extent, episode_extent};
use crate::loader::sample_id::SampleId;
use crate::media::sampling::{EpisodeRow, Extent, Frames, Length, Picked, Sampler, Start, Within};

impl<'a> Planner<'a> {
    /// For samplers that do not announce it.
    pub fn count_clips(self, entry: usize, bucket: usize) -> Result<usize> {
        if self.settings.catalog.moment(entry).is_some() || self.cameras[0].tie == Tie::Absent {
            return Ok(1);
        }
        let draws = Seed::default().draws(Purpose::Starts, 0, 0);
        let view = &self.settings.shapes[bucket].views[0];
        Ok(self.sampler().starts(&self.extent(entry, view)?, view.frames.length(), entry, draws)?.len())
    }

    /// A stream whose frames refuse padding ends with its last whole clip.
    fn sampler(self) -> Cow<'a, Sampler> {
        let sampler = &self.settings.sampler;
        match sampler.is_streaming() && self.settings.shapes[0].views[0].frames.rejects_short_videos() {
            true => Cow::Owned(Sampler::tiled()),
            false => Cow::Borrowed(sampler),
        }
    }

    /// A view's frames in the video of `shown_view`, and the time there at which the sample's footage ends.
    pub(super) fn pick(self, id: &SampleId, view: usize, shown_view: usize) -> Result<(Picked, f64)> {
        let rule = &self.views(id)[view];
        let camera_number = self.views(id)[shown_view].camera;
        let camera = &self.cameras[camera_number];
        let frames = self.frames_of(id, view);
        if camera.tie == Tie::Absent {
            let count = frames.count().filter(|_| self.settings.packing.is_none()).unwrap_or(1);
            return Ok((
                Picked { padding: vec![true; count], ..frames.pick_exactly(vec![0; count], &camera.index) },
                0.0,
            ));
        }
        if camera.tie == Tie::OwnClock {
            let extent = Extent::new(&camera.index, None)?;
            return Ok((self.sampled_frames(id, view, &extent)?, extent.seconds.end));
        }
        if let Some((row, offsets)) = self.settings.catalog.episode_row(id.entry).zip(frames.offsets()) {
            let frame_of = |row| self.frame_of_row(row, camera_number);
            let picked = self.timed(frames, id, view).pick_rows(row, offsets, frame_of, &camera.index)?;
            let footage = row.footage(self.camera_name(camera_number));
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

    pub(super) fn frames_of(self, id: &SampleId, view: usize) -> &'a Frames {
        let rule = &self.views(id)[view];
        let camera = self.camera_name(rule.camera).filter(|_| rule.takes_window);
        camera.and_then(|camera| self.settings.catalog.camera_window(id.entry, camera)).unwrap_or(&rule.frames)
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
                for camera in (0..cameras.len()).filter(|&camera| cameras[camera].tie == Tie::InStep) {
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
        if id.is_largest {
            return frames.at_top_speed();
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
        let has_own_clock = self.cameras[views[view].camera].tie == Tie::OwnClock;
        let moment = self.settings.catalog.moment(id.entry).filter(|_| !views[view].has_own_moment && !has_own_clock);
        if let Some(moment) = moment {
            return frames.pick_around(extent, moment, within(0, 1));
        }
        if let (true, None, Length::Seconds(seconds)) = (id.is_largest, frames.count(), frames.length()) {
            return frames.pick(extent, extent.fullest_start(seconds), within(0, 1));
        }

        // All clips of a visit come from one call of the sampler; each request is on its own.
        let call = if self.settings.requests.is_some() { id.part } else { 0 };
        let leading_length = self.timed(self.frames_of(id, timekeeper), id, view).length();
        let starts = self.sampler().starts(extent, leading_length, id.entry, draws(Purpose::Starts, call))?;
        // The clips were counted for the first view of the planned video.
        let clip =
            if id.is_substitute || timekeeper > 0 || has_own_clock { id.clip % starts.len().max(1) } else { id.clip };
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
}
