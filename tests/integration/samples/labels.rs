//! Views of labels, against the values that were stored.

use std::path::{Path, PathBuf};

use tch_video::{Bucket, Filter, ImageSeries, Layout, MixUp, Source};

use super::combinations::{FRAMES, telling_video};
use super::*;

const SIZE: [usize; 2] = [64, 32];
const IGNORED: f64 = -100.0;

/// Neighbours differ, so that any blending or shift shows.
fn id(x: usize, y: usize, frame: usize) -> usize {
    (3 * x + 50 * y + 7 * frame) % 251
}

/// It tells its own place.
fn depth(x: usize, y: usize, frame: usize) -> usize {
    x + 64 * y + 2048 * frame
}

fn stored<const BYTES: usize>(value: fn(usize, usize, usize) -> usize, frame: usize) -> Vec<u8> {
    let bytes = |n: usize| value(n % SIZE[0], n / SIZE[0], frame).to_le_bytes().into_iter().take(BYTES);
    (0..SIZE[0] * SIZE[1]).flat_map(bytes).collect()
}

struct Files {
    folder: tempfile::TempDir,
    video: PathBuf,
}

impl Files {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { video: telling_video(folder.path().join("video.mkv"), SIZE), folder }
    }

    /// `output` has ffmpeg's options, and the name may be a pattern in a folder.
    fn encoded(&self, name: &str, format: &str, output: &str, frame: impl Fn(usize) -> Vec<u8>) -> PathBuf {
        let (raw, path) = (self.folder.path().join("labels.raw"), self.folder.path().join(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&raw, (0..FRAMES).flat_map(frame).collect::<Vec<_>>()).unwrap();
        ffmpeg(&format!("-f rawvideo -pix_fmt {format} -s 64x32 -r 25 -i {{}} {output} {{}}"), &[&raw, &path]);
        if name.contains('%') { path.parent().unwrap().into() } else { path }
    }

    /// As DAVIS has them: PNG with a palette whose colours say nothing of the ids.
    fn masks(&self, name: &str) -> PathBuf {
        let palette = || (0..=255u8).flat_map(|id| [id.wrapping_mul(97), !id, id % 2 * 128, 255]);
        let frame = |frame| stored::<1>(id, frame).into_iter().chain(palette()).collect();
        self.encoded(&format!("{name}/%05d.png"), "pal8", "-start_number 0", frame)
    }

    fn depths(&self) -> PathBuf {
        self.encoded("depth.mkv", "gray16le", "-c:v ffv1", |frame| stored::<2>(depth, frame))
    }

    fn with(&self, labels: impl Into<Source>) -> ClipDatasetBuilder {
        labeled(&self.video, labels)
    }
}

fn labeled(pictures: impl Into<Source>, labels: impl Into<Source>) -> ClipDatasetBuilder {
    let entry = Entry::new(pictures).with_video("mask", labels, 0.0);
    let entries = (0..4).map(|class| entry.clone().with_label(Label::Class(class)));
    of_entries(entries).views(views(View::new("mask"))).transform(Transform::new()).batch_size(2)
}

fn views(mask: View) -> [View; 2] {
    [View::new("rgb"), mask.labels_for("rgb")]
}

fn keep_files(folder: &Path, is_kept: impl Fn(usize) -> bool) {
    for frame in (0..FRAMES).filter(|&frame| !is_kept(frame)) {
        std::fs::remove_file(folder.join(format!("{frame:05}.png"))).unwrap();
    }
}

