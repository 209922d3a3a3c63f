use std::path::{Path, PathBuf};

use tch_video::{EncodedVideo, LabeledBox, VideoOptions};

use super::*;

/// The box around what is bright in a `[3, H, W]` frame.
fn bright_box(frame: &Tensor) -> Option<[f64; 4]> {
    let places = frame.get(1).gt(128.0).nonzero();
    let edge = |column: i64, is_end: bool| match is_end {
        true => places.select(1, column).max().double_value(&[]) + 1.0,
        false => places.select(1, column).min().double_value(&[]),
    };
    (places.size()[0] > 0).then(|| [edge(1, false), edge(0, false), edge(1, true), edge(0, true)])
}

/// A white square on black, stored in each orientation, with its box in the picture that ffmpeg shows.
fn squares(folder: &Path) -> Vec<(PathBuf, [f64; 4])> {
    let stored = folder.join("stored.mp4");
    ffmpeg("-f lavfi -i color=black:96x64:d=0.08 -vf drawbox=16:8:32:24:white:fill -crf 0 {}", &[&stored]);
    let turns = ["0", "90", "180", "270", "0 -display_hflip", "90 -display_vflip"];
    let orient = |(number, turn): (usize, &str)| {
        let path = folder.join(format!("{number}.mp4"));
        ffmpeg(&format!("-display_rotation {turn} -i {{}} -c copy {{}}"), &[&stored, &path]);
        let (width, height) = if turn.starts_with("90") || turn == "270" { (64, 96) } else { (96, 64) };
        let corners = bright_box(&ffmpeg_frames(&path, 1, width, height).select(1, 0)).unwrap();
        (path, corners)
    };
    turns.into_iter().enumerate().map(orient).collect()
}

#[test]
fn a_box_follows_a_drawn_square_through_every_transform_and_orientation() {
    let folder = tempfile::tempdir().unwrap();
    let squares = squares(folder.path());
    let entry = |(path, corners): &(PathBuf, [f64; 4])| {
        Entry::new(path).with_boxes([LabeledBox::new(*corners, Label::Class(1))])
    };
    let new = Transform::new;
    let transforms = [
        new(),
        new().square_pixels().resize((50, 70)),
        new().random_short_side(40..=80).random_crop(36).random_flip(0.5),
        new().random_flip(1.0).crop(20, 10, (40, 50)),
        new().short_side(48).center_crop(40),
        new().short_side(32).three_crop(32),
        new().random_resized_crop(40).random_flip(0.5),
        new().crop(24, 0, (40, 64)).letterbox((60, 48)).random_flip(0.5),
        new().cover((30, 50)),
        new().pixel_budget(tch_video::PixelBudget::new(4, 100..=2000)),
    ];
    let mut seen = [0, 0];
    for transform in transforms {
        let builder = of_entries(squares.iter().map(entry)).frames(Frames::strided(1, 1)).transform(transform.clone());
        for batch in load(&builder.sampler(Sampler::random(2))) {
            let (clip, drawn) = (&batch.clips[0], bright_box(&batch.video.get(0).select(1, 0)));
            let Some(reported) = clip.boxes.first().map(|it| it.corners) else {
                assert_eq!(drawn, None, "{transform:?}");
                seen[0] += 1;
                continue;
            };
            let is_a_sliver = reported[2] - reported[0] < 2.0 || reported[3] - reported[1] < 2.0;
            let is_near = |drawn: [f64; 4]| (0..4).all(|edge| (drawn[edge] - reported[edge]).abs() <= 1.0);
            assert!(is_a_sliver || drawn.is_some_and(is_near), "{transform:?} {clip:?} {drawn:?}");
            seen[1] += 1;

            let (back, given) = (clip.geometry.box_to_source(reported), squares[clip.video_id].1);
            assert!((0..2).all(|axis| back[axis] > given[axis] - 1e-6 && back[axis + 2] < given[axis + 2] + 1e-6));
            assert_eq!(values(&batch.boxes.unwrap())[1..], reported.map(|edge| f64::from(edge as f32)));
            assert_eq!(values(&batch.box_labels.unwrap()), [0.0, 1.0]);
        }
    }
    assert!(seen[0] > 0 && seen[1] > 100, "{seen:?}");
}

