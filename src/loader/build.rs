//! Checks a builder's settings, and fills in the defaults.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tch::{Cuda, Device};

use super::box_fields::BoxFields;
use super::buckets;
use super::budget::MemoryBudget;
use super::builder::{ClipDatasetBuilder, Videos};
use super::caching::Caching;
use super::collate::{CollatedField, Collator, Labeling, Targets};
use super::core::DatasetCore;
use super::count::Counter;
use super::order::OrderSettings;
use super::plan::Planner;
use super::readers::Readers;
use super::request::Requests;
use super::slips;
use super::substitute::Substitutes;
use super::views::{ViewRule, ViewSettings, with_catalog_facts};
use super::worker::Loader;
use crate::base::buffer::Recycler;
use crate::base::draws::Seed;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::limits::Limits;
use crate::base::machine;
use crate::base::parallel::cores;
use crate::base::tolerance::Tolerance;
use crate::base::workers::Pool;
use crate::catalog::Catalog;
use crate::config::{CacheChoice, Config, FixedAudio, Mode};
use crate::loader::schedule::{Order, Rank, SampleCounts, Schedule, ScheduleSettings, Sequence};
use crate::media::decode;
use crate::media::sampling::{Bucket, Frames, Sampler};
use crate::media::transform::Transform;

/// The most clips that are loaded in one pass: enough for the usual ten views, and few enough to hold.
const CLIPS_IN_A_PASS: usize = 16;
const MOST_THREADS: usize = 1024;
const MOST_COPIES: usize = 256;
const LARGEST_BATCH: usize = 1 << 20;

