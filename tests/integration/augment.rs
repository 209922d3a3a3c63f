//! Augmentation against what timm and Pillow make of one clip. `tests/augment/make_references.py` wrote their results.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipCache, ClipDataset, ClipDatasetBuilder, Color, EncodedVideo, Entry, ErrorKind, Frames,
    IMAGENET, Layout, Transform, VideoOptions,
};

use crate::support::*;
use crate::transforms::written;

const VIDEO_MAE: &str = "rand-m7-n4-mstd0.5-inc1";

/// Clips as `[T, 3, H, W]`.
fn references(name: &str) -> Vec<Tensor> {
    let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/augment/{name}.rgb"))).unwrap();
    Tensor::from_slice(&bytes).view([-1, 2, 3, 19, 29]).to_kind(Kind::Float).unbind(0)
}

/// The references' input, without loss.
static VIDEO: LazyLock<PathBuf> = LazyLock::new(|| {
    let raw = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("augment-{}.rgb", std::process::id()));
    let interleaved = references("input")[0].permute([0, 2, 3, 1]).to_kind(Kind::Uint8).flatten(0, -1);
    std::fs::write(&raw, Vec::<u8>::try_from(interleaved).unwrap()).unwrap();
    let path = raw.with_extension("mkv");
    ffmpeg("-f rawvideo -pix_fmt rgb24 -s 29x19 -i {} -c:v ffv1 -pix_fmt bgr0 {}", &[&raw, &path]);
    path
});

fn tchw() -> Transform {
    Transform::new().layout(Layout::Tchw)
}

fn builder(video: &Path, transform: Transform, clips: usize) -> ClipDatasetBuilder {
    let catalog = Catalog::from_entries((0..clips).map(|_| Entry::new(video))).unwrap();
    ClipDataset::builder(catalog).frames(Frames::strided(2, 1)).transform(transform).batch_size(clips).workers(1)
}

fn load(transform: Transform, clips: usize) -> Batch {
    builder(&VIDEO, transform, clips).build().unwrap().epoch(0).next().unwrap().unwrap()
}

fn gray_of(video: &Tensor) -> Tensor {
    (video * Tensor::from_slice(&[0.299f32, 0.587, 0.114]).view([3, 1, 1])).sum_dim_intlist(-3, true, None)
}

#[test]
fn every_operation_of_rand_augment_equals_timms() {
    for (configuration, results) in [("rand-m7-n1-p1-inc1", 24), ("rand-m3-n1-p1", 20), ("rand-m15-mmax15-n1-p1", 20)] {
        let expected = Tensor::stack(&references(configuration), 0);
        let mut is_seen = vec![false; results];
        for clip in load(tchw().rand_augment(configuration), 200).video.unbind(0) {
            let (off_by, nearest) = (&expected - clip).abs().flatten(1, -1).amax(1, false).min_dim(0, false);
            assert!(off_by.double_value(&[]) <= 1.0, "{configuration}: {off_by} from result {nearest}");
            is_seen[nearest.int64_value(&[]) as usize] = true;
        }
        assert_eq!(is_seen, vec![true; expected.size()[0] as usize], "{configuration}");
    }
}

#[test]
fn blur_and_grayscale_equal_pillows_and_need_no_dataset() {
    let read = |transform| {
        read_all(&mut EncodedVideo::open_with(&*VIDEO, &VideoOptions::new().transform(transform)).unwrap()).video
    };
    assert_eq!(difference(&read(tchw().random_grayscale(1.0)), &references("grayscale")[0]).1, 0.0);
    let blurred = references("blur");
    for (number, sigma) in [0.1, 0.7, 1.5, 2.0, 12.0].into_iter().enumerate() {
        assert_eq!(difference(&read(tchw().random_blur(1.0, sigma..=sigma)), &blurred[number]).1, 0.0, "{sigma}");
    }
}

#[test]
fn steps_apply_with_their_probability() {
    let input = &references("input")[0];
    for (transform, expected) in [
        (tchw().random_color_jitter(0.8, 0.6, 0.6, 0.6, 0.15), 140..180),
        (tchw().random_grayscale(0.2), 20..60),
        (tchw().random_blur(0.5, 0.5..=2.0), 75..125),
        (tchw().random_erase(0.25), 30..70),
    ] {
        let clips = load(transform.clone(), 200).video.unbind(0);
        let changed = clips.iter().filter(|clip| difference(clip, input).1 > 0.01).count();
        assert!(expected.contains(&changed), "{changed} for {transform:?}");
    }
}

