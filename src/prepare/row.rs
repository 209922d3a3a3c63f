//! One line of `metadata.jsonl`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::catalog::{Entry, Label};

pub(super) const ROWS: &str = "metadata.jsonl";
/// The names that the rows' class ids stand for.
pub(super) const CLASSES: &str = "classes.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Row {
    pub file_name: String,
    /// The name itself, if it is not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_name_bytes: Option<Vec<u8>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<ClassIds>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    split: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum ClassIds {
    One(usize),
    Several(Vec<usize>),
}

/// What a row is about: its file, its split, and its segment in microseconds.
pub(super) type Subject<'a> = (&'a Path, Option<&'a str>, [Option<u64>; 2]);

impl Row {
    pub fn new(path: &Path, entry: &Entry) -> Self {
        let (label, score) = match entry.label() {
            Label::Class(id) => (Some(ClassIds::One(*id)), None),
            Label::Classes(ids) => (Some(ClassIds::Several(ids.clone())), None),
            Label::Score(score) => (None, Some(*score)),
            Label::None => (None, None),
        };
        Self {
            file_name: path.to_string_lossy().into_owned(),
            file_name_bytes: path.to_str().is_none().then(|| path.as_os_str().as_bytes().to_vec()),
            label,
            score,
            start: entry.segment().map(|segment| segment.start),
            end: entry.segment().map(|segment| segment.end),
            split: entry.split().map(str::to_owned),
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.file_name_bytes.as_deref().unwrap_or(self.file_name.as_bytes())))
    }

    pub fn subject(&self) -> Subject<'_> {
        let microseconds = |seconds: Option<f64>| seconds.map(|seconds| (seconds * 1e6).round() as u64);
        (self.path(), self.split.as_deref(), [microseconds(self.start), microseconds(self.end)])
    }

    /// In words. A dataset has labels of one kind.
    pub fn label_kind(&self) -> Option<&'static str> {
        match self.label {
            Some(ClassIds::One(_)) => Some("single classes"),
            Some(ClassIds::Several(_)) => Some("lists of classes"),
            None => self.score.map(|_| "scores"),
        }
    }

    /// Reading a score from JSON may change its last bit.
    pub fn has_label_of(&self, other: &Self) -> bool {
        let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-12 * a.abs();
        self.label == other.label && (self.score == other.score || self.score.zip(other.score).is_some_and(is_close))
    }

    /// `new_ids` has the new id of each old one.
    pub fn renumbered(&self, new_ids: &[usize]) -> Self {
        let label = self.label.as_ref().map(|label| match label {
            ClassIds::One(id) => ClassIds::One(new_ids[*id]),
            ClassIds::Several(ids) => {
                let mut ids: Vec<usize> = ids.iter().map(|&id| new_ids[id]).collect();
                ids.sort_unstable();
                ClassIds::Several(ids)
            }
        });
        Self { label, ..self.clone() }
    }

    pub fn to_line(&self) -> String {
        json_line(self)
    }
}

/// Readers of text drop byte-order marks, so one in a name is escaped.
pub(super) fn json_line(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("text and numbers can be written as JSON");
    text.replace('\u{feff}', "\\ufeff") + "\n"
}
