//! The annotation files of well-known datasets, as they are published.

use std::collections::HashMap;

use super::cells::{self, Cells};
use super::columns::position;
use super::draft::{Draft, Row};
use super::names::{is_video, split_extension, split_folder};
use super::paths::Location;
use super::records::{Layout, Record};
use super::text::{self, at_line, listed, quoted};
use super::{folder, labels, list};
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Native {
    Kinetics,
    Ucf101,
    Hmdb51,
    Ssv2,
    EpicKitchens,
}

impl Native {
    /// Why such a file is not read on its own, and what to do.
    pub fn refusal(self) -> String {
        let (what, format) = match self {
            Self::Kinetics => ("Kinetics, whose times refer to the YouTube originals", "kinetics"),
            Self::Ucf101 => ("UCF101, whose classes are counted from 1 or left out", "ucf101"),
            Self::Hmdb51 => ("HMDB51, whose numbers are splits and not classes", "hmdb51"),
            Self::Ssv2 => ("Something-Something, whose class ids are in labels.json", "ssv2"),
            Self::EpicKitchens => ("EPIC-KITCHENS, which has ids and not paths", "epic_kitchens"),
        };
        let otherwise = match self {
            Self::Ucf101 | Self::Hmdb51 => "say `format = \"list\"` there",
            _ => "add a `path` column",
        };
        format!(
            "this looks like an annotation file of {what}: describe it in datasets.toml with `format = \"{format}\"`, \
             as tch-video's own recipe does (if it is something else, {otherwise})"
        )
    }
}

pub(super) fn format_of_header(header: &[String]) -> Option<Native> {
    let has = |name| position(header, name).is_some();
    if has("youtube_id") && has("time_start") {
        Some(Native::Kinetics)
    } else if has("narration_id") && has("video_id") {
        Some(Native::EpicKitchens)
    } else {
        (has("id") && (has("template") || header.len() == 1)).then_some(Native::Ssv2)
    }
}

/// Fails for the lists that look like `path label` and mean something else.
pub(super) fn refuse_list(file_name: &[u8], text: &str) -> Result<()> {
    let file_name = String::from_utf8_lossy(file_name).to_lowercase();
    let rows = || text::lines(text).map(|(_, line)| list::split_path(line)).map(|(path, rest)| (path, rest.trim()));
    let all = |fits: fn(&str, &str) -> bool| rows().next().is_some() && rows().all(|(path, label)| fits(path, label));
    let is_ucf101 = all(|path, label| is_ucf101_name(path) && label.parse().is_ok_and(|class: u32| class > 0))
        || (file_name.starts_with("testlist0") && all(|path, label| is_ucf101_name(path) && label.is_empty()));
    let is_hmdb51 = all(|path, flag| !path.contains('/') && ["0", "1", "2"].contains(&flag))
        && (file_name.contains("_test_split") || all(|path, _| path.contains("_cm_np") || path.contains("_nm_np")));
    match (is_ucf101, is_hmdb51) {
        (true, _) => Err(Error::data(Native::Ucf101.refusal())),
        (_, true) => Err(Error::data(Native::Hmdb51.refusal())),
        _ => Ok(()),
    }
}

/// As in `Archery/v_Archery_g01_c02.avi`.
fn is_ucf101_name(path: &str) -> bool {
    let stem = split_extension(path.as_bytes()).0;
    matches!(stem, [.., b'_', b'g', _, _, b'_', b'c', _, _]) && (path.contains("/v_") || path.contains("\\v_"))
}

/// Finds videos by their stems, because copies of these datasets differ in folders and extensions.
pub(super) struct Videos {
    root: Location,
    by_stem: HashMap<Vec<u8>, Vec<Vec<u8>>>,
}

impl Videos {
    pub fn below(root: &Location) -> Result<Self> {
        let mut by_stem: HashMap<_, Vec<_>> = HashMap::new();
        if let Some(folder) = root.local().filter(|folder| folder.is_dir()) {
            for path in folder::walk(folder, is_video)?.iter() {
                by_stem.entry(stem(path).to_vec()).or_default().push(path.to_vec());
            }
        }
        Ok(Self { root: root.clone(), by_stem })
    }

    /// Adds the best match for a video's usual path, or that path itself, which is then missing.
    fn push(&self, draft: &mut Draft, usual: &str, row: Row) -> Result<(), String> {
        let usual = usual.as_bytes();
        let found = self.by_stem.get(stem(usual)).into_iter().flatten();
        let best = found.min_by_key(|path| (*path != usual, split_folder(path).0 != split_folder(usual).0));
        draft.push_file(&self.root, best.map_or(usual, Vec::as_slice), row)
    }
}

fn stem(path: &[u8]) -> &[u8] {
    split_extension(split_folder(path).1).0
}

/// Visits the records of a table with the cells of the `required` columns, and that of the label column if any.
fn for_each_record<const N: usize>(
    draft: &mut Draft,
    file: &Location,
    required: [&str; N],
    label: &str,
    mut visit: impl FnMut(&mut Draft, &Record, [&str; N], Option<&str>) -> Result<(), String>,
) -> Result<()> {
    text::with_text(file, |text| {
        draft.begin_file(file.source());
        let lacking = || format!("this format needs the columns {}", listed(&required));
        let find = |header: &[String]| required.map(|name| position(header, name));
        let layout = Layout::detect(text, |header, _| usize::from(!find(header).contains(&None)));
        let (mut columns, mut label_column) = ([None; N], None);
        layout.ok_or_else(|| Error::data(lacking()))?.for_each(text, |record| {
            if record.header_is_new {
                (columns, label_column) = (find(record.header), position(record.header, label));
            }
            let values = columns.map(|column| record.cell(column));
            if values.contains(&"") {
                return Err(lacking() + ", each with a value");
            }
            visit(draft, record, values, label_column.map(|_| record.cell(label_column)))
        })
    })
}

