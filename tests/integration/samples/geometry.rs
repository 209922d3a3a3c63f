use std::path::{Path, PathBuf};

use rand::RngExt;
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

/// Entries whose boxes are columns of the picture. The box that starts at `x` has the id `x`, and two points.
fn with_tracks(seed: u64) -> Vec<Entry> {
    let mut random = random(seed);
    let entry = |count: usize| {
        let lefts: Vec<i64> = (0..count as i64).map(|nth| 40 * nth + random.random_range(0..20)).collect();
        let boxes = lefts.iter().map(|&x| LabeledBox::new([x as f64, 0.0, x as f64 + 10.0, 96.0], Label::Class(0)));
        let entry = Entry::new(corpus(PLAIN)).with_boxes(boxes).with_field("weather", [1, 2]);
        let points: Vec<[f64; 2]> = lefts.iter().map(|&x| [x as f64, 0.5]).collect();
        if count == 0 { entry } else { entry.with_field("person_ids", lefts).with_field("points", points) }
    };
    [2, 4, 0, 3, 4, 1].map(entry).into()
}

/// The ids of the boxes that a clip has, going by where in the video each one is.
fn ids_by_position(entries: &[Entry], clip: &ClipInfo) -> Vec<f64> {
    let id = |seen: &LabeledBox| {
        let [left, _, right, _] = clip.geometry.box_to_source(seen.corners);
        let is_around = |given: &&LabeledBox| (given.corners[0]..given.corners[2]).contains(&left.midpoint(right));
        entries[clip.video_id].boxes().iter().find(is_around).unwrap().corners[0]
    };
    clip.boxes.iter().map(id).collect()
}

#[test]
fn the_values_of_boxes_follow_them_through_crops_hooks_and_collation() {
    for seed in 0..4 {
        let entries = with_tracks(seed);
        let cropping = of_entries(entries.clone())
            .transform(Transform::new().random_crop((70, 96)).random_flip(0.5))
            .views([View::new("a"), View::new("b")])
            .box_fields(["points"])
            .collate_fields(["person_ids", "points", "weather"])
            .batch_size(3)
            .seed(seed);
        let reordering = cropping.clone().hook(|sample| {
            sample.info.boxes.reverse();
            sample.view("b")?.info.boxes.retain(|it| it.corners[0] > 20.0);
            Ok(())
        });
        for batch in [cropping, reordering].iter().flat_map(load) {
            assert_eq!(values(batch.tensor("weather").unwrap()), [1.0, 2.0].repeat(3));
            for (_, view) in batch.views() {
                let expected: Vec<Vec<f64>> = view.clips.iter().map(|clip| ids_by_position(&entries, clip)).collect();
                for (clip, expected) in view.clips.iter().zip(&expected) {
                    let ids = clip.field("person_ids").map_or(&[][..], |ids| ids.as_array().unwrap());
                    assert_eq!(&ids.iter().map(|id| id.as_f64().unwrap()).collect::<Vec<_>>(), expected);
                }
                let ids = view.tensor("person_ids").unwrap();
                assert_eq!((values(ids), ids.kind()), (expected.concat(), Kind::Int64));
                assert_eq!(values(&view.tensor("points").unwrap().select(1, 0)), expected.concat());
            }
        }
    }
}

#[test]
fn a_box_that_a_hook_moves_keeps_its_values_and_one_that_it_adds_has_none() {
    let entries = with_tracks(0);
    let builder = of_entries([entries[0].clone()]).box_fields(["points"]).hook(|sample| {
        sample.info.boxes.iter_mut().for_each(|it| it.corners[2] += 1.0);
        Ok(())
    });
    assert_eq!(load(&builder)[0].clips[0].fields, *entries[0].fields());
    let adding = builder.hook(|sample| {
        sample.info.boxes.insert(0, LabeledBox::new([1.0, 1.0, 2.0, 2.0], Label::None));
        Ok(())
    });
    let points = values(load(&adding.clone().collate_fields(["points"]))[0].tensor("points").unwrap());
    assert!(points[0].is_nan() && points[2] == entries[0].boxes()[0].corners[0], "{points:?}");
    assert_refused(adding.collate_fields(["person_ids"]), "without its `person_ids`");
}

#[test]
fn a_field_that_may_be_the_boxes_must_be_declared() {
    let builder = of_entries(with_tracks(0));
    assert_refused(builder.clone(), "`points` has an item for each box");
    assert_refused(builder.clone().box_fields(["weather"]), "each of its 4 boxes");
    assert_refused(builder.clone().box_fields(["pints"]), "no field `pints`");
    let cropped = builder.box_fields([""; 0]).transform(Transform::new().crop(0, 0, (35, 96))).mode(Mode::Evaluation);
    let length = |name| load(&cropped)[1].clips[0].field(name).unwrap().as_array().unwrap().len();
    assert_eq!([length("person_ids"), length("points")], [1, 4]);
}

#[test]
fn the_ava_recipe_evaluates_the_people_at_the_edges() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("data/ava");
    let recipes = include_str!("../../../datasets.toml").replace("VIDEO_DATA", "TCH_VIDEO_TEST_UNSET");
    let rows = "a,1,0,0,0.1,1,1,7\na,1,0.4,0,0.6,1,1,8\na,1,0.9,0,1,1,1,9\n";
    for (path, text) in [
        (folder.path().join("datasets.toml"), &*recipes),
        (root.join("annotations/ava_action_list_v2.2.pbtxt"), "item { id: 1 name: \"stand\" }"),
        (root.join("annotations/ava_train_v2.2.csv"), rows),
        (root.join("annotations/ava_val_v2.2.csv"), rows),
    ] {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    std::fs::create_dir(root.join("videos")).unwrap();
    std::fs::copy(corpus(PLAIN), root.join("videos/a.mp4")).unwrap();
    let catalog = Catalog::from_toml(folder.path().join("datasets.toml"), "ava", "val").unwrap();
    let batch = &load(&ClipDataset::builder(catalog).collate_fields(["person_ids"]))[0];
    assert_eq!(batch.video.size(), [1, 3, 32, 256, 426]);
    assert_eq!(values(batch.tensor("person_ids").unwrap()), [7.0, 8.0, 9.0]);
}

#[test]
fn a_box_outside_the_picture_fails_and_one_that_sticks_out_does_not() {
    let with_box = |corners| {
        of_entries([Entry::new(corpus(PLAIN)).with_boxes([tch_video::LabeledBox::new(corners, Label::Class(0))])])
    };
    for corners in [[170.0, 10.0, 200.0, 50.0], [10.0, 100.0, 50.0, 150.0], [-30.0, 10.0, -5.0, 50.0]] {
        assert_refused(with_box(corners), "outside its upright picture of 160x96");
    }
    assert_eq!(load(&with_box([120.0, 48.0, 200.0, 150.0]))[0].clips[0].boxes[0].corners, [30.0, 12.0, 40.0, 24.0]);
}
