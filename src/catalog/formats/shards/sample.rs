//! Which member of a sample labels which of its videos, and which give its fields.
//!
//! In WebDataset, all that follows a member's key names a field, and the last extension says how
//! to decode it: `x.cls` and `x.label.cls` both hold a class. People also put dots in names, which
//! makes one sample of `cam 2.0.mp4` and `cam 2.1.mp4`. So a member that starts with a video's name
//! belongs to that video first.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::fields::{LONGEST_JSON, LONGEST_TEXT, LabelPlace, SampleFields};
use super::members::TarMember;
use crate::catalog::label::LabelKind;
use crate::catalog::message::{listed, quoted};
use crate::catalog::paths::split_extension;
use crate::catalog::summary::Remarks;
use crate::catalog::text::columns::{self, ColumnNames, plain};
use crate::catalog::text::json::cell_text;
use crate::error::{ErrorKind, Result};
use crate::source::Storage;

/// Names that make any field the label, as in `x.label` and `x.class.txt`.
const LABEL_NAMES: [&str; 3] = ["label", "labels", "class"];

#[derive(Clone, Default)]
pub(super) struct SampleLabel {
    pub text: String,
    pub kind: Option<LabelKind>,
    place: Option<LabelPlace>,
}

impl SampleLabel {
    fn new(text: &str, member: &TarMember, key: Option<&str>) -> Self {
        let place = LabelPlace { member: member.bytes.start, key: key.map(str::to_owned) };
        Self { text: text.trim().to_owned(), kind: key.and_then(columns::kind_named), place: Some(place) }
    }
}

pub(super) struct SampleVideo {
    pub member: TarMember,
    pub label: SampleLabel,
    pub fields: SampleFields,
}

#[derive(Clone, Copy, PartialEq)]
enum CompanionType {
    Class,
    Json,
    Text,
}

/// A member that is not a video.
struct Companion<'a> {
    member: &'a TarMember,
    /// What follows the video's name or the sample's key, in lower case: `cls` or `verb.cls`.
    suffix: String,
}

impl<'a> Companion<'a> {
    fn new(member: &'a TarMember, owner: &[u8]) -> Self {
        let suffix = member.name.get(owner.len() + 1..).unwrap_or_default();
        Self { member, suffix: String::from_utf8_lossy(suffix).to_lowercase() }
    }

    fn companion_type(&self) -> CompanionType {
        match self.suffix.rsplit('.').next() {
            Some("cls" | "cls2") => CompanionType::Class,
            Some("json" | "jsn") => CompanionType::Json,
            _ => CompanionType::Text,
        }
    }

    /// `verb` for `verb.cls`, `verb.txt` and `verb`.
    fn name(&self) -> &str {
        match self.suffix.rsplit_once('.') {
            Some((name, "cls" | "cls2" | "json" | "jsn" | "txt" | "text")) => name,
            _ => &self.suffix,
        }
    }

    fn is_named_as_label(&self) -> bool {
        LABEL_NAMES.contains(&self.name())
    }

    fn may_be_label(&self) -> bool {
        self.companion_type() != CompanionType::Text || self.is_named_as_label()
    }

    /// `label.cls` is a field's name, and `1 b.cls` is the rest of a name with a dot in it.
    fn is_a_word(&self) -> bool {
        !self.name().contains(|character: char| character == ' ' || character.is_ascii_digit()) || self.suffix == "cls2"
    }
}

/// Whether a member without a video beside it may be the label of one elsewhere in the shard.
pub(super) fn is_surely_label(member: &TarMember) -> bool {
    let field = Companion::new(member, member.key());
    field.companion_type() == CompanionType::Class || field.is_named_as_label() || field.suffix == "json"
}

/// Reads the labels of one shard's samples.
pub(super) struct LabelReader<'a> {
    storage: &'a dyn Storage,
    names: &'a ColumnNames,
    pub remarks: Remarks,
    /// The current sample's labels by their members' offsets, since many videos may share one.
    read_labels: HashMap<u64, Option<SampleLabel>>,
}

impl<'a> LabelReader<'a> {
    pub fn new(storage: &'a dyn Storage, names: &'a ColumnNames) -> Self {
        Self { storage, names, remarks: Remarks::default(), read_labels: HashMap::new() }
    }