/// The files are cut already, so the times only go into their names.
pub(super) fn read_kinetics(draft: &mut Draft, file: &Location, videos: &Videos) -> Result<()> {
    draft.labels_are_names = true;
    let mut cells = Cells::default();
    let mut split_column = None;
    let required = ["youtube_id", "time_start", "time_end"];
    for_each_record(draft, file, required, "label", |draft, record, [id, start, end], label| {
        if record.header_is_new {
            split_column = position(record.header, "split");
        }
        let (start, end) = (cells.seconds(start)? as u64, cells.seconds(end)? as u64);
        let label = label.unwrap_or_default();
        let row = Row { line: record.line, label, segment: None, split: record.cell(split_column) };
        videos.push(draft, &format!("{id}_{start:06}_{end:06}.mp4"), row)
    })
}

pub(super) fn read_ssv2(draft: &mut Draft, file: &Location, videos: &Videos) -> Result<()> {
    draft.labels_are_names = true;
    for_each_record(draft, file, ["id"], "template", |draft, record, [id], template| {
        let label = template.unwrap_or_default().replace(['[', ']'], "");
        videos.push(draft, &format!("{id}.webm"), Row { line: record.line, label: &label, ..Row::default() })
    })
}

/// Uses the timestamps and not the frame numbers, because the videos' frame rates differ.
pub(super) fn read_epic_kitchens(
    draft: &mut Draft,
    file: &Location,
    videos: &Videos,
    label: Option<&str>,
) -> Result<()> {
    const USUAL_LABEL: &str = "verb_class";
    let column = label.unwrap_or(USUAL_LABEL);
    let mut cells = Cells::default();
    let required = ["participant_id", "video_id", "start_timestamp", "stop_timestamp"];
    for_each_record(draft, file, required, column, |draft, record, [participant, video, start, end], label| {
        // The test file has no labels at all.
        if label.is_none()
            && record.header_is_new
            && !column.is_empty()
            && position(record.header, USUAL_LABEL).is_some()
        {
            return Err(format!("there is no column `{column}`; the columns are {}", listed(record.header)));
        }
        let label = cells.label(label.unwrap_or_default(), draft.label_kind)?;
        let row = Row { line: record.line, label: &label, segment: cells.segment(start, end)?, split: "" };
        videos.push(draft, &format!("{participant}/videos/{video}.MP4"), row)
    })
}

/// Visits the path and the rest of each line.
fn for_each_line(
    draft: &mut Draft,
    file: &Location,
    mut visit: impl FnMut(&mut Draft, usize, &str, &str) -> Result<(), String>,
) -> Result<()> {
    draft.labels_are_names = true;
    draft.begin_file(file.source());
    text::with_text(file, |text| {
        text::lines(text).try_for_each(|(line, content)| {
            let (path, rest) = list::split_path(content);
            let visited = cells::path(path).and_then(|path| match path {
                Some(path) if !is_video(path.as_bytes()) => Err(format!("{} names no video", quoted(content))),
                Some(path) => visit(draft, line, &path, rest.trim()),
                None => Ok(()),
            });
            visited.map_err(|message| at_line(line, message))
        })
    })
}

/// The class is the folder, because the test lists have no numbers.
pub(super) fn read_ucf101(draft: &mut Draft, file: &Location, videos: &Videos) -> Result<()> {
    for_each_line(draft, file, |draft, line, path, _| {
        let class = path.rsplit('/').nth(1).ok_or_else(|| format!("{} has no class folder", quoted(path)))?;
        videos.push(draft, path, Row { line, label: class, ..Row::default() })
    })
}

/// Reads every `CLASS_test_splitFOLD.txt` in a folder.
pub(super) fn read_hmdb51(draft: &mut Draft, lists: &Location, videos: &Videos, fold: u8) -> Result<()> {
    let suffix = format!("_test_split{fold}.txt");
    let no_lists =
        || Error::data(format!("this is not a local folder with files named CLASS{suffix}")).in_file(lists.source());
    let files = folder::walk(lists.local().ok_or_else(no_lists)?, |name| name.ends_with(suffix.as_bytes()))?;
    if files.len() == 0 {
        return Err(no_lists());
    }
    for file in files.iter() {
        let name = split_folder(file).1;
        let class = String::from_utf8_lossy(&name[..name.len() - suffix.len()]);
        for_each_line(draft, &lists.join(file), |draft, line, name, flag| {
            let split = match labels::number(flag) {
                Some(0.0) => return Ok(()),
                Some(1.0) => "train",
                Some(2.0) => "test",
                _ => return Err(format!("{} is not 0 (unused), 1 (train) or 2 (test)", quoted(flag))),
            };
            videos.push(draft, &format!("{class}/{name}"), Row { line, label: &class, segment: None, split })
        })?;
    }
    Ok(())
}
