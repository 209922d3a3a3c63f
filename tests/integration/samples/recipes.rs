//! What published training recipes do to whole samples and batches.

use tch_video::{LabeledBox, Masking, MixUp, Preset};

use super::*;

fn training(videos: usize) -> ClipDatasetBuilder {
    of_entries(plain_entries(videos))
        .frames(Frames::strided(2, 3).slow_pathway(2))
        .transform(Transform::new().random_resized_crop(16))
}

#[test]
fn copies_of_a_clip_are_adjacent_differ_in_their_crops_and_cost_no_decoding() {
    let run = |builder: ClipDatasetBuilder| {
        let mut epoch = builder.batch_size(3).workers(1).build().unwrap().epoch(0);
        (epoch.by_ref().map(Result::unwrap).collect::<Vec<_>>(), epoch.stats().frames_decoded)
    };
    let ((once, decoded_once), (thrice, decoded_thrice)) =
        (run(training(4)), run(training(4).repeated_augmentation(3)));
    assert_eq!((thrice.len(), decoded_thrice), (4, decoded_once));
    for (batch, original) in thrice.iter().zip(clips(&once)) {
        assert_eq!(&batch.clips[0], original);
        assert!(batch.clips.iter().enumerate().all(|(row, it)| it.copy_id == row && it.indices == original.indices));
        assert!(
            batch.clips[0].geometry != batch.clips[1].geometry && batch.clips[1].geometry != batch.clips[2].geometry
        );
    }
}

#[test]
fn a_mixed_batch_and_its_soft_labels_have_the_same_shares_of_the_unmixed_one() {
    let builder = training(5).batch_size(5).views([View::new("a"), View::new("b")]);
    let (mut blends, mut cuts) = (0, 0);
    for seed in 0..8 {
        let plain = load(&builder.clone().seed(seed)).remove(0);
        let mixed = load(&builder.clone().seed(seed).mixup(MixUp::default()).label_smoothing(0.1)).remove(0);
        let soft = mixed.soft_labels.as_ref().unwrap();
        let share = (soft.double_value(&[0, mixed.labels.int64_value(&[0])]) - 0.02) / 0.9;
        let one_hot = plain.labels.one_hot(5).to_kind(Kind::Float) * 0.9 + 0.02;
        assert!(difference(soft, &(&one_hot * share + one_hot.flip(0) * (1.0 - share))).1 < 1e-6);

        let (other, plain_other) = (mixed.view("b").unwrap(), plain.view("b").unwrap());
        let pairs = [
            (&mixed.video, &plain.video),
            (&other.video, &plain_other.video),
            (other.slow.as_ref().unwrap(), plain_other.slow.as_ref().unwrap()),
        ];
        let is_blend = |(mixed, plain): &(&Tensor, &Tensor)| {
            difference(mixed, &(*plain * share + plain.flip(0) * (1.0 - share))).1 < 1e-3
        };
        if pairs.iter().all(is_blend) {
            blends += 1;
            continue;
        }
        let is_changed =
            |(mixed, plain): &(&Tensor, &Tensor)| mixed.ne_tensor(plain).view([-1, 16, 16]).any_dim(0, false);
        let pasted = is_changed(&pairs[0]);
        assert!((pasted.mean(Kind::Double).double_value(&[]) - (1.0 - share)).abs() < 1e-5);
        assert!(pairs.iter().all(|(mixed, plain)| **mixed == plain.flip(0).where_self(&pasted, plain)));
        cuts += 1;
    }
    assert!(blends > 0 && cuts > 0);
}

#[test]
fn the_whole_recipe_is_reproducible_and_has_a_spelling_in_toml() {
    let written = of_toml(
        r#"frames = { strided = { count = 2, stride = 3 } }
        transform = [{ random_resized_crop = 16 }, { rand_augment = "rand-m7-n4-mstd0.5-inc1" }, { random_erase = 0.5 }, { dtype = "u8" }]
        batch_size = 2
        repeated_augmentation = 3
        mixup = { cutmix_alpha = 0 }
        label_smoothing = 0.1
        masks = [{ tube = 0.5, patch = [1, 4] }]"#,
    );
    assert_reproducible(&written);
    let evaluation = load(&written.mode(Mode::Evaluation));
    assert!(evaluation[0].soft_labels.is_none() && evaluation[0].masks.len() == 1);
}

