//! Transforms against the same steps done by torch on full-size RGB frames.

use std::path::PathBuf;
use std::sync::LazyLock;

use rand::RngExt;
use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Catalog, ClipDataset, Color, EncodedVideo, Entry, ErrorKind, Filter, Frames, IMAGENET, Layout, PixelBudget,
    QWEN2_5_VL, Transform, VideoOptions,
};

use crate::support::*;

/// Detailed, but with no colour near the edge of the gamut, where clamping before and after resizing differ.
static VIDEO: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("muted-{}.mkv", std::process::id()));
    let source = "testsrc2=s=170x102:d=0.08,lutyuv=y=val/3+85:u=val/4+96:v=val/4+96";
    ffmpeg(&format!("-f lavfi -i {source} -c:v ffv1 {{}}"), &[&path]);
    path
});

fn read(transform: Transform) -> Tensor {
    EncodedVideo::open_with(&*VIDEO, &VideoOptions::new().transform(transform))
        .unwrap()
        .get_frames(&[0, 1])
        .unwrap()
        .video
}

fn random_views(transform: Transform, count: usize) -> Vec<Tensor> {
    let catalog = Catalog::from_entries((0..count).map(|_| Entry::new(&*VIDEO))).unwrap();
    let dataset = ClipDataset::builder(catalog).frames(Frames::strided(2, 1)).transform(transform).build().unwrap();
    dataset.epoch(0).map(|batch| batch.unwrap().video.get(0)).collect()
}

fn bilinear(frames: &Tensor, width: i64, height: i64) -> Tensor {
    frames.internal_upsample_bilinear2d_aa([height, width], false, None, None)
}

#[track_caller]
fn assert_close(a: &Tensor, b: &Tensor) {
    assert!(difference(a, b).1 < 0.02, "{:?}", difference(a, b));
}

#[test]
fn each_filter_equals_torchs() {
    let whole = read(Transform::new());
    for (width, height) in [(61, 37), (224, 224), (90, 150), (5, 1)] {
        let (size, ours) =
            ([height, width], |filter| read(Transform::new().resize((width as usize, height as usize)).filter(filter)));
        assert_close(&ours(Filter::Bilinear), &bilinear(&whole, width, height));
        assert_close(&ours(Filter::BilinearNoAntialias), &whole.upsample_bilinear2d(size, false, None, None));
        assert_close(&ours(Filter::Bicubic), &whole.internal_upsample_bicubic2d_aa(size, false, None, None));
        // On a grid that both sizes divide, the mean over an area is a plain mean.
        let across = whole.repeat_interleave_self_int(width, 3, None).adaptive_avg_pool2d([102, width]);
        assert_close(
            &ours(Filter::Area),
            &across.repeat_interleave_self_int(height, 2, None).adaptive_avg_pool2d(size),
        );
    }
    assert_close(
        &read(Transform::new().resize((61, 37)).filter(Filter::Nearest)),
        &whole.internal_upsample_nearest_exact2d([37, 61], None, None),
    );
}

#[test]
fn chains_of_steps_equal_the_steps_one_by_one() {
    let whole = read(Transform::new());
    let cropped = whole.narrow(3, 13, 101).narrow(2, 7, 55);
    assert_close(&read(Transform::new().crop(13, 7, (101, 55))), &cropped);
    assert_close(
        &read(Transform::new().crop(13, 7, (101, 55)).resize(40).random_flip(1.0)),
        &bilinear(&cropped, 40, 40).flip([3]),
    );
    assert_close(&read(Transform::new().random_flip(1.0).crop(56, 7, (101, 55))), &cropped.flip([3]));
    // 170 / 102 * 64 is 106.67, and torchvision rounds the offset 24.5 down to even.
    assert_close(
        &read(Transform::new().short_side(64).center_crop(57)),
        &bilinear(&whole, 106, 64).narrow(3, 24, 57).narrow(2, 4, 57),
    );
    let boxed = bilinear(&whole, 80, 48).pad([0, 0, 16, 17], "constant", 114.0);
    assert_close(&read(Transform::new().letterbox((80, 81)).padding_color([114; 3])), &boxed);
    assert_close(
        &read(Transform::new().letterbox((80, 81)).padding_color([114; 3]).crop(9, 3, (30, 9))),
        &boxed.narrow(3, 9, 30).narrow(2, 3, 9),
    );
}

