//! mmaction2's lists of folders of frames.

use std::fs;

use super::input::{FormatInput, for_each_line};
use crate::base::error::Result;
use crate::base::source::ImageSeries;
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::paths::Location;
use crate::catalog::store::Place;
use crate::catalog::text::{CellReader, cells, number, unquoted};

/// mmaction2 calls frames `img_00001.jpg`. Optical flow may lie beside them under other names.
const USUAL_NAMES: [&str; 2] = ["img_", ".jpg"];

struct Line<'a> {
    folder: &'a str,
    offset: u32,
    frame_count: u32,
    labels: &'a str,
}

/// A line with an offset looks like one with two labels, so those lists are a format of their own.
pub(super) fn read(draft: &mut Draft, input: &FormatInput, has_offsets: bool) -> Result<()> {
    let layout = if has_offsets { "folder offset frames label" } else { "folder frames label" };
    draft.note(format!("each line is `{layout}`"));
    let mut series = None;
    let mut cells = CellReader::default();
    for_each_line(draft, &input.location(), |draft, line| {
        if line.starts_with("# ") {
            return Ok(());
        }
        let malformed = || format!("{} is not `{layout}`, with at least one frame", quoted(line));
        let parsed = Line::parse(line, has_offsets).ok_or_else(malformed)?;
        let Some(folder) = cells::path(parsed.folder)? else { return Ok(()) };
        let frames = u64::from(parsed.offset)..u64::from(parsed.offset) + u64::from(parsed.frame_count);
        let series = series.get_or_insert_with(|| series_for(input, &input.videos.join(&*folder)));
        draft.use_images(&match input.first_frame_number.map(u64::from) {
            Some(first) => series.clone().numbers(first + frames.start..first + frames.end),
            None => series.clone().frames(frames),
        });
        draft.push(Place::File(&input.videos, folder.as_bytes()))?;
        draft.set_label(cells.label_in_text(parsed.labels, draft.label_kind)?)
    })
}

impl<'a> Line<'a> {
    /// The numbers at the end of the line show where a folder's name with spaces ends.
    fn parse(line: &'a str, has_offset: bool) -> Option<Self> {
        let mut folder = line;
        while let Some((before, last)) = folder.rsplit_once([' ', '\t'])
            && (last.is_empty() || number(last).is_some())
        {
            folder = before;
        }
        let mut rest = line[folder.len()..].trim_start();
        let mut take_number = || {
            let (number, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
            rest = after.trim_start();
            number.parse::<u32>().ok()
        };
        let offset = if has_offset { take_number()? } else { 0 };
        let frame_count = take_number().filter(|&count| count > 0)?;
        Some(Self { folder: unquoted(folder), offset, frame_count, labels: rest })
    }
}

/// With the usual names, if the user gave no pattern and the list's first folder has such files.
fn series_for(input: &FormatInput, first_folder: &Location) -> ImageSeries {
    let stated = input.options.images.clone().unwrap_or_default();
    let [start, end] = USUAL_NAMES;
    let files = first_folder.local().and_then(|folder| fs::read_dir(folder).ok());
    let mut names = files.into_iter().flatten().map_while(|file| Some(file.ok()?.file_name()));
    let has_usual_names = names.any(|name| name.to_str().is_some_and(|it| it.starts_with(start) && it.ends_with(end)));
    if stated.takes_all_images() && has_usual_names { stated.pattern(&USUAL_NAMES.join("*")) } else { stated }
}
