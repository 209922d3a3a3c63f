//! One line of `metadata.jsonl`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::object::{Object, json_text};
use super::owners::{Owners, Sizes, UNKNOWN_SIZES, key_of};
use crate::base::error::{Error, Result};
use crate::catalog::{Entry, Field, Label, LabeledBox, NamedVideo, SAMPLE_KEY, folded, json, quoted, sample_members};

pub(super) const LINES: &str = "metadata.jsonl";
/// The names that the lines' class ids stand for.
pub(super) const CLASSES: &str = "classes.json";

/// A hash of what a line is about: its file, its split, and its segment and moment. Without a file, it is its fields.
pub(super) type Subject = u64;

/// Where an entry's parts go in the folder.
pub(super) struct Places<'a> {
    /// Empty for an entry without a video.
    pub own_copy: PathBuf,
    /// One for each named video.
    pub named_copies: Vec<&'a Path>,
    /// The key of what it shares with other entries.
    pub shared: Option<&'a str>,
    pub episode_row: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Line {
    /// Empty for a row without a video.
    pub path: PathBuf,
    /// All but the sample, with any keys that the user has added.
    columns: Object,
    sample: Object,
}

impl Line {
    /// Its boxes and its crop are as in the original. `class_ids` has the folder's id for each class.
    pub fn new(entry: &Entry, places: &Places, class_ids: &[usize]) -> Self {
        let with_label = |object: Object, label: &Label| match label.renumbered(|id| class_ids[id]) {
            Label::None => object,
            Label::Score(score) => object.with("score", Some(score)),
            classes => object.with("label", Some(classes)),
        };
        let columns = with_label(with_file_name(Object::default(), &places.own_copy), entry.label())
            .with("start", entry.segment().map(|segment| segment.start))
            .with("end", entry.segment().map(|segment| segment.end))
            .with("split", entry.split());

        let fields = entry.fields().iter().map(|(name, field)| (name.to_owned(), json_text(&field.without_secrets())));
        let fields = Object { members: fields.collect() };
        let has_width = fields.members.iter().any(|(name, _)| folded(name) == "width");
        let of_box = |it: &LabeledBox| with_label(Object::default().with("corners", Some(it.corners)), &it.label);
        let segments = entry.labeled_segments().iter().map(|it| json_text(&(it.start, it.end, class_ids[it.class])));
        let of_video = |(video, copy): (&NamedVideo, &&Path)| {
            with_file_name(Object::default().with("name", Some(&video.name)), copy)
                .with("offset", Some(video.offset_sec))
                .with("unmatched", Some(&video.unmatched).filter(|names| !names.is_empty()))
        };
        let mut sample = Object::default();
        sample.set_inner("fields", &fields);
        let sample = sample
            .with_all(
                if entry.has_relative_boxes() { "relative_boxes" } else { "boxes" },
                entry.boxes().iter().map(of_box),
            )
            .with_all("segments", segments)
            .with("moment", entry.moment())
            .with("crop", entry.crop().map(|(x, y, (width, height))| [x, y, x + width, y + height]))
            .with_all("videos", entry.videos().iter().zip(&places.named_copies).map(of_video))
            .with("origin", Some(entry.origin()).filter(|&origin| origin > 0))
            .with("size", (has_width && entry.has_video()).then_some(UNKNOWN_SIZES[1]))
            .with("shared", places.shared)
            .with("episode_row", places.episode_row)
            .with("has_video", (!entry.has_video()).then_some(false));
        Self { path: places.own_copy.clone(), columns, sample }
    }

    /// The width and height that its fields' pixels refer to.
    pub fn with_original_size(self, size: Option<[usize; 2]>) -> Self {
        Self { sample: self.sample.with("original_size", size), ..self }
    }

    /// Fails if a field would not read back as it is.
    pub fn check(entry: &Entry) -> Result<()> {
        fn is_endless(field: &Field) -> bool {
            field.as_f64().is_some_and(f64::is_infinite)
                || field.as_array().is_some_and(|items| items.iter().any(is_endless))
        }
        let Some((name, _)) = entry.fields().iter().find(|(_, field)| is_endless(field)) else { return Ok(()) };
        let message =
            format!("the field {} is infinite, which JSON cannot hold: change it, or leave it out", quoted(name));
        Err(Error::argument(message).in_file(entry.source()))
    }