#[test]
fn jitter_scales_by_one_factor_for_the_clip_about_each_frames_own_base() {
    let input = &references("input")[0];
    let gray = gray_of(input).round();
    let means = gray.mean_dim(&[1, 2, 3][..], true, None).round();
    for (amounts, base) in [([0.6, 0.0, 0.0], Tensor::from(0.0)), ([0.0, 0.6, 0.0], means), ([0.0, 0.0, 0.6], gray)] {
        let distances = input - &base;
        let mut factors = Vec::new();
        for clip in load(tchw().random_color_jitter(1.0, amounts[0], amounts[1], amounts[2], 0.0), 30).video.unbind(0) {
            let unclamped = &distances * clip.gt(0).logical_and(&clip.lt(255));
            let factor = ((&clip + 0.5 - &base) * &unclamped).sum(None) / unclamped.square().sum(None);
            assert!(difference(&clip, &(&distances * &factor + &base - 0.5).clamp(0, 255)).1 < 1.3, "{amounts:?}");
            factors.push(factor.double_value(&[]));
        }
        factors.sort_by(f64::total_cmp);
        assert!((0.39..0.6).contains(&factors[0]) && (1.4..1.61).contains(&factors[29]), "{factors:?}");
    }
}

#[test]
fn hue_turns_both_ways_and_keeps_each_pixels_highest_and_lowest_level() {
    let input = &references("input")[0];
    let turned = load(tchw().random_hue(0.1), 20).video;
    for clip in turned.unbind(0) {
        assert!(clip.amax(1, false).equal(&input.amax(1, false)) && clip.amin(1, false).equal(&input.amin(1, false)));
    }
    // In the second frame's corner green is highest, and blue rises from near red as the hue does.
    let blues: Vec<f64> = turned.unbind(0).iter().map(|clip| clip.double_value(&[1, 2, 0, 0])).collect();
    assert!(blues.iter().any(|&blue| blue > 100.0) && blues.iter().any(|&blue| blue < 77.0), "{blues:?}");
}

#[test]
fn erasing_fills_one_box_with_fresh_standard_normal_noise() {
    let transform = || tchw().resize((60, 50)).normalize(IMAGENET);
    let plain = load(transform(), 1).video.get(0);
    let mut noise = Vec::new();
    for clip in load(transform().random_erase(1.0), 40).video.unbind(0) {
        let places = clip.ne_tensor(&plain).any_dim(0, false).any_dim(0, false).nonzero();
        let (first, last) = (places.amin(0, false), places.amax(0, false));
        let [top, left] = [0, 1].map(|axis| first.int64_value(&[axis]));
        let [height, width] = [last.int64_value(&[0]) + 1 - top, last.int64_value(&[1]) + 1 - left];
        assert_eq!(places.size()[0], width * height);
        assert!((50..1060).contains(&(width * height)) && width < 60 && height < 50, "{width}x{height}");
        noise.push(clip.narrow(2, top, height).narrow(3, left, width).reshape([6, -1]));
    }
    // A row for each frame and channel. They are uncorrelated, and 68% of a normal's values are within one deviation.
    let noise = Tensor::cat(&noise, 1);
    let products = noise.matmul(&noise.tr()) / noise.size()[1] as f64;
    assert!(difference(&products, &Tensor::eye(6, (Kind::Float, noise.device()))).1 < 0.04, "{products}");
    assert!(noise.mean(None).double_value(&[]).abs() < 0.01);
    assert!((noise.abs().lt(1).mean(Kind::Float).double_value(&[]) - 0.683).abs() < 0.01);
}

