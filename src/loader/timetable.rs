//! What the settings and the videos' measures come to: the schedule of any epoch, and what stands in for a failure.

use std::sync::{Arc, OnceLock};

use super::measure::Measures;
use super::run::Run;
use super::schedule::{Batching, Bucketing, Leg, Order, SampleCounts, Schedule, ScheduleSettings, Sequence, Weights};
use super::substitute::Substitutes;
use crate::base::draws::Seed;
use crate::base::error::{Result, require};
use crate::catalog::Catalog;
use crate::config::{Amount, Mode, OrderRule, Settings, Weighting};

/// The most clips that are loaded in one pass: enough for the usual ten views, and few enough to hold.
const CLIPS_IN_A_PASS: usize = 16;

pub(super) struct Timetable {
    pub measures: Measures,
    pub schedule: ScheduleSettings,
    /// These are computed on first use, since each goes through the whole catalog.
    substitutes: OnceLock<Substitutes>,
    run: OnceLock<Run>,
    first_epoch: OnceLock<Arc<Schedule>>,
}

impl Timetable {
    /// `began_on` is the number of ranks that the epoch began on, which may have decided its order.
    pub fn new(settings: &Settings, measures: Measures, began_on: usize) -> Result<Self> {
        let buckets = measures.buckets.clone().map(Bucketing);
        let counts = sample_counts(settings, &measures);
        require!(counts.total() > 0, "the sampler takes no clip from any video");
        let order = order(settings, buckets.as_ref(), began_on)?;
        let batch_sizes = settings.batch_sizes();
        let batching = match settings.token_budget().zip(measures.tokens.clone()) {
            Some((budget, counts)) => Batching::Tokens { budget, counts },
            None if settings.sampler.is_streaming() => {
                Batching::Streams { samples_per_clip: settings.samples_per_clip() as u32 }
            }
            None => Batching::Even,
        };
        let group_size = match batching {
            Batching::Streams { .. } => 1,
            _ => (CLIPS_IN_A_PASS * settings.samples_per_clip()).min(counts.most() as usize),
        };
        let schedule = ScheduleSettings {
            visits: if let OrderRule::Weighted { visits, .. } = settings.order { visits } else { counts.videos() },
            spread: match settings.shuffle_buffer {
                _ if group_size == 1 || matches!(order, Order::Listed) => 0,
                Amount::Fixed(samples) => samples,
                Amount::ByPass => group_size.min(8) * batch_sizes[0],
            },
            counts,
            order,
            rank: settings.rank,
            is_balanced: settings.mode == Mode::Training,
            batch_sizes,
            buckets,
            batching,
            drop_last: settings.drop_last,
            group_size: group_size as u32,
        };
        if matches!(schedule.order, Order::ByRank(_)) {
            let first_epoch = Sequence::new(&schedule, Seed { seed: settings.seed, epoch: 0 });
            require!(!first_epoch.has_empty_rank(), "keep_videos_on_rank leaves a rank without any clip");
        }
        Ok(Self {
            measures,
            schedule,
            substitutes: OnceLock::new(),
            run: OnceLock::new(),
            first_epoch: OnceLock::new(),
        })
    }

    /// That of epoch 0 is kept, since `build` needs it too.
    pub fn epoch(&self, seed: Seed, earlier: &[Leg]) -> Arc<Schedule> {
        let new = || Arc::new(Schedule::new(&self.schedule, seed, earlier));
        if seed.epoch == 0 && earlier.is_empty() && self.schedule.is_dealt() {
            self.first_epoch.get_or_init(new).clone()
        } else {
            new()
        }
    }

    /// This rank's clips and batches in epoch 0.
    pub fn first_counts(&self, seed: u64) -> (usize, usize) {
        let seed = Seed { seed, epoch: 0 };
        // Spreading would sort the whole share, and changes neither.
        let unspread = || Schedule::new(&ScheduleSettings { spread: 0, ..self.schedule.clone() }, seed, &[]).into();
        let schedule = if self.schedule.is_dealt() { self.epoch(seed, &[]) } else { unspread() };
        (schedule.len(), schedule.batch_count())
    }

    pub fn substitutes(&self, settings: &Settings) -> &Substitutes {
        self.substitutes.get_or_init(|| substitutes(settings, &self.schedule))
    }

    pub fn run(&self, settings: &Settings) -> &Run {
        self.run.get_or_init(|| Run::new(settings, &self.schedule, &self.measures))
    }