/// Each label must be that of a stored pixel under its centre, or the value to ignore where there is none.
#[track_caller]
fn assert_stored(batches: &[Batch], value: fn(usize, usize, usize) -> usize, has_labels: impl Fn(usize) -> bool) {
    for batch in batches {
        let mask = batch.view("mask").unwrap();
        for (row, clip) in batch.clips.iter().enumerate() {
            let absent: Vec<f64> = clip.indices.iter().map(|&frame| f64::from(!has_labels(frame))).collect();
            assert_eq!(values(&mask.absent.get(row as i64)), absent, "{:?}", clip.indices);
            let [width, height] = clip.geometry.size();
            let [left, top, right, bottom] = clip.geometry.padding();
            let labels = values(&mask.video.get(row as i64));
            assert_eq!(labels.len(), clip.indices.len() * width * height);
            for (n, label) in labels.into_iter().enumerate() {
                let (x, y, frame) = (n % width, n / width % height, clip.indices[n / width / height]);
                if !(has_labels(frame) && (left..width - right).contains(&x) && (top..height - bottom).contains(&y)) {
                    assert_eq!(label, IGNORED);
                    continue;
                }
                let source = clip.geometry.point_to_source([x as f64 + 0.5, y as f64 + 0.5]);
                let [xs, ys] = source.map(|at| [at - 1e-6, at + 1e-6].map(|at| at as usize));
                let is_stored = xs.iter().any(|&x| ys.iter().any(|&y| value(x, y, frame) as f64 == label));
                assert!(is_stored, "{label} at {source:?} of frame {frame}");
            }
        }
    }
}

#[test]
fn palette_indices_and_depth_arrive_as_stored_through_any_geometry_and_colour_change() {
    let files = Files::new();
    let new = Transform::new;
    let grey = files.encoded("grey.mkv", "gray", "-c:v ffv1", |frame| stored::<1>(id, frame));
    let deep_images = files.encoded("deep/%05d.png", "gray16le", "", |frame| stored::<2>(depth, frame));
    for (labels, value) in
        [(files.masks("masks"), id as fn(_, _, _) -> _), (grey, id), (files.depths(), depth), (deep_images, depth)]
    {
        for transform in [
            new(),
            new().random_resized_crop((20, 14)).random_flip(0.5).color_jitter(0.4, 0.4, 0.4).filter(Filter::Bicubic),
            new().letterbox(40).random_flip(0.5).normalize(tch_video::IMAGENET).layout(Layout::Tchw),
            new().short_side(50).random_crop(24).random_blur(1.0, 1.0..=2.0).random_erase(1.0).dtype(Kind::Half),
        ] {
            let batches = load(&files.with(&labels).transform(transform));
            assert_eq!(batches[0].view("mask").unwrap().video.kind(), Kind::Int64);
            assert_stored(&batches, value, |_| true);
        }
    }
}

#[test]
fn labels_show_the_place_that_their_picture_does_after_a_warp() {
    let files = Files::new();
    let (mut ignored, mut warped) = (0, 0);
    let transform = Transform::new().random_resized_crop_with((48, 24), 0.6..=1.0, 1.8..=2.2).random_flip(0.5);
    let builder =
        files.with(files.depths()).transform(transform.rand_augment("rand-m7-n3")).sampler(Sampler::random(4));
    for batch in load(&builder.frames(Frames::strided(1, 1))) {
        for (row, clip) in batch.clips.iter().enumerate() {
            warped += usize::from(clip.geometry.is_warped());
            for (n, label) in values(&batch.view("mask").unwrap().video.get(row as i64)).into_iter().enumerate() {
                let [x, y] = clip.geometry.point_to_source([(n % 48) as f64 + 0.5, (n / 48) as f64 + 0.5]);
                if label == IGNORED {
                    ignored += 1;
                    assert!(clip.geometry.is_warped());
                    continue;
                }
                let stored = [label as usize % 64, label as usize / 64 % 32].map(|at| at as f64 + 0.5);
                assert!((stored[0] - x).abs() < 1.5 && (stored[1] - y).abs() < 1.5, "{stored:?} at {x}, {y}");
                assert_eq!(label as usize / 2048, clip.indices[0]);
            }
        }
    }
    assert!(warped > 3 && ignored > 100, "{warped} {ignored}");
    assert_reproducible(
        &files.with(files.depths()).transform(Transform::new().letterbox(32).rand_augment("rand-m7-n3")),
    );
}

