//! Checks a builder's settings, fills in the defaults, and counts the clips.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tch::{Cuda, Device};

use super::Parts;
use super::builder::{ClipDatasetBuilder, Videos};
use super::load::is_tolerable;
use super::readers::{IndexStore, Readers};
use super::recipe::Recipe;
use super::request::Requests;
use crate::catalog::{Catalog, LabelKind};
use crate::decode;
use crate::draws::Seed;
use crate::error::{Error, ErrorKind, Result, require};
use crate::interrupt::{Cancel, Scope};
use crate::parallel::{self, cores};
use crate::sample::{Counts, Extent, Frames, Order, Sampler, Schedule, Scheme};
use crate::settings::{LoaderSettings, Mode};
use crate::tolerance::Tolerance;
use crate::transform::Filter;

/// The most clips that are loaded in one pass: enough for the usual ten views, and few enough to hold.
const CLIPS_IN_A_PASS: usize = 16;
const MOST_THREADS: usize = 1024;

pub(super) fn assemble(builder: ClipDatasetBuilder) -> Result<Parts> {
    let ClipDatasetBuilder { videos, settings, weights, rank, device, hook, check_files, read } = builder;
    let (mode, batch_size) = (settings.mode.unwrap_or_default(), settings.batch_size.unwrap_or(1));
    let workers = settings.workers.unwrap_or_else(cores);
    let failure_budget = settings.failure_budget.unwrap_or(Tolerance::Fraction(0.05)).validated()?;
    require!((1..=1 << 20).contains(&batch_size), "the batch size must be at least 1, and at most {}", 1 << 20);
    require!((1..=MOST_THREADS).contains(&workers), "there must be from 1 to {MOST_THREADS} workers, not {workers}");
    require!(settings.prefetch != Some(0), "prefetch must be at least 1");
    check_device(device)?;
    read.cache_folder.as_deref().map(decode::create_cache_folder).transpose()?;

    let is_balanced = settings.class_balanced == Some(true);
    let shuffles = settings.shuffle.unwrap_or(mode == Mode::Training && matches!(videos, Videos::Catalog(_)));
    let is_listed = !shuffles && !is_balanced && weights.is_none();
    let (catalog, requests) = match videos {
        Videos::Catalog(catalog) => (catalog, None),
        Videos::Requests(requests) => {
            Requests::new(requests, is_listed).map(|(catalog, requests)| (catalog, Some(requests)))?
        }
    };
    require!(!catalog.is_empty(), "the dataset has no videos");
    let order = choose_order(&catalog, shuffles, is_balanced, weights)?;
    require!(
        mode == Mode::Training || !matches!(order, Order::Weighted(_)),
        "evaluation takes every clip once, so it cannot be weighted"
    );
    let checks_files = check_files.unwrap_or(catalog.len().saturating_mul(rank.world_size()) <= 1_000_000);
    let missing = if checks_files { catalog.missing() } else { Vec::new() };

    let mut recipe = Recipe { hook, device, ..make_recipe(catalog, requests, &settings)? };
    recipe.shapes = recipe.fixed_shapes().unwrap_or_default();
    for shape in recipe.shapes.iter().flatten() {
        read.limits.check_output(
            &[&shape[..], &[batch_size, recipe.format.element.bytes()]].concat(),
            "use smaller batches",
        )?;
    }
    read.limits
        .check_output(&[recipe.audio.map_or(0, |audio| audio.samples()), batch_size, 4], "ask for less audio")?;
    check_missing(&recipe.catalog, &missing, failure_budget)?;

    let (seed, indexes) = (settings.seed.unwrap_or(0), Arc::new(IndexStore::new(read)));
    let fetchers = if recipe.catalog.is_remote() { (workers * 16).min(256) } else { 0 };
    let counts = count_samples(&mut recipe, &indexes, workers.max(fetchers))?;
    require!(counts.total() > 0, "the sampler takes no clip from any video");
    let is_fixed = matches!(counts, Counts::Same { .. });
    require!(is_fixed || !matches!(order, Order::Weighted(_)), "a weighted order needs as many clips from every video");

    let group_size = (CLIPS_IN_A_PASS * recipe.transform.crops()).min(counts.most() as usize);
    let spread = if is_listed || group_size == 1 {
        0
    } else {
        settings.shuffle_buffer.unwrap_or(group_size.min(8) * batch_size)
    };
    let drop_last = settings.drop_last.unwrap_or(false);
    let scheme = Scheme {
        counts,
        order,
        rank,
        is_balanced: mode == Mode::Training,
        batch_size,
        drop_last,
        group_size: group_size as u32,
        spread,
    };
    let clip_count = Schedule::len_of(&scheme, Seed { seed, epoch: 0 });
    // Some jobs beyond one for each worker, so that a slow one does not hold up the rest.
    let clips_ahead = (workers + workers.div_ceil(2)) * group_size + fetchers;
    let prefetch = settings.prefetch.unwrap_or((clips_ahead.div_ceil(batch_size) + 1).max(3));
    let (recipe, fingerprint) = (Arc::new(recipe), OnceLock::new());
    Ok(Parts {
        recipe,
        scheme,
        indexes,
        seed,
        workers,
        fetchers,
        prefetch,
        failure_budget,
        clip_count,
        missing,
        fingerprint,
    })
}

