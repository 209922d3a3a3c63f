//! The one way from a [`Config`] to [`Settings`]. It touches no video.

use std::time::Duration;

use indexmap::IndexSet;

use super::box_fields::BoxFields;
use super::fields::{CollatedField, FieldRows};
use super::names::check_has_field;
use super::packing::Packing;
use super::request::{ClipRequest, Requests};
use super::settings::{Amount, OrderRule, Settings, Targets, Weighting};
use super::shape::ShapeSettings;
use super::tables::LoaderTables;
use super::{CacheChoice, Config, Mode, Preset, Rank, View, audio, mode, slips};
use crate::base::error::{Error, Result, require};
use crate::base::machine;
use crate::base::parallel::cores;
use crate::base::tolerance::Tolerance;
use crate::catalog::{Catalog, Label, LabelKind, is_listed_video, quoted};
use crate::media::augment::{Masking, MixUp};
use crate::media::decode::ReadSettings;
use crate::media::sampling::{Frames, Sampler};
use crate::media::transform::Transform;

const MOST_THREADS: usize = 1024;
const MOST_COPIES: usize = 256;
const MOST_MASKS: usize = 256;

/// What a dataset loads.
#[derive(Clone)]
pub(crate) enum Videos {
    Catalog(Catalog),
    Requests(Vec<ClipRequest>),
}

