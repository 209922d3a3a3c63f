//! The members of a sample as a record for each of its videos.
//!
//! In WebDataset, all that follows a member's key names a field, and the last extension says how
//! to decode it: `x.cls` and `x.label.cls` both hold a class. People also put dots in names, which
//! makes one sample of `cam 2.0.mp4` and `cam 2.1.mp4`. So a member that starts with a video's name
//! belongs to that video first.

use std::collections::{HashMap, HashSet};

use super::members::TarMember;
use crate::base::error::Result;
use crate::base::source::Storage;
use crate::catalog::formats::roles::Declared;
use crate::catalog::json;
use crate::catalog::paths::without_extension;
use crate::catalog::store::FieldValue;
use crate::catalog::text::Cell;
use crate::catalog::text::columns::{ColumnNames, is_plain_label, plain, position};

/// In bytes.
const LONGEST_TEXT: u64 = 1 << 20;
const LONGEST_JSON: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Text,
    Json,
    Class,
}

/// One video, and a column for each of its members or their keys. The first, without a name, stands for the video.
pub(super) struct SampleRecord {
    pub video: TarMember,
    pub header: Vec<String>,
    values: Vec<(Notation, String)>,
    /// The header again, while columns are added.
    names: HashSet<String>,
    pub declared: Declared,
}

impl SampleRecord {
    pub fn cells(&self) -> Vec<Cell<'_>> {
        let cell = |index: usize| match &self.values[index] {
            (Notation::Text, text) => Cell::new(FieldValue::Text(text.into())),
            (Notation::Json, text) => Cell::of_json(text),
            (Notation::Class, text) => Cell::delimited(text.trim(), b','),
        };
        (0..self.values.len()).map(cell).collect()
    }

    pub fn may_have_label(&self) -> bool {
        self.declared.label.is_some()
            || !self.declared.classes.is_empty()
            || self.header.iter().any(|it| is_plain_label(it))
    }

    /// Of two columns with one name, the first counts.
    fn add(&mut self, name: &str, notation: Notation, text: &str) -> Option<usize> {
        (!name.is_empty() && self.names.insert(name.to_owned())).then(|| {
            self.header.push(name.to_owned());
            self.values.push((notation, text.to_owned()));
            self.header.len() - 1
        })
    }

    /// Only the keys of `x.json` are found by their usual names. In other members, only a label is.
    fn add_member(&mut self, storage: &dyn Storage, companion: &Companion, names: &ColumnNames) -> Result<()> {
        let Companion { member, suffix } = companion;
        let Some((name, notation)) = companion.field().filter(|(name, _)| !names.ignores(name)) else { return Ok(()) };
        if notation == Notation::Text && !names.keeps(name) && !names.is_known(name) {
            return Ok(());
        }
        let text = member.text(storage, if notation == Notation::Json { LONGEST_JSON } else { LONGEST_TEXT })?;
        let is_main = matches!(suffix.as_str(), "json" | "jsn" | "cls");
        let is_given_label =
            |name: &str| names.label.as_deref().is_some_and(|it| !it.is_empty() && plain(it) == plain(name));
        let Some(object) = json::members(&text).filter(|_| notation == Notation::Json) else {
            if notation == Notation::Json {
                json::check(&text)
                    .map_err(|cause| member.invalid(format!("{cause}: correct it, or ignore `{name}`")))?;
            }
            let column = self.add(name, notation, if notation == Notation::Json { text.trim() } else { &text });
            if is_given_label(suffix)
                || (is_main && names.label.is_none() && (suffix == "cls" || self.declared.label.is_none()))
            {
                self.declared.label = column.or(self.declared.label);
            } else if notation == Notation::Class {
                self.declared.classes.push((name.to_owned(), Vec::new()));
            } else if !is_plain_label(name) {
                self.declared.plain_fields.push(name.to_owned());
            }
            return Ok(());
        };
        let keys: Vec<String> = object.iter().filter(|_| !is_main).map(|(key, _)| key.to_string()).collect();
        let label_key = names.find_label(&keys).map_err(|message| member.invalid(message))?;
        for (index, (key, value)) in object.iter().enumerate() {
            let column_name = if is_main { key.to_string() } else { format!("{name}.{key}") };
            let is_label = label_key == Some(index) && (names.label.is_some() || is_plain_label(key));
            if !(is_label || names.keeps(&column_name) || names.is_known(&column_name)) {
                continue;
            }
            let column = self.add(&column_name, notation, value);
            match &names.label {
                Some(given) if is_label && position(&self.header, given).is_none() => self.declared.label = column,
                None if is_label => self.declared.classes.push((column_name, Vec::new())),
                _ => {}
            }
        }
        Ok(())
    }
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

    /// `verb` for `verb.cls` and `verb.txt`. `None` for what is no text, such as a picture.
    fn field(&self) -> Option<(&str, Notation)> {
        let (name, extension) = self.suffix.rsplit_once('.').unwrap_or((&self.suffix, &self.suffix));
        match extension {
            "txt" | "text" => Some((name, Notation::Text)),
            "json" | "jsn" => Some((name, Notation::Json)),
            "cls" | "cls2" => Some((name, Notation::Class)),
            _ => is_plain_label(&self.suffix).then_some((&self.suffix, Notation::Class)),
        }
    }

    /// `label.cls` is a field's name, and `1 b.cls` is the rest of a name with a dot in it.
    fn is_a_word(&self) -> bool {
        let name = self.field().map_or(self.suffix.as_str(), |(name, _)| name);
        !name.contains(|character: char| character == ' ' || character.is_ascii_digit()) || self.suffix == "cls2"
    }
}

