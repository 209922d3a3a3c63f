//! The members of a sample that become its fields: `.txt`, `.json` and `.cls`.

use std::collections::HashSet;

use super::members::TarMember;
use crate::catalog::draft::Draft;
use crate::catalog::json;
use crate::catalog::message::quoted;
use crate::catalog::store::FieldValue;
use crate::catalog::summary::Remarks;
use crate::catalog::text::columns::ColumnNames;
use crate::error::{ErrorKind, Result};
use crate::source::Storage;

/// In bytes.
pub(super) const LONGEST_TEXT: u64 = 1 << 20;
pub(super) const LONGEST_JSON: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Text,
    Json,
    /// As a cell of a table, such as the number in `x.noun.cls`.
    Cell,
}

/// One video's fields, each with its name.
#[derive(Default)]
pub(super) struct SampleFields(Vec<(String, Notation, String)>);

/// Where a video's label was found, which is then no field.
#[derive(Clone, PartialEq)]
pub(super) struct LabelPlace {
    /// The member's offset in the shard.
    pub member: u64,
    /// The key of a JSON object, unless the whole member is the label.
    pub key: Option<String>,
}

impl SampleFields {
    /// Each member comes with its suffix, such as `txt` or `meta.json`. Of two fields with one name, the first counts.
    pub fn read<'a>(
        storage: &dyn Storage,
        members: impl Iterator<Item = (&'a TarMember, &'a str)>,
        label: Option<&LabelPlace>,
        names: &ColumnNames,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let mut fields = Vec::new();
        let mut seen = HashSet::new();
        for (member, suffix) in members {
            let (name, extension) = suffix.rsplit_once('.').unwrap_or((suffix, suffix));
            let notation = match extension {
                "txt" | "text" => Notation::Text,
                "json" | "jsn" => Notation::Json,
                "cls" | "cls2" => Notation::Cell,
                _ => continue,
            };
            let label_key = label.filter(|place| place.member == member.bytes.start).map(|place| place.key.as_deref());
            let may_have_kept_keys = notation == Notation::Json && !names.keeps_none() && !names.ignores(name);
            if label_key == Some(None) || !(names.keeps(name) || may_have_kept_keys) {
                continue;
            }
            let Some(text) = text_of(storage, member, notation)? else {
                let members = quoted(&format!(".{suffix}"));
                remarks.warn(format!("some {members} members are malformed, too large or not UTF-8, and are left out"));
                continue;
            };
            let mut add = |name: String, text: &str| {
                if names.keeps(&name) && seen.insert(name.clone()) {
                    fields.push((name, notation, text.to_owned()));
                }
            };
            match json::members(&text).filter(|_| notation == Notation::Json) {
                Some(object) => {
                    for (key, value) in object.into_iter().filter(|(key, _)| label_key != Some(Some(key))) {
                        add(if name == extension { key.into_owned() } else { format!("{name}.{key}") }, value);
                    }
                }
                None => add(name.to_owned(), if notation == Notation::Text { &text } else { text.trim() }),
            }
        }
        Ok(Self(fields))
    }

    pub fn add_to_last_row(&self, draft: &mut Draft) {
        for (name, notation, text) in &self.0 {
            let value = match notation {
                Notation::Text => FieldValue::Text(text.into()),
                Notation::Json => FieldValue::Json(text),
                Notation::Cell => FieldValue::Untyped { text, has_decimal_comma: false },
            };
            let id = draft.field_id(name);
            draft.add_field(id, &value);
        }
    }
}

/// `None` if the member is at fault. Its video is still of use.
fn text_of(storage: &dyn Storage, member: &TarMember, notation: Notation) -> Result<Option<String>> {
    let is_json = notation == Notation::Json;
    match member.text(storage, if is_json { LONGEST_JSON } else { LONGEST_TEXT }) {
        Ok(text) if is_json && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err() => Ok(None),
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::LimitExceeded) => Ok(None),
        Err(error) => Err(error),
    }
}
