//! What keeps the loader from using many cores. All sections but `curve` show that on a machine with few.

mod support;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use tch_video::{
    Bucket, Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Entry, Frames, KINETICS, Label, LogMel, Masking,
    MixUp, PixelBudget, Rank, Sampler, Stats, Tolerance, Transform, View,
};

use self::support::{process_cpu_time, thread_cpu_time};

const MANY_WORKERS: usize = 64;
const AMPLE_CACHE: u64 = 16 << 30;

/// A name, and the dataset that uses the feature.
type Feature = (&'static str, fn(&Bench) -> Result<ClipDatasetBuilder>);

const FEATURES: &[Feature] = &[
    ("plain", Bench::usual),
    ("hook", |bench| Ok(bench.usual()?.hook(|_| Ok(())))),
    ("mixup", |bench| Ok(bench.usual()?.mixup(MixUp::default()))),
    ("masks", |bench| Ok(bench.usual()?.masks([Masking::tube(0.9)]))),
    ("fields", |bench| Ok(bench.with_entries(|entry| entry.with_field("score", 0.5))?.collate_fields(["score"]))),
    ("audio", |bench| Ok(bench.usual()?.audio(2.0, 16_000))),
    ("views", |bench| Ok(bench.usual()?.views([View::new("query"), View::new("key")]))),
    ("lengths", |bench| Ok(bench.usual()?.frames(Frames::video_llm(1.0, 4, 16)))),
    ("buckets", |bench| {
        Ok(bench.of_videos(bench.clips, |entry| entry)?.buckets([Bucket::new(17, 224, 8), Bucket::new(9, 224, 16)]))
    }),
    ("labels", Bench::labels),
    ("keypoints", |bench| {
        Ok(bench.with_entries(|it| it.with_field("pose", [[90.0, 80.0]; 17]))?.keypoints("pose", []))
    }),
    ("tokens", Bench::tokens),
    ("patches", |bench| Ok(bench.tokens()?.patches(14, 2, 2))),
    ("log-mel", |bench| Ok(bench.usual()?.clip_audio(16_000).log_mel(LogMel::new(80, 400, 160)))),
    #[cfg(feature = "parquet")]
    ("robots", Bench::robots),
    ("streams", |bench| {
        Ok(for_classifying(bench.of_videos(bench.clips / 3, |entry| entry)?).sampler(Sampler::streaming()))
    }),
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// For each feature, the share of CPU time on the thread that takes the batches
    Serial,
    /// How busy 64 workers are when one clip in sixteen takes ten times as long
    Busy,
    /// The share of CPU time under locks, with 64 workers
    Locks,
    /// The time to a rank's first batch, with buckets and 1,024 ranks
    Start,
    /// Clips per second, from one worker to all cores
    Curve,
}

#[derive(Parser)]
struct Arguments {
    /// [default: all]
    sections: Vec<Section>,
    /// A folder of videos [default: generated ones]
    #[arg(long)]
    videos: Option<PathBuf>,
    /// The features that `serial` tries, between commas [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// The least time for each figure
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Clips in an epoch [default: 48, or 4 for each core if that is more]
    #[arg(long)]
    clips: Option<usize>,
    /// Of a run with a clip cache
    #[arg(long, default_value_t = 6)]
    epochs: u64,
    /// Of the catalog in `start`
    #[arg(long, default_value_t = 10_000_000)]
    entries: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    arguments: Arguments,
    videos: Vec<PathBuf>,
    clips: usize,
    cache: tempfile::TempDir,
}

/// What some runs took.
#[derive(Default)]
struct Cost {
    stats: Stats,
    wall: Duration,
    cpu: Duration,
    consumer_cpu: Duration,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let features: Vec<&str> = FEATURES.iter().map(|(name, _)| *name).collect();
    ensure!(arguments.only.iter().all(|name| features.contains(&name.as_str())), "the features are {features:?}");
    let bench = Bench {
        videos: support::videos(arguments.videos.as_deref())?,
        clips: arguments.clips.unwrap_or((4 * cores()).max(48)),
        cache: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
        arguments,
    };
    let chosen = &bench.arguments.sections;
    for section in Section::value_variants().iter().filter(|section| chosen.is_empty() || chosen.contains(section)) {
        match section {
            Section::Serial => bench.serial(),
            Section::Busy => bench.busy(),
            Section::Locks => bench.locks(),
            Section::Start => bench.start(),
            Section::Curve => bench.curve(),
        }?;
    }
    Ok(())
}

impl Bench {
    fn usual(&self) -> Result<ClipDatasetBuilder> {
        self.with_entries(|entry| entry)
    }

    /// The usual training job, on entries that have been added to.
    fn with_entries(&self, add_to: impl Fn(Entry) -> Entry) -> Result<ClipDatasetBuilder> {
        self.of_videos(self.clips, add_to).map(for_classifying)
    }

    fn of_videos(&self, count: usize, add_to: impl Fn(Entry) -> Entry) -> Result<ClipDatasetBuilder> {
        let rows = self.videos.iter().cycle().take(count.max(1)).zip(0..);
        let entries = rows.map(|(video, row)| add_to(Entry::new(video).with_label(Label::Class(row % 2))));
        Ok(ClipDataset::builder(Catalog::from_entries(entries)?).failure_budget(Tolerance::Strict))
    }

    /// Of a generated video, since the masks must fit it.
    fn labels(&self) -> Result<ClipDatasetBuilder> {
        let masks = support::generated("masks.mkv", "-f lavfi -i testsrc2=s=340x256:r=30:d=3 -pix_fmt gray -c:v png")?;
        let entry = Entry::new(support::footage("340x256", 3)?).with_video("mask", masks, 0.0);
        Ok(for_classifying(ClipDataset::builder(Catalog::from_entries(vec![entry; self.clips])?))
            .views([View::new("rgb"), View::new("mask").labels_for("rgb")])
            .failure_budget(Tolerance::Strict))
    }

    /// About eight clips fit the budget.
    fn tokens(&self) -> Result<ClipDatasetBuilder> {
        let transform = Transform::new().pixel_budget(PixelBudget::new(28, 50_176..=100_352)).normalize(KINETICS);
        let builder = self.of_videos(self.clips, |entry| entry)?;
        Ok(builder.frames(Frames::video_llm(1.0, 4, 16)).transform(transform).token_budget(4800))
    }

    /// The tests' three cameras, at the size that robots record.
    #[cfg(feature = "parquet")]
    fn robots(&self) -> Result<ClipDatasetBuilder> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/lerobot/v3.0");
        let rows = Catalog::from_lerobot(folder, &tch_video::LeRobotOptions::new())?;
        Ok(ClipDataset::builder(Catalog::concat(vec![&rows; self.clips.div_ceil(rows.len())])?)
            .mode(tch_video::Mode::Training)
            .transform(Transform::new().resize((640, 480)).normalize(KINETICS))
            .normalize_fields(["observation.state", "action"].map(|name| (name, tch_video::Scaling::MeanStd)))
            .batch_size(8)
            .failure_budget(Tolerance::Strict))
    }

    /// With a clip cache that holds the whole run.
    fn warmed(&self, builder: ClipDatasetBuilder) -> Result<ClipDataset> {
        let dataset = builder.clip_cache(self.cache_in(self.cache.path(), AMPLE_CACHE)).build()?;
        Cost::default().add_run(&dataset, self.arguments.epochs)?;
        Ok(dataset)
    }

    fn cache_in(&self, folder: &Path, bytes: u64) -> ClipCache {
        ClipCache::new(folder, bytes).epochs(self.arguments.epochs)
    }

    fn measure(&self, dataset: &ClipDataset, epochs: u64) -> Result<Cost> {
        let mut cost = Cost::default();
        while cost.wall.as_secs_f64() <= self.arguments.seconds {
            cost.add_run(dataset, epochs)?;
        }
        Ok(cost)
    }

    /// Work on that thread cannot be shared, so its share bounds the speed-up. A warm cache makes it the largest.
    fn serial(&self) -> Result<()> {
        let only = &self.arguments.only;
        for (name, builder) in FEATURES.iter().filter(|(name, _)| only.is_empty() || only.iter().any(|it| it == name)) {
            let cost = self.measure(&self.warmed(builder(self)?)?, self.arguments.epochs)?;
            let share = cost.consumer_cpu.div_duration_f64(cost.cpu);
            let for_a_clip = cost.consumer_cpu.as_secs_f64() * 1e6 / cost.stats.clips as f64;
            println!(
                "serial\t{name}\t{:.2}% of CPU time, {for_a_clip:.0} µs a clip, which allows {:.0} cores",
                100.0 * share,
                1.0 / share
            );
        }
        Ok(())
    }

    /// A hook that sleeps stands in for a core of the worker's own.
    fn busy(&self) -> Result<()> {
        let video = support::footage("64x36", 1)?;
        let builder = ClipDataset::builder(Catalog::from_entries((0..1024).map(|_| Entry::new(&video)))?)
            .frames(Frames::strided(1, 1))
            .batch_size(8)
            .workers(MANY_WORKERS);
        for (name, [usual, longest]) in [("clips alike", [200, 200]), ("one in 16 ten times as long", [128, 1280])] {
            // The start and the end of a run are left out.
            let from = Instant::now() + Duration::from_secs(2);
            let until = from + Duration::from_secs_f64(2.0 * self.arguments.seconds);
            let microseconds_busy = Arc::new(AtomicU64::new(0));
            let total = microseconds_busy.clone();
            let sleeping = builder.clone().hook(move |sample| {
                let work = Duration::from_millis(if sample.info.video_id % 16 == 0 { longest } else { usual });
                let now = Instant::now();
                let counted = (now + work).min(until).saturating_duration_since(now.max(from));
                total.fetch_add(counted.as_micros() as u64, Ordering::Relaxed);
                std::thread::sleep(work);
                Ok(())
            });
            let dataset = sleeping.build()?;
            let mut batches = dataset.epochs(0..1000).flatten().take_while(|_| Instant::now() < until);
            batches.try_for_each(|batch| batch.map(drop))?;
            let busy = Duration::from_micros(microseconds_busy.load(Ordering::Relaxed));
            let share = busy.div_duration_f64(until - from) / MANY_WORKERS as f64;
            println!("busy\t{name}\t{:.0}% of {MANY_WORKERS} workers' time", 100.0 * share);
        }
        Ok(())
    }

    fn locks(&self) -> Result<()> {
        /// A clip takes up to 2.4 MB, so this holds a few epochs, and entries are written and deleted throughout.
        const TIGHT_CACHE_FOR_A_CLIP: u64 = 6 << 20;
        let builder = self.usual()?.workers(MANY_WORKERS);
        let report = |name: &str, cost: Cost| {
            let share = cost.stats.locked.div_duration_f64(cost.cpu);
            let for_a_clip = cost.stats.locked.as_secs_f64() * 1e6 / cost.stats.clips as f64;
            println!("locks\t{name}\t{:.3}% of CPU time, {for_a_clip:.1} µs a clip", 100.0 * share);
        };
        report("no cache", self.measure(&builder.clone().build()?, self.arguments.epochs)?);
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let tight = self.cache_in(folder.path(), TIGHT_CACHE_FOR_A_CLIP * self.clips as u64);
        report("tight cache", self.measure(&builder.clone().clip_cache(tight).build()?, self.arguments.epochs)?);
        report("warm cache", self.measure(&self.warmed(builder)?, self.arguments.epochs)?);
        Ok(())
    }

    fn start(&self) -> Result<()> {
        let kind = |(width, height): (i64, i64)| -> Result<Entry> {
            let entry = Entry::new(support::footage(&format!("{width}x{height}"), 1)?);
            Ok(entry.with_field("width", width).with_field("height", height).with_field("num_frames", 30))
        };
        let kinds = [kind((64, 36))?, kind((64, 36))?, kind((36, 64))?, kind((48, 48))?];
        let catalog = Catalog::from_entries(kinds.iter().cycle().take(self.arguments.entries).cloned())?;
        let opened = Instant::now();
        let dataset = ClipDataset::builder(catalog)
            .buckets([Bucket::new(9, (64, 36), 8), Bucket::new(9, (36, 64), 8), Bucket::new(17, (48, 48), 4)])
            .rank(Rank::new(1023, 1024)?)
            .failure_budget(Tolerance::Strict)
            .build()?;
        let built = opened.elapsed().as_secs_f64();
        let mut epoch = dataset.epoch(0);
        epoch.next().context("the rank has no batch")??;
        let first_batch = opened.elapsed().as_secs_f64();
        let entries = self.arguments.entries;
        println!("start\t{entries} entries\t{first_batch:.2} s to the first batch, {built:.2} s of them in build");
        Ok(())
    }

    fn curve(&self) -> Result<()> {
        let doublings = (0..).map(|power| 1 << power).take_while(|&workers| workers < cores());
        let mut rates_of_one = None;
        for workers in doublings.chain([cores()]) {
            let builder = self.usual()?.workers(workers);
            let decoding = self.measure(&builder.clone().build()?, 2)?.rate();
            let cached = self.measure(&self.warmed(builder)?, self.arguments.epochs)?.rate();
            let (decoding_of_one, cached_of_one) = *rates_of_one.get_or_insert((decoding, cached));
            println!(
                "curve\t{workers} workers\t{decoding:.0} clips/s ({:.2}x), with a warm cache {cached:.0} ({:.2}x)",
                decoding / decoding_of_one,
                cached / cached_of_one
            );
        }
        Ok(())
    }
}

impl Cost {
    fn add_run(&mut self, dataset: &ClipDataset, epochs: u64) -> Result<()> {
        let started = Instant::now();
        let cpu_before = process_cpu_time();
        let consumer_cpu_before = thread_cpu_time();
        for mut epoch in dataset.epochs(0..epochs) {
            epoch.try_for_each(|batch| batch.map(drop))?;
            self.stats += epoch.stats();
        }
        self.consumer_cpu += thread_cpu_time() - consumer_cpu_before;
        self.cpu += process_cpu_time() - cpu_before;
        self.wall += started.elapsed();
        Ok(())
    }

    fn rate(&self) -> f64 {
        self.stats.clips as f64 / self.wall.as_secs_f64()
    }
}

fn for_classifying(builder: ClipDatasetBuilder) -> ClipDatasetBuilder {
    let transform = Transform::new().random_resized_crop(224).random_flip(0.5).normalize(KINETICS);
    builder.frames(Frames::strided(16, 4)).transform(transform).batch_size(8)
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
