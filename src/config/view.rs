//! One of the clips that make up a sample.

use serde::{Deserialize, Serialize};

use crate::base::error::{Result, require};
use crate::media::sampling::Frames;
use crate::media::transform::Transform;

/// One of the clips that make up a sample, for [`views`](crate::engine::BuilderOf::views).
///
/// By default it shows the same moment of the same video as the first view, with the dataset's frames and transform,
/// and makes its own random choices. If it is named like one of the entries' [videos](crate::Entry::with_video), it shows
/// that one. A robot's camera comes with its window, unless the view or the dataset sets frames.
///
/// ```
/// use tch_video::{Frames, Transform, View};
///
/// let twice_augmented = [View::new("query"), View::new("key")];
/// let small = View::new("small").frames(Frames::strided(8, 4)).transform(Transform::new().random_resized_crop(96));
/// let elsewhere = View::new("later").own_moment();
/// let reference = View::new("reference").video("reference").same_choices_as("distorted");
/// let mask = View::new("mask").video("mask").labels_for("rgb");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct View {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) frames: Option<Frames>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) transform: Option<Transform>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) video: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) own_moment: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) same_choices_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) labels_for: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ignore_value: Option<f64>,
}

impl View {
    /// The name is what [`Batch::view`](crate::engine::BatchOf::view) takes.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            frames: None,
            transform: None,
            video: None,
            own_moment: false,
            same_choices_as: None,
            labels_for: None,
            ignore_value: None,
        }
    }

    /// Its frames. A clip of another length than the first view's has the same middle.
    pub fn frames(mut self, frames: Frames) -> Self {
        self.frames = Some(frames);
        self
    }

    /// What is done to its pixels.
    pub fn transform(mut self, transform: Transform) -> Self {
        self.transform = Some(transform);
        self
    }

    /// Shows the entry's [video of this name](crate::Entry::with_video), such as another camera.
    pub fn video(mut self, name: impl Into<String>) -> Self {
        self.video = Some(name.into());
        self
    }

    /// Has the sampler choose a place for it, apart from that of the other views.
    pub fn own_moment(mut self) -> Self {
        self.own_moment = true;
        self
    }

    /// Takes the very geometry of an earlier view: its crop, flip, padding and warps. A video of another size is first
    /// scaled to the size of that view's. By default it takes that view's whole transform. One of its own gives the
    /// size that the result is scaled to, the filter and the colours, with that view's random numbers.
    pub fn same_choices_as(mut self, view: impl Into<String>) -> Self {
        self.same_choices_as = Some(view.into());
        self
    }

    /// Makes it the labels of an earlier view, such as masks or depth. It has that view's frames and geometry, and one
    /// channel of values as they are stored: a palette's indices or grey levels as `i64`, and a robot's depth in metres.
    /// Frames without labels are marked in [`absent`](crate::engine::BatchOf::absent).
    ///
    /// A transform of its own gives only a size to scale to, and `Float` or `Uint8` as the type.
    pub fn labels_for(mut self, view: impl Into<String>) -> Self {
        self.labels_for = Some(view.into());
        self
    }

    /// What labels hold where there are none: on padding, outside a warp, and in absent or damaged frames. The default
    /// is -100, which torch's losses pass over; 255 for `Uint8`; and 0 for depth.
    pub fn ignore_value(mut self, value: f64) -> Self {
        self.ignore_value = Some(value);
        self
    }

    /// `has_labels` also holds for any view of a robot's depth.
    pub(super) fn check(&self, has_labels: bool, shows_other_video: bool) -> Result<()> {
        require!(has_labels || self.ignore_value.is_none(), "ignore_value is for a view of labels: set labels_for");
        if self.labels_for.is_some() {
            require!(shows_other_video, "it needs the name of the entries' video that holds the labels: set video");
            require!(
                self.frames.is_none() && !self.own_moment && self.same_choices_as.is_none(),
                "labels have the frames and the geometry of their pictures: drop frames, own_moment and same_choices_as"
            );
        }
        Ok(())
    }
}
