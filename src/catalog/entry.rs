//! One video of a catalog, and its label.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::paths;
use crate::source::Source;

/// What a video is labelled with. It serialises as null, a number, an array or a number.
///
/// ```
/// use tch_video::Label;
///
/// assert_eq!(Label::Class(3).classes(), [3]);
/// assert_eq!(Label::Classes(vec![0, 3]).classes(), [0, 3]);
/// assert!(Label::Score(4.5).classes().is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Label {
    /// No label.
    #[default]
    None,
    /// One class, as an index into [`Catalog::classes`](crate::Catalog::classes).
    Class(usize),
    /// Any number of classes. A catalog gives them sorted, each once.
    Classes(Vec<usize>),
    /// A number to regress on, such as a quality score.
    Score(f64),
}

impl Label {
    /// The class or classes; none for a score.
    pub fn classes(&self) -> &[usize] {
        match self {
            Self::Class(class) => std::slice::from_ref(class),
            Self::Classes(classes) => classes,
            Self::None | Self::Score(_) => &[],
        }
    }
}

/// The kind of label that a catalog's labelled entries share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LabelKind {
    None,
    Class,
    Classes,
    Score,
}

/// A video, or a time segment of one, with its label.
///
/// ```
/// use tch_video::{Catalog, Entry, Label};
///
/// let catalog = Catalog::from_entries([
///     Entry::new("/data/cats/a.mp4").with_label(Label::Class(0)),
///     Entry::new("/data/dogs/b.mp4").with_label(Label::Class(1)).with_segment(2.0, 4.5),
/// ])?;
/// let dog = catalog.get(1).unwrap();
/// assert_eq!(dog.relative_path().to_str(), Some("dogs/b.mp4"));
/// assert_eq!(dog.segment(), Some(2.0..4.5));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) source: Source,
    pub(super) relative_path: PathBuf,
    pub(super) label: Label,
    pub(super) segment: Option<Range<f64>>,
    pub(super) split: Option<String>,
}

impl Entry {
    /// A whole video with no label.
    pub fn new(source: impl Into<Source>) -> Self {
        let source = source.into();
        let relative_path = match source.path() {
            Some(path) => paths::confined(path.as_os_str().as_encoded_bytes()),
            None => paths::confined(&paths::hierarchy(source.name().as_bytes(), b"")),
        };
        Self { source, relative_path, label: Label::None, segment: None, split: None }
    }

    /// Sets the label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.label = label;
        self
    }

    /// Narrows the entry to a part of the video, in seconds.
    #[must_use]
    pub fn with_segment(mut self, start_sec: f64, end_sec: f64) -> Self {
        self.segment = Some(start_sec..end_sec);
        self
    }

    /// Where the video is.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The label.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// The part of the video in seconds, unless the entry is all of it.
    pub fn segment(&self) -> Option<Range<f64>> {
        self.segment.clone()
    }

    /// The name of the entry's split, in lower case.
    pub fn split(&self) -> Option<&str> {
        self.split.as_deref()
    }

    /// The path below the dataset's root, or `shard-stem/member` in a tar. It is never absolute and has no `..`.
    ///
    /// Where a list has absolute paths, or leaves its root, the root is the paths' common ancestor.
    pub fn relative_path(&self) -> &Path {
        &self.relative_path
    }
}
