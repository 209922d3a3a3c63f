//! One row of a catalog: a video, and all that is known of it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::field::{Field, Fields};
use super::label::{Label, LabeledBox, LabeledSegment};
use super::paths;
use super::spelling::folded;
use crate::base::source::Source;
use crate::media::transform::Size;

/// A further video of an entry, such as another camera or the reference of a distorted video.
///
/// ```
/// let entry = tch_video::Entry::new("front.mp4").with_video("wrist", "wrist.mp4", 0.25);
/// assert_eq!(entry.videos()[0].name, "wrist");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NamedVideo {
    /// The name by which a view asks for it.
    pub name: String,
    /// Where it is. This may be the entry's own video.
    pub source: Source,
    /// The time `t` of the entry's own video is `t + offset_sec` in this one.
    pub offset_sec: f64,
    /// The entry's videos that this prepared copy must not give labels for, by name. That of its own is empty.
    pub(crate) unmatched: Vec<String>,
}

/// A video, or a time segment of one, with its label. It may also have fields, boxes, labelled segments, a moment, a
/// crop and further videos.
///
/// ```
/// use tch_video::{Catalog, Entry, Label};
///
/// let catalog = Catalog::from_entries([
///     Entry::new("/data/cats/a.mp4").with_label(Label::Class(0)).with_field("caption", "A cat yawns."),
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
    pub(super) fields: Fields,
    pub(super) boxes: Vec<LabeledBox>,
    pub(super) has_relative_boxes: bool,
    pub(super) labeled_segments: Vec<LabeledSegment>,
    pub(super) moment: Option<f64>,
    /// The left, top, right and bottom edge.
    pub(super) crop: Option<[usize; 4]>,
    pub(super) videos: Vec<NamedVideo>,
    pub(super) origin: usize,
    /// The width and height of a prepared copy, whose fields give those of its original.
    pub(super) copy_size: Option<[u32; 2]>,
    pub(super) original: Original,
    pub(super) class_names: ClassNames,
}

/// The video that an entry's fields were written for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Original {
    #[default]
    Itself,
    /// The entry has a prepared copy of a video with this width and height.
    Sized([u32; 2]),
    /// It has a copy from a version that did not note the size.
    Unknown,
}

/// What an entry's class ids stand for, if it has them from a catalog.
#[derive(Clone)]
pub(super) struct ClassNames(pub Option<Arc<[String]>>);

impl fmt::Debug for ClassNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Entry {
    /// A whole video with no label.
    pub fn new(source: impl Into<Source>) -> Self {
        let source = source.into();
        let relative_path = match source.path() {
            None if source.is_absent() => PathBuf::new(),
            Some(path) => paths::confined(path.as_os_str().as_encoded_bytes()),
            None => paths::confined(&paths::hierarchy(source.name().as_bytes(), b"")),
        };
        Self {
            source,
            relative_path,
            label: Label::None,
            segment: None,
            split: None,
            fields: Fields::default(),
            boxes: Vec::new(),
            has_relative_boxes: false,
            labeled_segments: Vec::new(),
            moment: None,
            crop: None,
            videos: Vec::new(),
            origin: 0,
            copy_size: None,
            original: Original::Itself,
            class_names: ClassNames(None),
        }
    }

    /// A row that has only fields, such as a conversation about no video. Its clip is blank, and all padding.
    pub fn without_video() -> Self {
        Self::new(Source::absent())
    }

    /// Sets the label.
    #[must_use]
    pub fn with_label(mut self, label: Label) -> Self {
        self.label = label;
        self.class_names = ClassNames(None);
        self
    }

    /// Narrows the entry to a part of the video, in seconds.
    #[must_use]
    pub fn with_segment(mut self, start_sec: f64, end_sec: f64) -> Self {
        self.segment = Some(start_sec..end_sec);
        self
    }

    /// Puts the entry in a split, or in none if the name is empty. The name's case does not matter.
    #[must_use]
    pub fn with_split(mut self, name: impl AsRef<str>) -> Self {
        self.split = Some(folded(name.as_ref())).filter(|name| !name.is_empty());
        self
    }

