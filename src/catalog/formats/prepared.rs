//! What `prepare` writes into a row besides a table's usual columns.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use crate::catalog::draft::Draft;
use crate::catalog::entry::Original;
use crate::catalog::json::{self, Member};
use crate::catalog::message::quoted;
use crate::catalog::paths::Location;
use crate::catalog::store::{FieldValue, Place, SHARED_FILE, Share, Shared, for_each_shared};
use crate::catalog::text::{Record, annotations, with_text};
use crate::media::sampling::Episode;

/// Holds the fields, boxes and the rest. Apart from the row's own keys, a field may be called `label` or `path`.
pub(crate) const SAMPLE_KEY: &str = "sample";
/// JSON strings are text, so any other name is given as an array of its bytes.
pub(super) const NAME_BYTES_KEY: &str = "file_name_bytes";

const SAMPLE_KEYS: &[&str] = &[
    "fields",
    "boxes",
    "relative_boxes",
    "segments",
    "moment",
    "crop",
    "videos",
    "origin",
    "size",
    "original_size",
    "shared",
    "episode_row",
    "has_video",
];

/// The members of the value of [`SAMPLE_KEY`]. `None` if it is not ours: a user may have added a key of that name.
pub(crate) fn sample_members(text: &str) -> Option<Vec<Member<'_>>> {
    json::members(text).filter(|members| members.iter().all(|(key, _)| SAMPLE_KEYS.contains(&&**key)))
}

/// Exactly the file's name. `None` for a row that says that it has no video.
pub(super) fn path<'r>(
    record: &'r Record,
    column: Option<usize>,
    sample_column: Option<usize>,
) -> Result<Option<Cow<'r, [u8]>>, String> {
    let name = record.untrimmed_cell(column);
    let lacks_video = |sample: Vec<Member>| json::member(&sample, "has_video") == Some("false");
    if name.is_empty() && sample_members(record.json_cell(sample_column)).is_some_and(lacks_video) {
        return Ok(None);
    }
    literal_path(name, record.cell(record.header.iter().position(|name| name == NAME_BYTES_KEY))).map(Some)
}

fn literal_path<'a>(name: &'a str, bytes: &str) -> Result<Cow<'a, [u8]>, String> {
    let path: Cow<[u8]> = match bytes {
        "" => name.as_bytes().into(),
        _ => serde_json::from_str::<Vec<u8>>(bytes).map_err(|_| "`file_name_bytes` is not an array of bytes")?.into(),
    };
    if path.is_empty() || path.contains(&0) { Err("the path is empty, or has a NUL in it".into()) } else { Ok(path) }
}

/// Adds a sample to the draft's last row, with the fields that `keeps` wants. Gives the names of all its fields.
pub(super) fn add_sample<'a>(
    draft: &mut Draft,
    sample: &[Member<'a>],
    root: &Location,
    keeps: impl Fn(&str) -> bool,
) -> Result<Vec<Cow<'a, str>>, String> {
    let mut field_names = Vec::new();
    for &(ref key, value) in sample {
        let malformed = || format!("{} is not as `prepare` wrote it", quoted(key));
        match &**key {
            "fields" => {
                for (name, field) in json::members(value).ok_or_else(malformed)? {
                    if keeps(&name) {
                        draft.add_field(
                            &name,
                            &if json::is_null(field) { FieldValue::Nan } else { FieldValue::Json(field) },
                        );
                    }
                    field_names.push(name);
                }
            }
            "boxes" | "relative_boxes" => {
                for (corners, label) in annotations::boxes(value)? {
                    draft.add_box(corners, key == "relative_boxes", label)?;
                }
            }
            "segments" => {
                for (seconds, class) in annotations::segments(value)? {
                    draft.add_labeled_segment(seconds, class)?;
                }
            }
            "moment" => draft.set_moment(json::number(value).ok_or_else(malformed)?)?,
            "size" => draft.set_copy_size(serde_json::from_str(value).map_err(|_| malformed())?),
            "original_size" => {
                let size = serde_json::from_str::<[u32; 2]>(value).ok().filter(|size| !size.contains(&0));
                draft.set_original(Original::Sized(size.ok_or_else(malformed)?));
            }
            "crop" => draft.set_crop(Some(whole_pixels(serde_json::from_str(value).map_err(|_| malformed())?)))?,
            "shared" => {
                let shared = shared(draft, root, &json::string(value).ok_or_else(malformed)?)?;
                let episode_row = json::member(sample, "episode_row").and_then(|row| row.parse().ok());
                if shared.episode.as_ref().is_some_and(|it| episode_row.is_none_or(|row| row >= it.row_times.len())) {
                    return Err("`episode_row` is not one of its episode's rows".into());
                }
                draft.set_share(Share { shared, episode_row: episode_row.unwrap_or(0) });
            }
            "episode_row" | "has_video" => {}
            "origin" => draft.set_origin(value.parse().map_err(|_| malformed())?)?,
            _ => {
                let videos =
                    json::items(value).and_then(|items| items.into_iter().map(video).collect::<Option<Vec<_>>>());
                for VideoCopy { name, path, offset_sec, unmatched } in videos.ok_or_else(malformed)? {
                    draft.add_video(&name, Place::File(root, &path), offset_sec)?;
                    draft.add_unmatched(&name, &unmatched)?;
                }
            }
        }
    }
    Ok(field_names)
}

