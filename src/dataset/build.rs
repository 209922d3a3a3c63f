//! Checks a builder's settings, and fills in the defaults.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tch::{Cuda, Device};

use super::budget::MemoryBudget;
use super::builder::{ClipDatasetBuilder, Videos};
use super::caching::Caching;
use super::collate::Collator;
use super::core::DatasetCore;
use super::count::Counter;
use super::loader::Loader;
use super::plan::{self, Output, Planner};
use super::readers::Readers;
use super::request::Requests;
use super::substitute::Substitutes;
use crate::buffer::Recycler;
use crate::catalog::{Catalog, LabelKind};
use crate::draws::Seed;
use crate::error::{Error, ErrorKind, Result, require};
use crate::limits::Limits;
use crate::parallel::cores;
use crate::sample::{Frames, Sampler};
use crate::schedule::{Order, Rank, SampleCounts, ScheduleSettings, Sequence, Weights};
use crate::settings::{FixedAudio, LoaderSettings, Mode};
use crate::tolerance::Tolerance;
use crate::transform::Filter;
use crate::workers::Pool;
use crate::{decode, machine};

/// The most clips that are loaded in one pass: enough for the usual ten views, and few enough to hold.
const CLIPS_IN_A_PASS: usize = 16;
const MOST_THREADS: usize = 1024;
const LARGEST_BATCH: usize = 1 << 20;

pub(super) fn build(builder: ClipDatasetBuilder) -> Result<DatasetCore> {
    let ClipDatasetBuilder { videos, settings, weights, rank, device, hook, check_files, mut read } = builder;
    let batch_size = settings.batch_size.unwrap_or(1);
    let workers = settings.workers.unwrap_or_else(cores);
    let failure_budget = settings.failure_budget.unwrap_or(Tolerance::Fraction(0.05)).validated()?;
    let clip_tolerance = settings.clip_tolerance.unwrap_or(Tolerance::Fraction(0.1)).validated()?;
    let deadline = checked_deadline(&settings)?;
    require!(
        (1..=LARGEST_BATCH).contains(&batch_size),
        "the batch size must be at least 1, and at most {LARGEST_BATCH}"
    );
    require!((1..=MOST_THREADS).contains(&workers), "there must be from 1 to {MOST_THREADS} workers, not {workers}");
    require!(settings.prefetch != Some(0), "prefetch must be at least 1");
    check_device(device)?;
    read.downmix = settings.downmix.unwrap_or_default();
    if let Some(folder) = &read.cache_folder {
        decode::create_cache_folder(folder)?;
    }

    let (planner, order) = planner_and_order(videos, &settings, weights, rank)?;
    check_batch_bytes(&planner, hook.is_some(), batch_size, &read.limits)?;
    let catalog = &planner.catalog;
    let checks_files = check_files.unwrap_or(catalog.len().saturating_mul(rank.world_size()) <= 1_000_000);
    let missing = if checks_files { catalog.missing() } else { Vec::new() };
    check_missing(catalog, &missing, failure_budget)?;

    let readers = Readers::new(read);
    let fetchers = if catalog.is_remote() { (workers * 16).min(256) } else { 0 };
    let counter = Counter { planner: &planner, readers: &readers, rank, deadline, threads: workers.max(fetchers) };
    let (counts, uncounted) = counter.count()?;
    let schedule = schedule_settings(&planner, &settings, counts, order, rank)?;
    let seed = settings.seed.unwrap_or(0);
    let sequence = Sequence::new(&schedule, Seed { seed, epoch: 0 });
    require!(!sequence.has_empty_rank(), "keep_videos_on_rank leaves a rank without any clip");

    // Some jobs beyond one for each worker, so that a slow one does not hold up the rest.
    let samples_ahead = (workers + workers.div_ceil(2)) * schedule.group_size as usize + fetchers;
    let batches_ahead = (samples_ahead.div_ceil(batch_size) + 1).max(3);
    // With a cache, the other workers get through many hits while one is in a pass.
    let prefetch = settings.prefetch.unwrap_or(batches_ahead * if settings.clip_cache.is_some() { 2 } else { 1 });
    let memory_bytes =
        settings.memory_budget.map_or_else(|| machine::memory_for_one_rank(rank.world_size()) / 4, |it| it.0);
    let samples_on_trust = (workers * schedule.group_size as usize + batch_size).saturating_add(schedule.spread);
    let memory = MemoryBudget::new(memory_bytes, sample_bytes(&planner), samples_on_trust);

    let downmix = readers.settings().downmix;
    let caching = settings.clip_cache.as_ref().map(|cache| Caching::new(cache, &planner, &schedule, seed, downmix));
    let collator = collator(&planner, hook.is_some(), device, prefetch);
    let substitutes = match &schedule.order {
        _ if planner.mode == Mode::Evaluation => Substitutes::None,
        Order::Weighted(weights) => Substitutes::Weighted(weights.clone()),
        _ => Substitutes::Uniform(catalog.len()),
    };
    Ok(DatasetCore {
        loader: Arc::new(Loader { planner, readers, caching, hook, substitutes, clip_tolerance, deadline, uncounted }),
        schedule,
        seed,
        collator,
        workers: Pool::new("tch-video", workers),
        fetchers: (fetchers > 0).then(|| Pool::new("tch-video-fetch", fetchers)),
        prefetch,
        memory,
        failure_budget,
        clip_count: sequence.share_len(rank.index()),
        missing,
        identity: OnceLock::new(),
    })
}

