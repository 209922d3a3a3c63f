//! The settings of a dataset, before they are checked.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::clip_info::ClipInfo;
use super::epoch::Delivery;
use super::finish::{self, Hook};
use super::sample::SampleOf;
use super::tokens::TokenCounter;
use crate::base::array::{Array, Destination, Framework};
use crate::base::downmix::Downmix;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::base::size::ByteSize;
use crate::base::tolerance::Tolerance;
use crate::config::{
    self, CacheChoice, ClipCache, Config, Keypoints, Mode, Patches, Preset, Rank, Scaling, Settings, Videos, View,
    WantedAudio,
};
use crate::media::augment::{Masking, MixUp};
use crate::media::mel::LogMel;
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::Transform;

/// Sets up a [`ClipDataset`](crate::engine::DatasetOf). What is set here overrides the `loader` tables of `datasets.toml`.
///
/// ```
/// # use tch_video::{Catalog, ClipDataset, Entry, Mode, Sampler};
/// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
/// let builder = ClipDataset::builder(videos).batch_size(4).workers(2);
/// let training = builder.clone().build()?;
/// let evaluation = builder.mode(Mode::Evaluation).sampler(Sampler::evenly(10)).build()?;
/// assert_eq!((training.batch_count(), evaluation.batch_count()), (1, 3));
/// # Ok::<(), tch_video::Error>(())
/// ```
#[must_use]
pub struct BuilderOf<T = Array> {
    videos: Videos,
    config: Config,
    rank: Rank,
    pub(super) hooks: Vec<Hook>,
    pub(super) counter: TokenCounter,
    pub(super) delivery: Result<Delivery<T>>,
}

impl<T> Clone for BuilderOf<T> {
    fn clone(&self) -> Self {
        let Self { videos, config, rank, hooks, counter, delivery } = self;
        Self {
            videos: videos.clone(),
            config: config.clone(),
            rank: *rank,
            hooks: hooks.clone(),
            counter: counter.clone(),
            delivery: delivery.clone(),
        }
    }
}

/// Declares methods that each set the loader setting of their name.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($argument:ident: $type:ty);)*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $argument: $type) -> Self {
            self.config.$name = Some($argument);
            self
        }
    )*};
}

impl<T: Framework> BuilderOf<T> {
    pub(super) fn new(videos: Videos) -> Self {
        Self {
            videos,
            config: Config::default(),
            rank: Rank::default(),
            hooks: Vec::new(),
            counter: TokenCounter::default(),
            delivery: Ok(None),
        }
    }

    /// What the dataset would do. It opens no video.
    ///
    /// # Errors
    ///
    /// If a setting is out of range or contradicts another, or there are no videos. Also if no mode is set, and the
    /// catalog has splits that may be for different ends, such as `train` and `val`.
    pub fn resolve(&self) -> Result<Settings> {
        config::resolve(&self.config, &self.videos, self.rank, !self.hooks.is_empty())
    }

    /// The mode alone of what [`resolve`](Self::resolve) gives, whatever is wrong with the other settings.
    ///
    /// # Errors
    ///
    /// If the splits leave it open.
    pub fn resolved_mode(&self) -> Result<Mode> {
        config::resolve_mode(&self.config, &self.videos)
    }

    /// Sets all that `config` sets, and leaves the rest.
    pub fn config(mut self, config: Config) -> Self {
        self.config = self.config.overlaid(&config);
        self
    }

    /// What has been set so far, here and in `datasets.toml`.
    pub fn to_config(&self) -> Config {
        config::over_tables(&self.config, &self.videos)
    }

