//! Which outputs a sample has, and what each of them holds. It is pure, and alone knows why an output exists.

mod frames;
mod looks;
mod sound;

use super::cameras::{Camera, Tie, check_boxes_within};
use super::clip_info::{ClipInfo, ClipPlan};
use super::flat::{FlatSample, Output};
use super::label_frames::label_frames;
use super::sample_id::SampleId;
use crate::base::error::{Error, Result};
use crate::config::{OutputName, Settings, ViewRule};
use crate::media::content::{Content, Shot};
use crate::media::transform::PixelFormat;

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

impl<'a> Planner<'a> {
    pub fn sample(self, id: SampleId) -> Result<FlatSample<Content>> {
        if self.cameras[0].tie != Tie::Absent {
            check_boxes_within(&self.cameras[0], self.settings.catalog.pixel_boxes(id.entry))?;
        }
        let mut sample = FlatSample { id, clips: Vec::new(), outputs: Vec::new() };
        for (view, rule) in self.views(&id).iter().enumerate() {
            let mut clip = self.clip(&id, view)?;
            let named = rule.outputs.iter().zip(std::mem::take(&mut clip.contents));
            sample.outputs.extend(named.map(|(output, value)| Output { view, name: output.name.clone(), value }));
            sample.clips.push(ClipInfo::new(self.settings, self.cameras, &id, rule, clip)?);
        }
        Ok(sample)
    }

    fn views(self, id: &SampleId) -> &'a [ViewRule] {
        &self.settings.shapes[id.bucket].views
    }

    /// `None` for the entry's own video.
    fn camera_name(self, camera: usize) -> Option<&'a str> {
        camera.checked_sub(1).map(|place| self.settings.video_names[place].as_str())
    }

    /// A copy has only times, so what else told its original's frames apart was settled when it was made.
    fn check_copy_is_matched(self, entry: usize, labels: usize, pictures: usize) -> Result<()> {
        let [labels_name, pictures_name] = [labels, pictures].map(|camera| self.camera_name(camera).unwrap_or(""));
        if !self.settings.catalog.is_unmatched(entry, labels_name, pictures_name) {
            return Ok(());
        }
        let message = format!(
            "`prepare` has not matched its frames with those of {}: state the original's ImageSeries::fps or \
             ImageSeries::numbers, or give the dataset a loader table whose views say what it labels, and prepare it again",
            self.cameras[pictures].source
        );
        Err(Error::data(message).in_file(&self.cameras[labels].source))
    }

    fn clip(self, id: &SampleId, view: usize) -> Result<ClipPlan<'a>> {
        let rule = &self.views(id)[view];
        let camera = &self.cameras[rule.camera];
        let timed_view = rule.labels_for.unwrap_or(view);
        let pictures = &self.cameras[self.views(id)[timed_view].camera];
        // A robot's rows name the frames of each camera.
        let is_by_row = camera.tie == Tie::InStep && self.settings.catalog.episode_row(id.entry).is_some();
        let clock = if is_by_row { camera } else { pictures };
        let (picked, end_sec) = self.pick(id, timed_view, if is_by_row { view } else { timed_view })?;
        let is_absent = camera.tie == Tie::Absent || pictures.tie == Tie::Absent;
        let present = |frames: &[usize]| frames.iter().map(|&frame| (!is_absent).then_some(frame)).collect::<Vec<_>>();
        let shown = match is_absent || std::ptr::eq(clock, camera) {
            true => present(&picked.frames),
            false => {
                self.check_copy_is_matched(id.entry, rule.camera, self.views(id)[timed_view].camera)?;
                label_frames(camera, clock, &picked.frames)?
            }
        };
        let look = if is_absent { self.blank_look(id, view) } else { self.look(id, view, picked.frames.len())? };

        let shot = |shown: &[Option<usize>], format| {
            let blanks = if shown.contains(&None) { shown.iter().map(Option::is_none).collect() } else { Vec::new() };
            Content::Shot(Shot {
                frames: shown.iter().flatten().copied().collect(),
                look: look.clone(),
                format,
                blanks,
            })
        };
        let gray = PixelFormat { is_gray: true, ..rule.format };
        let content = |name: &OutputName| match (name, self.settings.shapes[id.bucket].audio) {
            (OutputName::Audio, Some(audio)) => {
                Content::Audio(sound::excerpt(audio, camera, &picked, self.clip_seconds(id, view, &picked), end_sec))
            }
            (OutputName::Slow, _) => shot(&present(&picked.slow), rule.format),
            (OutputName::Gray, _) if !picked.windows.is_empty() => shot(&present(&picked.windows), gray),
            (OutputName::Gray, _) => shot(&shown, gray),
            _ => shot(&shown, rule.format),
        };
        let contents = rule.outputs.iter().map(|output| content(&output.name)).collect();
        Ok(ClipPlan { clock, picked, shown, look, contents })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::draws::Seed;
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
