//! What is known of one delivered clip.

use std::sync::Arc;

use super::cameras::{Camera, Tie};
use super::sample_id::SampleId;
use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::base::time::SNAP_SECONDS;
use crate::catalog::{Catalog, Entry, Field, Fields, Label, LabeledBox, LabeledSegment, quoted};
use crate::config::{BoxFields, ClipFields, Settings, ViewRule, earlier_places};
use crate::media::content::Content;
use crate::media::sampling::{Extent, Picked};
use crate::media::transform::{Geometry, Look};

/// One view of one sample, as it is planned.
pub(super) struct ClipPlan<'a> {
    /// The video that `picked` counts in: the one that the view shows, or that of the pictures which it has labels for.
    pub clock: &'a Camera,
    pub picked: Picked,
    /// For each frame that was picked, the one that the view's video has for it.
    pub shown: Vec<Option<usize>>,
    pub look: Look,
    /// One for each of the view's outputs.
    pub contents: Vec<Content>,
}

/// Where a clip came from, and what its entry says about it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClipInfo {
    /// The video.
    pub source: Source,
    /// Its index in the catalog, or among the requests.
    pub video_id: usize,
    /// The clip's number among that video's.
    pub clip_id: usize,
    /// 0, or 0 to 2 with three crops.
    pub crop_id: usize,
    /// 0, or which of the copies it is under [repeated augmentation](crate::engine::BuilderOf::repeated_augmentation).
    pub copy_id: usize,
    /// 0, or which of the catalogs that were [joined](crate::Catalog::concat) it is from.
    pub origin: usize,
    /// The video's label.
    pub label: Label,
    /// The entry's columns, such as a caption. [Those of boxes](crate::engine::BuilderOf::box_fields) have an
    /// item for each of `boxes`.
    pub fields: Fields,
    /// The crop, scale, flip and padding that were applied.
    pub geometry: Geometry,
    /// What the clip shows of the entry's boxes, in the clip's pixels. Those that lie outside it are left out.
    pub boxes: Vec<LabeledBox>,
    /// Each frame's index in the video. Labels have those of their pictures.
    pub indices: Vec<usize>,
    /// Each frame's time in the video, in seconds.
    pub times: Vec<f64>,
    /// Which frames only make up for a short video.
    pub padding: Vec<bool>,
    /// Which frames are damaged. An anchor counts as damaged if any frame of its window is.
    pub damaged: Vec<bool>,
    /// Which frames are blank: those without labels, and all where the entry lacks the view's video.
    pub absent: Vec<bool>,
    /// No clip of its video has come before it. In a [stream](crate::Sampler::streaming), reset the row's state here.
    pub is_first: bool,
    /// Whether some of the audio could not be decoded, and is silent.
    pub audio_damaged: bool,
    /// It runs backwards, by [`Frames::random_reverse`](crate::Frames::random_reverse).
    pub is_reversed: bool,
    /// It stands in for a clip that failed.
    pub is_substitute: bool,
    /// It comes a second time in this epoch, so that all ranks get as many batches.
    pub is_repeat: bool,
    pub(super) has_audio: bool,
    /// In the time of `source`. What the clip has of them is worked out from `times`, which a hook may change.
    labeled_segments: Vec<LabeledSegment>,
    box_fields: BoxFields,
    frame_fields: Arc<[String]>,
    /// The boxes whose items those fields have, if there are any such fields. A hook may change `boxes`.
    described_boxes: Vec<LabeledBox>,
    /// How long its latest frame lasts in the video, and how long its last one in the clip.
    frame_seconds: f64,
    step_seconds: f64,
}