#[test]
fn masks_come_with_the_batch_and_differ_between_its_clips() {
    let maskings = [Masking::tube(0.75).patch(1, 2), Masking::blocks(2, 0.3).patch(2, 2)];
    let batch = &load(&training(3).batch_size(3).masks(maskings))[0];
    let [tube, blocks] = &batch.masks[..] else { panic!("two masks were asked for") };
    assert_eq!(
        (tube.hidden.size(), tube.context.size(), tube.target.size()),
        (vec![3, 2, 8, 8], vec![3, 32], vec![3, 96])
    );
    assert!(tube.hidden.select(1, 0) == tube.hidden.select(1, 1) && tube.hidden.get(0) != tube.hidden.get(1));
    for mask in [tube, blocks] {
        let hidden = mask.hidden.view([3, -1]);
        assert!(!values(&hidden.gather(1, &mask.target, false)).contains(&0.0));
        assert!(!values(&hidden.gather(1, &mask.context, false)).contains(&1.0));
    }
    let cropping = training(1).masks(maskings).hook(|sample| {
        sample.video = sample.video.narrow(3, 0, 8);
        Ok(())
    });
    assert_eq!(load(&cropping)[0].masks[0].hidden.size(), [1, 2, 8, 4]);
    assert_refused(training(1).masks([Masking::tube(0.9).patch(2, 5)]), "do not divide");
}

#[test]
fn what_cannot_be_mixed_is_refused_with_the_reason() {
    let mixing = |builder: ClipDatasetBuilder| builder.mixup(MixUp::default());
    assert_refused(mixing(training(2).frames(Frames::all()).batch_size(2)), "one shape");
    let two_sizes = ClipDataset::builder(catalog_of([PLAIN, "odd_size.webm"])).batch_size(2);
    assert_refused(mixing(two_sizes), "mixup needs clips of one shape");
    let permuting = training(2).batch_size(2).hook(|sample| {
        sample.video = sample.video.permute([1, 2, 3, 0]);
        Ok(())
    });
    assert_refused(permuting.mixup(MixUp::new(0.0, 1.0)), "CutMix cannot find the picture");
    assert_refused(mixing(of_entries([Entry::new(corpus(PLAIN))])), "need videos with classes");
    let one_unlabeled = plain_entries(2).chain([Entry::new(corpus("vp9.webm"))]);
    assert_refused(mixing(of_entries(one_unlabeled)), "vp9.webm");
    let boxed = plain_entries(2).map(|entry| entry.with_boxes([LabeledBox::new([0.0, 0.0, 9.0, 9.0], Label::None)]));
    assert_refused(mixing(of_entries(boxed)), "boxes");
    let turned_off = training(2).hook(|_| Ok(())).mixup(MixUp::default().probability(0.0));
    assert_eq!(load(&turned_off)[0].soft_labels.as_ref().unwrap().max().double_value(&[]), 1.0);
}

#[test]
fn presets_give_the_published_shapes_and_yield_to_other_settings() {
    for (name, preset, frames, evaluated_frames, views, side) in [
        ("videomae", Preset::VideoMae, 16, 16, 15, 224),
        ("slowfast", Preset::SlowFast, 32, 32, 30, 256),
        ("x3d", Preset::X3d, 16, 16, 30, 256),
        ("tsn", Preset::Tsn, 3, 25, 1, 224),
    ] {
        let builder = of_toml(&format!("preset = {name:?}"));
        let (training, evaluation) =
            (builder.clone().build().unwrap(), builder.clone().mode(Mode::Evaluation).build().unwrap());
        assert_eq!(training.transform(), of_toml("").preset(preset).build().unwrap().transform());
        assert_eq!(
            (training.clip_count(), evaluation.clip_count()),
            (if name == "videomae" { 4 } else { 2 }, 2 * views)
        );
        let video = open(corpus(PLAIN), 1);
        let count = |dataset: &ClipDataset| video.sample_indices(dataset.frames(), 0.0, 3.0).unwrap().len();
        assert_eq!((count(&training), count(&evaluation)), (frames, evaluated_frames));

        let brief = builder.frames(Frames::strided(1, 1)).sampler(Sampler::center()).prefetch(1);
        let first = |mode| brief.clone().mode(mode).build().unwrap().epoch(0).next().unwrap().unwrap();
        assert_eq!(first(Mode::Training).soft_labels.is_some(), name == "videomae");
        assert_eq!(first(Mode::Evaluation).video.size(), [1, 3, 1, side, side]);
    }
}