/// What is said wins over the catalog's `loader` tables, those over the preset, and that over the defaults.
pub(crate) fn resolve(said: &Config, videos: &Videos, rank: Rank, has_hooks: bool) -> Result<Settings> {
    if let Videos::Catalog(catalog) = videos {
        LoaderTables::stored_with(catalog)?;
    }
    let mode = resolve_mode(said, videos)?;
    let is_training = mode == Mode::Training;
    let is_catalog = matches!(videos, Videos::Catalog(_));
    let config = over_tables(said, videos);
    let asks_for_mixup = config.mixup.is_some();
    let config = match config.preset {
        Some(preset) => over_preset(&config, preset, mode)?,
        None => config,
    };

    let buckets = config.buckets.clone().unwrap_or_default();
    let shuffles = config.shuffle.unwrap_or(is_training && is_catalog);
    let (catalog, requests) = match videos {
        Videos::Catalog(catalog) => (catalog.clone(), None),
        Videos::Requests(requests) => {
            let keeps_neighbours =
                !shuffles && !is_weighted(&config) && buckets.is_empty() && config.token_budget.is_none();
            Requests::new(requests, keeps_neighbours).map(|(catalog, requests)| (catalog, Some(requests)))?
        }
    };
    require!(!catalog.is_empty(), "the dataset has no videos");

    let views = config.views.clone().unwrap_or_else(|| default_views(&catalog));
    let packing = Packing::new(config.token_budget, config.patches)?;
    let frames = config.frames.clone().unwrap_or_else(|| match buckets.first() {
        Some(bucket) => Frames::strided(bucket.frames, 1),
        None if is_catalog => Frames::strided(16, 4),
        None => Frames::all(),
    });
    let transform = config.transform.clone().unwrap_or_default();
    let (shapes, video_names) = ShapeSettings {
        catalog: &catalog,
        requests: requests.as_ref(),
        views: &views,
        frames: &frames,
        frames_replace_windows: config.views.is_some() && (config.frames.is_some() || !buckets.is_empty()),
        transform: &transform,
        config: &config,
    }
    .shapes(
        &buckets,
        config.batch_size.unwrap_or(if config.token_budget.is_some() { Packing::MOST_ROWS } else { 1 }),
    )?;

    let box_fields = BoxFields::new(&catalog, config.box_fields.as_deref())?;
    let sampler = config.sampler.clone().unwrap_or(if is_training { Sampler::random(1) } else { Sampler::center() });
    let targets = targets(&config, &catalog, mode)?;
    // A request that fails is replaced only for one who has asked for training.
    let substitutes_failures = is_training && (is_catalog || config.mode.is_some());
    let workers = config.workers.unwrap_or_else(cores);
    require!((1..=MOST_THREADS).contains(&workers), "there must be from 1 to {MOST_THREADS} workers, not {workers}");
    require!(config.prefetch != Some(0), "prefetch must be at least 1");
    let copies = config.repeated_augmentation.unwrap_or(1);
    require!(
        (1..=MOST_COPIES).contains(&copies),
        "repeated_augmentation must be from 1 to {MOST_COPIES}, not {copies}"
    );

    let settings = Settings {
        mode,
        rank,
        seed: config.seed.unwrap_or(0),
        max_keyframe_shift: config.align_keyframes,
        fields: collated_fields(&config, &catalog, &box_fields)?,
        frame_fields: config.frame_fields.clone().unwrap_or_default().into(),
        keypoints: config.keypoints.clone().unwrap_or_default(),
        spectrograph: audio::spectrograph(config.log_mel, shapes[0].audio)?,
        order: order(&config, &catalog, mode, shuffles)?,
        drop_last: config.drop_last.unwrap_or(false),
        shuffle_buffer: match config.shuffle_buffer {
            Some(clips) => Amount::Fixed(clips),
            None if copies > 1 || !buckets.is_empty() || config.token_budget.is_some() => Amount::Fixed(0),
            None => Amount::ByPass,
        },
        substitutes_failures,
        needs_every_row: substitutes_failures
            || sampler.is_streaming()
            || is_training && (rank.world_size() > 1 || targets.mixup.is_some()),
        failure_budget: config.failure_budget.unwrap_or(Tolerance::Fraction(0.05)).validated()?,
        clip_tolerance: config.clip_tolerance.unwrap_or(Tolerance::Fraction(0.1)).validated()?,
        deadline: deadline(&config)?,
        checks_files: config.check_files.unwrap_or(catalog.len().saturating_mul(rank.world_size()) <= 1_000_000),
        workers,
        fetchers: (workers * 16).min(256),
        prefetch: config.prefetch.map_or(Amount::ByPass, Amount::Fixed),
        memory_budget: match config.memory_budget {
            Some(size) => size.0,
            None => machine::memory_for_one_rank(rank.world_size()) / 4,
        },
        read: ReadSettings {
            downmix: config.downmix.unwrap_or_default(),
            tone_map: config.tone_map.unwrap_or(true),
            limits: config.limits.unwrap_or_default(),
            cache_folder: config.index_cache.clone(),
            ..ReadSettings::default()
        },
        clip_cache: config.clip_cache.as_ref().and_then(CacheChoice::cache).cloned(),
        robot_cameras: video_names.iter().filter(|it| catalog.camera_windows(it).next().is_some()).cloned().collect(),
        catalog: catalog.clone(),
        requests,
        frames,
        transform,
        views,
        buckets,
        shapes,
        video_names,
        copies,
        box_fields,
        targets,
        sampler,
        packing,
    };
    slips::check(&settings, has_hooks, asks_for_mixup)?;
    Ok(settings)
}

pub(crate) fn resolve_mode(said: &Config, videos: &Videos) -> Result<Mode> {
    match (over_tables(said, videos).mode, videos) {
        (Some(mode), _) => Ok(mode),
        (None, Videos::Catalog(catalog)) => mode::of_splits(catalog),
        (None, Videos::Requests(_)) => Ok(Mode::Training),
    }
}

/// What is said, and what `datasets.toml` says where that is silent.
pub(crate) fn over_tables(said: &Config, videos: &Videos) -> Config {
    match videos {
        Videos::Catalog(catalog) => LoaderTables::config_of(catalog).overlaid(said),
        Videos::Requests(_) => said.clone(),
    }
}