impl ClipInfo {
    /// Without any damage.
    pub(super) fn new(
        settings: &Settings,
        cameras: &[Camera],
        id: &SampleId,
        view: &ViewRule,
        ClipPlan { clock, picked, shown, look, .. }: ClipPlan,
    ) -> Result<Self> {
        let entry = settings.catalog.get(id.entry).expect("samples come from the catalog");
        let camera = &cameras[view.camera];
        let is_absent = camera.tie == Tie::Absent || clock.tie == Tie::Absent;
        let geometry = look.geometry(if is_absent { look.source_size } else { camera.index.size });
        let has_entrys_times = !is_absent && clock.tie != Tie::OwnClock;
        let mut labeled_segments = if has_entrys_times { entry.labeled_segments().to_vec() } else { Vec::new() };
        for segment in &mut labeled_segments {
            segment.start += clock.offset_sec;
            segment.end += clock.offset_sec;
        }
        let frames = &picked.frames;
        let latest = frames.iter().copied().max().unwrap_or(0);
        let frame_seconds = 1.0 / clock.clock.fps() + clock.clock.overrun(latest..latest + 1);
        // Boxes are those of the entry's own video, and of its moment if it has one.
        let has_boxes =
            !is_absent && camera.is_in_step_with(&cameras[0]) && !(view.has_own_moment && entry.moment().is_some());
        let (places, boxes) = if has_boxes { visible_boxes(&entry, &geometry) } else { Default::default() };
        let box_fields = if entry.boxes().is_empty() { BoxFields::default() } else { settings.box_fields.clone() };
        let mut fields = entry.fields().clone();
        box_fields.select(&mut fields, &places);
        let is_own_video = view.camera == 0 && !is_absent;
        for name in settings.frame_fields.iter() {
            match is_own_video {
                true => keep_frames_items(
                    &mut fields,
                    name,
                    frames,
                    Extent::new(&camera.index, settings.catalog.segment(id.entry))?,
                )?,
                false => fields.remove(name),
            }
        }
        for keypoints in &settings.keypoints {
            let name = &keypoints.field;
            let are_shown = if settings.frame_fields.contains(name) { is_own_video } else { has_boxes };
            match fields.get(name).filter(|_| are_shown) {
                Some(points) => fields.insert(name, keypoints.in_clip(points, &geometry, &settings.catalog, id.entry)?),
                None => fields.remove(name),
            }
        }
        Ok(Self {
            source: camera.source.clone(),
            video_id: id.entry,
            clip_id: id.clip,
            crop_id: id.crop,
            copy_id: id.copy,
            origin: entry.origin(),
            label: entry.label().clone(),
            fields,
            described_boxes: if box_fields.is_empty() { Vec::new() } else { boxes.clone() },
            box_fields,
            boxes,
            geometry,
            indices: frames.clone(),
            times: frames.iter().map(|&frame| clock.clock.time(frame)).collect(),
            absent: shown.iter().map(Option::is_none).collect(),
            is_first: id.is_first,
            frame_fields: settings.frame_fields.clone(),
            padding: picked.padding,
            damaged: vec![false; frames.len()],
            audio_damaged: false,
            has_audio: settings.shapes[id.bucket].audio.is_some() && camera.index.has_audio && view.labels.is_none(),
            is_reversed: picked.is_reversed,
            is_substitute: id.is_substitute,
            is_repeat: id.is_repeat,
            labeled_segments,
            frame_seconds,
            step_seconds: picked.step_seconds.unwrap_or(frame_seconds),
        })
    }

    pub(super) fn is_blank(&self) -> bool {
        !self.absent.contains(&false)
    }

    pub(super) fn clip_fields<'a>(&'a self, catalog: &'a Catalog) -> ClipFields<'a> {
        let Self { video_id, fields, boxes, indices, .. } = self;
        ClipFields { catalog, entry: *video_id, fields, boxes: boxes.len(), frames: indices.len() }
    }

    /// Keeps what it has for the frames at these positions.
    pub(super) fn select_frames(&mut self, positions: &[usize]) {
        fn selected<T: Clone>(values: &[T], positions: &[usize]) -> Vec<T> {
            positions.iter().filter_map(|&position| values.get(position).cloned()).collect()
        }
        self.indices = selected(&self.indices, positions);
        self.times = selected(&self.times, positions);
        self.padding = selected(&self.padding, positions);
        self.damaged = selected(&self.damaged, positions);
        self.absent = selected(&self.absent, positions);
        for name in self.frame_fields.iter() {
            if let Some(items) = self.fields.get(name).and_then(Field::as_array) {
                self.fields.insert(name, Field::Array(selected(items, positions)));
            }
        }
    }

