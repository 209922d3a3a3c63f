//! One of the clips that make up a sample.

use serde::{Deserialize, Serialize};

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
}

impl View {
    /// The name is what [`Batch::view`](crate::engine::BatchOf::view) takes.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), frames: None, transform: None, video: None, own_moment: false, same_choices_as: None }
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
}
