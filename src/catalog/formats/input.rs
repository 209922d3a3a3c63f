//! What a format's reader is given, and the two usual ways to go through its file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::source::{mistaken_path, refuse_tilde};
use crate::catalog::draft::Draft;
use crate::catalog::message::{at_line, listed, quoted};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, is_parquet, is_video};
use crate::catalog::text::columns::position;
use crate::catalog::text::{Record, TableLayout, cells, numbered_lines, split_path, with_text, with_text_file};
use crate::catalog::tree::VideoFinder;

/// One file, folder or pattern to read: a whole dataset, or one of its splits.
#[derive(Clone, Default)]
pub(crate) struct FormatInput {
    /// The dataset's own folder.
    pub root: Location,
    /// Starts at `root`.
    pub path: PathBuf,
    /// Where the paths in an annotation file start.
    pub videos: Location,
    pub options: TableOptions,
    /// Counted from 1, for datasets that are divided into splits in several ways.
    pub fold: Option<u8>,
    /// The number in the name of a folder's first frame, for lists that count frames, unless it is each folder's own.
    pub first_frame_number: Option<u32>,
    /// The time in AVA's annotations at which the videos start, in seconds.
    pub video_start: f64,
    /// For LeRobot's windows: by a feature's name, seconds from a row's own time.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    pub delta_timestamps: BTreeMap<String, Vec<f64>>,
}

impl FormatInput {
    pub fn at(path: &Path, options: &TableOptions) -> Self {
        let videos = match &options.root {
            Some(root) => Location::new(root).into_folder(),
            None => Location::new(path).parent(),
        };
        Self { path: path.to_owned(), videos, options: options.clone(), ..Self::default() }
    }

    pub fn location(&self) -> Location {
        self.root.join(self.path.as_os_str().as_encoded_bytes())
    }

    /// Fails for a path that was meant as something else. Parquet files too may be given as a pattern.
    pub(super) fn check_paths(&self, takes_patterns: bool) -> Result<()> {
        let location = self.location();
        let Some(path) = location.local() else { return Ok(()) };
        let name = location.file_name();
        let is_pattern = (takes_patterns && !is_video(name) || is_parquet(name)) && !path.starts_with("~");
        if let Some(mistake) = mistaken_path(path).filter(|_| !is_pattern) {
            return Err(mistake.in_file(location.source()));
        }
        self.videos.local().map_or(Ok(()), refuse_tilde)
    }

    /// Looks for folders of frames if the user has described images, and otherwise for files.
    pub(super) fn find_videos(&self) -> Result<VideoFinder> {
        VideoFinder::below(&self.videos, self.options.images.is_some())
    }

    /// Visits the records of a table, with the cells of the `required` columns and those of the `optional` ones.
    ///
    /// The columns become fields of the row that `visit` adds.
    pub(super) fn for_each_record<const R: usize, const O: usize>(
        &self,
        draft: &mut Draft,
        required: [&str; R],
        optional: [&str; O],
        mut visit: impl FnMut(&mut Draft, &Record, [&str; R], [Option<&str>; O]) -> Result<(), String>,
    ) -> Result<()> {
        let file = self.location();
        let delimiter = self.options.checked_delimiter()?;
        let lacking = || format!("this format needs the columns {}", listed(&required));
        let find_required = |header: &[String]| required.map(|name| position(header, name));
        with_text_file(&file, |text| {
            draft.begin_file(&file);
            let layout = TableLayout::detect(text.window(), delimiter, |header, _| {
                usize::from(!find_required(header).contains(&None))
            });
            let mut required_columns = [None; R];
            let mut optional_columns = [None; O];
            let mut fields = Vec::new();
            layout.ok_or_else(|| Error::data(lacking()))?.for_each(text, |record| {
                if record.header_is_new {
                    required_columns = find_required(record.header);
                    optional_columns = optional.map(|name| position(record.header, name));
                    fields = self.options.columns.fields_in(record.header);
                }
                let required_cells = required_columns.map(|column| record.cell(column));
                if required_cells.contains(&"") {
                    return Err(lacking() + ", each with a value");
                }
                draft.line = record.line;
                visit(
                    draft,
                    record,
                    required_cells,
                    optional_columns.map(|column| column.map(|_| record.cell(column))),
                )?;
                fields.iter().for_each(|(column, name)| draft.add_field(name, &record.cells[*column].value));
                Ok(())
            })
        })
    }
}

/// Visits each line of a file that is not blank.
pub(super) fn for_each_line(
    draft: &mut Draft,
    file: &Location,
    mut visit: impl FnMut(&mut Draft, &str) -> Result<(), String>,
) -> Result<()> {
    draft.begin_file(file);
    with_text(file, |text| {
        numbered_lines(text).try_for_each(|(line, content)| {
            draft.line = line;
            visit(draft, content).map_err(|message| at_line(line, message))
        })
    })
}

/// The path of the video that a line starts with, and the rest. `None` for litter.
pub(super) fn video_on(line: &str) -> Result<Option<(Cow<'_, str>, &str)>, String> {
    let (path, rest) = split_path(line);
    match cells::path(path)? {
        Some(path) if !is_video(path.as_bytes()) => Err(format!("{} names no video", quoted(line))),
        path => Ok(path.map(|path| (path, rest.trim()))),
    }
}
