//! What every sample of a batch consists of: views, each with its outputs. A dataset without views has one, which has
//! no name.

use std::fmt;
use std::sync::Arc;

use super::request::Requests;
use super::{AudioRule, Config, View};
use crate::base::array::Dtype;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, listed, quoted};
use crate::media::sampling::{Bucket, Frames, Length};
use crate::media::transform::{Color, Filter, LabelRule, PixelFormat, Transform};

const MOST_VIEWS: usize = 256;
const LARGEST_BATCH: usize = 1 << 20;

/// The batches of one bucket, or all batches.
#[derive(Debug)]
pub(crate) struct Shape {
    pub batch_size: usize,
    pub views: Vec<ViewRule>,
    pub audio: Option<AudioRule>,
}

/// A [`View`], checked and with its defaults filled in.
#[derive(Debug)]
pub(crate) struct ViewRule {
    pub name: Option<Arc<str>>,
    pub frames: Frames,
    /// An entry that has a window for this camera has those frames instead.
    pub takes_window: bool,
    pub transform: Transform,
    /// That of `video`.
    pub format: PixelFormat,
    /// `video` comes first.
    pub outputs: Vec<OutputRule>,
    /// 0 for the entry's own video, and else one more than its place among the dataset's names of videos.
    pub camera: usize,
    pub has_own_moment: bool,
    /// The view whose geometry it takes; mostly itself.
    pub leader: usize,
    /// It shows samples as they are stored, and not colours.
    pub labels: Option<LabelRule>,
    /// The view that it has the labels of, and whose frames it takes.
    pub labels_for: Option<usize>,
    pub is_depth: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OutputName {
    Video,
    Slow,
    Gray,
    Audio,
    /// A collated field, or what a hook has inserted.
    Other(String),
}

#[derive(Debug)]
pub(crate) struct OutputRule {
    pub name: OutputName,
    /// Those of one sample, if they are the same for all.
    pub bytes: Option<usize>,
    /// All samples have as many frames, even if their size depends on the video.
    pub has_fixed_length: bool,
}

impl OutputName {
    pub fn has_frames(&self) -> bool {
        matches!(self, Self::Video | Self::Slow | Self::Gray)
    }
}

impl fmt::Display for OutputName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Video => f.write_str("clip"),
            Self::Slow => f.write_str("slow pathway"),
            Self::Gray => f.write_str("grey clip"),
            Self::Audio => f.write_str("audio"),
            Self::Other(name) => write!(f, "tensor {}", quoted(name)),
        }
    }
}

impl Shape {
    pub fn outputs(&self) -> impl Iterator<Item = &OutputRule> {
        self.views.iter().flat_map(|view| &view.outputs)
    }
}

/// What shapes are made from.
pub(super) struct ShapeSettings<'a> {
    pub catalog: &'a Catalog,
    pub requests: Option<&'a Requests>,
    pub views: &'a [View],
    pub frames: &'a Frames,
    /// Whether those also hold for a view of a robot's camera.
    pub frames_replace_windows: bool,
    pub transform: &'a Transform,
    pub config: &'a Config,
}

