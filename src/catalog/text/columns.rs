//! Which column of a table holds what.

use serde::Deserialize;

use crate::catalog::entry::LabelKind;
use crate::catalog::message::{listed, quoted};

/// The columns that the user named. An empty name means that there is no such column.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ColumnNames {
    pub path: Option<String>,
    pub label: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub split: Option<String>,
}

/// The usual names for a role, as [`plain`] writes them. A name in an earlier group wins.
type UsualNames = &'static [&'static [&'static str]];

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
const START: UsualNames =
    &[&["start", "startsec", "startseconds", "starts", "starttime", "starttimestamp", "timestart", "begin"]];
const END: UsualNames = &[&[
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
const SPLIT: UsualNames = &[&["split"], &["subset", "set", "partition"]];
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

/// Whether a column that has none of the usual names may still hold classes, such as `actions` or `verb_class`.
pub(crate) fn may_hold_classes(name: &str) -> bool {
    const ENDINGS: &[&str] = &["label", "labels", "class", "classes", "category", "categories", "actions", "tags"];
    let name = plain(name);
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The position of each role's column in a header.
#[derive(Clone, Copy, Default)]
pub(crate) struct Columns {
    pub path: Option<usize>,
    pub label: Option<usize>,
    pub start: Option<usize>,
    pub end: Option<usize>,
    pub split: Option<usize>,
}

impl Columns {
    /// Each role that has a column, with that column.
    pub fn roles(self) -> impl Iterator<Item = (&'static str, usize)> {
        let roles = [
            ("path", self.path),
            ("label", self.label),
            ("start", self.start),
            ("end", self.end),
            ("split", self.split),
        ];
        roles.into_iter().filter_map(|(role, column)| Some((role, column?)))
    }
}

impl ColumnNames {
    pub fn given(&self) -> impl Iterator<Item = &str> {
        let names = [&self.path, &self.label, &self.start, &self.end, &self.split];
        names.into_iter().flatten().map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn is_known(&self, name: &str) -> bool {
        let name = plain(name);
        let mut usual = [PATH, LABEL, START, END, SPLIT].into_iter().flatten();
        usual.any(|group| group.contains(&name.as_str()))
            || is_file_name(&name)
            || self.given().any(|given| plain(given) == name)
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

    pub fn find(&self, header: &[String]) -> Result<Columns, String> {
        // Next to a YouTube id, these are times in the original, from which the file was cut.
        let is_cut_already = position(header, "youtube_id").is_some() && position(header, "time_start").is_some();
        let usual_time = |usual: UsualNames| if is_cut_already { &[] } else { usual };
        let columns = Columns {
            path: self.find_path(header)?,
            label: self.find_label(header)?,
            start: find("start", &self.start, usual_time(START), header)?,
            end: find("end", &self.end, usual_time(END), header)?,
            split: find("split", &self.split, SPLIT, header)?,
        };
        let is_other_unit = |name: &&String| ["startframe", "startms", "starttimems"].contains(&plain(name).as_str());
        match header.iter().find(is_other_unit) {
            Some(name) if columns.start.is_none() && self.start.is_none() => Err(format!(
                "the column {} is not in seconds: add `start` and `end` columns that are, \
                 or give \"\" as the start column to use whole videos",
                quoted(name)
            )),
            _ => Ok(columns),
        }
    }
}

/// Hugging Face's `*_file_name`.
fn is_file_name(plain_name: &str) -> bool {
    plain_name.ends_with("filename")
}

fn find(role: &str, given: &Option<String>, usual: UsualNames, header: &[String]) -> Result<Option<usize>, String> {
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
