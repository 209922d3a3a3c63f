//! Samplers and frame rules through a dataset, read off the frames' own numbers.

use std::collections::BTreeSet;

use tch_video::{
    AnchorWindows, Batch, Catalog, ClipDataset, ClipDatasetBuilder, ClipRequest, ClipSampler, Entry, ErrorKind, Frames,
    Label, Mode, Sampler, SamplerInput, ShortVideo, Transform,
};

use crate::support::*;

/// On 75 frames at 25 fps, with keyframes at 0, 25 and 50.
fn evaluating(frames: Frames, sampler: Sampler) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog_of(["h264_b_pyramid.mp4"])).mode(Mode::Evaluation).frames(frames).sampler(sampler)
}

fn batches(builder: ClipDatasetBuilder) -> Vec<Batch> {
    let dataset = builder.build().unwrap();
    let batches: Vec<Batch> = dataset.epoch(0).map(Result::unwrap).collect();
    assert_eq!(batches.len(), dataset.batch_count());
    batches
}

fn clips(builder: ClipDatasetBuilder) -> Vec<Vec<usize>> {
    let shown = |batch: &Batch| {
        assert_eq!(frame_numbers(&batch.video.get(0)), batch.clips[0].indices);
        batch.clips[0].indices.clone()
    };
    batches(builder).iter().map(shown).collect()
}

fn starts(builder: ClipDatasetBuilder) -> Vec<usize> {
    clips(builder).iter().map(|clip| clip[0]).collect()
}

#[test]
fn samplers_start_clips_where_pytorchvideo_does() {
    let (second, strided) = (|| Frames::all().within(1.0), || Frames::strided(8, 4));
    assert_eq!(starts(evaluating(second(), Sampler::tiled())), [0, 25, 50]);
    assert_eq!(starts(evaluating(second(), Sampler::tiled().stride(0.8))), [0, 20, 40]);
    assert_eq!(starts(evaluating(second(), Sampler::tiled().stride(0.8).backpad(true))), [0, 20, 40, 50]);
    assert_eq!(starts(evaluating(second(), Sampler::tiled().backpad(true))), [0, 25, 50]);
    assert_eq!(starts(evaluating(second(), Sampler::evenly(5))), [0, 13, 25, 38, 50]);
    assert_eq!(starts(evaluating(second(), Sampler::evenly(1))), [0]);
    assert_eq!(starts(evaluating(second(), Sampler::center())), [25]);
    assert_eq!(starts(evaluating(Frames::all().within(9.0), Sampler::tiled())), [0]);
    assert_eq!(starts(evaluating(strided(), Sampler::tiled().backpad(true))), [0, 32, 46]);
    assert_eq!(starts(evaluating(strided(), Sampler::evenly(3))), [0, 23, 46]);
    assert_eq!(starts(evaluating(strided(), Sampler::center())), [23]);
    let random: BTreeSet<usize> = starts(evaluating(Frames::strided(2, 70), Sampler::random(60))).into_iter().collect();
    assert_eq!(Vec::from_iter(random), [0, 1, 2, 3, 4]);
}

#[test]
fn frame_rules_pick_what_their_origins_do() {
    let whole = |frames| clips(evaluating(frames, Sampler::whole_video())).remove(0);
    assert_eq!(whole(Frames::uniform(8)), [0, 10, 21, 31, 42, 52, 63, 74]);
    assert_eq!(whole(Frames::segments(3)), [12, 37, 62]);
    assert_eq!(whole(Frames::keyframes(2)), [0, 50]);
    assert_eq!(whole(Frames::video_llm(2.0, 4, 768)), [0, 15, 30, 44, 59, 74]);
    assert_eq!(whole(Frames::video_llm(0.1, 4, 768)), [0, 25, 49, 74]);
    assert_eq!(whole(Frames::video_llm(99.0, 4, 5)).len(), 4);
    assert_eq!(clips(evaluating(Frames::at_fps(4, 10.0), Sampler::evenly(1))), [[0, 2, 5, 7]]);
    assert_eq!(clips(evaluating(Frames::uniform(3).within(1.0), Sampler::center())), [[25, 37, 49]]);
    let jittered = clips(evaluating(Frames::segments(3), Sampler::random(20)).mode(Mode::Training));
    assert!(
        jittered.iter().all(|clip| clip.iter().map(|frame| frame / 25).eq(0..3))
            && BTreeSet::from_iter(&jittered).len() > 15
    );
}

#[test]
fn several_clips_of_segments_each_take_their_own_part_of_every_segment() {
    assert_eq!(clips(evaluating(Frames::segments(3), Sampler::evenly(3))), [[4, 29, 54], [12, 37, 62], [20, 45, 70]]);
    assert_eq!(clips(evaluating(Frames::segments(3), Sampler::evenly(1))), [[12, 37, 62]]);
}

#[test]
fn second_outputs_come_from_the_same_pass() {
    let resized = |frames| evaluating(frames, Sampler::evenly(1)).transform(Transform::new().resize((80, 48)));
    let slow_fast = batches(resized(Frames::strided(32, 1).slow_pathway(4))).remove(0);
    assert_eq!(frame_numbers(&slow_fast.slow.unwrap().get(0)), [0, 4, 8, 13, 17, 22, 26, 31]);
    let anchors = batches(resized(Frames::anchor_windows(AnchorWindows::new(2, 2, 3)))).remove(0);
    assert_eq!(frame_numbers(&anchors.video.get(0)), [0, 71]);
    assert_eq!(frame_numbers(&anchors.gray.unwrap().get(0).expand([3, -1, -1, -1], false)), [0, 3, 71, 74]);
}

