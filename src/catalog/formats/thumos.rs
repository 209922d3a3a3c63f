//! THUMOS14's labelled segments: its own lists, one for each class and split, or a JSON file in ActivityNet's form.

use std::collections::BTreeMap;

use super::activitynet;
use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{at_line, quoted};
use crate::catalog::paths::{Location, split_folder};
use crate::catalog::text::file::with_text;
use crate::catalog::text::labels;
use crate::catalog::text::lines::{is_separator, numbered_lines};
use crate::catalog::tree::FileTree;

/// The end of a list's name, and its split as the JSON file calls it.
const SPLITS: [(&str, &str); 2] = [("_val.txt", "validation"), ("_test.txt", "test")];
/// The evaluation passes over these segments.
const NO_CLASS: &str = "Ambiguous";

/// Each video's start, end and class, by its split and its name.
type Segments<'a> = BTreeMap<(&'a str, String), Vec<(f64, f64, &'a str)>>;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    if !input.location().is_folder() {
        return activitynet::read_database(draft, input, "");
    }
    let videos = input.find_videos()?;
    let folder = input.location().into_folder();
    let lists = FileTree::below(&folder, |path| class_and_split(path).is_some())?.files;
    let mut segments = Segments::new();
    for list in &lists {
        if let Some((class, split)) = class_and_split(list).filter(|&(class, _)| class != NO_CLASS) {
            add_list(&mut segments, &folder.join(list), class, split)?;
        }
    }
    let in_folder = |message: String| Error::data(message).in_file(folder.source());
    if segments.is_empty() {
        return Err(in_folder("there are no segments in files named CLASS_val.txt or CLASS_test.txt".into()));
    }
    draft.begin_file(folder.source());
    draft.labels_are_names = true;
    draft.remarks.note(format!("THUMOS' lists: classes and splits from their names, without `{NO_CLASS}`"));
    for ((split, video), mut segments) in segments {
        segments.sort_by(|a, b| a.0.total_cmp(&b.0));
        let label = labels::several(segments.iter().map(|&(.., class)| class));
        videos
            .push(draft, &format!("{video}.mp4"), Row { label: &label, split, ..Row::default() })
            .map_err(in_folder)?;
        for (start, end, class) in segments {
            draft.add_published_segment(start, end, class).map_err(in_folder)?;
        }
    }
    Ok(())
}

fn class_and_split(path: &[u8]) -> Option<(&str, &'static str)> {
    let name = str::from_utf8(split_folder(path).1).ok().filter(|name| !name.contains(char::is_control))?;
    SPLITS.into_iter().find_map(|(ending, split)| Some((name.strip_suffix(ending)?, split)))
}

fn add_list<'a>(segments: &mut Segments<'a>, list: &Location, class: &'a str, split: &'a str) -> Result<()> {
    with_text(list, |text| {
        for (line, content) in numbered_lines(text) {
            let malformed = || at_line(line, format!("{} is not `video start end`, in seconds", quoted(content)));
            let cells: Vec<&str> = content.split(is_separator).filter(|cell| !cell.is_empty()).collect();
            let [video, start, end] = cells[..] else { return Err(malformed()) };
            let (start, end) = labels::number(start).zip(labels::number(end)).ok_or_else(malformed)?;
            segments.entry((split, video.to_owned())).or_default().push((start, end, class));
        }
        Ok(())
    })
}