fn checked_deadline(settings: &LoaderSettings) -> Result<Duration> {
    let seconds = settings.deadline.unwrap_or(300.0);
    require!(seconds > 0.0, "the deadline must be positive, not {seconds} s");
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn planner_and_order(
    videos: Videos,
    settings: &LoaderSettings,
    weights: Option<Vec<f64>>,
    rank: Rank,
) -> Result<(Planner, Order)> {
    let is_training = settings.mode.unwrap_or_default() == Mode::Training;
    let is_balanced = settings.class_balanced == Some(true);
    let is_weighted = is_balanced || weights.is_some();
    let shuffles = settings.shuffle.unwrap_or(is_training && matches!(videos, Videos::Catalog(_)));
    let (catalog, requests) = match videos {
        Videos::Catalog(catalog) => (catalog, None),
        Videos::Requests(requests) => {
            let (catalog, requests) = Requests::new(requests, !shuffles && !is_weighted)?;
            (catalog, Some(requests))
        }
    };
    require!(!catalog.is_empty(), "the dataset has no videos");
    let keeps_videos_on_rank = settings.keep_videos_on_rank == Some(true);
    let shards = catalog.shards();
    let order = if is_weighted {
        let weights = video_weights(&catalog, is_balanced, weights)?;
        require!(is_training, "evaluation takes every clip once, so it cannot be weighted");
        require!(
            !keeps_videos_on_rank,
            "a weighted order draws from all videos, so it cannot keep them on their ranks"
        );
        Order::Weighted(weights)
    } else if !shuffles {
        Order::Listed
    } else if keeps_videos_on_rank && rank.world_size() > 1 {
        Order::ByRank(rank.world_size())
    } else if shards.iter().map(ExactSizeIterator::len).sum::<usize>() == catalog.len() {
        Order::ByShard(shards.into())
    } else {
        Order::Shuffled
    };
    Ok((planner(catalog, requests, settings)?, order))
}

fn video_weights(catalog: &Catalog, is_balanced: bool, given: Option<Vec<f64>>) -> Result<Weights> {
    if let Some(weights) = given {
        require!(!is_balanced, "give either weights or class_balanced, not both");
        require!(weights.len() == catalog.len(), "there are {} weights for {} videos", weights.len(), catalog.len());
        return Weights::new(weights);
    }
    let has_classes = matches!(catalog.label_kind(), LabelKind::Class | LabelKind::Classes);
    require!(has_classes, "class_balanced needs videos with classes");
    let labels = || (0..catalog.len()).map(|entry| catalog.label(entry));
    let mut class_sizes = vec![0.0; catalog.classes().len()];
    for label in labels() {
        for &class in label.classes() {
            class_sizes[class] += 1.0;
        }
    }
    Weights::new(labels().map(|label| label.classes().iter().map(|&class| 1.0 / class_sizes[class]).sum()))
}

fn planner(catalog: Catalog, requests: Option<Requests>, settings: &LoaderSettings) -> Result<Planner> {
    let mode = settings.mode.unwrap_or_default();
    let frames =
        settings.frames.clone().unwrap_or(if requests.is_some() { Frames::all() } else { Frames::strided(16, 4) });
    frames.check()?;
    let sampler =
        settings.sampler.clone().unwrap_or(if mode == Mode::Training { Sampler::random(1) } else { Sampler::center() });
    sampler.check(frames.length())?;
    if let Some(requests) = &requests {
        require!(sampler.clips_per_video() == Some(1), "each request is one clip, so the sampler must take one");
        let has_more_outputs = frames.slow_count().is_some() || frames.anchors().is_some();
        let names_frames = requests.details.iter().any(|details| details.frames.is_some());
        require!(
            !has_more_outputs || !names_frames,
            "requests for exact frames cannot have a slow pathway or anchor windows"
        );
    }
    let mut transform = settings.transform.clone().unwrap_or_default();
    transform.filter = transform.filter.or(frames.anchors().map(|_| Filter::Area));
    let outputs = plan::outputs(&frames, &transform, requests.as_ref())?;
    transform.check_crops()?;
    let audio = settings.audio;
    if let Some(audio) = audio {
        decode::check_sample_rate(audio.sample_rate)?;
        let seconds = audio.seconds;
        require!(seconds.is_finite() && audio.samples() > 0, "audio must have a positive length, not {seconds} s");
    }
    let max_keyframe_shift = settings.align_keyframes;
    if let Some(shift) = max_keyframe_shift {
        require!(shift >= 0.0, "the shift to a keyframe cannot be bounded by {shift} s");
    }
    Ok(Planner { catalog, requests, mode, frames, sampler, transform, outputs, max_keyframe_shift, audio })
}

fn schedule_settings(
    planner: &Planner,
    settings: &LoaderSettings,
    counts: SampleCounts,
    order: Order,
    rank: Rank,
) -> Result<ScheduleSettings> {
    require!(counts.total() > 0, "the sampler takes no clip from any video");
    require!(
        matches!(counts, SampleCounts::Same { .. }) || !matches!(order, Order::Weighted(_)),
        "a weighted order needs as many clips from every video"
    );
    let batch_size = settings.batch_size.unwrap_or(1);
    let group_size = (CLIPS_IN_A_PASS * planner.transform.crops()).min(counts.most() as usize);
    let spread = match order {
        Order::Listed => 0,
        _ if group_size == 1 => 0,
        _ => settings.shuffle_buffer.unwrap_or(group_size.min(8) * batch_size),
    };
    Ok(ScheduleSettings {
        counts,
        order,
        rank,
        is_balanced: planner.mode == Mode::Training,
        batch_size,
        drop_last: settings.drop_last.unwrap_or(false),
        group_size: group_size as u32,
        spread,
    })
}

fn collator(planner: &Planner, has_hook: bool, device: Device, prefetch: usize) -> Collator {
    // A hook may change any shape.
    let in_batch = |output: &Output| if has_hook { output.without_shape() } else { *output };
    Collator {
        outputs: planner.outputs.iter().map(in_batch).collect(),
        audio_samples: planner.audio.map(FixedAudio::samples),
        label_kind: planner.catalog.label_kind(),
        class_count: planner.catalog.classes().len(),
        device,
        // The consumer holds a batch or two beside those that are loaded ahead.
        recycler: Recycler::new(prefetch.saturating_add(2).saturating_mul(planner.outputs.len()), usize::MAX),
    }
}

/// `None` if it depends on the video.
fn sample_bytes(planner: &Planner) -> Option<usize> {
    let mut bytes = planner.audio.map_or(0, |audio| audio.samples() * size_of::<f32>());
    for output in &planner.outputs {
        bytes += output.shape?.iter().product::<usize>() * output.format.element.bytes();
    }
    Some(bytes)
}

fn check_batch_bytes(planner: &Planner, has_hook: bool, batch_size: usize, limits: &Limits) -> Result<()> {
    // A hook may shrink each sample before the batch is made.
    let samples = if has_hook { 1 } else { batch_size };
    for output in &planner.outputs {
        if let Some(shape) = output.shape {
            let factors = [&shape[..], &[samples, output.format.element.bytes()]].concat();
            limits.check_output(&factors, "use smaller batches")?;
        }
    }
    let audio_samples = planner.audio.map_or(0, FixedAudio::samples);
    limits.check_output(&[audio_samples, batch_size, size_of::<f32>()], "ask for less audio")
}

fn check_device(device: Device) -> Result<()> {
    let Device::Cuda(number) = device else { return Ok(()) };
    match Cuda::device_count() as usize {
        0 => Err(Error::new(
            ErrorKind::Unsupported,
            "CUDA is not available: there is no GPU, libtorch was built for the CPU only, or the linker dropped \
             libtorch_cuda, which the build.rs in tch-video's README prevents",
        )),
        count => {
            require!(number < count, "there is no CUDA device {number}: this machine has {count}");
            Ok(())
        }
    }
}

fn check_missing(catalog: &Catalog, missing: &[usize], budget: Tolerance) -> Result<()> {
    if budget.allows(missing.len(), catalog.len()) {
        return Ok(());
    }
    let names: Vec<String> =
        missing.iter().take(3).filter_map(|&entry| Some(catalog.get(entry)?.source().name())).collect();
    let message = format!(
        "{} of {} videos are missing, which exceeds the failure budget ({budget}); among them: {}",
        missing.len(),
        catalog.len(),
        names.join(", ")
    );
    Err(Error::new(ErrorKind::TooManyFaults, message))
}