fn make_recipe(catalog: Catalog, requests: Option<Requests>, settings: &LoaderSettings) -> Result<Recipe> {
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
    if let Some(audio) = settings.audio {
        decode::check_sample_rate(audio.sample_rate)?;
        require!(
            audio.seconds.is_finite() && audio.samples() > 0,
            "audio must have a positive length, not {} s",
            audio.seconds
        );
    }
    let (shift, deadline) = (settings.align_keyframes, settings.deadline.unwrap_or(300.0));
    require!(shift.is_none_or(|shift| shift >= 0.0), "the shift to a keyframe cannot be bounded by {shift:?} s");
    require!(deadline > 0.0, "the deadline must be positive, not {deadline} s");
    Ok(Recipe {
        catalog,
        requests,
        mode,
        frames,
        sampler,
        format: transform.checked_format()?,
        transform,
        shapes: Default::default(),
        max_keyframe_shift: shift,
        audio: settings.audio,
        hook: None,
        device: Device::Cpu,
        clip_tolerance: settings.clip_tolerance.unwrap_or(Tolerance::Fraction(0.1)).validated()?,
        deadline: Duration::try_from_secs_f64(deadline).unwrap_or(Duration::MAX),
        uncounted: HashMap::new(),
    })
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

fn choose_order(catalog: &Catalog, shuffles: bool, is_balanced: bool, weights: Option<Vec<f64>>) -> Result<Order> {
    if let Some(weights) = weights {
        require!(!is_balanced, "give either weights or class_balanced, not both");
        require!(weights.len() == catalog.len(), "there are {} weights for {} videos", weights.len(), catalog.len());
        return Order::weighted(weights);
    }
    if is_balanced {
        require!(
            matches!(catalog.label_kind(), LabelKind::Class | LabelKind::Classes),
            "class_balanced needs videos with classes"
        );
        let labels = || (0..catalog.len()).map(|entry| catalog.label(entry));
        let mut sizes = vec![0.0; catalog.classes().len()];
        labels().for_each(|label| label.classes().iter().for_each(|&class| sizes[class] += 1.0));
        return Order::weighted(labels().map(|label| label.classes().iter().map(|&class| 1.0 / sizes[class]).sum()));
    }
    let shards = catalog.shards();
    let is_sharded = shards.iter().map(ExactSizeIterator::len).sum::<usize>() == catalog.len();
    Ok(match shuffles {
        true if is_sharded => Order::ByShard(shards.into()),
        true => Order::Shuffled,
        false => Order::Listed,
    })
}

fn check_missing(catalog: &Catalog, missing: &[usize], budget: Tolerance) -> Result<()> {
    if budget.allows(missing.len(), catalog.len()) {
        return Ok(());
    }
    let names: Vec<String> =
        missing.iter().take(3).filter_map(|&entry| Some(catalog.get(entry)?.source().name())).collect();
    let (count, total, names) = (missing.len(), catalog.len(), names.join(", "));
    let message = format!(
        "{count} of {total} videos are missing, which exceeds the failure budget ({budget}); among them: {names}"
    );
    Err(Error::new(ErrorKind::TooManyFaults, message))
}

fn count_samples(recipe: &mut Recipe, indexes: &Arc<IndexStore>, threads: usize) -> Result<Counts> {
    let (crops, videos) = (recipe.transform.crops(), recipe.catalog.len());
    let varying = |clips: Vec<usize>| Counts::Varying(clips.into_iter().map(|clips| (clips * crops) as u32).collect());
    if let Some(requests) = recipe.requests.as_ref().filter(|requests| requests.run_starts.len() <= videos) {
        return Ok(varying(requests.run_starts.windows(2).map(|run| run[1] - run[0]).collect()));
    }
    if let Some(clips) = recipe.sampler.clips_per_video() {
        return Ok(Counts::Same { videos, each: (clips * crops) as u32 });
    }
    let readers = Readers::new(indexes.clone());
    let count = |number: usize| {
        let _scope = Scope::enter(&Cancel::default(), Some(recipe.deadline));
        let entry = recipe.catalog.get(number).ok_or_else(|| Error::argument("no such entry"))?;
        let reader = readers.take(entry.source())?;
        let extent = Extent::new(reader.index(), entry.segment());
        let starts = extent.and_then(|extent| recipe.starts(&extent, number, Seed::default(), 0, 0));
        starts.map(|starts| starts.len()).map_err(|error| error.in_file(entry.source()))
    };
    let mut clips = Vec::with_capacity(videos);
    for (number, counted) in parallel::map(videos, threads, count).into_iter().enumerate() {
        clips.push(match counted {
            Err(error) if is_tolerable(&error) => {
                recipe.uncounted.insert(number, error);
                1
            }
            counted => counted?,
        });
    }
    Ok(varying(clips))
}