    /// This rank's part of the videos that fill no bucket, each with its number of clips, so that reports add up.
    /// A weighted order never plans to draw them.
    pub fn left_out(&self) -> impl Iterator<Item = (usize, usize)> {
        let ScheduleSettings { buckets, order, rank, counts, .. } = &self.schedule;
        let left_out =
            buckets.iter().filter(move |_| !matches!(order, Order::Weighted(_))).flat_map(Bucketing::left_out);
        left_out.skip(rank.index()).step_by(rank.world_size()).map(|video| (video, counts.of(video).max(1) as usize))
    }
}

fn sample_counts(settings: &Settings, measures: &Measures) -> SampleCounts {
    let samples = |clips: usize| (clips * settings.samples_per_clip()) as u32;
    if let Some(requests) = settings.requests.as_ref().filter(|requests| requests.has_runs()) {
        return SampleCounts::Varying(requests.run_starts.windows(2).map(|run| samples(run[1] - run[0])).collect());
    }
    match &measures.clips {
        Some(clips) => SampleCounts::Varying(clips.iter().map(|&clips| samples(clips as usize)).collect()),
        None => {
            let each = samples(settings.sampler.clips_per_video().unwrap_or(1));
            SampleCounts::Same { videos: settings.catalog.len(), each }
        }
    }
}

fn order(settings: &Settings, buckets: Option<&Bucketing>, world_size: usize) -> Result<Order> {
    let catalog = &settings.catalog;
    Ok(match &settings.order {
        OrderRule::Listed => Order::Listed,
        OrderRule::Shuffled { keeps_videos_on_rank: true } if world_size > 1 => Order::ByRank(world_size),
        OrderRule::Shuffled { .. } => {
            let shards = catalog.shards();
            let is_all_shards = shards.iter().map(ExactSizeIterator::len).sum::<usize>() == catalog.len();
            if is_all_shards { Order::ByShard(shards.into()) } else { Order::Shuffled }
        }
        OrderRule::Weighted { by, mix, .. } => {
            let mut weights =
                if let Weighting::Given(weights) = by { weights.clone() } else { vec![1.0; catalog.len()] };
            buckets.into_iter().flat_map(Bucketing::left_out).for_each(|entry| weights[entry] = 0.0);
            if matches!(by, Weighting::ClassBalanced) {
                balance_classes(&mut weights, catalog);
            }
            if let Some(shares) = mix {
                mix_origins(&mut weights, catalog, shares)?;
            }
            Order::Weighted(Weights::new(weights)?)
        }
    })
}

/// The weights come as 1, or as 0 for a video that is left out.
fn balance_classes(weights: &mut [f64], catalog: &Catalog) {
    let mut class_sizes = vec![0.0; catalog.classes().len()];
    for (entry, weight) in weights.iter().enumerate() {
        for &class in catalog.label(entry).classes() {
            class_sizes[class] += weight;
        }
    }
    for (entry, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        *weight = catalog.label(entry).classes().iter().map(|&class| 1.0 / class_sizes[class]).sum();
    }
}

/// Scales the weights of each origin so that they sum to its share.
fn mix_origins(weights: &mut [f64], catalog: &Catalog, shares: &[f64]) -> Result<()> {
    let mut totals = vec![0.0; shares.len()];
    for (entry, weight) in weights.iter().enumerate() {
        totals[catalog.origin(entry)] += weight;
    }
    for (origin, (share, total)) in shares.iter().zip(&totals).enumerate() {
        require!(*share == 0.0 || *total > 0.0, "mix gives dataset {origin} a weight, but it has no video to draw");
    }
    for (entry, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let origin = catalog.origin(entry);
        *weight *= shares[origin] / totals[origin];
    }
    Ok(())
}

fn substitutes(settings: &Settings, schedule: &ScheduleSettings) -> Substitutes {
    let among_all = match &schedule.order {
        _ if settings.sampler.is_streaming() => return Substitutes::Blank,
        _ if !settings.substitutes_failures => return Substitutes::None,
        Order::Weighted(weights) => Substitutes::Weighted(weights.clone()),
        _ => Substitutes::Uniform(settings.catalog.len()),
    };
    if let Batching::Tokens { counts, .. } = &schedule.batching {
        return among_all.no_larger(counts.clone());
    }
    let is_mixed = matches!(settings.order, OrderRule::Weighted { mix: Some(_), .. });
    if schedule.buckets.is_none() && !is_mixed {
        return among_all;
    }
    // Those of its own bucket have a failed clip's shape, and those of its own dataset keep the proportions.
    let key = |entry| (schedule.bucket_of(entry), is_mixed.then(|| settings.catalog.origin(entry)));
    among_all.by_group((0..settings.catalog.len()).map(key))
}