    setters! {
        /// Takes what is not set otherwise from a published recipe, for training or for evaluation as the mode says.
        preset(preset: Preset);
        /// Training or evaluation. The default [follows the split](Settings::mode).
        mode(mode: Mode);
        /// Which frames make up a clip. The default is `Frames::strided(16, 4)`, and all frames for requests.
        frames(frames: Frames);
        /// Where clips start. The default is one random clip a video in training, and the middle one in evaluation.
        sampler(sampler: Sampler);
        /// What is done to the pixels. The default is nothing, which needs videos of one size.
        transform(transform: Transform);
        /// Moves each clip back to the keyframe before it, if that is at most this many seconds away
        /// (`f64::INFINITY` for any). This saves much decoding, and narrows the sampling.
        align_keyframes(max_shift_sec: f64);
        /// Clips in a batch. The default is 1. Under a token budget it is their most, and 1,024 by default.
        batch_size(clips: usize);
        /// Has a batch take as many samples as fit in this many [tokens](Self::count_tokens). Clips keep their own sizes
        /// and lengths, and come in [`Batch::videos`](crate::engine::BatchOf::videos), or as [`patches`](Self::patches).
        ///
        /// A video is opened by [`build`](Self::build) unless its fields give its `width`, `height`, `num_frames` and `fps`.
        token_budget(tokens: u32);
        /// In training, leaves out a last batch that is not full. The default is `false`.
        drop_last(on: bool);
        /// Visits videos in a new random order in each epoch. The default is `true` for a catalog in training.
        shuffle(on: bool);
        /// Deals the videos to the ranks once, and shuffles them only within each rank. The default is `false`.
        /// With it, a machine's clip cache and page cache see the same videos in every epoch.
        keep_videos_on_rank(on: bool);
        /// Draws videos with replacement, so that every class is equally likely.
        class_balanced(on: bool);
        /// Draws this many videos in an epoch, over all ranks, with replacement. The default is as many as there are.
        epoch_length(videos: usize);
        /// Delivers each clip this many times from one decode, side by side, each with its own random transform.
        /// The copies count towards the batch size. The default is 1.
        repeated_augmentation(copies: usize);
        /// In training, mixes each clip, its audio and its labels with those in the mirrored row of its batch, and gives
        /// [`Batch::soft_labels`](crate::engine::BatchOf::soft_labels). The default is none.
        mixup(mixup: MixUp);
        /// In training, gives [`Batch::soft_labels`](crate::engine::BatchOf::soft_labels) with this share spread over all classes.
        label_smoothing(share: f64);
        /// How far apart, in samples, one video's clips may be delivered when shuffling. The default puts about one
        /// in each batch, up to 8 batches. With 0 they follow each other, but a batch or a rank's share can still
        /// begin between them: for pairs, use [`views`](Self::views).
        shuffle_buffer(clips: usize);
        /// What all random choices depend on, beside the epoch. The default is 0. Give all ranks the same.
        seed(seed: u64);
        /// Threads that decode. The default is one for each core. The batches do not depend on it.
        workers(threads: usize);
        /// Delivers audio as `[B, channels, S]`. A video with this many channels keeps them, and others are remixed.
        audio_channels(channels: usize);
        /// Adds the tensor `log_mel`, `[B, bins, frames]`: a spectrogram of the audio as hooks and mixing have left it.
        log_mel(settings: LogMel);
        /// How the audio's channels become one. The default is their mean.
        downmix(downmix: Downmix);
        /// Whether HDR video, in HLG or PQ, is tone-mapped to BT.709. Other video is untouched. The default is `true`.
        tone_map(on: bool);
        /// The most batches that are loaded ahead, memory permitting. By default it starts at 3 or more, and grows
        /// while you wait for a slow clip and workers have nothing to do.
        prefetch(batches: usize);
        /// How many of a clip's frames may be damaged before it counts as failed. The default is 10%.
        clip_tolerance(tolerance: Tolerance);
        /// How many of an epoch's clips may fail on this rank before it ends with an error. The default is 5%.
        failure_budget(tolerance: Tolerance);
        /// Whether [`build`](Self::build) looks for missing files. By default it does, unless all ranks
        /// together would look up more than a million.
        check_files(on: bool);
        /// Bounds on frame size, frame count and the bytes of one batch.
        limits(limits: Limits);
    }

    /// Makes each sample of several clips, which are sharded, shuffled and substituted as one. Those of one video
    /// come from one pass. A batch is its first view, and [`Batch::view`](crate::engine::BatchOf::view) gives each.
    ///
    /// ```
    /// # use tch_video::{Catalog, ClipDataset, Entry, Transform, View};
    /// # let videos = Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")])?;
    /// let dataset = ClipDataset::builder(videos)
    ///     .transform(Transform::new().random_resized_crop(32))
    ///     .views([View::new("query"), View::new("key")])
    ///     .build()?;
    /// let batch = dataset.epoch(0).next().unwrap()?;
    /// let (query, key) = (batch.view("query")?, batch.view("key")?);
    /// assert!(query.clips[0].indices == key.clips[0].indices && query.video != key.video);
    /// # Ok::<(), tch_video::Error>(())
    /// ```
    pub fn views(mut self, views: impl IntoIterator<Item = View>) -> Self {
        self.config.views = Some(views.into_iter().collect());
        self
    }

