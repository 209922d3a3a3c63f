//! Keypoints, against the pixels that they mark.

use tch_video::{Field, LabeledBox};

use super::combinations::{FRAMES, telling_video};
use super::*;

/// A nose, and a left and a right eye.
const FLIP: [usize; 3] = [0, 2, 1];

/// At the centres of pixels. The right eye is labelled as hidden, as in COCO.
fn pose(frame: usize) -> [[f64; 3]; 3] {
    let moved = frame as f64;
    [[10.5 + moved, 16.5, 2.0], [30.5, 1.5 + moved, 2.0], [60.5 - moved, 20.5, 1.0]]
}

#[test]
fn keypoints_mark_the_same_pixels_in_any_crop_and_change_sides_in_a_flip() {
    let folder = tempfile::tempdir().unwrap();
    let video = telling_video(folder.path().join("video.mkv"), [64, 32]);
    let poses: Vec<_> = (0..FRAMES).map(pose).collect();
    let shares: Vec<_> = poses.iter().map(|it| it.map(|[x, y, seen]| [x / 64.0, y / 32.0, seen])).collect();
    let end_to_end: Vec<_> = poses.iter().map(|it| it.as_flattened().to_vec()).collect();
    let entry = Entry::new(video).with_field("pose", poses).with_field("shares", shares).with_field("coco", end_to_end);
    let builder = of_entries(vec![entry; 12]).transform(Transform::new().random_crop((32, 20)).random_flip(0.5));
    let written = "frame_fields = ['pose', 'shares', 'coco']\nkeypoints = [{ field = 'coco', flip = [0, 2, 1] }]";
    let builder = builder.config(toml::from_str(written).unwrap()).batch_size(4);
    let builder = builder.keypoints("pose", FLIP).relative_keypoints("shares", FLIP);

    let mut seen = [0; 3];
    for batch in load(&builder) {
        let points = batch.tensor("pose").unwrap();
        assert_eq!((points.size(), points), (vec![4, 4, 3, 3], batch.tensor("coco").unwrap()));
        assert!(difference(points, batch.tensor("shares").unwrap()).1 < 1e-4);
        for (n, point) in values(points).chunks(3).enumerate() {
            let (clip, position) = (&batch.clips[n / 12], n / 3 % 4);
            let is_flipped = clip.geometry.is_flipped();
            let [x, y, visibility] = pose(clip.indices[position])[if is_flipped { FLIP[n % 3] } else { n % 3 }];
            let [left, top, right, bottom] = clip.geometry.crop();
            if !((left..right).contains(&x) && (top..bottom).contains(&y)) {
                assert_eq!(point[2], 0.0);
                seen[2] += 1;
                continue;
            }
            let level = |channel| [n / 12, channel, position, point[1] as usize, point[0] as usize].map(|it| it as i64);
            let marked = [0, 1].map(|channel| batch.video.double_value(&level(channel)).round() / 3.0 + 0.5);
            assert_eq!((marked, point[2]), ([x, y], visibility));
            seen[usize::from(is_flipped)] += 1;
        }
    }
    assert!(seen.iter().all(|&count| count > 5), "{seen:?}");
    assert_reproducible(&builder);
}

#[test]
fn each_box_keeps_its_keypoints() {
    let boxes = [[0.0, 0.0, 20.0, 20.0], [100.0, 40.0, 140.0, 80.0]].map(|it| LabeledBox::new(it, Label::Class(0)));
    let entry =
        Entry::new(corpus(PLAIN)).with_boxes(boxes).with_field("hands", [[[5, 5], [9, 9]], [[110, 50], [70, 60]]]);
    let builder = of_entries([entry]).transform(Transform::new().crop(80, 0, (80, 96)).resize((40, 48)));
    let batch = load(&builder.box_fields(["hands"]).keypoints("hands", [1, 0])).remove(0);
    assert_eq!(batch.tensor("hands").unwrap().size(), [1, 2, 3]);
    assert_eq!(values(batch.tensor("hands").unwrap()), [15.0, 25.0, 1.0, -5.0, 30.0, 0.0]);
}

#[test]
fn a_field_of_frames_has_the_items_of_the_clips_own_and_marks_those_without() {
    let steps = |frames: std::ops::Range<usize>| {
        frames.map(|it| if it % 3 == 0 { f64::NAN } else { it as f64 }).collect::<Vec<_>>()
    };
    let part = Entry::new(corpus(PLAIN)).with_segment(1.0, 2.0);
    let entries = [part.clone().with_field("step", steps(0..75)), part.clone().with_field("step", steps(25..50))];
    let builder = of_entries(entries).frame_fields(["step"]).collate_fields(["step"]).batch_size(2);
    for builder in [builder.clone(), builder.hook(|sample| Ok(sample.select_frames(&[3, 0, 1])?))] {
        let batch = load(&builder).remove(0);
        let frames = [0, 1].map(|row| frame_numbers(&batch.video.get(row))).concat();
        let given = values(batch.tensor_mask("step").unwrap());
        for ((frame, step), is_given) in frames.into_iter().zip(values(batch.tensor("step").unwrap())).zip(given) {
            assert_eq!((is_given == 1.0).then_some(step), (frame % 3 != 0).then_some(frame as f64));
        }
    }
    assert_refused(of_entries([part.with_field("step", steps(0..74))]).frame_fields(["step"]), "74 items");
}

#[test]
fn keypoints_that_cannot_be_meant_are_refused() {
    let with = |points: Field| of_entries([Entry::new(corpus(PLAIN)).with_field("pose", points)]);
    assert_refused(with(pose(0).into()).keypoints("pose", [1, 2, 0]), "its twin");
    assert_refused(with(pose(0).into()).keypoints("pose", [1, 0]), "lists of 2 points");
    assert_refused(with(pose(0).into()).keypoints("posture", []), "posture");
    assert_refused(with(pose(0).into()).relative_keypoints("pose", FLIP), "if they are pixels");
    assert_refused(with([[0.25, 0.5]].into()).keypoints("pose", []), "relative_keypoints");
    assert_refused(with("nose".into()).keypoints("pose", []), "[x, y]");
}
