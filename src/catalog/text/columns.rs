//! The names of columns: those that the user gives, and the usual ones for each role.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::crop::CropColumn;
use crate::catalog::label::LabelKind;
use crate::catalog::message::listed;

/// The columns that the user named. An empty name means that there is no such column.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ColumnNames {
    pub path: Option<String>,
    pub label: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub split: Option<String>,
    // Other tools write these in many ways, so they have no usual names.
    pub boxes: Option<String>,
    pub relative_boxes: Option<String>,
    pub segments: Option<String>,
    pub moment: Option<String>,
    pub crop: Option<CropColumn>,
    #[serde(default)]
    pub videos: BTreeMap<String, NamedVideoColumns>,
    /// The only columns to keep as fields.
    pub fields: Option<Vec<String>>,
    /// The columns not to keep.
    #[serde(default)]
    pub ignore: Vec<String>,
}

/// Where one named video and its offset are.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WrittenVideo")]
pub(crate) struct NamedVideoColumns {
    pub path: Option<String>,
    pub offset: Offset,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub(crate) enum Offset {
    Seconds(f64),
    Column(String),
}

impl Default for Offset {
    fn default() -> Self {
        Self::Seconds(0.0)
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a video is a column's name, or a table with `path` (a column) and `offset` (seconds or a column)"
)]
enum WrittenVideo {
    Column(String),
    Table { path: Option<String>, offset: Option<Offset> },
}

impl From<WrittenVideo> for NamedVideoColumns {
    fn from(written: WrittenVideo) -> Self {
        match written {
            WrittenVideo::Column(path) => Self { path: Some(path), offset: Offset::default() },
            WrittenVideo::Table { path, offset } => Self { path, offset: offset.unwrap_or_default() },
        }
    }
}

impl NamedVideoColumns {
    pub fn path_column(&self, video_name: &str) -> Cow<'_, str> {
        self.path.as_deref().map_or_else(|| format!("{video_name}_file_name").into(), Cow::from)
    }
}