/// The pixels of a scaled copy that lie wholly within a crop, so that none shows what the crop is there to hide.
fn whole_pixels([left, top, right, bottom]: [f64; 4]) -> [usize; 4] {
    const ROUNDING: f64 = 1e-6;
    let [(left, right), (top, bottom)] = [(left, right), (top, bottom)].map(|(start, end)| {
        let (first, last) = ((start - ROUNDING).ceil() as usize, (end + ROUNDING) as usize);
        if first < last { (first, last) } else { (start as usize, (start as usize).saturating_add(1)) }
    });
    [left, top, right, bottom]
}

/// The first row that asks for any has the folder's file read.
fn shared(draft: &mut Draft, root: &Location, key: &str) -> Result<Arc<Shared>, String> {
    let harmed = || format!("its entry in {SHARED_FILE} is missing, or not as `prepare` wrote it");
    if !draft.shared.contains_key(key) {
        let file = with_text(&root.join(SHARED_FILE), |text| Ok(sound_shared(text)));
        draft.shared.extend(file.map_err(|cause| cause.to_string())?.ok_or_else(harmed)?);
    }
    draft.shared.get(key).cloned().ok_or_else(harmed)
}

/// Those of the file's tables that make sense, where the episodes of one robot's dataset share one robot.
fn sound_shared(text: &str) -> Option<Vec<(String, Arc<Shared>)>> {
    let is_sound = |it: &Episode| {
        it.fps > 0.0
            && it.row_times.iter().all(|time| time.is_finite())
            && !it.footage.is_empty()
            && it.footage.iter().all(|(_, shown)| shown.start <= shown.end)
    };
    let mut all = Vec::new();
    let mut robots_by_key = HashMap::new();
    // Version 3 repeats the robot for each episode.
    let mut robots_by_text = HashMap::new();
    for_each_shared(text, |key, mut shared| {
        if let Some(robot) = &mut shared.robot {
            *robot = robots_by_text.entry(toml::to_string(robot).ok()).or_insert_with(|| robot.clone()).clone();
            robots_by_key.insert(key.clone(), robot.clone());
        }
        all.extend(shared.episode.as_ref().is_none_or(is_sound).then_some((key, shared)));
    })?;
    let with_robot = |(key, mut shared): (String, Shared)| {
        if let Some(holder) = &shared.robot_of {
            shared.robot = Some(robots_by_key.get(holder)?.clone());
        }
        Some((key, Arc::new(shared)))
    };
    Some(all.into_iter().filter_map(with_robot).collect())
}

struct VideoCopy<'a> {
    name: Cow<'a, str>,
    path: Vec<u8>,
    offset_sec: f64,
    unmatched: Vec<String>,
}

fn video(text: &str) -> Option<VideoCopy<'_>> {
    let object = json::members(text)?;
    let member = |key| json::member(&object, key);
    let file_name = json::string(member("file_name")?)?;
    let path = literal_path(&file_name, member(NAME_BYTES_KEY).unwrap_or_default()).ok()?.into_owned();
    // A copy of labels starts with the first of them.
    let start_sec = member("start").map_or(Some(0.0), json::number)?;
    Some(VideoCopy {
        name: json::string(member("name")?)?,
        path,
        offset_sec: json::number(member("offset")?)? - start_sec,
        unmatched: serde_json::from_str(member("unmatched").unwrap_or("[]")).ok()?,
    })
}