pub(super) fn build(builder: ClipDatasetBuilder) -> Result<DatasetCore> {
    let mode = builder.resolved_mode()?;
    let ClipDatasetBuilder { videos, settings, rank, device, hooks } = builder;
    let is_training = mode == Mode::Training;
    let may_substitute = is_training && (settings.mode.is_some() || matches!(videos, Videos::Catalog(_)));
    let asks_for_mixup = settings.mixup.is_some();
    let settings = Config { mode: Some(mode), ..settings }.with_preset_applied()?;
    let buckets = settings.buckets.clone().unwrap_or_default();
    let batch_sizes = batch_sizes(&settings, &buckets)?;
    let workers = settings.workers.unwrap_or_else(cores);
    let failure_budget = settings.failure_budget.unwrap_or(Tolerance::Fraction(0.05)).validated()?;
    let clip_tolerance = settings.clip_tolerance.unwrap_or(Tolerance::Fraction(0.1)).validated()?;
    let deadline = checked_deadline(&settings)?;
    require!((1..=MOST_THREADS).contains(&workers), "there must be from 1 to {MOST_THREADS} workers, not {workers}");
    require!(settings.prefetch != Some(0), "prefetch must be at least 1");
    check_device(device)?;
    let read = decode::ReadSettings {
        downmix: settings.downmix.unwrap_or_default(),
        tone_map: settings.tone_map.unwrap_or(true),
        limits: settings.limits.unwrap_or_default(),
        cache_folder: settings.index_cache.clone(),
        ..Default::default()
    };
    if let Some(folder) = &read.cache_folder {
        decode::create_cache_folder(folder)?;
    }

    let shuffles = settings.shuffle.unwrap_or(is_training && matches!(videos, Videos::Catalog(_)));
    let is_weighted = settings.is_weighted();
    let (catalog, requests) = catalog_and_requests(videos, !shuffles && !is_weighted)?;
    let settings = with_catalog_facts(settings, &catalog)?;
    let ordering = OrderSettings { settings: &settings, shuffles };
    let frames = settings.frames.clone().unwrap_or_else(|| default_frames(requests.is_some(), &buckets));
    let transform = settings.transform.clone().unwrap_or_default();
    let mut planner = planner(catalog.clone(), requests, &settings, &frames, &transform)?;
    check_batch_bytes(&planner, !hooks.is_empty(), &batch_sizes, &read.limits)?;
    let checks_files = settings.check_files.unwrap_or(catalog.len().saturating_mul(rank.world_size()) <= 1_000_000);
    let is_shown = |video: &str| planner.video_names.iter().any(|name| name == video);
    let missing = if checks_files { catalog.missing_among(is_shown) } else { Vec::new() };
    check_missing(&planner, &missing, failure_budget)?;

    let readers = Readers::new(read);
    let fetchers = if catalog.is_remote() { (workers * 16).min(256) } else { 0 };
    let threads = workers.max(fetchers);
    let mut uncounted = HashMap::new();
    if !buckets.is_empty() {
        let (bucketing, unmeasured) =
            buckets::assign(&Counter { planner: &planner, readers: &readers, rank, deadline, threads }, &buckets)?;
        buckets::check_left_out(&catalog, &bucketing, &missing, failure_budget)?;
        planner.bucketing = Some(bucketing);
        uncounted = unmeasured;
    }
    let order = ordering.order(&planner, rank)?;
    let (counts, unopened) = Counter { planner: &planner, readers: &readers, rank, deadline, threads }.count()?;
    uncounted.extend(unopened);
    let schedule = schedule_settings(&planner, &settings, counts, order, rank)?;
    let seed = settings.seed.unwrap_or(0);
    let first_seed = Seed { seed, epoch: 0 };
    let has_empty_rank =
        matches!(schedule.order, Order::ByRank(_)) && Sequence::new(&schedule, first_seed).has_empty_rank();
    require!(!has_empty_rank, "keep_videos_on_rank leaves a rank without any clip");
    // Only its size is wanted, and spreading would sort the whole share.
    let first_epoch = Schedule::new(&ScheduleSettings { spread: 0, ..schedule.clone() }, first_seed);

    let smallest_batch = batch_sizes.iter().copied().min().unwrap_or(1);
    // Some jobs beyond one for each worker, so that a slow one does not hold up the rest.
    let samples_ahead = (workers + workers.div_ceil(2)) * schedule.group_size as usize + fetchers;
    let batches_ahead = (samples_ahead.div_ceil(smallest_batch) + 1).max(3);
    let clip_cache = settings.clip_cache.as_ref().and_then(CacheChoice::cache);
    // With a cache, the other workers get through many hits while one is in a pass.
    let prefetch = settings.prefetch.unwrap_or(batches_ahead * if clip_cache.is_some() { 2 } else { 1 });
    let memory_bytes =
        settings.memory_budget.map_or_else(|| machine::memory_for_one_rank(rank.world_size()) / 4, |it| it.0);
    let samples_on_trust = (workers * schedule.group_size as usize + smallest_batch).saturating_add(schedule.spread);
    let memory =
        MemoryBudget::new(memory_bytes, largest_batch_bytes(&planner, &batch_sizes), samples_on_trust / smallest_batch);

    let read = readers.settings();
    let caching = clip_cache.map(|cache| Caching::new(cache, &planner, &schedule, seed, read));
    let collator = collator(&planner, &settings, !hooks.is_empty(), device, prefetch)?;
    let substitutes = match may_substitute {
        true => substitutes(&planner, &schedule.order, settings.mix.is_some()),
        false => Substitutes::None,
    };
    let needs_every_row = may_substitute || is_training && (rank.world_size() > 1 || collator.targets.mixes());
    let left_out = buckets::left_out_on_rank(&schedule);
    let loader = Loader { planner, buckets, readers, caching, hooks, substitutes, clip_tolerance, deadline, uncounted };
    let core = DatasetCore {
        loader: Arc::new(loader),
        schedule,
        seed,
        collator,
        workers: Pool::new("tch-video", workers),
        fetchers: (fetchers > 0).then(|| Pool::new("tch-video-fetch", fetchers)),
        prefetch,
        memory,
        failure_budget,
        needs_every_row,
        left_out,
        clip_count: first_epoch.len(),
        batch_count: first_epoch.batch_count(),
        frames,
        transform,
        views: settings.views.clone().unwrap_or_default(),
        missing,
        identity: OnceLock::new(),
    };
    slips::check_batches(&core, asks_for_mixup)?;
    Ok(core)
}