/// The usual names for a role, as [`plain`] writes them. A name in an earlier group wins.
pub(crate) type UsualNames = &'static [&'static [&'static str]];

const PATH: UsualNames = &[
    &["path", "filepath", "videopath", "clippath"],
    &["filename", "file", "videofilename", "videofile"],
    &["video", "videoname", "clip", "clipname"],
    &["url", "videourl", "uri"],
];
const SCORE: &[&str] = &["score", "mos", "dmos", "quality", "rating"];
const LABEL: UsualNames = &[
    &["label", "labels"],
    &["classid", "labelid"],
    &["class", "classes", "classname", "labelname"],
    &["category", "action", "target"],
    SCORE,
];
pub(crate) const START: UsualNames =
    &[&["start", "startsec", "startseconds", "starts", "starttime", "starttimestamp", "timestart", "begin"]];
pub(crate) const END: UsualNames = &[&[
    "end",
    "endsec",
    "endseconds",
    "ends",
    "endtime",
    "endtimestamp",
    "timeend",
    "stop",
    "stopsec",
    "stoptime",
    "stoptimestamp",
]];
pub(crate) const SPLIT: UsualNames = &[&["split"], &["subset", "set", "partition"]];
/// Columns that lists often have, and that play no role.
const PASSED_OVER: &[&str] =
    &["frames", "numframes", "nframes", "totalframes", "framecount", "offset", "duration", "length", "fps"];

/// A column's name without case, spaces and punctuation.
pub(crate) fn plain(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(crate) fn position(header: &[String], name: &str) -> Option<usize> {
    let plain_name = plain(name);
    header.iter().position(|cell| cell == name).or_else(|| header.iter().position(|cell| plain(cell) == plain_name))
}

/// The kind of label that a column's name announces.
pub(crate) fn kind_named(name: &str) -> Option<LabelKind> {
    match plain(name).as_str() {
        "class" | "classid" | "labelid" => Some(LabelKind::Class),
        name if SCORE.contains(&name) => Some(LabelKind::Score),
        _ => None,
    }
}

pub(crate) fn is_passed_over(name: &str) -> bool {
    PASSED_OVER.contains(&plain(name).as_str())
}

/// Whether the name can mean nothing but the label, as `action` and `score` can.
pub(crate) fn is_plain_label(name: &str) -> bool {
    let name = plain(name);
    LABEL[..3].iter().any(|group| group.contains(&name.as_str()))
}

/// `left` for Hugging Face's `left_file_name`.
pub(crate) fn video_named_by(column: &str) -> Option<&str> {
    let (name, ending) = column.split_at_checked(column.len().checked_sub("_file_name".len())?)?;
    (!name.is_empty() && ending.eq_ignore_ascii_case("_file_name")).then_some(name)
}

impl ColumnNames {
    /// The columns that were named for a role.
    pub fn given(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let Self { path, label, start, end, split, boxes, relative_boxes, segments, moment, crop, videos, .. } = self;
        let roles = [path, label, start, end, split, boxes, relative_boxes, segments, moment].into_iter().flatten();
        let roles = roles.chain(crop.iter().map(|crop| &crop.column));
        let offsets = videos.values().filter_map(|video| match &video.offset {
            Offset::Column(column) => Some(column),
            Offset::Seconds(_) => None,
        });
        let paths = videos.iter().map(|(name, video)| video.path_column(name));
        roles.chain(offsets).map(Cow::from).chain(paths).filter(|name| !name.is_empty())
    }

    /// The columns that are fields, each with its field's name. One without a name, such as the index that pandas
    /// writes, is left out.
    pub fn fields_in(&self, header: &[String]) -> Vec<(usize, String)> {
        let mut taken = HashSet::new();
        let kept = header.iter().enumerate().filter(|(_, name)| !name.is_empty() && self.keeps(name));
        let unique = |(column, name): (usize, &String)| {
            (column, if taken.insert(name.clone()) { name.clone() } else { format!("{name}.{}", column + 1) })
        };
        kept.map(unique).collect()
    }

    /// Whether a column is a field.
    pub fn keeps(&self, name: &str) -> bool {
        (self.fields.is_none() || self.asks_for(name)) && !self.ignores(name)
    }

    /// Whether the user has named a column as a field.
    pub fn asks_for(&self, name: &str) -> bool {
        self.fields.as_ref().is_some_and(|fields| position(fields, name).is_some())
    }

    pub fn ignores(&self, name: &str) -> bool {
        !self.ignore.is_empty() && position(&self.ignore, name).is_some()
    }

    pub fn is_known(&self, name: &str) -> bool {
        let name = plain(name);
        let mut usual = [PATH, LABEL, START, END, SPLIT].into_iter().flatten();
        usual.any(|group| group.contains(&name.as_str()))
            || is_file_name(&name)
            || self.given().any(|given| plain(&given) == name)
    }

    pub fn find_path(&self, header: &[String]) -> Result<Option<usize>, String> {
        match find("path", &self.path, PATH, header)? {
            None if self.path.is_none() => only("path", header, is_file_name),
            column => Ok(column),
        }
    }

    pub fn find_label(&self, header: &[String]) -> Result<Option<usize>, String> {
        find("label", &self.label, LABEL, header)
    }
}

/// Hugging Face's `*_file_name`.
fn is_file_name(plain_name: &str) -> bool {
    plain_name.ends_with("filename")
}

pub(crate) fn find(
    role: &str,
    given: &Option<String>,
    usual: UsualNames,
    header: &[String],
) -> Result<Option<usize>, String> {
    match given.as_deref() {
        Some("") => Ok(None),
        Some(name) => Ok(position(header, name)),
        None => usual.iter().find_map(|group| only(role, header, |name| group.contains(&name)).transpose()).transpose(),
    }
}

fn only(role: &str, header: &[String], fits: impl Fn(&str) -> bool) -> Result<Option<usize>, String> {
    let (columns, names): (Vec<usize>, Vec<&String>) =
        header.iter().enumerate().filter(|(_, name)| fits(&plain(name))).unzip();
    match columns[..] {
        [] | [_] => Ok(columns.first().copied()),
        _ => Err(format!("the columns {} could each be the {role}: {}", listed(&names), how_to_name(role))),
    }
}

pub(crate) fn how_to_name(role: &str) -> String {
    format!("call the right one `{role}`, or name it under `columns` in datasets.toml or in `TableOptions`")
}
