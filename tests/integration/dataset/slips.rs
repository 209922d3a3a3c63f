//! Settings that cannot be meant are refused, and their nearest neighbours that can are not.

use tch_video::{Bucket, LabeledBox, MixUp, Normalization};

use super::*;

fn entry() -> Entry {
    Entry::new(corpus("no_audio.mp4")).with_label(Label::Class(1))
}

fn of(entries: impl IntoIterator<Item = Entry>) -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::from_entries(entries).unwrap())
}

#[track_caller]
fn assert_only_first_are_refused<const N: usize>(fragment: &str, refused: usize, builders: [ClipDatasetBuilder; N]) {
    for (number, builder) in builders.into_iter().enumerate() {
        match builder.build() {
            Ok(_) => assert!(number >= refused, "case {number} is accepted"),
            Err(error) => assert!(number < refused && error.message().contains(fragment), "case {number}: {error}"),
        }
    }
}

#[test]
fn identical_clips_are_refused() {
    let three = |entry| of([entry]).sampler(Sampler::evenly(3));
    let builders = [
        three(entry()).frames(Frames::uniform(8)),
        three(entry()).frames(Frames::all()),
        three(entry().with_moment(1.0)),
        three(entry().with_moment(1.0)).frames(Frames::segments(4)).mode(Mode::Evaluation),
        three(entry().with_moment(1.0)).frames(Frames::segments(4)),
        three(entry()).frames(Frames::segments(8)).mode(Mode::Evaluation),
        three(entry()).frames(Frames::uniform(8).within(1.0)),
        three(entry()).frames(Frames::uniform(8)).transform(Transform::new().random_crop(8)),
        of([entry()]).frames(Frames::uniform(8)).repeated_augmentation(3),
    ];
    assert_only_first_are_refused("repeated_augmentation", 4, builders);
}

#[test]
fn a_training_epoch_without_batches_is_refused() {
    let three = || of([entry(), entry(), entry()]).drop_last(true);
    let last_of_eight = Rank::new(7, 8).unwrap();
    let builders = [
        three().batch_size(4),
        three().rank(last_of_eight),
        three().buckets([Bucket::new(1, 8, 4)]),
        three().batch_size(3),
        three().batch_size(4).mode(Mode::Evaluation),
        three().rank(last_of_eight).drop_last(false),
        three().rank(Rank::new(0, 8).unwrap()).mode(Mode::Evaluation),
    ];
    assert_only_first_are_refused("no batches", 3, builders);
}

#[test]
fn mixup_without_a_second_clip_is_refused() {
    let mixing = || of([entry(), entry()]).mixup(MixUp::default());
    let sized = || mixing().transform(Transform::new().resize(8));
    let builders = [
        sized(),
        sized().batch_size(2).repeated_augmentation(2),
        mixing().buckets([Bucket::new(1, 8, 1)]),
        sized().batch_size(2),
        sized().mode(Mode::Evaluation),
        sized().mixup(MixUp::default().probability(0.0)),
    ];
    assert_only_first_are_refused("raise the batch size", 3, builders);
}

#[test]
fn shares_of_the_picture_given_as_pixels_are_refused() {
    let boxes = |corners| [LabeledBox::new(corners, Label::Class(0))];
    let in_pixels = |corners| entry().with_boxes(boxes(corners));
    let (shares, pixels) = ([0.1, 0.2, 0.8, 0.9], [0.1, 0.2, 30.0, 40.0]);
    let builders = [
        of([in_pixels(shares)]),
        of([in_pixels([0.0, 0.0, 1.0, 1.02])]),
        of([in_pixels(pixels), in_pixels(shares)]),
        of([in_pixels(pixels), in_pixels([0.0, 0.0, 1.0, 1.0])]),
        of([in_pixels(pixels), entry().with_relative_boxes(boxes(shares))]),
    ];
    assert_only_first_are_refused("relative boxes", 3, builders);
}

#[test]
fn a_normalisation_in_levels_is_refused_by_datasets_and_readers() {
    for (mean, std, is_meant) in
        [(123.7, 58.4, false), (104.0, 1.0, false), (0.0, 255.0, false), (0.48, 1.0 / 255.0, true), (1.0, 2.0, true)]
    {
        let transform = Transform::new().normalize(Normalization::new([mean; 3], [std; 3]));
        let reader = EncodedVideo::open_with(corpus("no_audio.mp4"), &VideoOptions::new().transform(transform.clone()));
        for error in [reader.err(), of([entry()]).transform(transform).build().err()] {
            assert_eq!(error.map(|error| error.message().contains("by 255")), (!is_meant).then_some(true), "{mean}");
        }
    }
}

#[test]
fn a_datasets_toml_with_such_a_normalisation_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("datasets.toml");
    let loader = "{ transform = [{ normalize = { mean = [124, 116, 104], std = [58, 57, 57] } }] }";
    std::fs::write(&file, format!("[datasets.a]\npath = {:?}\nloader = {loader}\n", corpus("no_audio.mp4"))).unwrap();
    let builder = ClipDataset::builder(Catalog::from_toml(&file, "a", "").unwrap());
    assert_only_first_are_refused("by 255", 1, [builder.clone(), builder.transform(Transform::new())]);
}

#[test]
fn a_preset_does_not_lose_its_normalisation_to_a_transform() {
    let with = |transform| of([entry()]).preset(tch_video::Preset::SlowFast).transform(transform);
    let crop = || Transform::new().center_crop(32);
    let builders = [with(crop()), with(crop().normalize(tch_video::KINETICS)), with(crop().dtype(Kind::Uint8))];
    assert_only_first_are_refused("normalize(KINETICS)", 1, builders);
}