#[test]
fn layouts_types_grey_and_normalisation_equal_torchs() {
    let (base, per_channel) =
        (|| Transform::new().resize((45, 27)), |values: [f32; 3]| Tensor::from_slice(&values).view([3, 1, 1, 1]));
    let plain = read(base());
    assert!(read(base().layout(Layout::Tchw)).equal(&plain.permute([1, 0, 2, 3])));
    assert!(read(base().layout(Layout::Thwc)).equal(&plain.permute([1, 2, 3, 0])));
    for kind in [Kind::Half, Kind::BFloat16] {
        assert!(read(base().dtype(kind)).equal(&plain.to_kind(kind)));
    }
    assert!(difference(&read(base().dtype(Kind::Uint8).layout(Layout::Thwc)), &plain.permute([1, 2, 3, 0])).1 <= 0.5);
    assert_close(
        &read(base().color(Color::Gray)),
        &(&plain * per_channel([0.299, 0.587, 0.114])).sum_dim_intlist(0, true, None),
    );
    let normalised = (&plain / 255.0 - per_channel([0.485, 0.456, 0.406])) / per_channel([0.229, 0.224, 0.225]);
    assert!(difference(&read(base().normalize(IMAGENET)), &normalised).1 < 1e-4);
}

#[test]
fn three_crops_cover_the_longer_side() {
    let whole = read(Transform::new());
    for (view, x) in random_views(Transform::new().three_crop(101), 1).iter().zip([0, 35, 69]) {
        assert_close(view, &whole.narrow(3, x, 101).narrow(2, 1, 101));
    }
}

#[test]
fn random_geometry_varies_between_clips_and_not_within_one() {
    let whole = read(Transform::new());
    let candidates: Vec<Tensor> =
        (0..3).flat_map(|x| [whole.narrow(3, x, 168), whole.narrow(3, x, 168).flip([3])]).collect();
    let mut seen = [false; 6];
    for view in random_views(Transform::new().random_crop((168, 102)).random_flip(0.5), 50) {
        seen[candidates.iter().position(|candidate| difference(candidate, &view).1 < 0.02).unwrap()] = true;
    }
    assert_eq!(seen, [true; 6]);
    let heights: std::collections::BTreeSet<i64> =
        random_views(Transform::new().random_short_side(20..=22), 30).iter().map(|view| view.size()[2]).collect();
    assert_eq!(Vec::from_iter(heights), [20, 21, 22]);
}

#[test]
fn each_jitter_blends_with_its_own_reference_by_one_factor() {
    let (whole, gray) = (read(Transform::new()), read(Transform::new().color(Color::Gray)));
    for (amounts, reference) in
        [([0.3, 0.0, 0.0], Tensor::from(0.0)), ([0.0, 0.3, 0.0], Tensor::from(127.5)), ([0.0, 0.0, 0.3], gray)]
    {
        let factor_of = |view: &Tensor| {
            let factor =
                ((view - &reference).abs().sum(None) / (&whole - &reference).abs().sum(None)).double_value(&[]);
            assert_close(view, &((&whole - &reference) * factor + &reference));
            factor
        };
        let factors: Vec<f64> = random_views(Transform::new().color_jitter(amounts[0], amounts[1], amounts[2]), 20)
            .iter()
            .map(factor_of)
            .collect();
        assert!(
            factors.iter().all(|it| (0.7..=1.3).contains(it))
                && factors.iter().any(|&it| it < 0.9)
                && factors.iter().any(|&it| it > 1.1)
        );
    }
}