#[test]
fn relative_boxes_are_scaled_and_a_batch_lists_all_with_their_rows() {
    let labeled = |corners, classes: &[usize]| LabeledBox::new(corners, Label::Classes(classes.to_vec()));
    let entry = || Entry::new(corpus(PLAIN));
    let entries = [
        entry().with_relative_boxes([labeled([0.25, 0.5, 0.5, 1.0], &[0, 2]), labeled([0.9, 0.0, 1.0, 1.0], &[1])]),
        entry(),
        entry().with_relative_boxes([labeled([0.0, 0.0, 1.0, 0.25], &[1])]),
    ];
    let builder = of_entries(entries).transform(Transform::new().crop(0, 0, (80, 96))).mode(Mode::Evaluation);
    let batch = &load(&builder.clone().batch_size(3))[0];
    assert_eq!(values(batch.boxes.as_ref().unwrap()), [0.0, 40.0, 48.0, 80.0, 96.0, 2.0, 0.0, 0.0, 80.0, 24.0]);
    assert_eq!(values(batch.box_labels.as_ref().unwrap()), [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    assert_eq!(load(&builder)[1].boxes.as_ref().unwrap().size(), [0, 5]);
    assert!(load(&of_entries(plain_entries(1)))[0].boxes.is_none());
}

#[test]
fn a_lone_video_makes_random_choices_by_its_seed_and_reports_them() {
    let options = VideoOptions::new().transform(Transform::new().random_crop((40, 30)).random_flip(0.5));
    let error = EncodedVideo::open_with(corpus(PLAIN), &options).unwrap_err();
    assert!(error.to_string().contains("VideoOptions::seed"), "{error}");
    let whole = EncodedVideo::open(corpus(PLAIN)).unwrap().get_frames(&[7]).unwrap().video;
    let mut reseeded = EncodedVideo::open_with(corpus(PLAIN), &options.clone().seed(99)).unwrap();
    let mut corners = std::collections::BTreeSet::new();
    for seed in 0..6 {
        let clip =
            EncodedVideo::open_with(corpus(PLAIN), &options.clone().seed(seed)).unwrap().get_frames(&[7]).unwrap();
        let [x, y, ..] = clip.geometry.crop().map(|edge| edge as i64);
        let cropped = whole.narrow(3, x, 40).narrow(2, y, 30);
        let expected = if clip.geometry.is_flipped() { cropped.flip(3) } else { cropped };
        assert!(difference(&clip.video, &expected).1 < 0.1);
        reseeded.reseed(seed).unwrap();
        assert_eq!(reseeded.get_frames(&[7]).unwrap().video, clip.video);
        corners.insert((x, y));
    }
    assert_eq!(corners.len(), 6);
}

#[test]
fn a_pixel_budget_for_the_whole_clip_gives_more_frames_a_smaller_size() {
    let budget = tch_video::PixelBudget::new(4, 64..=4000).per_clip(8000);
    let transform = Transform::new().pixel_budget(budget);
    let mut video = EncodedVideo::open_with(corpus(PLAIN), &VideoOptions::new().transform(transform.clone())).unwrap();
    for (count, expected) in [(1, [48, 80]), (8, [24, 40])] {
        let builder = of_entries(plain_entries(1)).frames(Frames::uniform(count)).transform(transform.clone());
        let batch = &load(&builder)[0];
        assert_eq!(batch.video.size()[3..], expected);
        assert_eq!(video.get_frames(&batch.clips[0].indices).unwrap().video, batch.video.get(0));
    }
}