    /// Sets a field, such as a caption. In a catalog, a field that is NaN is absent.
    #[must_use]
    pub fn with_field(mut self, name: impl AsRef<str>, value: impl Into<Field>) -> Self {
        self.fields.insert(name.as_ref(), value.into());
        self
    }

    /// Sets the boxes, in pixels of the upright video.
    #[must_use]
    pub fn with_boxes(mut self, boxes: impl IntoIterator<Item = LabeledBox>) -> Self {
        self.boxes = boxes.into_iter().collect();
        self.has_relative_boxes = false;
        self
    }

    /// Sets the boxes, from 0 to 1 of the upright video's width and height.
    #[must_use]
    pub fn with_relative_boxes(mut self, boxes: impl IntoIterator<Item = LabeledBox>) -> Self {
        self.boxes = boxes.into_iter().collect();
        self.has_relative_boxes = !self.boxes.is_empty();
        self
    }

    /// Sets the labelled segments. Their times count from the start of the video, also if the entry is a part of it.
    #[must_use]
    pub fn with_labeled_segments(mut self, segments: impl IntoIterator<Item = LabeledSegment>) -> Self {
        self.labeled_segments = segments.into_iter().collect();
        self
    }

    /// Sets the time that clips are centred on, in seconds from the start of the video.
    #[must_use]
    pub fn with_moment(mut self, seconds: f64) -> Self {
        self.moment = Some(seconds);
        self
    }

    /// Keeps only the box of the upright video whose top left corner is at `x`, `y`, to leave out black bars or
    /// subtitles. It comes before any transform. Boxes stay in pixels of the whole picture.
    #[must_use]
    pub fn with_crop(mut self, x: usize, y: usize, size: impl Into<Size>) -> Self {
        let [width, height] = size.into().0;
        self.crop = Some([x, y, x.saturating_add(width), y.saturating_add(height)]);
        self
    }

    /// Sets a further video. The time `t` of the entry's own video is `t + offset_sec` there.
    #[must_use]
    pub fn with_video(mut self, name: impl Into<String>, source: impl Into<Source>, offset_sec: f64) -> Self {
        let video = NamedVideo { name: name.into(), source: source.into(), offset_sec, unmatched: Vec::new() };
        match self.videos.iter_mut().find(|earlier| earlier.name == video.name) {
            Some(earlier) => *earlier = video,
            None => self.videos.push(video),
        }
        self
    }

    /// `false` for a row [without one](Self::without_video), whose source cannot be opened.
    pub fn has_video(&self) -> bool {
        !self.source.is_absent()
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

    /// The columns of the entry's row.
    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    /// The field with exactly this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(name)
    }

    /// The boxes: in pixels of the upright video, unless [`has_relative_boxes`](Self::has_relative_boxes).
    pub fn boxes(&self) -> &[LabeledBox] {
        &self.boxes
    }

    /// Whether there are boxes, and they run from 0 to 1.
    pub fn has_relative_boxes(&self) -> bool {
        self.has_relative_boxes
    }

    /// The labelled segments, in seconds from the start of the video.
    pub fn labeled_segments(&self) -> &[LabeledSegment] {
        &self.labeled_segments
    }

    /// The time that clips are centred on, in seconds from the start of the video.
    pub fn moment(&self) -> Option<f64> {
        self.moment
    }

    /// The `x`, the `y`, and the width and height of the entry's own [crop](Self::with_crop).
    pub fn crop(&self) -> Option<(usize, usize, (usize, usize))> {
        self.crop.map(|[left, top, right, bottom]| (left, top, (right - left, bottom - top)))
    }

    /// The videos that have names.
    pub fn videos(&self) -> &[NamedVideo] {
        &self.videos
    }

    /// Which of the catalogs given to [`Catalog::concat`](crate::Catalog::concat) the entry came from, or else 0.
    pub fn origin(&self) -> usize {
        self.origin
    }
}