#[test]
fn every_layout_type_and_colour_mode_shows_the_same_augmentation() {
    let operations = || Transform::new().random_resized_crop((37, 21)).rand_augment("rand-m7-n3-p1-inc1");
    let erased = || operations().random_erase(0.7);
    let video = |transform| load(transform, 8).video;
    let levels = video(erased().layout(Layout::Tchw));
    assert!(video(erased()).equal(&levels.transpose(1, 2)));
    assert!(video(erased().layout(Layout::Thwc)).equal(&levels.permute([0, 1, 3, 4, 2])));
    assert!(difference(&video(erased().layout(Layout::Tchw).dtype(Kind::Uint8)), &levels).1 <= 0.5);

    let normalised = video(erased().layout(Layout::Tchw).normalize(IMAGENET));
    let [mean, std] = [IMAGENET.mean(), IMAGENET.std()].map(|values| Tensor::from_slice(&values).view([3, 1, 1]));
    assert!(difference(&((&normalised * std + mean) * 255.0).clamp(0, 255), &levels).1 < 0.01);
    for kind in [Kind::Half, Kind::BFloat16] {
        assert!(video(erased().layout(Layout::Tchw).normalize(IMAGENET).dtype(kind)).equal(&normalised.to_kind(kind)));
    }

    let both = load(operations().layout(Layout::Tchw).color(Color::RgbAndGray), 8);
    assert!(difference(both.gray.as_ref().unwrap(), &gray_of(&both.video)).1 < 0.51);
    assert!(video(operations().layout(Layout::Tchw).color(Color::Gray)).equal(&both.gray.unwrap()));
}

#[test]
fn adding_augmentation_leaves_the_other_choices_as_they_were() {
    let cropped = |transform: Transform| transform.random_resized_crop(16).random_flip(0.5).color_jitter(0.2, 0.2, 0.2);
    let plain = load(cropped(tchw()), 12).video;
    let augmented = load(cropped(tchw().random_erase(0.0).random_grayscale(1.0)), 12).video;
    assert!(difference(&augmented, &gray_of(&plain).expand_as(&plain)).1 < 1.01);
}

#[test]
fn geometry_says_where_each_pixel_of_a_warped_clip_comes_from() {
    // Red and green are four times a pixel's column and row.
    let folder = tempfile::tempdir().unwrap();
    let ramps = folder.path().join("ramps.mkv");
    ffmpeg("-f lavfi -i color=s=60x44:d=0.08,format=gbrp,geq=r=4*X:g=4*Y:b=0 -c:v ffv1 {}", &[&ramps]);
    let transform = tchw().crop(6, 4, (48, 36)).resize((24, 27)).random_flip(0.5).rand_augment("rand-m7-n1-p1-inc1");
    let batch = builder(&ramps, transform, 100).build().unwrap().epoch(0).next().unwrap().unwrap();
    let mut matrices = Vec::new();
    for (clip, info) in batch.video.unbind(0).iter().zip(&batch.clips).filter(|(_, info)| info.geometry.is_warped()) {
        let levels = Vec::<f32>::try_from(clip.get(0).flatten(0, -1)).unwrap();
        let shown = info.geometry.visible_box([0.0, 0.0, 60.0, 44.0]).unwrap();
        for at in 0..24 * 27 {
            let [red, green, blue] = [0, 1, 2].map(|channel| f64::from(levels[channel * 24 * 27 + at]));
            let center = [(at % 24) as f64 + 0.5, (at / 24) as f64 + 0.5];
            let [x, y] = info.geometry.point_to_source(center);
            let is_in_crop = (6.0..54.0).contains(&x) && (4.0..40.0).contains(&y);
            assert_eq!(blue, if is_in_crop { 0.0 } else { 128.0 });
            if is_in_crop {
                assert!((red / 4.0 + 0.5 - x).abs() < 1.5 && (green / 4.0 + 0.5 - y).abs() < 1.5, "{center:?}");
                assert!((shown[0]..shown[2]).contains(&center[0]) && (shown[1]..shown[3]).contains(&center[1]));
            }
        }
        matrices.push(format!("{:?}", info.geometry.matrix()));
    }
    assert!(std::collections::BTreeSet::from_iter(matrices).len() >= 12);
}

#[test]
fn a_frames_noise_does_not_depend_on_where_it_is_delivered() {
    let transform = tchw().resize(16).random_erase(1.0);
    let path = corpus("h264_baseline.mp4");
    let pathways = builder(&path, transform.clone(), 2).frames(Frames::strided(4, 1).slow_pathway(2));
    let batch = pathways.build().unwrap().epoch(0).next().unwrap().unwrap();
    assert!(batch.slow.unwrap().equal(&batch.video.index_select(1, &Tensor::from_slice(&[0i64, 3]))));

    let mut video = EncodedVideo::open_with(path, &VideoOptions::new().transform(transform).seed(3)).unwrap();
    let together = video.get_frames(&[2, 5, 7]).unwrap().video;
    assert!(video.get_frames(&[7]).unwrap().video.equal(&together.narrow(0, 2, 1)));
}

