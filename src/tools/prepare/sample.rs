//! What a row holds besides its file, label, segment and split: fields, boxes, labelled segments and named videos.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::base::error::{Error, Result};
use crate::catalog::{Entry, Field, Fields, Label, folded, json, quoted, sample_members};

/// The width and height of an original, and those of its copy.
pub(super) type Sizes = [[usize; 2]; 2];
/// For a copy that is not made yet, or whose rows do not depend on its size.
pub(super) const UNKNOWN_SIZES: Sizes = [[1; 2]; 2];
/// A factor for each axis.
type Scale = [f64; 2];

/// Exactly the name of a file.
#[derive(Serialize)]
struct FileName<'a> {
    file_name: Cow<'a, str>,
    /// The name itself, if it is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    file_name_bytes: Option<&'a [u8]>,
}

#[derive(Serialize)]
struct Sample<'a> {
    #[serde(skip_serializing_if = "Fields::is_empty", serialize_with = "without_secrets")]
    fields: &'a Fields,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    boxes: Vec<WrittenBox>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relative_boxes: Vec<WrittenBox>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    segments: Vec<(f64, f64, usize)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moment: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    videos: Vec<WrittenVideo<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<usize>,
    /// The copy's, where the fields give that of the original.
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<[usize; 2]>,
}

#[derive(Serialize)]
struct WrittenBox {
    corners: [f64; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
}

#[derive(Serialize)]
struct WrittenVideo<'a> {
    name: &'a str,
    #[serde(flatten)]
    file: FileName<'a>,
    offset: f64,
}

/// How an entry's values become those of its row.
pub(super) struct Translation<'a> {
    /// The copy of each named video.
    pub video_paths: &'a [PathBuf],
    /// The folder's id for each class.
    pub class_ids: &'a [usize],
    pub sizes: Sizes,
}

/// An entry's sample as JSON. `None` if there is nothing in it.
pub(super) fn to_json(entry: &Entry, translation: &Translation) -> Option<String> {
    let new_id = |id: usize| translation.class_ids[id];
    let boxes = |are_relative: bool, scale: Scale| {
        let boxes = entry.boxes().iter().filter(|_| entry.has_relative_boxes() == are_relative);
        boxes.map(|it| WrittenBox::new(scaled(it.corners, scale), it.label.renumbered(new_id))).collect()
    };
    let has_field = |wanted: &str| entry.fields().iter().any(|(name, _)| folded(name) == wanted);
    let videos = entry.videos().iter().zip(translation.video_paths);
    let sample = Sample {
        fields: entry.fields(),
        boxes: boxes(false, scale_of(translation.sizes)),
        relative_boxes: boxes(true, [1.0; 2]),
        segments: entry.labeled_segments().iter().map(|it| (it.start, it.end, new_id(it.class))).collect(),
        moment: entry.moment(),
        videos: videos
            .map(|(video, path)| WrittenVideo { name: &video.name, file: FileName::of(path), offset: video.offset_sec })
            .collect(),
        origin: Some(entry.origin()).filter(|&origin| origin > 0),
        size: has_field("width").then_some(translation.sizes[1]),
    };
    Some(json_text(&sample)).filter(|text| text != "{}")
}

fn without_secrets<S: Serializer>(fields: &&Fields, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, field)| (name, field.without_secrets())))
}

/// Fails if a field would not read back as it is.
pub(super) fn check(entry: &Entry) -> Result<()> {
    fn is_endless(field: &Field) -> bool {
        field.as_f64().is_some_and(f64::is_infinite)
            || field.as_array().is_some_and(|items| items.iter().any(is_endless))
    }
    let Some((name, _)) = entry.fields().iter().find(|(_, field)| is_endless(field)) else { return Ok(()) };
    let message = format!("the field {} is infinite, which JSON cannot hold: change it, or leave it out", quoted(name));
    Err(Error::argument(message).in_file(entry.source()))
}

/// The text of one member of a sample.
pub(super) fn member<'a>(sample: &'a str, key: &str) -> Option<&'a str> {
    json::member(&sample_members(sample)?, key)
}

/// The sample of an earlier run, for a copy that was made again at another size.
pub(super) fn resized(sample: &str, before: Sizes, now: Sizes) -> Option<String> {
    let change = [0, 1].map(|axis| scale_of(now)[axis] / scale_of(before)[axis]);
    let sample = with_member(sample, "size", &json_text(&now[1]))?;
    Some(with_scaled_boxes(&sample, change).unwrap_or(sample))
}

/// The sample of an earlier run, if it has a field with secrets.
pub(super) fn with_secrets_removed(sample: &str) -> Option<String> {
    let stored = Some(sample).filter(|sample| sample.contains("://")).and_then(|sample| member(sample, "fields"))?;
    let mut fields = stored.to_owned();
    for (name, text) in json::members(stored)? {
        let field = json::field(text);
        let safe = json_text(&field.without_secrets());
        if safe != json_text(&field) {
            fields = with_member(&fields, &name, &safe)?;
        }
    }
    with_member(sample, "fields", &fields).filter(|_| fields != stored)
}

fn scale_of([original, copy]: Sizes) -> Scale {
    [0, 1].map(|axis| copy[axis] as f64 / original[axis] as f64)
}

/// `None` if the sample has no boxes in pixels.
fn with_scaled_boxes(sample: &str, scale: Scale) -> Option<String> {
    let rescaled_box = |written: &str| {
        let corners = json::items(json::member(&json::members(written)?, "corners")?)?;
        let corners: Vec<f64> = corners.into_iter().map(json::number).collect::<Option<_>>()?;
        with_member(written, "corners", &json_text(&scaled(corners.try_into().ok()?, scale)))
    };
    let boxes: Vec<String> =
        json::items(member(sample, "boxes")?)?.into_iter().map(rescaled_box).collect::<Option<_>>()?;
    with_member(sample, "boxes", &format!("[{}]", boxes.join(",")))
}

/// An object with another value for a key, if it has that key, and all else as it was written.
pub(super) fn with_member(object: &str, key: &str, value: &str) -> Option<String> {
    let members = json::members(object)?;
    let written = |(own_key, own_value): &json::Member| {
        format!("{}:{}", json_text(own_key), if own_key == key { value } else { own_value })
    };
    Some(format!("{{{}}}", members.iter().map(written).collect::<Vec<_>>().join(",")))
}

/// Readers of text drop byte-order marks, so one in a name is escaped.
pub(super) fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("text and numbers can be written as JSON").replace('\u{feff}', "\\ufeff")
}

fn scaled([left, top, right, bottom]: [f64; 4], [horizontal, vertical]: Scale) -> [f64; 4] {
    [left * horizontal, top * vertical, right * horizontal, bottom * vertical]
}

impl WrittenBox {
    fn new(corners: [f64; 4], label: Label) -> Self {
        match label {
            Label::None => Self { corners, label: None, score: None },
            Label::Score(score) => Self { corners, label: None, score: Some(score) },
            classes => Self { corners, label: Some(classes), score: None },
        }
    }
}

impl<'a> FileName<'a> {
    fn of(path: &'a Path) -> Self {
        let file_name_bytes = path.to_str().is_none().then(|| path.as_os_str().as_bytes());
        Self { file_name: path.to_string_lossy(), file_name_bytes }
    }
}
