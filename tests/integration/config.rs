//! Loader settings, read and written.

use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use tch::Kind;
use tch_video::*;

type Change<T> = fn(T, &mut ChaCha8Rng) -> T;

fn builder() -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::from_entries([Entry::new("tests/corpus/files/h264_baseline.mp4")]).unwrap())
}

/// After up to `most` of the changes.
fn changed<T>(start: T, changes: &[Change<T>], most: usize, random: &mut ChaCha8Rng) -> T {
    let chosen: Vec<_> = (0..random.random_range(0..=most)).map(|_| changes.choose(random).unwrap()).collect();
    chosen.into_iter().fold(start, |value, change| change(value, random))
}

fn any_size(random: &mut ChaCha8Rng) -> (usize, usize) {
    (random.random_range(7..10), random.random_range(7..10))
}

fn any_frames(random: &mut ChaCha8Rng) -> Frames {
    let count = random.random_range(4..9);
    let rules = [
        Frames::strided(count, 3).speed_jitter(0.5..=1.0 + random.random::<f64>()),
        Frames::at_fps(count, 12.5).slow_pathway(2),
        Frames::all(),
        Frames::uniform(count).within(1.0 + random.random::<f64>()),
        Frames::segments(count),
        Frames::keyframes(count),
        Frames::video_llm(2.0, 2, count),
        Frames::anchor_windows(AnchorWindows::new(count, 3, 2)),
        Frames::at_offsets([-0.1, random.random()]),
    ];
    let changes: &[Change<Frames>] =
        &[|it, random| it.random_reverse(random.random()), |it, _| it.when_short(ShortVideo::Loop)];
    changed(rules.choose(random).unwrap().clone(), changes, 2, random)
}

fn any_sampler(random: &mut ChaCha8Rng) -> Sampler {
    let tiled = Sampler::tiled().stride(1.0 + random.random::<f64>()).backpad(random.random());
    let all =
        [Sampler::random(2), Sampler::evenly(3), Sampler::center(), Sampler::whole_video(), Sampler::tiled(), tiled];
    all.choose(random).unwrap().clone()
}

fn any_transform(random: &mut ChaCha8Rng) -> Transform {
    let only_once: &[Change<Transform>] =
        &[|it, random| it.three_crop(any_size(random)), |it, random| it.color_jitter(random.random(), 0.2, 0.3)];
    let changes: &[Change<Transform>] = &[
        |it, _| it.square_pixels(),
        |it, random| it.resize(any_size(random)),
        |it, random| it.random_short_side(7..=random.random_range(7..9)),
        |it, random| it.letterbox(any_size(random)).padding_color(random.random()),
        |it, random| it.cover(any_size(random)),
        |it, _| it.pixel_budget(QWEN2_5_VL),
        |it, _| it.pixel_budget(PixelBudget::new(4, 100..=900)),
        |it, random| it.crop(1, 2, any_size(random)),
        |it, random| it.center_crop(any_size(random)),
        |it, random| it.random_crop(any_size(random)),
        |it, random| it.random_resized_crop(any_size(random)),
        |it, random| it.random_flip(random.random()),
        |it, _| it.rand_augment("rand-m7-n4"),
        |it, random| it.random_color_jitter(random.random(), 0.1, 0.2, 0.3, 0.4),
        |it, random| it.random_grayscale(random.random()),
        |it, random| it.random_blur(random.random(), 0.1..=2.0),
        |it, random| it.random_erase(random.random()),
        |it, random| it.normalize(*[KINETICS, IMAGENET, OPENAI_CLIP, UNIT_RANGE].choose(random).unwrap()),
        |it, random| it.normalize(Normalization::new(random.random(), [0.1, 0.2, 0.3])),
        |it, random| it.filter(*[Filter::Bilinear, Filter::Nearest].choose(random).unwrap()),
        |it, _| it.color(Color::RgbAndGray),
        |it, _| it.layout(Layout::Thwc),
        |it, random| it.dtype(*[Kind::Float, Kind::Half, Kind::BFloat16].choose(random).unwrap()),
    ];
    changed(changed(Transform::new(), only_once, 1, random), changes, 6, random)
}

fn any_view(random: &mut ChaCha8Rng) -> View {
    let changes: &[Change<View>] = &[
        |it, random| it.frames(any_frames(random)),
        |it, random| it.transform(any_transform(random)),
        |it, _| it.video("wrist").own_moment(),
        |it, _| it.same_choices_as("first"),
    ];
    changed(View::new("a \"view\""), changes, 4, random)
}

fn any_tolerance(random: &mut ChaCha8Rng) -> Tolerance {
    use Tolerance::*;
    *[Strict, Unlimited, Count(3), Fraction(0.05), Fraction(random.random())].choose(random).unwrap()
}

