//! What every sample consists of: views, each with its outputs. A dataset without views has one, which has no name.

use std::sync::Arc;

use super::request::Requests;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, listed, quoted};
use crate::config::{Config, View};
use crate::media::sampling::{Bucket, Frames, Picked};
use crate::media::transform::{Color, Filter, PixelFormat, Transform};

pub(super) const MOST_VIEWS: usize = 256;

/// The tensors of frames that [`Batch`](super::Batch) has a field for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pathway {
    Video,
    Slow,
    Gray,
}

/// One tensor of a view.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub pathway: Pathway,
    pub format: PixelFormat,
    /// Its shape for one sample, if that is the same for all.
    pub shape: Option<[usize; 4]>,
    /// All its clips have as many frames, even if their size depends on the video.
    pub has_fixed_length: bool,
}

impl Output {
    pub fn frames(self, picked: &Picked) -> &[usize] {
        match self.pathway {
            Pathway::Slow => &picked.slow,
            Pathway::Gray if !picked.windows.is_empty() => &picked.windows,
            Pathway::Video | Pathway::Gray => &picked.frames,
        }
    }
}

/// A [`View`], checked and with its defaults filled in.
#[derive(Clone, Debug)]
pub(super) struct ViewRule {
    pub name: Option<Arc<str>>,
    pub frames: Frames,
    pub transform: Transform,
    /// `video` comes first.
    pub outputs: Vec<Output>,
    /// 0 for the entry's own video, and else one more than its place among the dataset's names of videos.
    pub camera: usize,
    pub has_own_moment: bool,
    /// The view whose random choices it takes; mostly itself.
    pub choices_of: usize,
}

/// The settings, with what the catalog knows of its cameras and fields wherever they are silent.
pub(super) fn with_catalog_facts(mut settings: Config, catalog: &Catalog) -> Result<Config> {
    let mut dataset_has_frames = settings.frames.is_some() || settings.buckets.iter().flatten().next().is_some();
    if let Some(sample) = catalog.robot_sample() {
        settings.collate_fields.get_or_insert_with(|| sample.numeric_fields.clone());
        if settings.views.is_none() {
            settings.views = Some(sample.cameras.iter().map(|(name, _)| View::new(name)).collect());
            dataset_has_frames = false;
        }
    }
    let Some(views) = &mut settings.views else { return Ok(settings) };
    let mut video_names = catalog.video_names();
    // A camera that none of these entries has must not become another one.
    video_names.extend(catalog.robot_sample().iter().flat_map(|sample| &sample.cameras).map(|(name, _)| &**name));
    for view in views {
        if view.video.is_none() && video_names.contains(&&*view.name) {
            view.video = Some(view.name.clone());
        }
        let takes_window = view.frames.is_none() && !dataset_has_frames && !view.own_moment;
        if let Some(camera) = view.video.as_ref().filter(|_| takes_window) {
            view.frames = catalog.camera_window(camera)?.cloned();
        }
    }
    Ok(settings)
}

/// What views are made from.
pub(super) struct ViewSettings<'a> {
    pub views: &'a [View],
    pub frames: &'a Frames,
    pub transform: &'a Transform,
    pub requests: Option<&'a Requests>,
}

