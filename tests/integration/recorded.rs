//! Batches for a wide matrix of settings, against hashes that were recorded. A hash moves only with a corrected result.
//!
//! `TCH_VIDEO_TEST_RECORD=1` writes the file anew.

use std::fmt::Write;
use std::path::Path;

use tch_video::tch::{Kind, Tensor};
use tch_video::*;
use xxhash_rust::xxh3::Xxh3;

use crate::support::corpus;

const RECORD: &str = "tests/stored/batch_hashes.txt";
const PLAIN: &str = "h264_baseline.mp4";
/// Of several sizes and lengths. Their codecs decode to the same bits in every FFmpeg.
const VIDEOS: [&str; 7] =
    [PLAIN, "h264_b_pyramid.mp4", "rotate_90.mp4", "vp9.webm", "hevc_10bit.mp4", "odd_size.webm", "h264_open_gop.mp4"];

#[derive(Default)]
struct Hashes {
    /// What was chosen: frames, crops, labels and shapes. It is the same on every machine.
    choices: Xxh3,
    /// Pixels and sound. Kernels differ in the last bit, so this is for AVX2.
    values: Xxh3,
}

impl Hashes {
    fn tensor(&mut self, name: &str, tensor: Option<&Tensor>, is_media: bool) {
        let Some(tensor) = tensor else { return };
        self.choices.update(format!("{name} {:?} {:?}", tensor.size(), tensor.kind()).as_bytes());
        let numbers = Vec::<f64>::try_from(tensor.to_kind(Kind::Double).reshape([-1])).unwrap();
        let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        if is_media { &mut self.values } else { &mut self.choices }.update(&bytes);
    }

    fn view(&mut self, view: &Batch) {
        self.tensor("video", Some(&view.video), true);
        for (name, tensor) in [("slow", &view.slow), ("gray", &view.gray), ("audio", &view.audio)] {
            self.tensor(name, tensor.as_ref(), true);
        }
        for (name, tensor) in [
            ("has_audio", view.has_audio.as_ref()),
            ("labels", Some(&view.labels)),
            ("soft_labels", view.soft_labels.as_ref()),
            ("frame_labels", view.frame_labels.as_ref()),
            ("boxes", view.boxes.as_ref()),
            ("box_labels", view.box_labels.as_ref()),
            ("padding", Some(&view.padding)),
            ("damaged", Some(&view.damaged)),
            ("pose", view.tensor("pose").ok()),
            ("step", view.tensor("step").ok()),
            ("noise", view.tensor("noise").ok()),
            ("action", view.tensor("action").ok()),
        ] {
            self.tensor(name, tensor, false);
        }
        for clip in &view.videos {
            self.tensor("listed", Some(clip), true);
        }
        self.tensor("grid_thw", view.grid_thw.as_ref(), false);
        self.tensor("audio_lengths", view.audio_lengths.as_ref(), false);
        self.tensor("absent", Some(&view.absent).filter(|absent| absent.any().int64_value(&[]) != 0), false);
        for name in ["points", "ids"] {
            self.tensor(name, view.tensor(name).ok(), false);
        }
        // The last bit of a spectrogram depends on the system's logarithm.
        for name in ["points", "ids", "log_mel"] {
            self.tensor("tensor_mask", view.tensor_mask(name).ok(), false);
        }
        for mask in &view.masks {
            for tensor in [&mask.hidden, &mask.context, &mask.target] {
                self.tensor("mask", Some(tensor), false);
            }
        }
        for clip in &view.clips {
            let numbers = (clip.video_id, clip.clip_id, clip.crop_id, clip.copy_id, clip.origin);
            let marks = (clip.is_reversed, clip.is_substitute, clip.is_repeat);
            let facts = format!("{numbers:?} {marks:?} {:?} {:.6?}", clip.indices, clip.geometry.matrix());
            self.choices.update(facts.as_bytes());
        }
    }

    fn dataset(mut self, builder: ClipDatasetBuilder) -> Self {
        for batch in builder.seed(5).workers(2).build().unwrap().epochs(1..3).flatten() {
            let batch = batch.unwrap();
            self.view(&batch);
            batch.views().skip(1).for_each(|(_, view)| self.view(view));
        }
        self
    }