fn checked_deadline(settings: &Config) -> Result<Duration> {
    // Longer than the five minutes for which the Hugging Face hub can refuse requests.
    let seconds = settings.deadline.unwrap_or(360.0);
    require!(seconds > 0.0, "the deadline must be positive, not {seconds} s");
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// One for each bucket, or just one.
fn batch_sizes(settings: &Config, buckets: &[Bucket]) -> Result<Vec<usize>> {
    Bucket::check_all(buckets)?;
    let sizes = match buckets {
        [] => vec![settings.batch_size.unwrap_or(1)],
        _ => buckets.iter().map(|bucket| bucket.batch_size).collect(),
    };
    require!(
        sizes.iter().all(|size| (1..=LARGEST_BATCH).contains(size)),
        "the batch size must be at least 1, and at most {LARGEST_BATCH}"
    );
    Ok(sizes)
}

fn catalog_and_requests(videos: Videos, joins_neighbours: bool) -> Result<(Catalog, Option<Requests>)> {
    let (catalog, requests) = match videos {
        Videos::Catalog(catalog) => (catalog, None),
        Videos::Requests(requests) => {
            let (catalog, requests) = Requests::new(requests, joins_neighbours)?;
            (catalog, Some(requests))
        }
    };
    require!(!catalog.is_empty(), "the dataset has no videos");
    Ok((catalog, requests))
}

fn default_frames(has_requests: bool, buckets: &[Bucket]) -> Frames {
    match buckets.first() {
        Some(bucket) => Frames::strided(bucket.frames, 1),
        None if has_requests => Frames::all(),
        None => Frames::strided(16, 4),
    }
}

/// Its videos are not yet in their buckets.
fn planner(
    catalog: Catalog,
    requests: Option<Requests>,
    settings: &Config,
    frames: &Frames,
    transform: &Transform,
) -> Result<Planner> {
    let views = settings.views.as_deref().unwrap_or_default();
    let views = ViewSettings { views, frames, transform, requests: requests.as_ref() };
    let video_names = views.video_names(&catalog)?;
    let shapes = match settings.buckets.as_deref().unwrap_or_default() {
        [] => vec![views.rules(&video_names, None)?],
        buckets => {
            require!(requests.is_none(), "buckets need a catalog, not requests");
            buckets.iter().map(|bucket| views.rules(&video_names, Some(bucket))).collect::<Result<_>>()?
        }
    };
    let mode = settings.mode.unwrap_or_default();
    let sampler =
        settings.sampler.clone().unwrap_or(if mode == Mode::Training { Sampler::random(1) } else { Sampler::center() });
    let planner = Planner {
        box_fields: BoxFields::new(&catalog, settings.box_fields.as_deref())?,
        catalog,
        requests,
        mode,
        sampler,
        shapes,
        bucketing: None,
        video_names,
        copies: settings.repeated_augmentation.unwrap_or(1),
        max_keyframe_shift: settings.align_keyframes,
        audio: settings.audio,
    };
    check_sampling(&planner)?;
    slips::check_clips_differ(&planner)?;
    slips::check_box_units(&planner.catalog)?;
    Ok(planner)
}

fn check_sampling(planner: &Planner) -> Result<()> {
    let Planner { sampler, copies, .. } = planner;
    sampler.check(planner.views_of_bucket(0)[0].frames.length())?;
    let takes_one_clip = sampler.clips_per_video() == Some(1);
    require!(planner.requests.is_none() || takes_one_clip, "each request is one clip, so the sampler must take one");
    require!((1..=MOST_COPIES).contains(copies), "repeated_augmentation must be from 1 to {MOST_COPIES}, not {copies}");
    for ViewRule { frames, has_own_moment, .. } in planner.all_views() {
        require!(
            !frames.needs_moment() || !has_own_moment && planner.catalog.has_moments(),
            "Frames::at_offsets counts from an entry's moment, so it needs Entry::with_moment, and no own_moment"
        );
        require!(
            !frames.has_speed_jitter() || sampler.clips_per_video().is_some(),
            "speed_jitter changes how many clips fit, so the sampler must take a fixed number"
        );
        require!(
            !frames.changes_timing() || planner.audio.is_none(),
            "audio is neither reversed nor sped up, so it would not match the frames: drop one of the two"
        );
    }
    if let Some(audio) = planner.audio {
        decode::check_sample_rate(audio.sample_rate)?;
        let seconds = audio.seconds;
        require!(seconds.is_finite() && audio.samples() > 0, "audio must have a positive length, not {seconds} s");
    }
    if let Some(shift) = planner.max_keyframe_shift {
        require!(shift >= 0.0, "the shift to a keyframe cannot be bounded by {shift} s");
    }
    Ok(())
}

fn schedule_settings(
    planner: &Planner,
    settings: &Config,
    counts: SampleCounts,
    order: Order,
    rank: Rank,
) -> Result<ScheduleSettings> {
    require!(counts.total() > 0, "the sampler takes no clip from any video");
    require!(
        matches!(counts, SampleCounts::Same { .. }) || !matches!(order, Order::Weighted(_)),
        "a weighted order needs as many clips from every video"
    );
    let visits = settings.epoch_length.unwrap_or(counts.videos());
    require!(visits > 0 && u32::try_from(visits).is_ok(), "epoch_length must be from 1 to {}, not {visits}", u32::MAX);
    let has_buckets = planner.bucketing.is_some();
    require!(
        !has_buckets || settings.shuffle_buffer.unwrap_or(0) == 0,
        "with buckets a video's clips stay together, so there can be no shuffle_buffer"
    );
    let batch_size = if has_buckets { 1 } else { settings.batch_size.unwrap_or(1) };
    let group_size = (CLIPS_IN_A_PASS * planner.samples_per_clip()).min(counts.most() as usize);
    let spread = match order {
        Order::Listed => 0,
        _ if group_size == 1 || has_buckets => 0,
        _ if planner.copies > 1 => settings.shuffle_buffer.unwrap_or(0),
        _ => settings.shuffle_buffer.unwrap_or(group_size.min(8) * batch_size),
    };
    Ok(ScheduleSettings {
        counts,
        order,
        visits,
        rank,
        is_balanced: planner.mode == Mode::Training,
        batch_size,
        buckets: planner.bucketing.clone(),
        drop_last: settings.drop_last.unwrap_or(false),
        group_size: group_size as u32,
        spread,
    })
}

fn substitutes(planner: &Planner, order: &Order, is_mixed: bool) -> Substitutes {
    let among_all = match order {
        Order::Weighted(weights) => Substitutes::Weighted(weights.clone()),
        _ => Substitutes::Uniform(planner.catalog.len()),
    };
    if planner.bucketing.is_none() && !is_mixed {
        return among_all;
    }
    // Those of its own bucket have a failed clip's shape, and those of its own dataset keep the proportions.
    let key = |entry| (planner.bucket_of(entry), is_mixed.then(|| planner.catalog.origin(entry)));
    among_all.by_group((0..planner.catalog.len()).map(key))
}

fn collator(planner: &Planner, settings: &Config, has_hook: bool, device: Device, prefetch: usize) -> Result<Collator> {
    let shapes = planner.shapes.clone();
    let tensors_in_a_batch: usize = shapes[0].iter().map(|view| view.outputs.len()).sum();
    let fields = settings
        .collate_fields
        .iter()
        .flatten()
        .map(|name| CollatedField::new(&planner.catalog, name, planner.box_fields.contains(name)));
    Ok(Collator {
        shapes,
        has_hook,
        audio_samples: planner.audio.map(FixedAudio::samples),
        labeling: Labeling::of(&planner.catalog),
        targets: Targets::new(planner, settings, has_hook)?,
        catalog: planner.catalog.clone(),
        fields: fields.collect::<Result<_>>()?,
        device,
        // The consumer holds a batch or two beside those that are loaded ahead.
        recycler: Recycler::new(prefetch.saturating_add(2).saturating_mul(tensors_in_a_batch), usize::MAX),
    })
}

/// `None` if it depends on the videos.
fn largest_batch_bytes(planner: &Planner, batch_sizes: &[usize]) -> Option<usize> {
    let audio_bytes = planner.audio.map_or(0, |audio| audio.samples() * size_of::<f32>());
    let mut largest = 0;
    for (views, &batch_size) in planner.shapes.iter().zip(batch_sizes) {
        let mut sample_bytes = audio_bytes * views.len();
        for output in views.iter().flat_map(|view| &view.outputs) {
            sample_bytes += output.shape?.iter().product::<usize>() * output.format.element.bytes();
        }
        largest = sample_bytes.saturating_mul(batch_size).max(largest);
    }
    Some(largest)
}

fn check_batch_bytes(planner: &Planner, has_hook: bool, batch_sizes: &[usize], limits: &Limits) -> Result<()> {
    let audio_samples = planner.audio.map_or(0, FixedAudio::samples);
    for (views, &batch_size) in planner.shapes.iter().zip(batch_sizes) {
        // A hook may shrink each sample before the batch is made.
        let samples = if has_hook { 1 } else { batch_size };
        for output in views.iter().flat_map(|view| &view.outputs) {
            if let Some(shape) = output.shape {
                let factors = [&shape[..], &[samples, output.format.element.bytes()]].concat();
                limits.check_output(&factors, "use smaller batches")?;
            }
        }
        limits.check_output(&[audio_samples, batch_size, size_of::<f32>()], "ask for less audio")?;
    }
    Ok(())
}

fn check_device(device: Device) -> Result<()> {
    let Device::Cuda(number) = device else { return Ok(()) };
    match Cuda::device_count() as usize {
        0 => Err(Error::new(
            ErrorKind::Unsupported,
            "CUDA is not available: there is no GPU, libtorch was built for the CPU only, or the linker dropped \
             libtorch_cuda, which the build.rs in tch-video's docs/setup.md prevents",
        )),
        count => {
            require!(number < count, "there is no CUDA device {number}: this machine has {count}");
            Ok(())
        }
    }
}

fn check_missing(planner: &Planner, missing: &[usize], budget: Tolerance) -> Result<()> {
    let catalog = &planner.catalog;
    if budget.allows(missing.len(), catalog.len()) {
        return Ok(());
    }
    let missing_file = |&entry: &usize| {
        let mut sources = planner.sources(entry).into_iter().flatten().map(|(source, _)| source);
        let absent = sources.find(|source| source.path().is_some_and(|path| !path.exists()));
        absent.unwrap_or_else(|| catalog.source(entry)).name()
    };
    let names: Vec<String> = missing.iter().take(3).map(missing_file).collect();
    let message = format!(
        "{} of {} videos are missing, which exceeds the failure budget ({budget}); among them: {}",
        missing.len(),
        catalog.len(),
        names.join(", ")
    );
    Err(Error::new(ErrorKind::TooManyFaults, message))
}