#[test]
fn frames_without_a_mask_are_marked() {
    let files = Files::new();
    let images = files.folder.path().join("images");
    std::fs::create_dir(&images).unwrap();
    ffmpeg("-i {} -start_number 0 {}", &[&files.video, &images.join("%05d.png")]);
    let patterns: [fn(usize) -> bool; 4] =
        [|frame| frame % 5 == 0, |frame| frame == 0, |frame| frame != 3, |frame| [0, 1, 7, 26].contains(&frame)];
    for (number, has_mask) in patterns.into_iter().enumerate() {
        let masks = files.masks(&number.to_string());
        keep_files(&masks, has_mask);
        for pictures in [&images, &files.video] {
            let builder = labeled(pictures, &masks).frames(Frames::strided(6, 1)).sampler(Sampler::tiled());
            let builder = builder.transform(Transform::new().random_crop(8)).failure_budget(Tolerance::Strict);
            let batches = load(&builder);
            assert_eq!(clips(&batches).len(), 20);
            assert_stored(&batches, id, has_mask);
            if number == 0 {
                assert_reproducible(&builder);
            }
        }
    }
}

#[test]
fn masks_go_with_the_images_of_their_number() {
    // YouTube-VOS has every fifth frame, and objects that are annotated from a later one on.
    let files = Files::new();
    let (images, masks) = (files.folder.path().join("images"), files.masks("masks"));
    std::fs::create_dir(&images).unwrap();
    ffmpeg("-i {} -start_number 0 {}", &[&files.video, &images.join("%05d.png")]);
    keep_files(&images, |frame| frame % 5 == 0);
    keep_files(&masks, |frame| frame % 5 == 0 && frame >= 10);
    let batch = load(&labeled(&images, &masks).frames(Frames::all())).remove(0);
    let corner = |video: &Tensor, channel| values(&video.get(0).get(channel).select(1, 0).select(1, 0));
    assert_eq!(corner(&batch.video, 2), [0, 5, 10, 15, 20, 25].map(|frame| f64::from(8 * frame)));
    assert_eq!(corner(&batch.view("mask").unwrap().video, 0), [IGNORED, IGNORED, 70.0, 105.0, 140.0, 175.0]);
}

#[test]
fn masks_that_could_belong_to_other_frames_are_refused_until_their_rate_is_stated() {
    let files = Files::new();
    let masks = files.masks("masks");
    keep_files(&masks, |frame| frame < 6);
    assert_refused(files.with(&masks), "nothing tells which belong together");
    let stated = files.with(Source::from_images(&masks, ImageSeries::new().fps(5.0))).frames(Frames::all());
    assert_stored(&load(&stated), |x, y, frame| id(x, y, frame / 5), |frame| frame % 5 == 0);
}

#[test]
fn labels_follow_buckets_padding_reversal_ranks_and_cutmix() {
    let files = Files::new();
    let builder = files.with(files.masks("masks")).transform(Transform::new().random_crop(16));
    let bucketed = builder.clone().buckets([Bucket::new(3, (24, 12), 2)]);
    let reversed = builder.clone().frames(Frames::strided(6, 9).random_reverse(1.0));
    for dataset in of_ranks(&bucketed, 2).into_iter().chain(of_ranks(&reversed, 1)) {
        assert_stored(&all(dataset.epoch(0)), id, |_| true);
    }
    assert_reproducible(&bucketed);

    assert_refused(builder.clone().mixup(MixUp::default()), "CutMix alone");
    let mut pasted = 0;
    for batch in load(&builder.mixup(MixUp::new(0.0, 1.0))) {
        let [red, green, blue] = [0, 1, 2].map(|channel| values(&batch.video.select(1, channel)));
        let labels = values(&batch.view("mask").unwrap().video);
        let shown =
            |n: usize| id(red[n].round() as usize / 3, green[n].round() as usize / 3, blue[n].round() as usize / 8);
        assert!(labels.iter().enumerate().all(|(n, &label)| label == shown(n) as f64));
        pasted += usize::from(batch.soft_labels.unwrap().max().double_value(&[]) < 1.0);
    }
    assert!(pasted > 0);
}