#[test]
fn short_videos_are_padded_looped_or_rejected() {
    let short = |policy| evaluating(Frames::strided(5, 30).when_short(policy), Sampler::center());
    assert_eq!(clips(short(ShortVideo::RepeatLast)), [[0, 30, 60, 60, 60]]);
    assert_eq!(clips(short(ShortVideo::Loop)), [[0, 30, 60, 15, 45]]);
    assert_eq!(
        Vec::<bool>::try_from(batches(short(ShortVideo::Loop))[0].padding.get(0)).unwrap(),
        [false, false, false, true, true]
    );
    let mut epoch = short(ShortVideo::Reject).build().unwrap().epoch(0);
    assert!(epoch.next().unwrap().is_err());
    assert_eq!(epoch.report().faults[0].error, Some(ErrorKind::TooShort));
}

#[test]
fn a_batch_is_padded_to_its_longest_clip() {
    let builder = ClipDataset::builder(catalog_of(["slideshow_1fps.mp4", "single_frame.mp4"])).frames(Frames::all());
    let batch = batches(builder.shuffle(false).batch_size(2)).remove(0);
    assert_eq!([0, 1].map(|clip| frame_numbers(&batch.video.get(clip))), [[0, 1, 2, 3, 4], [0; 5]]);
    assert_eq!(Vec::<bool>::try_from(batch.padding.get(1)).unwrap(), [false, true, true, true, true]);
}

#[test]
fn clips_stay_within_their_segment() {
    let entries = (0..20).map(|_| Entry::new(corpus("no_audio.mp4")).with_segment(1.0, 1.5));
    let seen = clips(ClipDataset::builder(Catalog::from_entries(entries).unwrap()).frames(Frames::strided(3, 5)));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(seen)), [[25, 30, 35], [26, 31, 36], [27, 32, 37]]);
}

#[test]
fn a_custom_sampler_decides_the_starts() {
    struct Ends;
    impl ClipSampler for Ends {
        fn starts(&self, video: &SamplerInput) -> Vec<f64> {
            vec![video.duration - video.clip_duration, 0.0]
        }
    }
    assert_eq!(clips(evaluating(Frames::strided(2, 4), Sampler::custom(Ends))), [[70, 74], [0, 4]]);
}

#[test]
fn alignment_moves_starts_back_to_a_keyframe_within_its_bound() {
    let aligned = |bound| starts(evaluating(Frames::strided(2, 2), Sampler::evenly(7)).align_keyframes(bound));
    assert_eq!(aligned(0.0), [0, 12, 24, 36, 48, 60, 72]);
    assert_eq!(aligned(0.44), [0, 12, 24, 25, 48, 50, 72]);
    assert_eq!(aligned(f64::INFINITY), [0, 0, 0, 25, 25, 50, 50]);
    let request = ClipRequest::frames(corpus("no_audio.mp4"), [40, 33, 44]);
    assert_eq!(clips(ClipDataset::from_requests([request]).align_keyframes(f64::INFINITY)), [[32, 25, 36]]);
}

#[test]
fn thirty_views_carry_their_ids_and_take_one_pass() {
    let builder =
        evaluating(Frames::strided(8, 4), Sampler::evenly(10)).transform(Transform::new().three_crop(96)).batch_size(8);
    let mut epoch = builder.build().unwrap().epoch(0);
    let ids: Vec<_> = epoch
        .by_ref()
        .flat_map(|batch| batch.unwrap().clips)
        .map(|clip| (clip.video_id, clip.clip_id, clip.crop_id))
        .collect();
    assert_eq!(ids, (0..30).map(|view| (0, view / 3, view % 3)).collect::<Vec<_>>());
    assert!(epoch.stats().frames_decoded <= 75 && epoch.stats().frames_delivered == 240, "{:?}", epoch.stats());
}

#[test]
fn weights_and_class_balance_shape_the_order() {
    let entries = (0..200)
        .map(|number| Entry::new(corpus("single_frame.mp4")).with_label(Label::Class(usize::from(number < 10))));
    let builder =
        ClipDataset::builder(Catalog::from_entries(entries).unwrap()).frames(Frames::strided(1, 1)).batch_size(200);
    let rare = |builder| batches(builder)[0].labels.sum(None).int64_value(&[]);
    assert_eq!(rare(builder.clone()), 10);
    assert!((80..120).contains(&rare(builder.clone().class_balanced(true))));
    assert_eq!(rare(builder.weights((0..200).map(|number| f64::from(number < 10)))), 200);
}

#[test]
fn a_segment_that_tells_where_a_trimmed_video_was_cut_from_fails() {
    // The video lasts 3 s.
    let first_frame = |start, end| {
        let catalog = Catalog::from_entries([Entry::new(corpus("no_audio.mp4")).with_segment(start, end)]).unwrap();
        let dataset = ClipDataset::builder(catalog).frames(Frames::uniform(2)).build().unwrap();
        dataset.epoch(0).next().unwrap().map(|batch| batch.clips[0].indices[0])
    };
    for (start, end) in [(1.0, 4.0), (0.2, 3.2), (2.0, 4.8), (1.0, 11.0), (3.0, 4.0), (40.0, 43.0)] {
        let error = first_frame(start, end).unwrap_err().to_string();
        assert!(error.contains("already trimmed"), "{start} to {end}: {error}");
    }
    for (start, end, frame) in [(0.0, 10.0, 0), (0.04, 3.04, 1), (2.0, 4.0, 50), (0.4, 3.1, 10)] {
        assert_eq!(first_frame(start, end).unwrap(), frame);
    }
    let request = ClipRequest::times(corpus("no_audio.mp4"), 1.0, 11.0);
    assert_eq!(clips(ClipDataset::from_requests([request]).frames(Frames::uniform(2))), [[25, 74]]);
}
