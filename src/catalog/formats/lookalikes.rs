//! Known datasets' files that would be misread as plain lists and tables.

use crate::catalog::paths::without_extension;
use crate::catalog::text::columns::position;
use crate::catalog::text::{numbered_lines, split_path};

/// Why a table with this header and no path column is not read on its own.
pub(super) fn table_refusal(header: &[String]) -> Option<String> {
    let has = |name| position(header, name).is_some();
    let (what, format) = if has("youtube_id") && has("time_start") {
        ("Kinetics, whose times refer to the YouTube originals", "kinetics")
    } else if has("narration_id") && has("video_id") {
        ("EPIC-KITCHENS, which has ids and not paths", "epic_kitchens")
    } else if has("id") && has("actions") && has("length") {
        ("Charades, which has ids and not paths", "charades")
    } else if has("videoid") && has("page_dir") {
        ("WebVid, which has ids and not paths", "webvid")
    } else if has("database") && header.len() <= 4 {
        ("ActivityNet or THUMOS, which is one object and no table", "activitynet")
    } else if has("id") && (has("template") || header.len() == 1) {
        ("Something-Something, whose class ids are in labels.json", "ssv2")
    } else {
        return None;
    };
    Some(refusal(what, format, "add a `path` column"))
}

/// Why a list that looks like `path label` is not read so.
pub(super) fn list_refusal(file_name: &[u8], text: &str) -> Option<String> {
    let file_name = String::from_utf8_lossy(file_name).to_lowercase();
    let rows = || numbered_lines(text).map(|(_, line)| split_path(line)).map(|(path, rest)| (path, rest.trim()));
    let all = |fits: fn(&str, &str) -> bool| rows().next().is_some() && rows().all(|(path, label)| fits(path, label));
    let is_ucf101 = all(|path, label| is_ucf101_name(path) && label.parse().is_ok_and(|class: u32| class > 0))
        || (file_name.starts_with("testlist0") && all(|path, label| is_ucf101_name(path) && label.is_empty()));
    let is_hmdb51 = all(|path, flag| !path.contains('/') && ["0", "1", "2"].contains(&flag))
        && (file_name.contains("_test_split") || all(|path, _| path.contains("_cm_np") || path.contains("_nm_np")));
    let (what, format) = if is_ucf101 {
        ("UCF101, whose classes are counted from 1 or left out", "ucf101")
    } else if is_hmdb51 {
        ("HMDB51, whose numbers are splits and not classes", "hmdb51")
    } else {
        return None;
    };
    Some(refusal(what, format, "say `format = \"list\"` there"))
}

/// What a line that names no video may belong to.
pub(super) fn line_refusal(line: &str) -> Option<String> {
    let is_number = |cell: &str| cell.trim().parse::<f64>().is_ok();
    let (what, format) = if line.split(',').count() == 8 && line.split(',').skip(1).take(5).all(is_number) {
        ("AVA", "ava")
    } else if line.split_once(';').is_some_and(|(id, class)| is_number(id) && !is_number(class)) {
        ("Jester or Something-Something v1", "jester")
    } else {
        return None;
    };
    Some(refusal(what, format, "the line names no video"))
}

fn refusal(what: &str, format: &str, otherwise: &str) -> String {
    format!(
        "this looks like an annotation file of {what}: describe it in datasets.toml with `format = \"{format}\"`, \
         as tch-video's own recipe does (if it is something else, {otherwise})"
    )
}

/// As in `Archery/v_Archery_g01_c02.avi`.
fn is_ucf101_name(path: &str) -> bool {
    let stem = without_extension(path.as_bytes());
    matches!(stem, [.., b'_', b'g', _, _, b'_', b'c', _, _]) && (path.contains("/v_") || path.contains("\\v_"))
}
