//! What a video, a box in its picture or a stretch of its time is labelled with.

use serde::{Deserialize, Serialize};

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

    pub(crate) fn kind(&self) -> LabelKind {
        match self {
            Self::None => LabelKind::None,
            Self::Class(_) => LabelKind::Class,
            Self::Classes(_) => LabelKind::Classes,
            Self::Score(_) => LabelKind::Score,
        }
    }

    /// Sorted, and each once.
    pub(crate) fn of_classes(ids: impl IntoIterator<Item = usize>) -> Self {
        let mut ids: Vec<usize> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        Self::Classes(ids)
    }

    pub(crate) fn renumbered(&self, new_id: impl Fn(usize) -> usize) -> Self {
        match self {
            Self::Class(id) => Self::Class(new_id(*id)),
            Self::Classes(ids) => Self::of_classes(ids.iter().copied().map(new_id)),
            other => other.clone(),
        }
    }
}

/// The kind of label that a catalog's labelled entries share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LabelKind {
    #[serde(skip)]
    None,
    Class,
    Classes,
    Score,
}

/// A box in a video's picture, with its label.
///
/// ```
/// use tch_video::{Entry, Label, LabeledBox};
///
/// let person = LabeledBox::new([10.0, 20.0, 110.0, 220.0], Label::Classes(vec![0, 3]));
/// let entry = Entry::new("street.mp4").with_moment(4.0).with_boxes([person]);
/// assert_eq!(entry.boxes()[0].corners[2], 110.0);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabeledBox {
    /// The left, top, right and bottom edges. A box around the first pixel is `[0, 0, 1, 1]`.
    pub corners: [f64; 4],
    /// Its classes are indices into [`Catalog::classes`](crate::Catalog::classes).
    pub label: Label,
}

impl LabeledBox {
    /// A box from its left, top, right and bottom edges.
    pub fn new(corners: [f64; 4], label: Label) -> Self {
        Self { corners, label }
    }
}

/// A stretch of time in which a video shows a class. Segments may overlap.
///
/// ```
/// use tch_video::{Entry, LabeledSegment};
///
/// let entry = Entry::new("match.mp4").with_labeled_segments([LabeledSegment::new(3.5, 20.0, 7)]);
/// assert_eq!(entry.labeled_segments()[0].class, 7);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabeledSegment {
    /// In seconds.
    pub start: f64,
    /// In seconds. It is not part of the segment.
    pub end: f64,
    /// An index into [`Catalog::classes`](crate::Catalog::classes).
    pub class: usize,
}

impl LabeledSegment {
    /// A segment from its start and end in seconds.
    pub fn new(start: f64, end: f64, class: usize) -> Self {
        Self { start, end, class }
    }
}
