//! ActivityNet's JSON file of labelled segments. Code for temporal localisation gives other datasets the same form.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::json::{self, Member};
use crate::catalog::message::{listed, quoted};
use crate::catalog::store::{FieldValue, MOST_CLASSES};
use crate::catalog::text::{annotations, with_text};

const LAYOUT: &str =
    r#"{"database": {"ID": {"subset": "validation", "annotations": [{"segment": [3.5, 20], "label": "Archery"}]}}}"#;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    read_database(draft, input, "v_")
}

/// A video's file is named by its id, with `usual_prefix` or without.
pub(super) fn read_database(draft: &mut Draft, input: &FormatInput, usual_prefix: &str) -> Result<()> {
    let videos = input.find_videos()?;
    let file = input.location();
    draft.note("an entry for each video in `database`, with splits from `subset`");
    with_text(&file, |text| {
        draft.begin_file(&file);
        let mut names_by_id = BTreeMap::new();
        for (id, video) in database(text).map_err(|cause| Error::data(format!("{cause}; expected {LAYOUT}")))? {
            let bare = format!("{id}.mp4");
            let name = if videos.locate(&bare).is_some() { bare } else { format!("{usual_prefix}{bare}") };
            let pushed = draft.push(videos.find(&name)).and_then(|()| describe(draft, input, video, &mut names_by_id));
            pushed.map_err(|cause| Error::data(format!("video {}: {cause}", quoted(&id))))?;
        }
        if let Some((&last_id, _)) = names_by_id.last_key_value() {
            let name = |id| names_by_id.remove(&id).unwrap_or_else(|| id.to_string());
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

/// Gives the draft's last row what its object says.
fn describe(
    draft: &mut Draft,
    input: &FormatInput,
    video: &str,
    names_by_id: &mut BTreeMap<usize, String>,
) -> Result<(), String> {
    let lacking = |what: &str| format!("{what}; expected {LAYOUT}");
    let object = json::members(video).ok_or_else(|| lacking("it is not an object"))?;
    let split = json::member(&object, "subset").and_then(json::string).ok_or_else(|| lacking("it has no `subset`"))?;
    draft.set_split(split.trim())?;
    let items = json::items(json::member(&object, "annotations").unwrap_or("[]"));
    let mut segments = Vec::new();
    for item in items.ok_or_else(|| lacking("`annotations` is not an array"))? {
        let (seconds, label, id) =
            annotation(item).ok_or_else(|| lacking(&format!("{} does not fit", quoted(item))))?;
        if let Some(id) = id
            && *names_by_id.entry(id).or_insert_with(|| label.to_string()) != label
        {
            return Err(format!("the `label_id` {id} is both {} and {}", quoted(&names_by_id[&id]), quoted(&label)));
        }
        segments.push((seconds, label));
    }
    if !segments.is_empty() {
        draft.set_published_segments(&segments)?;
    }
    let mut used_keys = HashSet::from(["annotations"]);
    for (key, value) in object.iter().filter(|(key, _)| input.options.columns.keeps(key) && used_keys.insert(key)) {
        draft.add_field(key, &FieldValue::Json(value));
    }
    Ok(())
}

/// Its seconds, its class, and any id of that.
fn annotation(text: &str) -> Option<(Range<f64>, Cow<'_, str>, Option<usize>)> {
    let object = json::members(text)?;
    let (seconds, label) = annotations::segment_in(&object)?;
    let label = json::string(label).filter(|label| !label.is_empty() && !label.contains(char::is_control))?;
    let Some(id) = json::member(&object, "label_id") else { return Some((seconds, label, None)) };
    Some((seconds, label, Some(id.parse().ok().filter(|&id| id < MOST_CLASSES)?)))
}