    /// Whether a hook may change its frames without [`select_frames`](Self::select_frames), which alone knows where
    /// they went.
    pub(super) fn is_alike_in_all_frames(&self) -> bool {
        let has_items = |name: &String| self.fields.get(name).is_some();
        self.absent.iter().all(|it| *it == self.absent[0]) && !self.frame_fields.iter().any(has_items)
    }

    /// Brings the boxes' fields in step with the boxes that a hook has left.
    pub(super) fn follow_boxes(&mut self) {
        if !self.box_fields.is_empty() && self.boxes != self.described_boxes {
            self.box_fields.select(&mut self.fields, &earlier_places(&self.described_boxes, &self.boxes));
            self.described_boxes.clone_from(&self.boxes);
        }
    }

    /// One of the entry's columns.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(name)
    }

    /// What the clip has of the entry's labelled segments, in seconds of the video from the clip's own start.
    ///
    /// The clip lasts until its next frame would come, so clips that follow each other leave no gap. In one that is
    /// reversed, they are mirrored.
    pub fn segments(&self) -> Vec<LabeledSegment> {
        let earliest = self.times.iter().copied().fold(f64::INFINITY, f64::min);
        let latest = self.times.iter().copied().fold(0.0, f64::max);
        let (clip_start, clip_end) = match self.is_reversed {
            true => (earliest + self.frame_seconds - self.step_seconds, latest + self.frame_seconds),
            false => (earliest, latest + self.step_seconds),
        };
        let mut segments = Vec::new();
        for segment in &self.labeled_segments {
            let start = segment.start.max(clip_start);
            let end = segment.end.min(clip_end);
            if end - start > SNAP_SECONDS {
                segments.push(match self.is_reversed {
                    true => LabeledSegment::new(clip_end - end, clip_end - start, segment.class),
                    false => LabeledSegment::new(start - clip_start, end - clip_start, segment.class),
                });
            }
        }
        segments
    }

    /// For each frame, the classes of the labelled segments that its time lies in: sorted, and each once.
    pub fn frame_labels(&self) -> Vec<Vec<usize>> {
        let classes_at = |time: &f64| {
            let around = self.labeled_segments.iter().filter(|it| (it.start..it.end).contains(&(time + SNAP_SECONDS)));
            let mut classes: Vec<usize> = around.map(|segment| segment.class).collect();
            classes.sort_unstable();
            classes.dedup();
            classes
        };
        self.times.iter().map(classes_at).collect()
    }
}

/// Their places among the entry's boxes, and what is seen of them.
fn visible_boxes(entry: &Entry, geometry: &Geometry) -> (Vec<Option<usize>>, Vec<LabeledBox>) {
    let unit = if entry.has_relative_boxes() { geometry.source_size() } else { [1, 1] };
    let visible = |given: &LabeledBox| {
        let in_pixels = std::array::from_fn(|edge| given.corners[edge] * unit[edge % 2] as f64);
        Some(LabeledBox::new(geometry.visible_box(in_pixels)?, given.label.clone()))
    };
    entry.boxes().iter().enumerate().filter_map(|(place, given)| Some((Some(place), visible(given)?))).unzip()
}

/// The field has an item for each frame of the video, or of the entry's `segment` of it.
fn keep_frames_items(fields: &mut Fields, name: &str, frames: &[usize], segment: Extent) -> Result<()> {
    let Some(field) = fields.get(name) else { return Ok(()) };
    let items = field.as_array().unwrap_or_default();
    let frame_count = segment.index.frame_count();
    if items.len() != frame_count && items.len() != segment.frames.len() {
        let (name, count) = (quoted(name), items.len());
        return Err(Error::data(format!(
            "frame_fields has {name}, but that has {count} items for its {frame_count} frames"
        )));
    }
    let first = if items.len() == frame_count { 0 } else { segment.frames.start };
    let item = |frame: &usize| frame.checked_sub(first).and_then(|place| items.get(place)).cloned();
    fields
        .insert(name, Field::Array(frames.iter().map(|frame| item(frame).unwrap_or(Field::Float(f64::NAN))).collect()));
    Ok(())
}