#[test]
fn what_is_written_is_read_back_equal() {
    let changes: &[Change<ClipDatasetBuilder>] = &[
        |it, random| it.frames(any_frames(random)),
        |it, random| it.sampler(any_sampler(random)),
        |it, random| it.transform(any_transform(random)),
        |it, random| it.views([any_view(random), any_view(random)]),
        |it, _| it.preset(Preset::SlowFast).mode(Mode::Evaluation),
        |it, random| it.buckets([Bucket::new(4, any_size(random), 2)]),
        |it, _| it.collate_fields(["a"]).box_fields(["b"]),
        |it, random| it.mixup(MixUp::new(0.2, 0.0).probability(random.random())).label_smoothing(0.1),
        |it, random| it.masks([Masking::tube(random.random()).patch(1, 8), Masking::blocks(2, 0.7)]),
        |it, _| it.audio(1.5, 16_000).downmix(Downmix::Ffmpeg).tone_map(false),
        |it, random| it.align_keyframes(*[0.5, f64::INFINITY].choose(random).unwrap()),
        |it, _| it.batch_size(3).drop_last(true).shuffle(false).keep_videos_on_rank(true).repeated_augmentation(2),
        |it, random| it.weights([random.random()]).mix([1.0, 2.0]).class_balanced(false).epoch_length(9),
        |it, random| it.seed(random.random()).workers(2).prefetch(3).shuffle_buffer(4),
        |it, random| it.memory_budget(random.random()).deadline(Duration::from_millis(1500)),
        |it, random| it.clip_tolerance(any_tolerance(random)).failure_budget(any_tolerance(random)),
        |it, _| it.clip_cache(ClipCache::new("clips", 1_234_567_891).epochs(3)),
        |it, _| it.without_clip_cache(),
        |it, random| it.index_cache("indexes").check_files(false).limits(Limits::new().max_frames(random.random())),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..500 {
        let config = changed(builder(), changes, 12, &mut random).to_config();
        let text = toml::to_string(&config).unwrap();
        assert_eq!(toml::from_str::<Config>(&text).unwrap(), config, "{text}");
        let value = serde_json::to_value(&config).unwrap();
        assert!(!value.to_string().contains("null"), "{value}");
        assert_eq!(serde_json::from_value::<Config>(value).unwrap(), config);
    }
}

#[test]
fn it_is_written_as_a_loader_table_spells_it() {
    let builder = builder()
        .frames(Frames::uniform(8).within(2.0))
        .sampler(Sampler::center())
        .transform(Transform::new().normalize(KINETICS).short_side(256).center_crop(224))
        .failure_budget(Tolerance::Fraction(0.05))
        .without_clip_cache();
    let expected = json!({
        "frames": { "uniform": { "count": 8 }, "within": 2.0 },
        "sampler": "center",
        "transform": [{ "short_side": 256 }, { "center_crop": 224 }, { "normalize": "kinetics" }],
        "failure_budget": "5%",
        "clip_cache": false,
    });
    assert_eq!(serde_json::to_value(builder.to_config()).unwrap(), expected);
}

#[test]
fn the_frames_and_samplers_of_presets_can_be_spelled() {
    let clips = |builder: ClipDatasetBuilder| -> Vec<_> {
        let dataset = builder.mode(Mode::Evaluation).transform(Transform::new().resize(4).normalize(KINETICS));
        dataset.build().unwrap().epoch(0).map(|batch| batch.unwrap().clips[0].indices.clone()).collect()
    };
    for (preset, sampler) in
        [(Preset::X3d, "slowfast = { clips = 10 }"), (Preset::VideoMae, "videomae = { clips = 5 }")]
    {
        let frames = builder().preset(preset).mode(Mode::Evaluation).build().unwrap().frames().clone();
        let text = format!("sampler.{sampler}\n{}", toml::to_string(&builder().frames(frames).to_config()).unwrap());
        assert_eq!(clips(builder().config(toml::from_str(&text).unwrap())), clips(builder().preset(preset)));
    }
}

#[test]
fn what_has_no_spelling_is_not_written() {
    struct AtTheStart;
    impl ClipSampler for AtTheStart {
        fn starts(&self, _: &SamplerInput) -> Vec<f64> {
            vec![0.0]
        }
    }
    let error = |builder: ClipDatasetBuilder| toml::to_string(&builder.to_config()).unwrap_err().to_string();
    assert!(error(builder().sampler(Sampler::custom(AtTheStart))).contains("custom sampler"));
    assert!(error(builder().transform(Transform::new().dtype(Kind::Int64))).contains("not Int64"));
}

#[test]
fn a_split_can_turn_the_cache_off_and_folders_start_at_the_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("l.csv"), "path,split\na.mp4,train\nb.mp4,val\n").unwrap();
    let file = folder.path().join("datasets.toml");
    let tables = "[datasets.d]\npath = 'l.csv'\nloader.clip_cache = { folder = 'clips', size = '1GB' }\n\
                  splits.val.loader = { clip_cache = false, index_cache = 'indexes', limits.max_output_bytes = '1kB' }";
    std::fs::write(&file, tables).unwrap();
    let val = ClipDataset::builder(Catalog::from_toml(&file, "d", "val").unwrap());
    let limits = Limits::new().max_output_bytes(1000);
    let expected = builder().without_clip_cache().index_cache(folder.path().join("indexes")).limits(limits);
    assert_eq!(val.to_config(), expected.to_config());
    assert!(toml::from_str::<Config>("clip_cache = true").unwrap_err().to_string().contains("folder and size"));
}