    /// Secrets that an earlier version left in its fields are taken out.
    pub fn parse(text: &str) -> Option<Self> {
        let mut columns = Object::parse(text)?;
        let place =
            columns.members.iter().rposition(|(key, value)| key == SAMPLE_KEY && sample_members(value).is_some());
        let written = place.map(|place| columns.members.remove(place));
        let mut sample = written.and_then(|(_, text)| Object::parse(&text)).unwrap_or_default();
        if sample.get("fields").is_some_and(|fields| fields.contains("://")) {
            let mut fields = sample.inner("fields");
            for (_, text) in fields.members.iter_mut().filter(|(_, text)| text.contains("://")) {
                *text = json_text(&json::field(text).without_secrets());
            }
            sample.set_inner("fields", &fields);
        }
        let path = if sample.get("has_video") == Some("false") { PathBuf::new() } else { file_name(&columns)? };
        Some(Self { path, columns, sample })
    }

    pub fn has_video(&self) -> bool {
        !self.path.as_os_str().is_empty()
    }

    pub fn subject(&self) -> Subject {
        let times = [self.columns.get("start"), self.columns.get("end"), self.sample.get("moment")];
        let microseconds = times.map(|text| text.and_then(json::number).map(|seconds| (seconds * 1e6).round() as u64));
        let fields = self.sample.get("fields").filter(|_| !self.has_video());
        let mut hasher = DefaultHasher::new();
        (&self.path, self.columns.get("split").and_then(json::string), microseconds, fields).hash(&mut hasher);
        hasher.finish()
    }