    /// Each video of a sample, with its label and its fields.
    pub fn label_videos(&mut self, sample: &[TarMember], is_video: fn(&[u8]) -> bool) -> Result<Vec<SampleVideo>> {
        self.read_labels.clear();
        let (videos, others): (Vec<&TarMember>, Vec<&TarMember>) =
            sample.iter().partition(|member| is_video(&member.name));
        let owners: HashSet<&[u8]> =
            videos.iter().flat_map(|video| [&video.name[..], split_extension(&video.name).0]).collect();
        let mut own_fields: HashMap<&[u8], Vec<Companion>> = HashMap::new();
        let mut shared_fields = Vec::new();
        let mut has_stray_label = false;
        for member in others {
            let mut starts = memchr::memrchr_iter(b'.', &member.name).map(|dot| &member.name[..dot]);
            let owner = starts.find(|start| owners.contains(start));
            if let Some(owner) = owner {
                own_fields.entry(owner).or_default().push(Companion::new(member, owner));
            }
            if owner.is_none_or(|owner| owner == member.key()) {
                let field = Companion::new(member, member.key());
                has_stray_label |= !field.is_a_word() && field.may_be_label();
                shared_fields.extend(field.is_a_word().then_some(field));
            }
        }

        let mut labelled = Vec::new();
        for video in videos {
            let own =
                [&video.name[..], split_extension(&video.name).0].into_iter().filter_map(|name| own_fields.get(name));
            let fields: Vec<&Companion> = own.flatten().chain(&shared_fields).collect();
            let label = match self.names.label.as_deref() {
                Some("") => None,
                Some(name) => self.named_label(&fields, name)?,
                None => self.usual_label(&fields)?,
            };
            if label.is_none() && has_stray_label && self.names.label.is_none() {
                self.remarks.warn(
                    "some videos get no label from the label files beside them: \
                     where names have dots, a label needs its video's whole name, as in `a 1.5.mp4` and `a 1.5.cls`",
                );
            }
            let label = label.unwrap_or_default();
            // The members of a sample's only video are both its own and shared.
            let mut seen = HashSet::new();
            let members = fields.iter().filter(|field| seen.insert(field.member.bytes.start));
            let members = members.map(|field| (field.member, field.suffix.as_str()));
            let fields =
                SampleFields::read(self.storage, members, label.place.as_ref(), self.names, &mut self.remarks)?;
            labelled.push(SampleVideo { member: video.clone(), label, fields });
        }
        Ok(labelled)
    }

    /// The label is the field that the user named, or else that key of a JSON field.
    fn named_label(&mut self, fields: &[&Companion], name: &str) -> Result<Option<SampleLabel>> {
        let mut main_json = fields.iter().filter(|field| field.suffix == "json");
        let named = fields.iter().filter(|field| [field.name(), &field.suffix].map(plain).contains(&plain(name)));
        let other_json = fields.iter().filter(|field| field.companion_type() == CompanionType::Json);
        for field in main_json.clone().chain(named).chain(other_json) {
            if let Some(label) = self.read(field)? {
                return Ok(Some(label));
            }
        }
        match main_json.next() {
            Some(field) => Err(field.member.invalid(format!("there is no key {}", quoted(name)))),
            None => Ok(None),
        }
    }

    fn usual_label(&mut self, fields: &[&Companion]) -> Result<Option<SampleLabel>> {
        let from_likeliest: [fn(&Companion) -> bool; 5] = [
            |field| field.suffix == "cls",
            |field| field.suffix == "json",
            |field| field.is_named_as_label(),
            |field| field.companion_type() == CompanionType::Class,
            |field| field.companion_type() == CompanionType::Json,
        ];
        for fits in from_likeliest {
            let mut found: Vec<(&str, SampleLabel)> = Vec::new();
            for field in fields.iter().filter(|field| fits(field)) {
                // A video's own fields come first, and hide the sample's.
                if found.iter().all(|(suffix, _)| *suffix != field.suffix) {
                    found.extend(self.read(field)?.map(|label| (field.suffix.as_str(), label)));
                }
            }
            if found.len() > 1 {
                let suffixes: Vec<&str> = found.iter().map(|(suffix, _)| *suffix).collect();
                self.remarks.warn(format!(
                    "the members that end in {} could each be the label, so none is used: \
                     name one as `columns.label` in datasets.toml",
                    listed(&suffixes)
                ));
                return Ok(None);
            }
            if let Some((_, label)) = found.pop() {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    /// `None` for JSON that holds no label.
    fn read(&mut self, field: &Companion) -> Result<Option<SampleLabel>> {
        if let Some(label) = self.read_labels.get(&field.member.bytes.start) {
            return Ok(label.clone());
        }
        let label = if field.companion_type() == CompanionType::Json {
            self.read_json(field)?
        } else {
            self.note_origin(field, None);
            Some(SampleLabel::new(&field.member.text(self.storage, LONGEST_TEXT)?, field.member, None))
        };
        self.read_labels.insert(field.member.bytes.start, label.clone());
        Ok(label)
    }

    fn read_json(&mut self, field: &Companion) -> Result<Option<SampleLabel>> {
        let member = field.member;
        // Other JSON fields, such as `x.boxes.json`, may hold anything.
        let is_meant_as_label = field.suffix == "json"
            || field.is_named_as_label()
            || self.names.label.as_deref().is_some_and(|name| plain(name) == plain(field.name()));
        let parse = |text: String| serde_json::from_str(text.trim()).map_err(|error| member.invalid(error));
        let mut object = match member.text(self.storage, LONGEST_JSON).and_then(parse) {
            Ok(Value::Object(object)) => object,
            Ok(value) if is_meant_as_label => {
                self.note_origin(field, None);
                return Ok(Some(SampleLabel::new(&cell_text(value), member, None)));
            }
            Ok(_) => return Ok(None),
            Err(error)
                if !is_meant_as_label && matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::LimitExceeded) =>
            {
                // Reading the fields warns of it.
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let keys: Vec<String> = object.keys().cloned().collect();
        let Some(key) = self.names.find_label(&keys).map_err(|message| member.invalid(message))? else {
            return Ok(None);
        };
        let key = &keys[key];
        self.note_origin(field, Some(key));
        Ok(Some(SampleLabel::new(&cell_text(object.remove(key).unwrap_or_default()), member, Some(key))))
    }

    fn note_origin(&mut self, field: &Companion, key: Option<&str>) {
        let members = quoted(&format!(".{}", field.suffix));
        self.remarks.note(match key {
            Some(key) => format!("labels from the key {} of {members} members", quoted(key)),
            None => format!("labels from {members} members"),
        });
    }
}