    /// Gives each video the nearest of these shapes that it can fill, and makes every batch of one shape. They take
    /// the place of the batch size, the number of frames and the transform's size. Videos that fill none are left out, and count
    /// against the failure budget.
    ///
    /// A video is opened by [`build`](Self::build) unless its fields give its `width`, `height` and length. If those
    /// put it in the wrong bucket, its clips fail.
    pub fn buckets(mut self, buckets: impl IntoIterator<Item = Bucket>) -> Self {
        self.config.buckets = Some(buckets.into_iter().collect());
        self
    }

    /// Draws a [mask](crate::engine::BatchOf::masks) by each of these rules, for every batch and view. The pixels stay whole.
    pub fn masks(mut self, maskings: impl IntoIterator<Item = Masking>) -> Self {
        self.config.masks = Some(maskings.into_iter().collect());
        self
    }

    /// Stacks these numeric fields into [`Batch::tensor`](crate::engine::BatchOf::tensor): as `i64` if every entry has whole
    /// numbers there, and else as `f32`, with NaN where one is missing. A field whose digits `f32` would lose, such as
    /// a Unix time, is `f64`.
    pub fn collate_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.collate_fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Names the fields that are arrays with an item for each of the entry's boxes. A clip keeps the items of its own
    /// boxes, and collated they are `[K, ...]`, in step with [`Batch::boxes`](crate::engine::BatchOf::boxes). AVA's `person_ids`
    /// and `scores` need not be named. Until this is set, `build` refuses any other field that looks like one.
    pub fn box_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.box_fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Names the fields that are arrays with an item for each frame of the entry's video, or of its segment. A clip
    /// keeps the items of its own frames, and collated they are `[B, T, ...]`.
    pub fn frame_fields(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.frame_fields = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Has a field of points in pixels follow the geometry, and collates it as `[..., points, 3]`: x, y and a visibility,
    /// which is 0 where the clip does not show the point. It may be one of the [`frame_fields`](Self::frame_fields) or
    /// [`box_fields`](Self::box_fields) too.
    ///
    /// `flip_order` has, for each point, the one that takes its place in a mirrored clip: `[0, 2, 1]` for a nose and two
    /// eyes. It is empty for points that have no sides.
    pub fn keypoints(self, field: impl Into<String>, flip_order: impl IntoIterator<Item = usize>) -> Self {
        self.with_keypoints(Keypoints { field: field.into(), flip: flip_order.into_iter().collect(), relative: false })
    }

    /// As [`keypoints`](Self::keypoints), for points that are given as shares of the picture's sides.
    pub fn relative_keypoints(self, field: impl Into<String>, flip_order: impl IntoIterator<Item = usize>) -> Self {
        self.with_keypoints(Keypoints { field: field.into(), flip: flip_order.into_iter().collect(), relative: true })
    }

    fn with_keypoints(mut self, keypoints: Keypoints) -> Self {
        let all = self.config.keypoints.get_or_insert_default();
        all.retain(|other| other.field != keypoints.field);
        all.push(keypoints);
        self
    }

    /// Collates these fields of a robot, each normalised by the statistics of its own dataset. The tensors `NAME_scale`
    /// and `NAME_offset` undo that, as `Batch::unnormalize` does.
    pub fn normalize_fields(mut self, scalings: impl IntoIterator<Item = (impl Into<String>, Scaling)>) -> Self {
        self.config.normalize_fields = Some(scalings.into_iter().map(|(name, it)| (name.into(), it)).collect());
        self
    }

    /// What a sample costs of the [`token_budget`](Self::token_budget), from the clip of each of its views. It is asked
    /// before anything is decoded, and must give all ranks the same. The default counts the pictures'
    /// merged [`patches`](Self::patches), or else those of Qwen2-VL.
    pub fn count_tokens(
        mut self,
        count: impl Fn(&[ClipInfo]) -> Result<usize, Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        self.counter = TokenCounter(Some(Arc::new(count)));
        self
    }

    /// Delivers [`Batch::video`](crate::engine::BatchOf::video) as the flat patches that Qwen's models take, with
    /// [`grid_thw`](crate::engine::BatchOf::grid_thw). A patch is `size` pixels wide and `frames` long, and `merge` by
    /// `merge` of them make a token: 14, 2 and 2 for Qwen2.5-VL.
    pub fn patches(mut self, size: usize, frames: usize, merge: usize) -> Self {
        self.config.patches = Some(Patches { size, frames, merge });
        self
    }

    /// Draws from the catalogs that [`Catalog::concat`](crate::Catalog::concat) joined in these proportions, whatever
    /// their sizes, and with replacement. [`weights`](Self::weights) and [`class_balanced`](Self::class_balanced) then apply within each.
    pub fn mix(mut self, weights: impl IntoIterator<Item = f64>) -> Self {
        self.config.mix = Some(weights.into_iter().collect());
        self
    }

    /// Delivers this many seconds of audio with each clip, from the time of its first frame. It loops with a
    /// clip that loops. In a bucket with fewer frames than another, as much less is sound, and the rest silence.
    pub fn audio(mut self, seconds: f64, sample_rate: u32) -> Self {
        self.config.audio = Some(WantedAudio { seconds: Some(seconds), sample_rate });
        self
    }

    /// As [`audio`](Self::audio), for exactly as long as each clip lasts: from its first frame until the next after its
    /// last would come. A batch is padded to its longest, and has [`audio_lengths`](crate::engine::BatchOf::audio_lengths).
    pub fn clip_audio(mut self, sample_rate: u32) -> Self {
        self.config.audio = Some(WantedAudio { seconds: None, sample_rate });
        self
    }

    /// Has each pass over a video cut the clips of later epochs too, and keep them on local disk. The default is none.
    pub fn clip_cache(mut self, cache: ClipCache) -> Self {
        self.config.clip_cache = Some(CacheChoice::On(cache));
        self
    }

    /// Turns off a clip cache that `datasets.toml` has set.
    pub fn without_clip_cache(mut self) -> Self {
        self.config.clip_cache = Some(CacheChoice::Off);
        self
    }

    /// The most memory for the batches that are loaded ahead. It can slow the loader, and never changes a batch.
    /// The next batch is loaded even if it alone takes more.
    ///
    /// The default is a quarter of the machine's memory or the container's limit, divided among the ranks there.
    pub fn memory_budget(mut self, bytes: u64) -> Self {
        self.config.memory_budget = Some(ByteSize(bytes));
        self
    }

    /// How long one clip may take, its hook included, before it counts as failed. The default is six minutes.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.config.deadline = Some(deadline.as_secs_f64());
        self
    }

