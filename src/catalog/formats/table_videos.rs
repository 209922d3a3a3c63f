//! The columns of a table that give named videos.

use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::paths::{Location, is_video, without_query};
use crate::catalog::store::Place;
use crate::catalog::text::columns::{ColumnNames, Offset, position, video_named_by};
use crate::catalog::text::{CellReader, Record, cells};

#[derive(Default)]
pub(super) struct VideoColumns(Vec<VideoColumn>);

struct VideoColumn {
    name: String,
    path: usize,
    /// Hugging Face names sound and pictures in the same way. Such a cell stays a field.
    may_be_other_file: bool,
    offset_column: Option<usize>,
    offset_sec: f64,
}

impl VideoColumns {
    /// Those that the user named, and each `X_file_name` of a table whose path column is named in that way too.
    pub fn find(header: &[String], own_path: Option<usize>, names: &ColumnNames) -> Self {
        let mut columns = Vec::new();
        for (name, given) in &names.videos {
            let Some(path) = position(header, &given.path_column(name)) else { continue };
            let (offset_column, offset_sec) = match &given.offset {
                Offset::Column(column) => (position(header, column), 0.0),
                Offset::Seconds(seconds) => (None, *seconds),
            };
            columns.push(VideoColumn { name: name.clone(), path, may_be_other_file: false, offset_column, offset_sec });
        }
        let is_file_name = |name: &str| name.to_lowercase().ends_with("file_name");
        if own_path.is_none_or(|own| !is_file_name(&header[own]))
            || header.iter().filter(|it| is_file_name(it)).count() < 2
        {
            return Self(columns);
        }
        for (path, column_name) in header.iter().enumerate() {
            let Some(name) = video_named_by(column_name).filter(|_| !names.ignores(column_name)) else { continue };
            if columns.iter().all(|given| given.path != path && given.name != name) {
                let name = name.to_owned();
                columns.push(VideoColumn { name, path, may_be_other_file: true, offset_column: None, offset_sec: 0.0 });
            }
        }
        Self(columns)
    }

    #[cfg(feature = "parquet")]
    pub fn uses(&self, column: usize) -> bool {
        self.0.iter().any(|video| video.path == column || video.offset_column == Some(column))
    }

    /// Whether this record's cell is a video's path.
    pub fn has_path_in(&self, record: &Record, column: usize) -> bool {
        self.0.iter().any(|video| video.path == column && !video.is_other_file(record))
    }

    /// Adds the videos to the draft's last row. An empty cell gives none.
    pub fn add(
        &self,
        draft: &mut Draft,
        record: &Record,
        root: &Location,
        cells: &mut CellReader,
    ) -> Result<(), String> {
        for video in &self.0 {
            let written = record.cell(Some(video.path));
            if written.is_empty() || video.is_other_file(record) {
                continue;
            }
            let Some(path) = cells::path(written)? else { continue };
            let offset_sec = match (video.offset_column, record.cell(video.offset_column)) {
                (None, _) => video.offset_sec,
                (_, "") => return Err(format!("the video {} has no offset: write 0 for none", quoted(&video.name))),
                (_, cell) => cells.signed_seconds(cell)?,
            };
            draft.add_video(&video.name, Place::File(root, path.as_bytes()), offset_sec)?;
        }
        Ok(())
    }
}

impl VideoColumn {
    fn is_other_file(&self, record: &Record) -> bool {
        let cell = record.cell(Some(self.path));
        let names_a_video = || is_video(without_query(cell.as_bytes())) && cells::path(cell).is_ok();
        self.may_be_other_file && !cell.is_empty() && !names_a_video()
    }
}