    fn reader(mut self, name: &str, options: VideoOptions) -> Self {
        let mut video = EncodedVideo::open_with(corpus(name), &options.native_sample_rate()).unwrap();
        for clip in [video.get_clip(0.3, 0.7).unwrap(), video.get_frames(&[9, 0, 9, 4]).unwrap()] {
            self.tensor("video", Some(&clip.video), true);
            self.tensor("gray", clip.gray.as_ref(), true);
            self.tensor("audio", clip.audio.as_ref(), true);
            self.choices.update(format!("{:?}", clip.indices).as_bytes());
        }
        for frame in video.iter_frames(2.., 11).unwrap() {
            self.tensor("image", Some(&frame.unwrap().image), true);
        }
        let anchored = video.anchor_windows(AnchorWindows::new(2, 3, 1)).unwrap();
        self.tensor("anchors", Some(&anchored.anchors.video), true);
        self.tensor("windows", Some(&anchored.windows), true);
        self
    }
}

fn entries(more: impl Fn(Entry, usize) -> Entry) -> Catalog {
    let entry = |(number, name)| more(Entry::new(corpus(name)).with_label(Label::Class(number % 3)), number);
    Catalog::from_entries(VIDEOS.into_iter().enumerate().map(entry)).unwrap()
}

fn crop() -> Transform {
    Transform::new().random_resized_crop((32, 16)).random_flip(0.5)
}

fn loading(catalog: Catalog) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog).frames(Frames::strided(4, 2)).transform(crop()).batch_size(3)
}

fn plain() -> ClipDatasetBuilder {
    loading(entries(|entry, _| entry))
}

fn of_files(names: &[&str]) -> ClipDatasetBuilder {
    loading(Catalog::from_entries(names.iter().map(|name| Entry::new(corpus(name)))).unwrap())
}

fn second_of(ranks: usize) -> Rank {
    Rank::new(1, ranks).unwrap()
}

fn pixel_cases() -> Vec<(&'static str, ClipDatasetBuilder)> {
    let with = |transform| plain().transform(transform);
    let recipe = crop().color_jitter(0.3, 0.3, 0.3).rand_augment("rand-m7-n2-mstd0.5-inc1").random_erase(0.5);
    vec![
        ("default", plain()),
        ("normalised", with(crop().normalize(KINETICS))),
        ("bytes", with(crop().dtype(Kind::Uint8).layout(Layout::Thwc))),
        ("halves", with(crop().dtype(Kind::Half).layout(Layout::Tchw).filter(Filter::Bicubic))),
        ("bfloat16", with(crop().dtype(Kind::BFloat16).color(Color::Gray))),
        ("rgb_and_gray", with(crop().color(Color::RgbAndGray))),
        ("letterbox", with(Transform::new().letterbox(24).padding_color([9, 8, 7]))),
        ("three_crop", with(Transform::new().short_side(20).three_crop(20)).mode(Mode::Evaluation)),
        ("augmented", with(recipe.normalize(IMAGENET))),
        ("colours", with(crop().random_color_jitter(0.8, 0.4, 0.4, 0.2, 0.1).random_blur(0.5, 0.1..=2.0))),
        ("native_size", of_files(&[PLAIN, "h264_b_pyramid.mp4", "vp9.webm"]).transform(Transform::new())),
        ("own_sizes", with(Transform::new().short_side(16)).batch_size(1)),
    ]
}

fn frame_cases() -> Vec<(&'static str, ClipDatasetBuilder)> {
    let with = |frames| plain().frames(frames);
    let moments = entries(|entry, number| entry.with_moment(0.1 * number as f64));
    vec![
        ("at_fps", with(Frames::at_fps(5, 7.0))),
        ("segments", with(Frames::segments(3))),
        ("uniform", with(Frames::uniform(4).within(1.0)).sampler(Sampler::evenly(2)).mode(Mode::Evaluation)),
        ("keyframes", with(Frames::keyframes(3))),
        ("padded", loading(entries(|it, n| it.with_segment(0.0, 0.1 + 0.04 * n as f64))).frames(Frames::all())),
        ("video_llm", with(Frames::video_llm(2.0, 2, 8))),
        ("looped", with(Frames::strided(6, 30).when_short(ShortVideo::Loop))),
        ("slow_pathway", with(Frames::strided(8, 1).slow_pathway(4))),
        ("anchor_windows", with(Frames::anchor_windows(AnchorWindows::new(2, 3, 1)))),
        ("timing", with(Frames::strided(4, 2).speed_jitter(0.5..=2.0).random_reverse(0.5))),
        ("aligned", plain().align_keyframes(1.0)),
        ("offsets", loading(moments).frames(Frames::at_offsets([-0.2, 0.0, 0.2]))),
        ("tiled", with(Frames::strided(4, 6)).sampler(Sampler::tiled().backpad(true))),
        ("preset", ClipDataset::builder(entries(|it, _| it)).preset(Preset::Tsn).batch_size(4)),
    ]
}