    /// Draws videos with replacement, in proportion to these weights, one for each entry.
    pub fn weights(mut self, weights: impl IntoIterator<Item = f64>) -> Self {
        self.config.weights = Some(weights.into_iter().collect());
        self
    }

    /// Loads only this rank's share of each epoch; see [`Rank::from_env`].
    pub fn rank(mut self, rank: Rank) -> Self {
        self.rank = rank;
        self
    }

    /// For a front end: delivers batches there, and not in main memory. An error here is that of `build`.
    pub fn destination(mut self, destination: Result<impl Destination<T> + 'static>) -> Self {
        self.delivery = destination.map(|destination| Some(Arc::new(destination) as _));
        self
    }

    /// Runs your code on each [sample](SampleOf), in the worker: after the transform and any hooks that were added
    /// before, and before [`mixup`](Self::mixup). An error fails that clip.
    pub fn hook(
        mut self,
        hook: impl Fn(&mut SampleOf<T>) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(finish::on_arrays(hook));
        self
    }

    /// Keeps indexes in this folder, so that each file is scanned only once. Processes can share it.
    pub fn index_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.index_cache = Some(folder.into());
        self
    }
}

impl<T> fmt::Debug for BuilderOf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClipDatasetBuilder")
            .field("config", &self.config)
            .field("rank", &self.rank)
            .finish_non_exhaustive()
    }
}