#[test]
fn the_clip_cache_changes_no_augmented_pixel() {
    // These are cached as levels, as planes, and as levels that a grey output must keep in colour.
    for (size, color) in [(12, Color::RgbAndGray), (90, Color::Rgb), (12, Color::Gray)] {
        let transform = Transform::new()
            .random_resized_crop_with(size, 0.1..=0.3, 0.75..=1.33)
            .rand_augment("rand-m7-n2-p1-mstd0.5-inc1")
            .random_erase(0.5)
            .color(color)
            .normalize(IMAGENET);
        let without =
            builder(&corpus("h264_b_pyramid.mp4"), transform, 3).frames(Frames::strided(4, 2).slow_pathway(2));
        let folder = tempfile::tempdir().unwrap();
        let cached = without.clone().clip_cache(ClipCache::new(folder.path(), 1 << 30).epochs(3)).build().unwrap();
        let without = without.build().unwrap();
        let mut hits = 0;
        for number in 0..3 {
            let mut epoch = cached.epoch(number);
            let got = epoch.by_ref().map(Result::unwrap).last().unwrap();
            let expected = without.epoch(number).next().unwrap().unwrap();
            assert!(got.video == expected.video && got.slow == expected.slow && got.gray == expected.gray);
            hits += epoch.stats().cache_hits;
        }
        assert!(hits > 0);
    }
}

#[test]
fn every_step_has_a_spelling() {
    let steps = "{ rand_augment = 'rand-m7-n4-mstd0.5-inc1' }, { random_hue = 0.1 }, { random_grayscale = 0.2 },
        { random_color_jitter = { probability = 0.8, brightness = 0.6, saturation = 0.4, hue = 0.15 } },
        { random_blur = { probability = 0.5, sigma = [0.1, 2] } }, { random_erase = 0.25 },
        { random_erase_with = { probability = 1, area = [0.1, 0.2], aspect = [1, 2] } }";
    let expected = Transform::new()
        .rand_augment(VIDEO_MAE)
        .random_hue(0.1)
        .random_grayscale(0.2)
        .random_color_jitter(0.8, 0.6, 0.0, 0.4, 0.15)
        .random_blur(0.5, 0.1..=2.0)
        .random_erase(0.25)
        .random_erase_with(1.0, 0.1..=0.2, 1.0..=2.0);
    assert_eq!(written(steps).unwrap(), expected);
    let message = written("{ rand_augment = 'rand-m7-w0' }").unwrap_err().to_string();
    assert!(message.contains("line 3") && message.contains("\"w0\""), "{message}");
}

#[test]
fn senseless_augmentation_is_refused_with_the_cause() {
    let new = Transform::new;
    for (transform, cause) in [
        (new().rand_augment(""), "such as"),
        (new().rand_augment("augmix-m5"), "such as"),
        (new().rand_augment("rand-m7-"), "not one of"),
        (new().rand_augment("rand-m"), "needs a number"),
        (new().rand_augment("rand-m7x"), "needs a number"),
        (new().rand_augment("rand-n2.5"), "whole number"),
        (new().rand_augment("rand-n1000000000"), "0 to 100"),
        (new().rand_augment("rand-p2"), "0 to 1"),
        (new().rand_augment("rand-inc0"), "VideoMAE as on"),
        (new().random_hue(0.6), "0.5"),
        (new().random_grayscale(f64::NAN), "probability"),
        (new().random_color_jitter(0.8, -0.1, 0.0, 0.0, 0.0), "jitter"),
        (new().random_blur(0.5, 1.0..=1e9), "sigma"),
        (new().random_erase(25.0), "probability"),
        (new().random_erase_with(0.5, 0.5..=2.0, 1.0..=1.0), "area"),
        (new().random_erase_with(0.5, 0.1..=0.2, 0.0..=1.0), "aspect"),
    ] {
        let error = builder(&VIDEO, transform, 1).build().map(drop).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause), "{error}");
    }
}
