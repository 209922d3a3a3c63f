//! One line of `metadata.jsonl`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::sample::{self, Translation, json_text};
use crate::catalog::{Entry, Label, SAMPLE_KEY, json, sample_members};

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
    /// As JSON, which keeps every bit of its numbers.
    #[serde(skip)]
    pub sample: Option<String>,
    /// The keys that the user has added, each with its value as JSON.
    #[serde(skip)]
    added: Vec<(String, String)>,
}

const OWN_KEYS: [&str; 7] = ["file_name", "file_name_bytes", "label", "score", "start", "end", "split"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum ClassIds {
    One(usize),
    Several(Vec<usize>),
}

/// What a row is about: its file, its split, and its segment and moment in microseconds.
pub(super) type Subject<'a> = (&'a Path, Option<&'a str>, [Option<u64>; 3]);

impl Row {
    pub fn new(path: &Path, entry: &Entry, translation: &Translation) -> Self {
        let (label, score) = match entry.label().renumbered(|id| translation.class_ids[id]) {
            Label::Class(id) => (Some(ClassIds::One(id)), None),
            Label::Classes(ids) => (Some(ClassIds::Several(ids)), None),
            Label::Score(score) => (None, Some(score)),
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
            sample: sample::to_json(entry, translation),
            added: Vec::new(),
        }
    }

    pub fn parse(line: &str) -> Option<Self> {
        let mut row: Self = serde_json::from_str(line).ok()?;
        let members = json::members(line)?;
        // serde_json may read a number one bit off.
        [row.score, row.start, row.end] =
            ["score", "start", "end"].map(|key| json::member(&members, key).and_then(json::number));
        for (key, value) in members.into_iter().filter(|(key, _)| !OWN_KEYS.contains(&&**key)) {
            if key == SAMPLE_KEY && sample_members(value).is_some() {
                row.sample = Some(value.to_owned());
            } else {
                row.added.push((key.into_owned(), value.to_owned()));
            }
        }
        Some(row)
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.file_name_bytes.as_deref().unwrap_or(self.file_name.as_bytes())))
    }

    pub fn subject(&self) -> Subject<'_> {
        let microseconds = |seconds: Option<f64>| seconds.map(|seconds| (seconds * 1e6).round() as u64);
        let moment = self.sample_member("moment").and_then(json::number);
        (self.path(), self.split.as_deref(), [self.start, self.end, moment].map(microseconds))
    }

    pub fn depends_on_size(&self) -> bool {
        ["boxes", "size"].iter().any(|key| self.sample_member(key).is_some())
    }

    fn sample_member(&self, key: &str) -> Option<&str> {
        sample::member(self.sample.as_deref()?, key)
    }

    /// In words. A dataset has labels of one kind.
    pub fn label_kind(&self) -> Option<&'static str> {
        match self.label {
            Some(ClassIds::One(_)) => Some("single classes"),
            Some(ClassIds::Several(_)) => Some("lists of classes"),
            None => self.score.map(|_| "scores"),
        }
    }

    /// A score that an earlier version stored may be one bit off.
    pub fn has_label_of(&self, other: &Self) -> bool {
        let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-12 * a.abs();
        self.label == other.label && (self.score == other.score || self.score.zip(other.score).is_some_and(is_close))
    }

    /// This row, with whatever an earlier one about the same subject has and this one lacks.
    pub fn completed_by(mut self, earlier: &Self) -> Self {
        if self.label_kind().is_none() {
            self.label = earlier.label.clone();
            self.score = earlier.score;
        }
        Self { sample: self.sample.or_else(|| earlier.sample.clone()), added: earlier.added.clone(), ..self }
    }

    pub fn to_line(&self) -> String {
        let mut line = json_text(self);
        line.pop();
        let added = self.added.iter().map(|(key, value)| (key.as_str(), value));
        for (key, value) in added.chain(self.sample.iter().map(|sample| (SAMPLE_KEY, sample))) {
            line += &format!(",{}:{value}", json_text(&key));
        }
        line + "}\n"
    }
}

pub(super) fn json_line(value: &impl Serialize) -> String {
    json_text(value) + "\n"
}