/// The config, with what the preset says for the mode wherever that is silent.
fn over_preset(config: &Config, preset: Preset, mode: Mode) -> Result<Config> {
    require!(
        !config.transform.as_ref().is_some_and(Transform::gives_float_levels),
        "your transform replaces that of the preset {preset:?}, and does not normalise: add normalize({}), or \
         dtype(Kind::Uint8) for the levels from 0 to 255",
        preset.normalization().0
    );
    let is_training = mode == Mode::Training;
    let (frames, sampler, transform) = if is_training { preset.for_training() } else { preset.for_evaluation() };
    let mut recipe =
        Config { frames: Some(frames), sampler: Some(sampler), transform: Some(transform), ..Config::default() };
    if is_training && preset == Preset::VideoMae {
        recipe.repeated_augmentation = Some(2);
        recipe.mixup = Some(MixUp::default());
        recipe.label_smoothing = Some(0.1);
    }
    Ok(recipe.overlaid(config))
}

/// The cameras of all robots, or all the videos that entries list.
fn default_views(catalog: &Catalog) -> Vec<View> {
    let robots = catalog.first_entry_of_each_robot().into_iter().filter_map(|entry| catalog.robot_sample_of(entry));
    let cameras: IndexSet<&String> = robots.flat_map(|robot| &robot.cameras).map(|(name, _)| name).collect();
    let listed: Vec<&str> = catalog.video_names().into_iter().filter(|name| is_listed_video(name)).collect();
    match cameras.is_empty() && !listed.is_empty() {
        true => ["video"].into_iter().chain(listed).map(View::new).collect(),
        false => cameras.into_iter().map(View::new).collect(),
    }
}

/// Those that are named for it, or else the numeric ones of all robots. Also those that another setting shapes.
fn collated_fields(config: &Config, catalog: &Catalog, box_fields: &BoxFields) -> Result<Vec<CollatedField>> {
    let robots = catalog.first_entry_of_each_robot().into_iter().filter_map(|entry| catalog.robot_sample_of(entry));
    let mut names: IndexSet<&String> = match &config.collate_fields {
        Some(names) => names.iter().collect(),
        None => robots.flat_map(|robot| &robot.numeric_fields).collect(),
    };
    let all_keypoints = config.keypoints.as_deref().unwrap_or_default();
    for (number, keypoints) in all_keypoints.iter().enumerate() {
        let is_new = all_keypoints[..number].iter().all(|other| other.field != keypoints.field);
        require!(is_new, "the keypoints {} are given twice", quoted(&keypoints.field));
        keypoints.check(catalog)?;
        names.insert(&keypoints.field);
    }
    if config.normalize_fields.is_some() {
        catalog.check_statistics()?;
    }
    names.extend(config.normalize_fields.iter().flat_map(|scalings| scalings.keys()));

    let frame_fields = config.frame_fields.as_deref().unwrap_or_default();
    for name in frame_fields {
        check_has_field(catalog, name)?;
        require!(!box_fields.contains(name), "the field {} cannot be that of both frames and boxes", quoted(name));
    }
    let collated = |name: &String| {
        let rows = match (box_fields.contains(name), frame_fields.contains(name)) {
            (true, _) => FieldRows::Boxes,
            (_, true) => FieldRows::Frames,
            _ => FieldRows::Clip,
        };
        let keypoints = all_keypoints.iter().find(|keypoints| keypoints.field == *name);
        let scaling = config.normalize_fields.as_ref().and_then(|scalings| scalings.get(name).copied());
        CollatedField::new(catalog, name, rows, keypoints, scaling)
    };
    names.into_iter().map(collated).collect()
}

fn is_weighted(config: &Config) -> bool {
    let Config { class_balanced, weights, mix, epoch_length, .. } = config;
    *class_balanced == Some(true) || weights.is_some() || mix.is_some() || epoch_length.is_some()
}

fn has_classes(catalog: &Catalog) -> bool {
    matches!(catalog.label_kind(), LabelKind::Class | LabelKind::Classes)
}