#[test]
fn a_view_of_labels_has_its_own_size_type_and_value_to_ignore() {
    let files = Files::new();
    let masks = files.masks("masks");
    let with =
        |labels: &Path, mask: View| files.with(labels).transform(Transform::new().letterbox(64)).views(views(mask));
    let small = View::new("mask").transform(Transform::new().resize(16).dtype(Kind::Uint8));
    let mask = |builder| load(&builder)[0].view("mask").unwrap().video.shallow_clone();
    let bytes = mask(with(&masks, small.clone()));
    assert_eq!((bytes.size(), bytes.kind(), bytes.int64_value(&[0; 5])), (vec![2, 1, 4, 16, 16], Kind::Uint8, 255));
    assert_eq!(mask(with(&masks, View::new("mask").ignore_value(-1.0))).int64_value(&[0; 5]), -1);
    assert_refused(with(&files.depths(), small.clone()), "does not fit in U8");
    assert_refused(with(&masks, small.ignore_value(-1.0)), "does not fit in U8");
    assert_refused(with(&masks, View::new("mask").own_moment()), "the frames and the geometry of their pictures");
}

#[test]
fn labels_whose_values_are_in_doubt_are_refused() {
    let files = Files::new();
    let squeezed = files.encoded("yuv.mkv", "gray", "-c:v ffv1 -pix_fmt yuv420p", |frame| stored::<1>(id, frame));
    assert_refused(files.with(squeezed), "limited range");
    assert_refused(files.with(telling_video(files.folder.path().join("rgb.mkv"), SIZE)), "in colour");
    let turned = files.encoded("turned.mkv", "gray", "-vf transpose -c:v ffv1", |frame| stored::<1>(id, frame));
    assert_refused(files.with(turned), "turn them");
    let masks = files.masks("masks");
    ffmpeg("-i {} -vf transpose -pix_fmt gray {}", &[&masks.join("00000.png"), &masks.join("00009.png")]);
    assert_refused(files.with(masks).frames(Frames::all()), "turn them all alike");
}

#[test]
fn labels_have_a_spelling_in_toml() {
    let files = Files::new();
    let written = "views = [{ name = 'rgb' }, { name = 'mask', labels_for = 'rgb', ignore_value = -100 }]";
    let builder = files.with(files.masks("masks")).views([]).config(toml::from_str(written).unwrap());
    assert_stored(&load(&builder), id, |_| true);
}

#[test]
fn super_resolution_pairs_are_cut_on_the_smaller_videos_grid_in_either_order() {
    let files = Files::new();
    let small = telling_video(files.folder.path().join("small.mkv"), [16, 8]);
    let entry = Entry::new(&files.video).with_video("low", small, 0.0);
    let [high, low] =
        [("high", 16), ("low", 4)].map(|(name, side)| View::new(name).transform(Transform::new().random_crop(side)));
    let high_first = [high.clone(), low.clone().same_choices_as("high")];
    for views in [high_first, [low, high.same_choices_as("low")]] {
        let batch = load(&of_entries(vec![entry.clone(); 12]).views(views).batch_size(12)).remove(0);
        let [high, low] = ["high", "low"].map(|name| batch.view(name).unwrap());
        // The first pixel tells where it was cut.
        let corners = |view: &Batch| values(&view.video.narrow(1, 0, 2).select(2, 0).select(2, 0).select(2, 0));
        for (high, low) in corners(high).into_iter().zip(corners(low)) {
            assert!((high - 4.0 * low).abs() < 0.01 && (low / 3.0 - (low / 3.0).round()).abs() < 0.01, "{high} {low}");
        }
        assert!(low.clips.iter().any(|clip| clip.geometry != low.clips[0].geometry));
    }
}