/// Whether a member without a video beside it may be the label of one elsewhere in the shard.
pub(super) fn is_surely_label(member: &TarMember) -> bool {
    let companion = Companion::new(member, member.key());
    companion
        .field()
        .is_some_and(|(name, notation)| notation == Notation::Class || name == "json" || is_plain_label(name))
}

/// A record for each video of a sample.
pub(super) fn records(
    storage: &dyn Storage,
    sample: &[TarMember],
    is_video: fn(&[u8]) -> bool,
    names: &ColumnNames,
) -> Result<Vec<SampleRecord>> {
    let (videos, others): (Vec<&TarMember>, Vec<&TarMember>) = sample.iter().partition(|it| is_video(&it.name));
    let owners: HashSet<&[u8]> = videos.iter().flat_map(|it| [&it.name[..], without_extension(&it.name)]).collect();
    let mut own: HashMap<&[u8], Vec<Companion>> = HashMap::new();
    let mut shared = Vec::new();
    let mut stray_label = None;
    for member in others {
        let mut starts = memchr::memrchr_iter(b'.', &member.name).map(|dot| &member.name[..dot]);
        let of_sample = Companion::new(member, member.key());
        match starts.find(|start| owners.contains(start)) {
            Some(owner) if owner != member.key() || !of_sample.is_a_word() => {
                own.entry(owner).or_default().push(Companion::new(member, owner));
            }
            _ if of_sample.is_a_word() => shared.push(of_sample),
            _ if of_sample.field().is_some_and(|(_, notation)| notation != Notation::Text) => {
                stray_label = Some(member)
            }
            _ => {}
        }
    }
    let record = |video: &&TarMember| {
        let mut record = SampleRecord {
            video: (*video).clone(),
            header: vec![String::new()],
            values: vec![(Notation::Text, String::new())],
            names: HashSet::new(),
            declared: Declared { path: Some(0), is_trimmed: true, ..Declared::default() },
        };
        let own = [&video.name[..], without_extension(&video.name)].into_iter().filter_map(|name| own.get(name));
        own.flatten().chain(&shared).try_for_each(|companion| record.add_member(storage, companion, names))?;
        match stray_label.filter(|_| names.label.is_none() && !record.may_have_label()) {
            Some(member) => Err(member.invalid(
                "it labels no video: where names have dots, a label needs its video's whole name, as in `a 1.5.mp4` \
                 and `a 1.5.cls`; or give \"\" as the label",
            )),
            None => Ok(SampleRecord { names: HashSet::new(), ..record }),
        }
    };
    videos.iter().map(record).collect()
}
