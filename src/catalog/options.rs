//! What the user says about a table.

use std::fmt;
use std::path::{Path, PathBuf};

use super::label::LabelKind;
use super::text::columns::{ColumnNames, Offset};
use super::text::crop::CropColumn;
use crate::base::error::{Result, require};
use crate::base::source::{ImageSeries, Source};

/// How [`Catalog::from_table`](crate::Catalog::from_table) reads a table, and [`Catalog::open_with`](crate::Catalog::open_with)
/// any dataset.
///
/// A column that is not named here is found under its usual names, such as `path`, `file_name`,
/// `label`, `score`, `start`, `end` and `split`. Case, spaces and punctuation in names do not
/// matter. An empty name means that there is no such column. Every column is also a [field](crate::Entry::fields).
///
/// ```
/// use tch_video::{Catalog, Label, TableOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let table = folder.path().join("ratings.txt");
/// std::fs::write(&table, "name:grade\na.mp4:4\nb.mp4:2\n")?;
///
/// let options = TableOptions::new().delimiter(':').path_column("name").label_column("grade").scores();
/// let catalog = Catalog::from_table(&table, &options)?;
/// assert_eq!(catalog.get(0).unwrap().label(), &Label::Score(4.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct TableOptions {
    pub(crate) columns: ColumnNames,
    pub(crate) root: Option<PathBuf>,
    pub(crate) label_kind: Option<LabelKind>,
    pub(crate) classes: Option<Vec<String>>,
    pub(crate) delimiter: Option<char>,
    pub(crate) images: Option<ImageSeries>,
    pub(crate) subset: Option<String>,
}

impl TableOptions {
    /// Options that find the columns by their usual names, and the kind of label from its values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the column of paths or URLs.
    pub fn path_column(mut self, name: impl Into<String>) -> Self {
        self.columns.path = Some(name.into());
        self
    }

    /// Names the column of labels.
    pub fn label_column(mut self, name: impl Into<String>) -> Self {
        self.columns.label = Some(name.into());
        self
    }

    /// Names the columns with a segment's start and end, in seconds or as `HH:MM:SS.ff`.
    pub fn segment_columns(mut self, start: impl Into<String>, end: impl Into<String>) -> Self {
        self.columns.start = Some(start.into());
        self.columns.end = Some(end.into());
        self
    }

    /// Names the column of splits.
    pub fn split_column(mut self, name: impl Into<String>) -> Self {
        self.columns.split = Some(name.into());
        self
    }

    /// Names the column of boxes in pixels, each cell a JSON array such as `[[10, 20, 110, 220, "cat"]]`.
    pub fn boxes_column(mut self, name: impl Into<String>) -> Self {
        self.columns.boxes = Some(name.into());
        self
    }

    /// Names the column of boxes that run from 0 to 1, written as for [`boxes_column`](Self::boxes_column).
    pub fn relative_boxes_column(mut self, name: impl Into<String>) -> Self {
        self.columns.relative_boxes = Some(name.into());
        self
    }

    /// Names the column of labelled segments, each cell a JSON array such as `[[3.5, 20, "archery"]]`.
    pub fn labeled_segments_column(mut self, name: impl Into<String>) -> Self {
        self.columns.segments = Some(name.into());
        self
    }

    /// Names the column of the times that clips are centred on.
    pub fn moment_column(mut self, name: impl Into<String>) -> Self {
        self.columns.moment = Some(name.into());
        self
    }

    /// Names the column of each entry's own [crop](crate::Entry::with_crop), and what its four numbers are: `left` or
    /// `x`, `top` or `y`, `right` or `width`, and `bottom` or `height`, in the order of the cell.
    pub fn crop_column(mut self, name: impl Into<String>, order: [&str; 4]) -> Self {
        self.columns.crop = Some(CropColumn { column: name.into(), order: order.map(String::from) });
        self
    }

    /// Gives each entry the [named video](crate::Entry::videos) whose path is in this column.
    pub fn video_column(mut self, video: impl Into<String>, column: impl Into<String>) -> Self {
        self.columns.videos.entry(video.into()).or_default().path = Some(column.into());
        self
    }

    /// Sets a named video's offset for all rows: the time `t` of an entry's own video is `t + seconds` there.
    pub fn video_offset(mut self, video: impl Into<String>, seconds: f64) -> Self {
        self.columns.videos.entry(video.into()).or_default().offset = Offset::Seconds(seconds);
        self
    }

    /// Names the column with each row's [offset](Self::video_offset) for a named video.
    pub fn video_offset_column(mut self, video: impl Into<String>, column: impl Into<String>) -> Self {
        self.columns.videos.entry(video.into()).or_default().offset = Offset::Column(column.into());
        self
    }

    /// Keeps only these columns as fields. The others keep their roles.
    pub fn field_columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Keeps these columns out of the fields, which saves their memory. They keep their roles.
    pub fn ignore_columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.ignore = names.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the character between cells, also for a list without a header.
    ///
    /// It is a tab, a space or ASCII punctuation other than `"`. By default it is whichever of `,`,
    /// `;`, tab, `|` and space fits the header.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Sets the folder or URL where relative paths start. The default is the table's folder.
    pub fn root(mut self, root: impl AsRef<Path>) -> Self {
        self.root = Some(root.as_ref().to_owned());
        self
    }

    /// States the frame rate and the names of the images, for paths that are folders of frames or single images.
    pub fn images(mut self, series: ImageSeries) -> Self {
        self.images = Some(series);
        self
    }

    /// Takes this subset of a dataset from the Hugging Face hub, by its `config_name` in the README.
    pub fn subset(mut self, name: impl Into<String>) -> Self {
        self.subset = Some(name.into());
        self
    }

    /// Reads each label as one class.
    pub fn single_label(mut self) -> Self {
        self.label_kind = Some(LabelKind::Class);
        self
    }

    /// Reads each label as a list of classes, separated by `,`, `;` or `|`.
    pub fn multi_label(mut self) -> Self {
        self.label_kind = Some(LabelKind::Classes);
        self
    }

    /// Reads each label as a score, even if it is a whole number.
    pub fn scores(mut self) -> Self {
        self.label_kind = Some(LabelKind::Score);
        self
    }

    /// Sets the class names, as [`Catalog::with_classes`](crate::Catalog::with_classes) does.
    pub fn classes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.classes = Some(names.into_iter().map(Into::into).collect());
        self
    }

    pub(crate) fn checked_delimiter(&self) -> Result<Option<u8>> {
        let Some(delimiter) = self.delimiter else { return Ok(None) };
        require!(
            matches!(delimiter, '\t' | ' ') || (delimiter.is_ascii_punctuation() && delimiter != '"'),
            "{delimiter:?} cannot be the delimiter: use a tab, a space, or ASCII punctuation other than a quote"
        );
        Ok(Some(delimiter as u8))
    }
}

/// Shows the root as a source, which hides a URL's credentials.
impl fmt::Debug for TableOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableOptions")
            .field("columns", &self.columns)
            .field("root", &self.root.as_ref().map(Source::from))
            .field("label_kind", &self.label_kind)
            .field("delimiter", &self.delimiter)
            .field("images", &self.images)
            .field("subset", &self.subset)
            .finish_non_exhaustive()
    }
}