fn deadline(config: &Config) -> Result<Duration> {
    // Longer than the five minutes for which the Hugging Face hub can refuse requests.
    let seconds = config.deadline.unwrap_or(360.0);
    require!(seconds > 0.0, "the deadline must be positive, not {seconds} s");
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn order(config: &Config, catalog: &Catalog, mode: Mode, shuffles: bool) -> Result<OrderRule> {
    let keeps_videos_on_rank = config.keep_videos_on_rank.unwrap_or(false);
    if !is_weighted(config) {
        return Ok(if shuffles { OrderRule::Shuffled { keeps_videos_on_rank } } else { OrderRule::Listed });
    }
    let by = match (&config.weights, config.class_balanced.unwrap_or(false)) {
        (Some(_), true) => return Err(Error::argument("give either weights or class_balanced, not both")),
        (Some(weights), false) => {
            require!(
                weights.len() == catalog.len(),
                "there are {} weights for {} videos",
                weights.len(),
                catalog.len()
            );
            Weighting::Given(weights.clone())
        }
        (None, true) => {
            require!(has_classes(catalog), "class_balanced needs videos with classes");
            Weighting::ClassBalanced
        }
        (None, false) => Weighting::Equal,
    };
    for weight in config.weights.iter().chain(&config.mix).flatten() {
        require!(weight.is_finite() && *weight >= 0.0, "a weight must be zero or positive, not {weight}");
    }
    if let Some(shares) = &config.mix {
        let origins = catalog.origin_count();
        require!(
            shares.len() == origins,
            "mix has {} weights, but the catalog is made of {origins}: give one for each that Catalog::concat joined",
            shares.len()
        );
    }
    require!(
        mode == Mode::Training,
        "evaluation, which is the default mode of a held-out split, takes every clip once, so it cannot be weighted: \
         weights, class_balanced, mix and epoch_length are for training"
    );
    require!(!keeps_videos_on_rank, "a weighted order draws from all videos, so it cannot keep them on their ranks");
    let visits = config.epoch_length.unwrap_or(catalog.len());
    require!(visits > 0 && u32::try_from(visits).is_ok(), "epoch_length must be from 1 to {}, not {visits}", u32::MAX);
    Ok(OrderRule::Weighted { by, mix: config.mix.clone(), visits })
}

/// Evaluation neither mixes nor smooths.
fn targets(config: &Config, catalog: &Catalog, mode: Mode) -> Result<Targets> {
    config.mixup.as_ref().map(MixUp::check).transpose()?;
    let amount = config.label_smoothing.unwrap_or(0.0);
    require!((0.0..=1.0).contains(&amount), "label_smoothing must be from 0 to 1, not {amount}");
    let is_training = mode == Mode::Training;
    let mixup = config.mixup.filter(|mixup| is_training && !mixup.is_off());
    let is_asked_for = config.mixup.is_some() || config.label_smoothing.is_some();
    // With both turned off, a preset also serves videos without classes.
    let is_soft = is_training && (mixup.is_some() || amount > 0.0 || is_asked_for && has_classes(catalog));
    // A clip without a class would leave its row, and its partner's, summing to less than 1.
    let lacks_class = |&entry: &usize| !matches!(catalog.label(entry), Label::Class(_) | Label::Classes(_));
    if is_soft && let Some(entry) = (0..catalog.len()).find(lacks_class) {
        let message = "mixup and label_smoothing, which the VideoMAE preset turns on, need videos with classes, but \
                       this has none: filter it out, or set mixup's probability and label_smoothing to 0";
        return Err(Error::argument(message).in_file(catalog.source(entry)));
    }
    let maskings = config.masks.clone().unwrap_or_default();
    require!(maskings.len() <= MOST_MASKS, "there can be at most {MOST_MASKS} masks");
    maskings.iter().try_for_each(Masking::check)?;
    Ok(Targets { mixup, smoothing: is_soft.then_some(amount), maskings })
}