#[test]
fn senseless_transforms_are_refused() {
    let new = Transform::new;
    let refused = [
        new().resize(0),
        new().center_crop(500),
        new().crop(usize::MAX, 0, 4),
        new().random_flip(0.5),
        new().dtype(Kind::Int),
        new().dtype(Kind::Uint8).normalize(IMAGENET),
        new().short_side(usize::MAX),
        new().three_crop(8),
        new().cover((8, 0)),
        new().pixel_budget(PixelBudget::new(0, 100..=1000)),
        new().pixel_budget(PixelBudget::new(28, 128..=768)),
        new().pixel_budget(PixelBudget::new(2, usize::MAX..=usize::MAX)),
    ];
    for transform in refused {
        let error = EncodedVideo::open_with(&*VIDEO, &VideoOptions::new().transform(transform)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    }
}

#[test]
fn cover_scales_just_enough_and_keeps_the_middle() {
    let whole = read(Transform::new());
    assert_close(&read(Transform::new().cover(51)), &bilinear(&whole, 85, 51).narrow(3, 17, 51));
    assert_close(&read(Transform::new().cover((200, 40))), &bilinear(&whole, 200, 120).narrow(2, 40, 40));
    assert_close(&read(Transform::new().cover((170, 102))), &whole);
}

#[test]
fn the_pixel_budget_gives_qwens_sizes() {
    assert_eq!(QWEN2_5_VL.size((1920, 1080), 20).unwrap(), [1008, 560]);
    assert_eq!(QWEN2_5_VL.size((320, 240), 12).unwrap(), [392, 280]);
    assert_eq!(QWEN2_5_VL.size((1280, 720), 768).unwrap(), [644, 336]);
    for line in include_str!("../augment/qwen_sizes.txt").lines() {
        let numbers: Vec<usize> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let [width, height, frames, most, new_width, new_height] = numbers.try_into().unwrap();
        assert_eq!(QWEN2_5_VL.at_most(most).size((width, height), frames).unwrap(), [new_width, new_height], "{line}");
    }
    assert_eq!(QWEN2_5_VL.size((5000, 24), 4).unwrap_err().kind(), ErrorKind::TooSmall);
    let whole = read(Transform::new());
    assert_close(&read(Transform::new().pixel_budget(PixelBudget::new(14, 0..=5000))), &bilinear(&whole, 84, 42));
}

#[test]
fn a_pixel_budget_gives_whole_patches_and_never_more_for_a_longer_clip() {
    let mut random = random(13);
    for _ in 0..2000 {
        let source = (random.random_range(100..4000), random.random_range(100..4000));
        let frames = random.random_range(1..2000);
        let [short, long] = [frames, 2 * frames].map(|frames| QWEN2_5_VL.size(source, frames).unwrap());
        assert!(short.iter().chain(&long).all(|side| side % 28 == 0 && *side > 0));
        assert!(short[0] * short[1] <= 602_112 && long[0] * long[1] <= short[0] * short[1], "{source:?}");
    }
}

#[test]
fn a_normalisation_tells_its_figures() {
    assert_eq!((IMAGENET.mean(), IMAGENET.std()), ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]));
}

/// The transform of a dataset whose `datasets.toml` has these steps.
pub fn written(steps: &str) -> tch_video::Result<Transform> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("list.csv"), format!("path\n{}\n", VIDEO.display())).unwrap();
    let file = folder.path().join("datasets.toml");
    std::fs::write(&file, format!("[datasets.d]\npath = 'list.csv'\nloader.transform = [{steps}]\n")).unwrap();
    Ok(ClipDataset::builder(Catalog::from_toml(file, "d", "")?).build()?.transform().clone())
}

#[test]
fn covers_and_budgets_have_spellings() {
    let new = Transform::new;
    assert_eq!(written("{ cover = [336, 192] }").unwrap(), new().cover((336, 192)));
    assert_eq!(written("{ pixel_budget = 'qwen2_5_vl' }").unwrap(), new().pixel_budget(QWEN2_5_VL));
    assert_eq!(
        written("{ pixel_budget = { multiple = 28, pixels = [100352, 151200], per_clip = 180633600 } }").unwrap(),
        new().pixel_budget(QWEN2_5_VL.at_most(360 * 420))
    );
    assert!(written("{ pixel_budget = 'qwen' }").unwrap_err().to_string().contains("qwen2_5_vl"));
}