impl ShapeSettings<'_> {
    /// One for each bucket or just one, and the names of the videos that the views show.
    pub fn shapes(&self, buckets: &[Bucket], batch_size: usize) -> Result<(Vec<Shape>, Vec<String>)> {
        Bucket::check_all(buckets)?;
        require!(self.views.len() <= MOST_VIEWS, "a sample can have at most {MOST_VIEWS} views");
        let most_frames = buckets.iter().map(|bucket| bucket.frames).max().unwrap_or(1);
        let mut video_names = Vec::new();
        let mut shape = |bucket: Option<&Bucket>| {
            let batch_size = bucket.map_or(batch_size, |bucket| bucket.batch_size);
            require!(
                (1..=LARGEST_BATCH).contains(&batch_size),
                "the batch size must be at least 1, and at most {LARGEST_BATCH}"
            );
            let share = bucket.map_or(1.0, |bucket| bucket.frames as f64 / most_frames as f64);
            let audio = AudioRule::new(self.config.audio, self.config.audio_channels, share)?;
            Ok(Shape { batch_size, views: self.rules(bucket, audio, &mut video_names)?, audio })
        };
        let shapes = match buckets {
            [] => vec![shape(None)?],
            _ => buckets.iter().map(Some).map(shape).collect::<Result<_>>()?,
        };
        Ok((shapes, video_names))
    }

    fn rules(
        &self,
        bucket: Option<&Bucket>,
        audio: Option<AudioRule>,
        video_names: &mut Vec<String>,
    ) -> Result<Vec<ViewRule>> {
        if self.views.is_empty() {
            return Ok(vec![self.rule(vec![self.frames], in_bucket(self.transform, bucket)?, bucket, audio, None)?]);
        }
        let mut rules: Vec<ViewRule> = Vec::new();
        let mut transforms_as_set: Vec<&Transform> = Vec::new();
        for (number, view) in self.views.iter().enumerate() {
            let in_view = |error: Error| {
                Error::new(error.kind(), format!("the view {}: {}", quoted(&view.name), error.message()))
            };
            let earlier = |name: &str| self.views[..number].iter().position(|other| other.name == name);
            require!(earlier(&view.name).is_none(), "two views are called {}", quoted(&view.name));
            let no_leader = |name: &str| {
                in_view(Error::argument(format!(
                    "it takes the choices of {}, but no earlier view is called so",
                    quoted(name)
                )))
            };
            let followed = view.labels_for.as_ref().or(view.same_choices_as.as_ref());
            let leader = followed.map(|name| earlier(name).ok_or_else(|| no_leader(name))).transpose()?;
            let labels_for = leader.filter(|_| view.labels_for.is_some());
            let video = self.video_of(view)?;
            let is_depth = video.is_some_and(|name| self.is_depth(name));
            let labels =
                label_rule(view, video.is_some(), is_depth, labels_for.map(|it| &rules[it])).map_err(in_view)?;

            let as_set = view.transform.as_ref().unwrap_or(leader.map_or(self.transform, |it| transforms_as_set[it]));
            transforms_as_set.push(as_set);
            let own = match labels {
                Some(_) => as_set.for_labels(labels_for.map_or(as_set, |it| &rules[it].transform)),
                None => as_set.clone(),
            };
            let keeps_own_size = number > 0 && view.transform.as_ref().is_some_and(|it| it.fixed_size().is_some());
            let transform = match leader {
                Some(leader) => {
                    own.checked_format().map(|_| own.following(&rules[leader].transform, transforms_as_set[leader]))
                }
                None => in_bucket(&own, bucket.filter(|_| !keeps_own_size)),
            };

            if let Some(name) = video.filter(|name| !video_names.contains(name)) {
                video_names.push(name.clone());
            }
            let may_take_window =
                view.frames.is_none() && !self.frames_replace_windows && !view.own_moment && labels_for.is_none();
            let mut frames: Vec<&Frames> =
                video.filter(|_| may_take_window).into_iter().flat_map(|it| self.catalog.camera_windows(it)).collect();
            let takes_window = !frames.is_empty();
            if !takes_window {
                frames.push(labels_for.map(|it| &rules[it].frames).or(view.frames.as_ref()).unwrap_or(self.frames));
            }
            let rule = ViewRule {
                name: Some(view.name.as_str().into()),
                takes_window,
                camera: video_names.iter().position(|name| Some(name) == video).map_or(0, |place| place + 1),
                has_own_moment: labels_for.map_or(view.own_moment, |it| rules[it].has_own_moment),
                labels_for,
                is_depth,
                leader: leader.map_or(number, |leader| rules[leader].leader),
                ..transform
                    .and_then(|transform| self.rule(frames, transform, bucket, audio, labels))
                    .map_err(in_view)?
            };
            rules.push(rule);
        }
        Ok(rules)
    }

    fn is_depth(&self, video: &str) -> bool {
        self.catalog
            .first_entry_of_each_robot()
            .into_iter()
            .any(|entry| self.catalog.depth_scale(entry, video).is_some())
    }

    /// The name of the video that a view shows, unless that is the entry's own.
    fn video_of<'v>(&self, view: &'v View) -> Result<Option<&'v String>> {
        let known = self.catalog.video_names();
        // A camera that none of these entries has must not become another one.
        let is_named_like_one =
            known.contains(&&*view.name) || self.catalog.camera_windows(&view.name).next().is_some();
        let Some(name) = view.video.as_ref().or(is_named_like_one.then_some(&view.name)) else { return Ok(None) };
        let others = match known.is_empty() {
            true => "no entry has named videos; see Entry::with_video".to_owned(),
            false => format!("the entries have {}", listed(&known)),
        };
        require!(
            known.contains(&&**name),
            "the view {} shows the video {}, but {others}",
            quoted(&view.name),
            quoted(name)
        );
        Ok(Some(name))
    }

    /// `frames` has more than one rule where joined datasets have their own.
    fn rule(
        &self,
        frames: Vec<&Frames>,
        mut transform: Transform,
        bucket: Option<&Bucket>,
        audio: Option<AudioRule>,
        labels: Option<LabelRule>,
    ) -> Result<ViewRule> {
        let is_even = frames.iter().all(|other| other.count() == frames[0].count());
        let frames = match bucket {
            Some(bucket) => frames[0].with_count(bucket.frames).ok_or_else(|| {
                Error::argument(
                    "buckets set the number of frames, so the frames must be strided, at_fps, uniform or segments",
                )
            })?,
            None => frames[0].clone(),
        };
        frames.check()?;
        transform.filter = transform.filter.or(frames.anchors().map(|_| Filter::Area));
        let format = transform.checked_format()?;
        transform.check_crops()?;

        let count = match self.requests.filter(|_| bucket.is_none()) {
            Some(requests) => requests.frame_count(frames.count()),
            None => frames.count().filter(|_| is_even),
        };
        let pixels = |name, format: PixelFormat, count: Option<usize>| {
            let shape = count.zip(transform.fixed_size()).map(|(count, size)| format.shape(count, size));
            let bytes = shape.map(|shape| labels.map_or(format.element.into(), |it| it.dtype).bytes_of(&shape));
            OutputRule { name, bytes, has_fixed_length: count.is_some() }
        };
        let mut outputs = vec![pixels(OutputName::Video, format, count)];
        if frames.slow_count_of(1).is_some() {
            outputs.push(pixels(OutputName::Slow, format, count.and_then(|count| frames.slow_count_of(count))));
        }
        if frames.anchors().is_some() || transform.color == Color::RgbAndGray {
            let window_len = frames.anchors().map_or(1, |windows| windows.window_len());
            let gray = PixelFormat { is_gray: true, ..format };
            outputs.push(pixels(OutputName::Gray, gray, count.map(|count| count * window_len)));
        }
        if let Some(audio) = audio {
            let seconds = if let (Length::Seconds(seconds), None) = (frames.length(), self.requests) {
                Some(seconds)
            } else {
                None
            };
            let len = audio.len.or(seconds.map(|seconds| (seconds * f64::from(audio.rate)).round() as usize));
            let bytes = len.map(|len| Dtype::F32.bytes_of(&[audio.channels.unwrap_or(1), len]));
            outputs.push(OutputRule { name: OutputName::Audio, bytes, has_fixed_length: len.is_some() });
        }
        if labels.is_some() {
            outputs.truncate(1);
        }
        Ok(ViewRule {
            name: None,
            frames,
            takes_window: false,
            transform,
            format,
            outputs,
            camera: 0,
            has_own_moment: false,
            leader: 0,
            labels,
            labels_for: None,
            is_depth: false,
        })
    }
}

fn in_bucket(transform: &Transform, bucket: Option<&Bucket>) -> Result<Transform> {
    transform.checked_format()?;
    Ok(bucket.map_or_else(|| transform.clone(), |bucket| transform.with_size([bucket.width, bucket.height])))
}

/// `None` for a view of pictures.
fn label_rule(
    view: &View,
    shows_other_video: bool,
    is_depth: bool,
    pictures: Option<&ViewRule>,
) -> Result<Option<LabelRule>> {
    let has_labels = is_depth || pictures.is_some();
    view.check(has_labels, shows_other_video)?;
    require!(
        pictures.is_none_or(|it| it.labels.is_none()),
        "labels_for must name a view of pictures, not one of labels"
    );
    let element = view.transform.as_ref().and_then(|transform| transform.element);
    has_labels.then(|| LabelRule::new(element, view.ignore_value, is_depth)).transpose()
}