fn order_cases() -> Vec<(&'static str, ClipDatasetBuilder)> {
    let joined = Catalog::from_entries([Entry::new(corpus(PLAIN))]).unwrap();
    let joined = Catalog::concat([joined.clone(), joined.clone(), joined]).unwrap();
    let buckets = [Bucket::new(4, (32, 16), 2), Bucket::new(4, (16, 32), 1), Bucket::new(2, 16, 3)];
    let bucketed = plain().transform(Transform::new().random_flip(0.5)).buckets(buckets);
    let failing = of_files(&[PLAIN, "empty.mp4", "vp9.webm", "text.mp4", PLAIN]).failure_budget(Tolerance::Unlimited);
    vec![
        ("evaluation", plain().mode(Mode::Evaluation).sampler(Sampler::evenly(3)).rank(second_of(2))),
        ("several_clips", plain().sampler(Sampler::random(3))),
        ("shuffle_buffer", plain().sampler(Sampler::random(4)).shuffle_buffer(9).rank(second_of(3))),
        ("drop_last", plain().drop_last(true).rank(second_of(2))),
        ("kept_on_rank", plain().keep_videos_on_rank(true).rank(second_of(2))),
        ("weights", plain().weights([1.0, 0.0, 3.0, 1.0, 2.0, 1.0, 1.0]).epoch_length(10)),
        ("class_balanced", plain().class_balanced(true)),
        ("mix", loading(joined).mix([0.2, 0.5, 0.3]).epoch_length(8)),
        ("copies", plain().repeated_augmentation(2).batch_size(4)),
        ("buckets", bucketed.clone()),
        ("buckets_on_ranks", bucketed.clone().sampler(Sampler::random(2)).rank(second_of(3))),
        ("buckets_evaluated", bucketed.mode(Mode::Evaluation).rank(second_of(2))),
        ("substitutes", failing.clone()),
        ("left_out", failing.mode(Mode::Evaluation)),
    ]
}

fn sample_cases(cache: &Path) -> Vec<(&'static str, ClipDatasetBuilder)> {
    let fields = entries(|entry, n| entry.with_field("pose", [n as f64 + 0.5, -2.0]).with_field("step", n as i64));
    let boxed = entries(|entry, n| entry.with_boxes([LabeledBox::new([4.0, 4.0, 60.0, 50.0], Label::Class(n % 3))]));
    let timed = entries(|entry, n| entry.with_labeled_segments([LabeledSegment::new(0.2, 1.5, n % 3)]));
    let paired = entries(|entry, _| entry.with_video("side", corpus("h264_b_pyramid.mp4"), 0.0));
    let small = View::new("small").frames(Frames::strided(2, 3)).transform(Transform::new().random_resized_crop(8));
    let requests = [
        ClipRequest::frames(corpus(PLAIN), [9, 3, 3]).with_crop(8, 8, (64, 48)),
        ClipRequest::timestamps(corpus(PLAIN), [0.4, 1.0, 2.0], 0.1),
        ClipRequest::times(corpus("vp9.webm"), 1.0, 1.2),
    ];
    let hooked = plain().hook(|sample| {
        sample.video = &sample.video * 0.5;
        sample.select_frames(&[3, 0])?;
        let noise = sample.random.between(0.0..1.0);
        sample.insert("noise", Tensor::from(noise));
        Ok(())
    });
    let cached =
        |name: &str, builder: ClipDatasetBuilder| builder.clip_cache(ClipCache::new(cache.join(name), 1 << 28));
    let with_sound = of_files(&["audio_gap.mkv", "no_audio.mp4", "audio_gap.mkv"]).audio(0.32, 9600);
    vec![
        ("fields", loading(fields).collate_fields(["pose", "step"])),
        ("boxes", loading(boxed)),
        ("frame_labels", loading(timed)),
        ("views", plain().views([View::new("a"), View::new("b"), small, View::new("later").own_moment()])),
        ("follower", loading(paired).views([View::new("own"), View::new("side").same_choices_as("own")])),
        ("requests", ClipDataset::from_requests(requests).transform(crop()).batch_size(2)),
        ("hook", hooked),
        ("mixup", plain().mixup(MixUp::default()).label_smoothing(0.1).batch_size(4)),
        ("mixup_bytes", plain().mixup(MixUp::new(0.8, 0.0)).transform(crop().dtype(Kind::Uint8))),
        ("masks", plain().masks([Masking::tube(0.5).patch(2, 8), Masking::blocks(2, 0.2).patch(2, 4)])),
        ("audio", with_sound.clone()),
        ("cached", cached("plain", plain().transform(crop().normalize(KINETICS)))),
        ("cached_slow", cached("slow", plain().frames(Frames::strided(4, 1).slow_pathway(2)))),
        ("cached_audio", cached("audio", with_sound)),
    ]
}