    pub fn shared_key(&self) -> Option<Cow<'_, str>> {
        json::string(self.sample.get("shared")?)
    }

    /// Fits it to a copy that had other sizes before.
    pub fn resize(&mut self, before: Sizes, now: Sizes) {
        let scale = |[original, copy]: Sizes, axis: usize| copy[axis] as f64 / original[axis] as f64;
        let change = [0, 1].map(|axis| scale(now, axis) / scale(before, axis));
        let scaled = |edges: &str| -> Option<Vec<f64>> {
            let edges = json::items(edges)?.into_iter().zip(change.iter().cycle());
            edges.map(|(edge, factor)| Some(json::number(edge)? * factor)).collect()
        };
        let scaled_box = |text| {
            let written = Object::parse(text)?;
            let corners = scaled(written.get("corners")?);
            Some(written.with("corners", corners))
        };
        let boxes = self.sample.get("boxes").and_then(json::items).unwrap_or_default();
        let boxes: Option<Vec<Object>> = boxes.into_iter().map(scaled_box).collect();
        let crop = self.sample.get("crop").and_then(scaled);
        let size = self.sample.get("size").map(|_| now[1]);
        let sample = std::mem::take(&mut self.sample);
        self.sample = sample.with_all("boxes", boxes.into_iter().flatten()).with("crop", crop).with("size", size);
    }

    /// Notes when each named video that was `made` starts in its original, and what it must not give labels for.
    pub fn place_videos(&mut self, made: &Owners) {
        let placed = |text| {
            let mut video = Object::parse(text)?;
            let Some(copy) = made.get(&key_of(&file_name(&video)?)) else { return Some(video) };
            // A copy's copy is no better matched than the first.
            let mut unmatched: BTreeSet<String> = serde_json::from_str(video.get("unmatched").unwrap_or("[]")).ok()?;
            unmatched.extend(copy.unmatched.iter().cloned());
            video.members.retain(|(key, _)| key != "start" && key != "unmatched");
            Some(video.with("start", copy.start_sec).with("unmatched", Some(unmatched).filter(|it| !it.is_empty())))
        };
        let videos = self.sample.get("videos").and_then(json::items).unwrap_or_default();
        let videos: Option<Vec<Object>> = videos.into_iter().map(placed).collect();
        self.sample = std::mem::take(&mut self.sample).with_all("videos", videos.into_iter().flatten());
    }

    /// In words. A dataset has labels of one kind.
    pub fn label_kind(&self) -> Option<&'static str> {
        match self.columns.get("label") {
            Some(ids) if ids.starts_with('[') => Some("lists of classes"),
            Some(_) => Some("single classes"),
            None => self.columns.get("score").map(|_| "scores"),
        }
    }

    /// A score that an earlier version stored may be one bit off.
    pub fn has_label_of(&self, other: &Self) -> bool {
        let ids = |line: &Self| line.columns.get("label").map(json::field);
        let score = |line: &Self| line.columns.get("score").and_then(json::number);
        let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-12 * a.abs();
        ids(self) == ids(other) && (score(self) == score(other) || score(self).zip(score(other)).is_some_and(is_close))
    }

    /// Whether all that both samples have is the same, but for a field that says where the original lay, and the key of
    /// what they share, which changes with the folder's version.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let agree = |ours: &Object, theirs: &Object, is_exempt: &dyn Fn(&str, &str) -> bool| {
            ours.members.iter().all(|(key, text)| theirs.get(key).is_none_or(|it| it == text) || is_exempt(key, text))
        };
        let is_path =
            |text: &str| json::string(text).is_some_and(|it| Path::new(&*it).file_stem() == self.path.file_stem());
        self.sample == other.sample
            || agree(&self.sample, &other.sample, &|key, _| ["fields", "shared"].contains(&key))
                && agree(&self.sample.inner("fields"), &other.sample.inner("fields"), &|_, text| is_path(text))
    }

    /// Takes from an earlier line about the same subject the user's keys, a label if it has none, and all that its own
    /// dataset says nothing about.
    pub fn complete_from(&mut self, earlier: &Self, known: &Vocabulary) {
        let has_label = self.label_kind().is_some();
        self.columns.fill_from(&earlier.columns, |key| !has_label || !["label", "score"].contains(&key));
        if self.sample != earlier.sample {
            let mut fields = self.sample.inner("fields");
            fields.fill_from(&earlier.sample.inner("fields"), |name| !known.fields.contains(name));
            self.sample.set_inner("fields", &fields);
            self.sample.fill_from(&earlier.sample, |key| !known.sample_keys.contains(key));
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut all = self.columns.clone();
        all.members.extend((!self.sample.members.is_empty()).then(|| (SAMPLE_KEY.to_owned(), self.sample.to_string())));
        writeln!(f, "{all}")
    }
}

/// What a dataset has a say on: the fields and the parts of a sample that any of its lines has.
pub(super) struct Vocabulary {
    fields: HashSet<String>,
    sample_keys: HashSet<String>,
}

impl Vocabulary {
    pub fn new(field_names: &[&str]) -> Self {
        // Each of these states the dataset's own order, settings or episodes, which no other run's can stand in for.
        let sample_keys = ["origin", "shared", "episode_row"].map(str::to_owned).into();
        Self { fields: field_names.iter().map(|&name| name.to_owned()).collect(), sample_keys }
    }

    pub fn add(&mut self, line: &Line) {
        for (key, _) in &line.sample.members {
            match &**key {
                known if self.sample_keys.contains(known) => {}
                "boxes" | "relative_boxes" => self.sample_keys.extend(["boxes", "relative_boxes"].map(str::to_owned)),
                _ => self.sample_keys.extend([key.clone()]),
            }
        }
    }
}

fn file_name(object: &Object) -> Option<PathBuf> {
    Some(match object.get("file_name_bytes") {
        Some(bytes) => OsString::from_vec(serde_json::from_str(bytes).ok()?).into(),
        None => json::string(object.get("file_name")?)?.into_owned().into(),
    })
}

/// JSON strings are text, so any other name is also given as its bytes.
fn with_file_name(object: Object, path: &Path) -> Object {
    let bytes = path.to_str().is_none().then(|| path.as_os_str().as_bytes());
    let name = Some(path.to_string_lossy()).filter(|name| !name.is_empty());
    object.with("file_name", Some(name)).with("file_name_bytes", bytes)
}
