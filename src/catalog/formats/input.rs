//! What a format's reader is given, and the two usual ways to go through its file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::table_fields::FieldColumns;
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::message::{at_line, listed, quoted};
use crate::catalog::options::TableOptions;
use crate::catalog::paths::{Location, is_video};
use crate::catalog::text::cells;
use crate::catalog::text::columns::position;
use crate::catalog::text::file::{with_text, with_text_file};
use crate::catalog::text::lines::{numbered_lines, split_path};
use crate::catalog::text::records::{Record, TableLayout};
use crate::catalog::tree::VideoFinder;

/// One file, folder or pattern to read: a whole dataset, or one of its splits.
#[derive(Clone)]
pub(crate) struct FormatInput {
    /// The dataset's own folder.
    pub root: Location,
    /// Starts at `root`.
    pub path: PathBuf,
    /// Where the paths in an annotation file start.
    pub videos: Location,
    pub options: TableOptions,
    /// Counted from 1, for datasets that are divided into splits in several ways.
    pub fold: u8,
    /// The number in the name of a folder's first frame, for lists that count frames, unless it is each folder's own.
    pub first_frame_number: Option<u32>,
    /// The user has given the images a rate, and not left it to be 30.
    pub has_stated_rate: bool,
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
        Self {
            root: Location::default(),
            path: path.to_owned(),
            videos,
            options: options.clone(),
            fold: 1,
            first_frame_number: None,
            has_stated_rate: true,
            video_start: 0.0,
            delta_timestamps: BTreeMap::new(),
        }
    }

    pub fn location(&self) -> Location {
        self.root.join(self.path.as_os_str().as_encoded_bytes())
    }

    /// Looks for folders of frames if the user has described images, and otherwise for files.
    pub(super) fn find_videos(&self) -> Result<VideoFinder> {
        VideoFinder::below(&self.videos, self.options.images.is_some())
    }

    /// Visits the records of a table, with the cells of the `required` columns and those of the `optional` ones.
    ///
    /// The other columns become fields of the row that `visit` adds.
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
            draft.begin_file(file.source());
            let layout = TableLayout::detect(text.window(), delimiter, |header, _| {
                usize::from(!find_required(header).contains(&None))
            });
            let mut required_columns = [None; R];
            let mut optional_columns = [None; O];
            let mut fields = FieldColumns::default();
            layout.ok_or_else(|| Error::data(lacking()))?.for_each(text, |record| {
                if record.header_is_new {
                    required_columns = find_required(record.header);
                    optional_columns = optional.map(|name| position(record.header, name));
                    let has_role =
                        |column| required_columns.iter().chain(&optional_columns).any(|&it| it == Some(column));
                    fields = FieldColumns::choose(draft, record, &self.options.columns, has_role);
                }
                let required_cells = required_columns.map(|column| record.cell(column));
                if required_cells.contains(&"") {
                    return Err(lacking() + ", each with a value");
                }
                let optional_cells = optional_columns.map(|column| column.map(|_| record.cell(column)));
                let rows_before = draft.len();
                visit(draft, record, required_cells, optional_cells)?;
                if draft.len() > rows_before {
                    fields.add(draft, record, |_| false);
                }
                Ok(())
            })
        })
    }
}

/// Visits the number, the path and the rest of each line of a list.
pub(super) fn for_each_line(
    draft: &mut Draft,
    file: &Location,
    mut visit: impl FnMut(&mut Draft, usize, &str, &str) -> Result<(), String>,
) -> Result<()> {
    draft.begin_file(file.source());
    with_text(file, |text| {
        for (line, content) in numbered_lines(text) {
            let at_this_line = |message| at_line(line, message);
            let (written_path, rest) = split_path(content);
            let Some(path) = cells::path(written_path).map_err(at_this_line)? else { continue };
            if !is_video(path.as_bytes()) {
                return Err(at_this_line(format!("{} names no video", quoted(content))));
            }
            visit(draft, line, &path, rest.trim()).map_err(at_this_line)?;
        }
        Ok(())
    })
}
