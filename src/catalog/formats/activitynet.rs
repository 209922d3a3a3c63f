//! ActivityNet's JSON file of labelled segments. Code for temporal localisation gives other datasets the same form.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::json::{self, Member};
use crate::catalog::message::{listed, quoted};
use crate::catalog::store::{FieldValue, MOST_CLASSES};
use crate::catalog::text::file::with_text;
use crate::catalog::text::labels;
use crate::catalog::tree::VideoFinder;

const LAYOUT: &str =
    r#"{"database": {"ID": {"subset": "validation", "annotations": [{"segment": [3.5, 20], "label": "Archery"}]}}}"#;

struct Annotation<'a> {
    start: f64,
    end: f64,
    label: Cow<'a, str>,
    label_id: Option<usize>,
}

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_database(draft, input, "v_")
}

/// A video's file is named by its id, with `usual_prefix` or without.
pub(super) fn read_database(draft: &mut Draft, input: &FormatInput, usual_prefix: &str) -> Result<()> {
    let videos = input.find_videos()?;
    let file = input.location();
    draft.labels_are_names = true;
    draft.remarks.note("an entry for each video in `database`, with splits from `subset`");
    with_text(&file, |text| {
        draft.begin_file(file.source());
        let mut reader = DatabaseReader { input, videos: &videos, usual_prefix, names_by_id: BTreeMap::new() };
        for (id, video) in database(text).map_err(|cause| Error::data(format!("{cause}; expected {LAYOUT}")))? {
            reader.push(draft, &id, video).map_err(|cause| Error::data(format!("video {}: {cause}", quoted(&id))))?;
        }
        if let Some((&last_id, _)) = reader.names_by_id.last_key_value() {
            let name = |id| reader.names_by_id.get(&id).cloned().unwrap_or_else(|| id.to_string());
            draft.add_class_list(0..0, (0..=last_id).map(name).collect());
        }
        Ok(())
    })
}

fn database(text: &str) -> Result<Vec<Member<'_>>, String> {
    let Some(top) = json::members(text) else {
        return Err(json::check(text)
            .map_or_else(|fault| format!("this is not JSON: {fault}"), |()| "this is not a JSON object".into()));
    };
    let keys = || listed(&top.iter().map(|(key, _)| key).collect::<Vec<_>>());
    let database = json::member(&top, "database").ok_or_else(|| format!("there is no `database` among {}", keys()))?;
    json::members(database).filter(|videos| !videos.is_empty()).ok_or("`database` is not an object of videos".into())
}

struct DatabaseReader<'a> {
    input: &'a FormatInput,
    videos: &'a VideoFinder,
    usual_prefix: &'a str,
    names_by_id: BTreeMap<usize, String>,
}

impl DatabaseReader<'_> {
    fn push(&mut self, draft: &mut Draft, id: &str, video: &str) -> Result<(), String> {
        let lacking = |what: &str| format!("{what}; expected {LAYOUT}");
        let object = json::members(video).ok_or_else(|| lacking("it is not an object"))?;
        let split =
            json::member(&object, "subset").and_then(json::string).ok_or_else(|| lacking("it has no `subset`"))?;
        let items = json::items(json::member(&object, "annotations").unwrap_or("[]"));
        let mut annotations = Vec::new();
        for item in items.ok_or_else(|| lacking("`annotations` is not an array"))? {
            let annotation =
                Annotation::parse(item).ok_or_else(|| lacking(&format!("{} does not fit", quoted(item))))?;
            self.note_id(&annotation)?;
            annotations.push(annotation);
        }
        let label = if annotations.is_empty() {
            String::new()
        } else {
            labels::several(annotations.iter().map(|it| &it.label))
        };
        self.videos.push(draft, &self.file_name(id), Row { label: &label, split: split.trim(), ..Row::default() })?;
        annotations.iter().try_for_each(|it| draft.add_published_segment(it.start, it.end, &it.label))?;
        let mut used_keys = HashSet::from(["subset", "annotations"]);
        for (key, value) in &object {
            if self.input.options.columns.keeps(key) && used_keys.insert(&**key) {
                let id = draft.field_id(key);
                draft.add_field(id, &FieldValue::Json(value));
            }
        }
        Ok(())
    }

    fn file_name(&self, id: &str) -> String {
        let bare = format!("{id}.mp4");
        let is_bare = self.usual_prefix.is_empty() || self.videos.locate(&bare).is_some();
        if is_bare { bare } else { format!("{}{bare}", self.usual_prefix) }
    }

    fn note_id(&mut self, annotation: &Annotation) -> Result<(), String> {
        let Some(id) = annotation.label_id else { return Ok(()) };
        let name = self.names_by_id.entry(id).or_insert_with(|| annotation.label.to_string());
        if *name != annotation.label {
            return Err(format!("the `label_id` {id} is both {} and {}", quoted(name), quoted(&annotation.label)));
        }
        Ok(())
    }
}

impl<'a> Annotation<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let object = json::members(text)?;
        let [start, end] = json::items(json::member(&object, "segment")?)?[..] else { return None };
        let label = json::string(json::member(&object, "label")?)?;
        if label.is_empty() || label.contains(char::is_control) {
            return None;
        }
        let label_id = match json::member(&object, "label_id") {
            Some(id) => Some(id.parse().ok().filter(|&id| id < MOST_CLASSES)?),
            None => None,
        };
        Some(Self { start: json::number(start)?, end: json::number(end)?, label, label_id })
    }
}
