//! THUMOS14's labelled segments: its own lists, one for each class and split, or a JSON file in ActivityNet's form.

use std::collections::BTreeMap;
use std::ops::Range;

use super::activitynet;
use super::input::{FormatInput, for_each_line};
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::paths::file_name;
use crate::catalog::text::{is_separator, number};
use crate::catalog::tree::FileTree;

/// The end of a list's name, and its split as the JSON file calls it.
const SPLITS: [(&str, &str); 2] = [("_val.txt", "validation"), ("_test.txt", "test")];
/// The evaluation passes over these segments.
const NO_CLASS: &str = "Ambiguous";

/// The seconds and the class of each video's segments, by its split and its name.
type Segments<'a> = BTreeMap<(&'a str, String), Vec<(Range<f64>, &'a str)>>;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    if !input.location().is_folder() {
        return activitynet::read_database(draft, input, "");
    }
    let videos = input.find_videos()?;
    let folder = input.location().into_folder();
    let lists = FileTree::below(&folder, |path| class_and_split(path).is_some())?.files;
    let mut segments = Segments::new();
    for list in &lists {
        let Some((class, split)) = class_and_split(list).filter(|&(class, _)| class != NO_CLASS) else { continue };
        for_each_line(draft, &folder.join(list), |_, line| {
            let malformed = || format!("{} is not `video start end`, in seconds", quoted(line));
            let cells: Vec<&str> = line.split(is_separator).filter(|cell| !cell.is_empty()).collect();
            let [video, start, end] = cells[..] else { return Err(malformed()) };
            let (start, end) = number(start).zip(number(end)).ok_or_else(malformed)?;
            segments.entry((split, video.to_owned())).or_default().push((start..end, class));
            Ok(())
        })?;
    }
    let in_folder = |message: String| Error::data(message).in_file(folder.source());
    if segments.is_empty() {
        return Err(in_folder("there are no segments in files named CLASS_val.txt or CLASS_test.txt".into()));
    }
    draft.begin_file(&folder);
    draft.note(format!("THUMOS' lists: classes and splits from their names, without `{NO_CLASS}`"));
    for ((split, video), mut segments) in segments {
        segments.sort_by(|(a, _), (b, _)| a.start.total_cmp(&b.start));
        draft.push(videos.find(&format!("{video}.mp4"))).map_err(in_folder)?;
        draft.set_split(split).and_then(|()| draft.set_published_segments(&segments)).map_err(in_folder)?;
    }
    Ok(())
}

fn class_and_split(path: &[u8]) -> Option<(&str, &'static str)> {
    let name = str::from_utf8(file_name(path)).ok().filter(|name| !name.contains(char::is_control))?;
    SPLITS.into_iter().find_map(|(ending, split)| Some((name.strip_suffix(ending)?, split)))
}