impl ViewSettings<'_> {
    /// The names of the videos that the views show, each once.
    pub fn video_names(&self, catalog: &Catalog) -> Result<Vec<String>> {
        let known = catalog.video_names();
        let mut names = Vec::new();
        for (view, name) in self.views.iter().filter_map(|view| Some((view, view.video.as_ref()?))) {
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
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        Ok(names)
    }

    /// With a bucket, every view takes its shape.
    pub fn rules(&self, video_names: &[String], bucket: Option<&Bucket>) -> Result<Vec<ViewRule>> {
        require!(self.views.len() <= MOST_VIEWS, "a sample can have at most {MOST_VIEWS} views");
        if self.views.is_empty() {
            return Ok(vec![self.unnamed_rule(self.frames, self.transform, bucket)?]);
        }
        let mut rules: Vec<ViewRule> = Vec::new();
        let mut transforms: Vec<&Transform> = Vec::new();
        for (number, view) in self.views.iter().enumerate() {
            let in_view = |error: Error| {
                Error::new(error.kind(), format!("the view {}: {}", quoted(&view.name), error.message()))
            };
            let earlier = |name: &str| self.views[..number].iter().position(|other| other.name == name);
            require!(earlier(&view.name).is_none(), "two views are called {}", quoted(&view.name));
            let leader = match &view.same_choices_as {
                Some(name) => Some(earlier(name).ok_or_else(|| {
                    in_view(Error::argument(format!(
                        "it takes the choices of {}, but no earlier view is called so",
                        quoted(name)
                    )))
                })?),
                None => None,
            };
            let transform =
                view.transform.as_ref().unwrap_or(leader.map_or(self.transform, |leader| transforms[leader]));
            leader.map(|leader| transform.check_follows(transforms[leader])).transpose().map_err(in_view)?;
            transforms.push(transform);
            let frames = view.frames.as_ref().unwrap_or(self.frames);
            let camera = video_names.iter().position(|name| Some(name) == view.video.as_ref());
            rules.push(ViewRule {
                name: Some(view.name.as_str().into()),
                camera: camera.map_or(0, |place| place + 1),
                has_own_moment: view.own_moment,
                choices_of: leader.map_or(number, |leader| rules[leader].choices_of),
                ..self.unnamed_rule(frames, transform, bucket).map_err(in_view)?
            });
        }
        Ok(rules)
    }

    fn unnamed_rule(&self, frames: &Frames, transform: &Transform, bucket: Option<&Bucket>) -> Result<ViewRule> {
        let (frames, mut transform) = match bucket {
            Some(bucket) => in_bucket(frames, transform, bucket)?,
            None => (frames.clone(), transform.clone()),
        };
        frames.check()?;
        let has_more_frames = frames.slow_count().is_some() || frames.anchors().is_some();
        require!(
            !has_more_frames || !self.requests.is_some_and(Requests::names_frames),
            "requests for exact frames cannot have a slow pathway or anchor windows"
        );
        transform.filter = transform.filter.or(frames.anchors().map(|_| Filter::Area));
        let outputs = self.outputs(&frames, &transform)?;
        transform.check_crops()?;
        Ok(ViewRule { name: None, frames, transform, outputs, camera: 0, has_own_moment: false, choices_of: 0 })
    }

    fn outputs(&self, frames: &Frames, transform: &Transform) -> Result<Vec<Output>> {
        let color = transform.checked_format()?;
        let gray = PixelFormat { is_gray: true, ..color };
        let frame_count = match self.requests {
            Some(requests) => requests.frame_count(frames.count()),
            None => frames.count(),
        };
        let output = |pathway, format: PixelFormat, count: Option<usize>| {
            let shape = count.zip(transform.fixed_size()).map(|(count, size)| format.shape(count, size));
            Output { pathway, format, shape, has_fixed_length: count.is_some() }
        };
        let mut outputs = vec![output(Pathway::Video, color, frame_count)];
        if let Some(count) = frames.slow_count() {
            outputs.push(output(Pathway::Slow, color, Some(count)));
        }
        if let Some(windows) = frames.anchors() {
            outputs.push(output(Pathway::Gray, gray, Some(windows.anchors * windows.window_len())));
        } else if transform.color == Color::RgbAndGray {
            outputs.push(output(Pathway::Gray, gray, frame_count));
        }
        Ok(outputs)
    }
}

fn in_bucket(frames: &Frames, transform: &Transform, bucket: &Bucket) -> Result<(Frames, Transform)> {
    require!(transform.fixed_size().is_none(), "buckets set the clips' size, so drop the transform's crop or resize");
    let frames = frames.with_count(bucket.frames).ok_or_else(|| {
        Error::argument("buckets set the number of frames, so the frames must be strided, at_fps, uniform or segments")
    })?;
    Ok((frames, transform.clone().cover((bucket.width, bucket.height))))
}

/// For a name that was asked of a batch or a sample, which has the `known` ones.
pub(super) fn no_such(what: &str, name: &str, known: &[&str]) -> Error {
    Error::argument(match known {
        [] => format!("there is no {what} {}, nor any other", quoted(name)),
        _ => format!("there is no {what} {}, only {}", quoted(name), listed(known)),
    })
}
