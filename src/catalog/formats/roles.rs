//! Binds a table's columns to roles, whatever kind of file it is in.
//!
//! What the user names comes first, then what the data declares, and then the columns' usual names.

use super::lookalikes;
use crate::catalog::label::LabelKind;
use crate::catalog::message::{listed, quoted};
use crate::catalog::options::TableOptions;
use crate::catalog::text::columns::{
    END, SPLIT, START, find, how_to_name, is_plain_label, kind_named, plain, position,
};
use crate::catalog::text::crop::CropColumn;

/// What the data says about its own columns.
#[derive(Clone, Default)]
pub(super) struct Declared {
    /// The column of videos. Where the user has named one, it is that.
    pub path: Option<usize>,
    /// Likewise for the label.
    pub label: Option<usize>,
    /// The columns that hold classes, each with the names by id if they are given.
    pub classes: Vec<(String, Vec<String>)>,
    /// The columns whose names say nothing about their role.
    pub plain_fields: Vec<String>,
    /// Each video is a clip of its own, so times refer to what it was cut from.
    pub is_trimmed: bool,
    /// Nothing says where the paths start, so they may be only the names of videos that lie deeper.
    pub may_omit_folders: bool,
    /// The record is a conversation, which need not be about anything.
    pub may_lack_video: bool,
}

impl Declared {
    pub fn class_names(&self, column: &str) -> Option<&[String]> {
        self.classes.iter().find(|(name, _)| name == column).map(|(_, names)| names.as_slice())
    }
}

/// The position of each role's column in a header.
#[derive(Clone, Copy, Default)]
pub(super) struct Roles {
    pub path: Option<usize>,
    pub label: Option<usize>,
    pub start: Option<usize>,
    pub end: Option<usize>,
    pub split: Option<usize>,
    pub boxes: Option<usize>,
    pub relative_boxes: Option<usize>,
    pub segments: Option<usize>,
    pub moment: Option<usize>,
    pub crop: Option<usize>,
}

impl Roles {
    pub fn bind(header: &[String], options: &TableOptions, declared: &Declared) -> Result<Self, String> {
        let given = &options.columns;
        let path = declared.path.map_or_else(|| given.find_path(header), |path| Ok(Some(path)))?;
        if path.is_none() && !declared.may_lack_video {
            return Err(without_path(header, given.path.as_deref()));
        }
        given.crop.as_ref().map_or(Ok(()), CropColumn::check)?;
        let may_have_role =
            |name: &String| if declared.plain_fields.contains(name) { String::new() } else { name.clone() };
        let candidates: Vec<String> = header.iter().map(may_have_role).collect();
        let column = |role, given: &Option<String>, usual| {
            find(role, given, usual, if given.is_some() { header } else { &candidates })
        };
        // Next to a YouTube id, these are times in the original, from which the file was cut.
        let is_trimmed =
            declared.is_trimmed || ["youtube_id", "time_start"].iter().all(|name| position(header, name).is_some());
        let split = column("split", &given.split, SPLIT)?;
        let label = match (declared.label, &given.label) {
            (Some(label), _) => Some(label),
            (None, Some(_)) => given.find_label(header)?,
            (None, None) => usual_label(header, &candidates, options, declared, split)?,
        };
        let roles = Self {
            path,
            label,
            start: column("start", &given.start, if is_trimmed { &[] } else { START })?,
            end: column("end", &given.end, if is_trimmed { &[] } else { END })?,
            split,
            boxes: column("boxes", &given.boxes, &[])?,
            relative_boxes: column("relative_boxes", &given.relative_boxes, &[])?,
            segments: column("segments", &given.segments, &[])?,
            moment: column("moment", &given.moment, &[])?,
            crop: given.crop.as_ref().and_then(|crop| position(header, &crop.column)),
        };
        let is_other_unit = |name: &&String| ["startframe", "startms", "starttimems"].contains(&plain(name).as_str());
        match header.iter().find(is_other_unit) {
            Some(name) if roles.start.is_none() && given.start.is_none() && !is_trimmed => Err(format!(
                "the column {} is not in seconds: add `start` and `end` columns that are, \
                 or give \"\" as the start column to use whole videos",
                quoted(name)
            )),
            _ => Ok(roles),
        }
    }

    /// Each role that has a column, with that column.
    pub fn columns(self) -> impl Iterator<Item = (&'static str, usize)> {
        let roles = [
            ("path", self.path),
            ("label", self.label),
            ("start", self.start),
            ("end", self.end),
            ("split", self.split),
            ("boxes", self.boxes),
            ("relative boxes", self.relative_boxes),
            ("segments", self.segments),
            ("moment", self.moment),
            ("crop", self.crop),
        ];
        roles.into_iter().filter_map(|(role, column)| Some((role, column?)))
    }

    pub fn uses(self, column: usize) -> bool {
        self.columns().any(|(_, used)| used == column)
    }
}

/// A column that is called the label is the label. Otherwise all that may be it must be one column.
fn usual_label(
    header: &[String],
    candidates: &[String],
    options: &TableOptions,
    declared: &Declared,
    split: Option<usize>,
) -> Result<Option<usize>, String> {
    const CLASS_ENDINGS: [&str; 5] = ["label", "labels", "class", "classes", "actions"];
    let holds_classes = |column: usize| declared.class_names(&header[column]).is_some();
    let usual = options.columns.find_label(candidates)?;
    if usual.is_some_and(|column| is_plain_label(&header[column]) || holds_classes(column)) {
        return Ok(usual);
    }
    let is_score = usual.is_some_and(|column| kind_named(&header[column]) == Some(LabelKind::Score));
    if is_score && options.label_kind == Some(LabelKind::Score) {
        return Ok(usual);
    }
    let rivals_score =
        |column: usize| is_score && CLASS_ENDINGS.iter().any(|it| plain(&candidates[column]).ends_with(it));
    let may_be_label = |&column: &usize| {
        let is_free = Some(column) != split && !options.columns.ignores(&header[column]);
        Some(column) == usual || (is_free && (holds_classes(column) || rivals_score(column)))
    };
    let columns: Vec<usize> = (0..header.len()).filter(may_be_label).collect();
    if columns.len() > 1 {
        let names: Vec<&String> = columns.iter().map(|&column| &header[column]).collect();
        return Err(format!("{} could each be the label: {}, or \"\" for none", listed(&names), how_to_name("label")));
    }
    Ok(columns.first().copied())
}

fn without_path(header: &[String], given: Option<&str>) -> String {
    if let Some(name) = given {
        return no_such_column(name, header);
    }
    if let Some(name) = header.iter().find(|name| name.ends_with("file_names")) {
        let advice = "give each a column of its own, such as `left_file_name`";
        return format!("the column {} holds lists of videos, but a cell can have only one: {advice}", quoted(name));
    }
    lookalikes::table_refusal(header).unwrap_or_else(|| {
        format!("none of the columns {} is known as the path: {}", listed(header), how_to_name("path"))
    })
}

pub(super) fn no_such_column(name: &str, header: &[String]) -> String {
    format!("there is no column {}; the columns are {}", quoted(name), listed(header))
}