fn target_cases() -> Vec<(&'static str, ClipDatasetBuilder)> {
    let masked = entries(|entry, _| entry.with_video("mask", corpus("gray.mp4"), 1.0));
    let labels = View::new("mask").video("mask").labels_for("rgb").ignore_value(255.0);
    let posed = entries(|entry, n| entry.with_field("points", [[0.25, 0.5], [0.5, 0.125 * n as f64], [0.75, 0.5]]));
    let packed = || {
        ClipDataset::builder(entries(|entry, _| entry))
            .frames(Frames::video_llm(2.0, 2, 8))
            .transform(Transform::new().pixel_budget(PixelBudget::new(8, 256..=1024)))
    };
    let patched = packed().patches(4, 2, 2).token_budget(150).count_tokens(|clips| Ok(30 + 10 * clips[0].video_id));
    let patched = patched.hook(|sample| {
        sample.insert("ids", Tensor::from_slice(&vec![7i64; sample.info.video_id + 1]));
        Ok(())
    });
    let with_sound = of_files(&["audio_gap.mkv", "no_audio.mp4", "audio_gap.mkv"]).clip_audio(9600);
    vec![
        ("labels", loading(masked).views([View::new("rgb"), labels])),
        ("keypoints", loading(posed).relative_keypoints("points", [2, 1, 0])),
        ("token_budget", packed().token_budget(16)),
        ("patches", patched),
        ("clip_audio", with_sound.audio_channels(2).log_mel(LogMel::new(8, 64, 32).padded_to(1.0))),
        ("streams", plain().frames(Frames::strided(4, 6)).sampler(Sampler::streaming())),
    ]
}

#[test]
fn batches_and_clips_are_as_recorded() {
    let cache = tempfile::tempdir().unwrap();
    let datasets = [pixel_cases(), frame_cases(), order_cases(), sample_cases(cache.path()), target_cases()];
    let both = Transform::new().short_side(24).color(Color::RgbAndGray).dtype(Kind::Half);
    let readers = [
        ("reader", "audio_gap.mkv", VideoOptions::new()),
        ("reader_turned", "rotate_90.mp4", VideoOptions::new().audio(false).transform(both)),
        ("reader_random", "vp9.webm", VideoOptions::new().audio(false).transform(crop().random_erase(1.0)).seed(3)),
    ];
    let mut found = String::new();
    let mut note = |name: &str, Hashes { choices, values }| {
        writeln!(found, "{name} {:016x} {:016x}", choices.digest(), values.digest()).unwrap();
    };
    datasets.into_iter().flatten().for_each(|(name, builder)| note(name, Hashes::default().dataset(builder)));
    readers.into_iter().for_each(|(name, file, options)| note(name, Hashes::default().reader(file, options)));

    let record = Path::new(env!("CARGO_MANIFEST_DIR")).join(RECORD);
    if std::env::var_os("TCH_VIDEO_TEST_RECORD").is_some() {
        std::fs::write(&record, &found).unwrap();
    }
    let recorded = std::fs::read_to_string(record).unwrap();
    let compared = if has_avx2() { 3 } else { 2 };
    let differs = |(now, then): &(&str, &str)| !now.split(' ').take(compared).eq(then.split(' ').take(compared));
    let moved: Vec<_> = found.lines().zip(recorded.lines()).filter(differs).collect();
    assert!(moved.is_empty() && found.lines().count() == recorded.lines().count(), "{moved:#?}");
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
    #[cfg(not(target_arch = "x86_64"))]
    false
}
