//! What will happen: every default is filled in, and every refusal that needs no file has been made.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::box_fields::BoxFields;
use super::fields::{CollatedField, FieldRows};
use super::keypoints::Keypoints;
use super::packing::Packing;
use super::request::{Requests, Wanted};
use super::shape::{OutputName, Shape, ViewRule};
use super::{ClipCache, Mode, Rank, View};
use crate::base::tolerance::Tolerance;
use crate::catalog::Catalog;
use crate::media::augment::{Masking, MixUp};
use crate::media::decode::ReadSettings;
use crate::media::mel::Spectrograph;
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::Transform;

/// What a dataset will do, from [`resolve`](crate::engine::BuilderOf::resolve): a [`Config`](crate::Config) that is
/// checked, and completed from the catalog, the preset and the defaults.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Frames, Mode, Preset};
/// # let videos = Catalog::from_entries([Entry::new("absent.mp4")])?;
/// let settings = ClipDataset::builder(videos).preset(Preset::Tsn).resolve()?;
/// assert_eq!((settings.mode(), settings.frames()), (Mode::Training, &Frames::segments(3)));
/// # Ok::<(), tch_video::Error>(())
/// ```
pub struct Settings {
    pub(crate) catalog: Catalog,
    pub(crate) requests: Option<Requests>,
    pub(crate) rank: Rank,
    pub(crate) mode: Mode,
    pub(crate) seed: u64,

    pub(crate) sampler: Sampler,
    /// This and the next two are as they were set. `shapes` has what they come to.
    pub(crate) frames: Frames,
    pub(crate) transform: Transform,
    pub(crate) views: Vec<View>,
    pub(crate) buckets: Vec<Bucket>,
    /// One for each bucket, or just one.
    pub(crate) shapes: Vec<Shape>,
    /// Of the videos that views show beside the entry's own.
    pub(crate) video_names: Vec<String>,
    /// Those of them that are some robot's cameras, and that other entries may therefore lack.
    pub(crate) robot_cameras: Vec<String>,
    /// How often each clip is augmented.
    pub(crate) copies: usize,
    pub(crate) max_keyframe_shift: Option<f64>,
    pub(crate) fields: Vec<CollatedField>,
    pub(crate) box_fields: BoxFields,
    /// Those with an item for each frame of the entry's video.
    pub(crate) frame_fields: Arc<[String]>,
    pub(crate) keypoints: Vec<Keypoints>,
    pub(crate) targets: Targets,
    pub(crate) spectrograph: Option<Spectrograph>,
    pub(crate) packing: Option<Packing>,

    pub(crate) order: OrderRule,
    pub(crate) drop_last: bool,
    pub(crate) shuffle_buffer: Amount,

    pub(crate) substitutes_failures: bool,
    /// A sample that fails cannot just be left out: ranks would fall out of step, or a clip lack its partner.
    pub(crate) needs_every_row: bool,
    pub(crate) failure_budget: Tolerance,
    pub(crate) clip_tolerance: Tolerance,
    /// For one clip.
    pub(crate) deadline: Duration,
    pub(crate) checks_files: bool,

    pub(crate) workers: usize,
    /// Threads that only wait for slow storage. They start when there is such.
    pub(crate) fetchers: usize,
    pub(crate) prefetch: Amount,
    pub(crate) memory_budget: u64,
    pub(crate) read: ReadSettings,
    pub(crate) clip_cache: Option<ClipCache>,
}

#[derive(Clone, Copy)]
pub(crate) enum Amount {
    Fixed(usize),
    /// It follows from how many samples a pass gives, which may be known only once the videos are measured.
    ByPass,
}

pub(crate) enum OrderRule {
    Listed,
    Shuffled {
        keeps_videos_on_rank: bool,
    },
    /// `visits` videos are drawn with replacement.
    Weighted {
        by: Weighting,
        mix: Option<Vec<f64>>,
        visits: usize,
    },
}

pub(crate) enum Weighting {
    Equal,
    Given(Vec<f64>),
    ClassBalanced,
}

/// What a training recipe adds to a batch.
pub(crate) struct Targets {
    pub mixup: Option<MixUp>,
    /// `Some` if there are soft labels.
    pub smoothing: Option<f64>,
    pub maskings: Vec<Masking>,
}

impl Settings {
    /// The videos. Those of requests are made into a catalog too.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The mode that is set, or else evaluation for held-out splits such as `val` and `test`, and training for
    /// anything else.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Where clips start.
    pub fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// The frames of the views that have none of their own.
    pub fn frames(&self) -> &Frames {
        &self.frames
    }

    /// The transform of the views that have none of their own.
    pub fn transform(&self) -> &Transform {
        &self.transform
    }

    /// The views that are set, or a robot's cameras.
    pub fn views(&self) -> &[View] {
        &self.views
    }

    /// The buckets.
    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// The clips in a full batch: of each bucket, or just one number.
    pub fn batch_sizes(&self) -> Vec<usize> {
        self.shapes.iter().map(|shape| shape.batch_size).collect()
    }

    /// The threads that decode.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// In every bucket.
    pub(crate) fn all_views(&self) -> impl Iterator<Item = &ViewRule> {
        self.shapes.iter().flat_map(|shape| &shape.views)
    }

    pub(crate) fn crops(&self) -> usize {
        self.shapes[0].views.iter().map(|view| view.transform.crops()).max().unwrap_or(1)
    }

    pub(crate) fn samples_per_clip(&self) -> usize {
        self.crops() * self.copies
    }

    pub(crate) fn token_budget(&self) -> Option<u32> {
        self.packing?.token_budget
    }

    /// Each view has boxes of its own, and those of the entry's own video have frames and keypoints. The first has all
    /// other fields.
    pub(crate) fn fields_of_view(&self, view: usize) -> impl Iterator<Item = &CollatedField> {
        let rule = &self.shapes[0].views[view];
        self.fields.iter().filter(move |field| match field.rows {
            FieldRows::Boxes => true,
            FieldRows::Frames => rule.camera == 0,
            FieldRows::Clip if field.has_keypoints => rule.camera == 0,
            FieldRows::Clip => view == 0,
        })
    }

    pub(crate) fn field(&self, name: &str) -> Option<&CollatedField> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// Whether this output has a row for each box, and not one for its clip.
    pub(crate) fn is_per_box(&self, output: &OutputName) -> bool {
        matches!(output, OutputName::Other(name) if self.field(name).is_some_and(|it| it.rows == FieldRows::Boxes))
    }

    /// The corner and the size of what an entry or its request keeps of its own video.
    pub(crate) fn crop(&self, entry: usize) -> Option<[[usize; 2]; 2]> {
        let own = || Some(self.catalog.crop(entry)?.map(|[down, across]| [across, down]));
        self.wanted(entry).and_then(|wanted| wanted.crop).or_else(own)
    }

    /// What an entry's request says beyond the entry.
    pub(crate) fn wanted(&self, entry: usize) -> Option<&Wanted> {
        Some(&self.requests.as_ref()?.wanted[entry])
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("mode", &self.mode)
            .field("sampler", &self.sampler)
            .field("shapes", &self.shapes)
            .finish_non_exhaustive()
    }
}
