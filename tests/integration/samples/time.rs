//! Labels in time, moments, and changes of speed and direction.

use rand::RngExt;
use tch_video::{LabeledSegment, ShortVideo};

use super::*;

#[test]
fn frame_labels_are_those_of_the_segments_that_each_shown_frame_lies_in() {
    let mut random = random(3);
    // In frames, so that the truth needs no clock.
    let spans: Vec<Vec<(usize, usize, usize)>> = (0..8)
        .map(|_| {
            let span = |class: usize| {
                let first = random.random_range(0..70);
                (first, first + random.random_range(1..30), class % 3)
            };
            (0..4).map(span).collect()
        })
        .collect();
    let entry = |spans: &Vec<(usize, usize, usize)>| {
        let segments =
            spans.iter().map(|&(first, end, class)| LabeledSegment::new(first as f64 * 0.04, end as f64 * 0.04, class));
        Entry::new(corpus(PLAIN)).with_labeled_segments(segments)
    };
    let builder = of_entries(spans.iter().map(entry)).frames(Frames::strided(6, 5).random_reverse(0.5)).batch_size(4);
    for batch in load(&builder) {
        let labels = batch.frame_labels.as_ref().unwrap();
        assert_eq!(labels.size(), [4, 6, 3]);
        for (row, clip) in (0..).zip(&batch.clips) {
            let numbers = frame_numbers(&batch.video.get(row));
            let is_in =
                |frame, class| spans[clip.video_id].iter().any(|it| (it.0..it.1).contains(frame) && it.2 == class);
            let expected = numbers.iter().flat_map(|frame| (0..3).map(move |class| f64::from(is_in(frame, class))));
            assert_eq!(values(&labels.get(row)), expected.collect::<Vec<_>>());

            for (nth, frame) in numbers.iter().enumerate() {
                let middle = nth as f64 * 0.2 + 0.02;
                for class in 0..3 {
                    let covers =
                        clip.segments().iter().any(|it| it.class == class && (it.start..it.end).contains(&middle));
                    assert_eq!(covers, is_in(frame, class), "{clip:?}");
                }
            }
            assert!(clip.segments().iter().all(|it| 0.0 <= it.start && it.start < it.end && it.end < 1.2 + 1e-9));
        }
    }
}

#[test]
fn a_clip_is_centered_on_a_moment_and_clamped_to_its_segment() {
    let around = |frames: Frames, moment| {
        let entry = Entry::new(corpus(PLAIN)).with_segment(0.4, 2.0 + 1e-12).with_moment(moment);
        let batch = load(&of_entries([entry]).frames(frames)).remove(0);
        assert_eq!(frame_numbers(&batch.video.get(0)), batch.clips[0].indices);
        let marked = batch.clips[0].indices.iter().zip(&batch.clips[0].padding);
        marked
            .map(|(frame, &is_padding)| format!("{frame}{}", if is_padding { "*" } else { "" }))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(around(Frames::strided(4, 3), 1.0), "19 22 25 28");
    assert_eq!(around(Frames::strided(4, 3), 0.48), "10* 10* 12 15");
    assert_eq!(around(Frames::strided(1, 4), 1.0), "25");
    assert_eq!(around(Frames::at_fps(3, 5.0), 1.88), "42 47 49*");
    assert_eq!(around(Frames::at_offsets([-0.08, -0.04, 0.0]), 0.44), "10* 10 11");
    assert_eq!(around(Frames::at_offsets([0.0, 0.04, 0.08]), 1.92), "48 49 49*");
    assert_eq!(around(Frames::uniform(2).within(0.4), 1.0), "20 29");

    let offsets = Frames::at_offsets([-1.0, 0.0]);
    assert_refused(of_entries(plain_entries(1)).frames(offsets.clone()), "with_moment");
    let at = |moment| of_entries([Entry::new(corpus(PLAIN)).with_moment(moment)]);
    assert_refused(at(9.0), "its moment is at 9 s");
    assert_refused(at(0.5).frames(offsets.when_short(ShortVideo::Reject)), "too short");
}

#[test]
fn speed_and_direction_hold_for_a_clip_and_for_its_views() {
    let frames = Frames::strided(5, 4).speed_jitter(0.5..=2.0).random_reverse(0.5);
    let builder = of_entries(plain_entries(12)).frames(frames).views([View::new("a"), View::new("b")]).batch_size(6);
    let (mut spans, mut reversed) = (std::collections::BTreeSet::new(), 0);
    for batch in load(&builder) {
        for (row, clip) in batch.clips.iter().enumerate() {
            let mut numbers = frame_numbers(&batch.video.get(row as i64));
            assert_eq!((&numbers, &numbers), (&clip.indices, &batch.view("b").unwrap().clips[row].indices));
            if clip.is_reversed {
                numbers.reverse();
                reversed += 1;
            }
            let span = numbers[4] - numbers[0];
            assert!(numbers.windows(2).all(|pair| (4 * (pair[1] - pair[0])).abs_diff(span) <= 4), "{numbers:?}");
            assert!((8..=32).contains(&span) && !clip.padding.contains(&true));
            spans.insert(span);
        }
    }
    assert!(spans.len() > 5 && (2..=10).contains(&reversed), "{spans:?} {reversed}");
    assert_reproducible(&of_toml(
        "frames = { at_fps = { count = 3, fps = 5 }, speed_jitter = [0.5, 2], random_reverse = 0.5 }\ntransform = [{ resize = 8 }]",
    ));
    assert_refused(builder.clone().audio(1.0, 8000), "audio is neither reversed");
    assert_refused(builder.clone().sampler(Sampler::tiled()), "fixed number");
    assert_refused(builder.frames(Frames::uniform(4).speed_jitter(1.0..=2.0)), "needs clips that have a length");
}

#[test]
fn tiled_clips_leave_no_part_of_a_segment_out() {
    for frames in [Frames::at_fps(3, 4.0), Frames::strided(5, 5), Frames::uniform(2).within(1.0)] {
        let segments = [LabeledSegment::new(0.6, 0.7, 0), LabeledSegment::new(0.3, 2.5, 1)];
        let entry = Entry::new(corpus(PLAIN)).with_labeled_segments(segments);
        let batches = load(&of_entries([entry]).frames(frames.clone()).sampler(Sampler::tiled()));
        let covered: f64 = clips(&batches).iter().flat_map(|clip| clip.segments()).map(|it| it.end - it.start).sum();
        assert!((covered - 2.3).abs() < 0.05, "{frames:?}: {covered}");
    }
}

#[test]
fn a_view_that_leaves_the_moment_leaves_its_boxes() {
    let person = tch_video::LabeledBox::new([0.0, 0.0, 9.0, 9.0], Label::Class(0));
    let entry = Entry::new(corpus(PLAIN)).with_moment(1.0).with_boxes([person]);
    let batch = &load(&of_entries([entry]).views([View::new("a"), View::new("b"), View::new("c").own_moment()]))[0];
    assert!(batch.views().map(|(_, view)| view.clips[0].boxes.len()).eq([1, 1, 0]));
}
