//! Accuracy by video, against counting by hand.

use rand::RngExt;
use tch_video::tch::Tensor;
use tch_video::{Accuracy, Catalog, ClipDataset, ClipInfo, Entry, Frames, Label, Mode, Rank, Sampler, Transform};

use crate::support::*;

fn videos(labels: impl IntoIterator<Item = Label>) -> Catalog {
    Catalog::from_entries(labels.into_iter().map(|label| Entry::new(corpus("single_frame.mp4")).with_label(label)))
        .unwrap()
}

fn builder(catalog: Catalog) -> tch_video::ClipDatasetBuilder {
    ClipDataset::builder(catalog).frames(Frames::strided(1, 1)).transform(Transform::new().resize(2)).workers(1)
}

/// Clips of these videos, each given with its label.
fn clips(videos_and_labels: impl IntoIterator<Item = (usize, Label)>) -> Vec<ClipInfo> {
    let batch = builder(videos([Label::None])).build().unwrap().epoch(0).next().unwrap().unwrap();
    let clip = |(video_id, label)| {
        let mut clip = batch.clips[0].clone();
        (clip.video_id, clip.label) = (video_id, label);
        clip
    };
    videos_and_labels.into_iter().map(clip).collect()
}

#[test]
fn probabilities_are_averaged_and_not_logits() {
    // The logits' mean favours class 1, and so does the surest clip.
    let logits = Tensor::from_slice2(&[[3.0_f32, 0.0], [3.0, 0.0], [0.0, 20.0]]);
    let mut accuracy = Accuracy::new();
    assert!(accuracy.top(1).is_nan() && accuracy.confusion().is_empty());
    accuracy.add(&clips([7; 3].map(|video| (video, Label::Class(0)))), &logits).unwrap();
    assert_eq!((accuracy.video_count(), accuracy.top(1)), (1, 1.0));
}

#[test]
fn a_model_that_cannot_decide_is_not_always_right() {
    let mut accuracy = Accuracy::new();
    let logits = Tensor::from_slice2(&[[0.0_f32; 10]; 10]);
    accuracy.add(&clips((0..10).map(|video| (video, Label::Class(video)))), &logits).unwrap();
    assert_eq!([0, 1, 5, 11].map(|k| accuracy.top(k)), [0.0, 0.1, 0.5, 1.0]);
}

#[test]
fn any_spread_over_ranks_agrees_with_counting_by_hand() {
    const CLASSES: usize = 8;
    for seed in 0..20 {
        let mut random = random(seed);
        let classes: Vec<usize> = (0..12).map(|_| random.random_range(0..CLASSES)).collect();
        let drawn: Vec<usize> = (0..40).map(|_| random.random_range(0..classes.len())).collect();
        let mut sums = vec![[0.0; CLASSES]; classes.len()];
        let mut ranks = vec![Accuracy::new(); 3];
        for mut clip in clips(drawn.into_iter().map(|video| (video, Label::Class(classes[video])))) {
            (clip.is_repeat, clip.is_substitute) = (random.random_bool(0.2), random.random_bool(0.2));
            let logits: [f64; CLASSES] = std::array::from_fn(|_| random.random_range(-4.0..4.0));
            if !clip.is_repeat && !clip.is_substitute {
                let total: f64 = logits.iter().map(|logit| logit.exp()).sum();
                (0..CLASSES).for_each(|class| sums[clip.video_id][class] += logits[class].exp() / total);
            }
            ranks[random.random_range(0..3)].add(&[clip], &Tensor::from_slice2(&[logits])).unwrap();
        }
        let mut merged = Accuracy::new();
        for rank in ranks {
            merged.merge(serde_json::from_str(&serde_json::to_string(&rank).unwrap()).unwrap()).unwrap();
        }

        let mut places = Vec::new();
        let mut confusion = vec![vec![0; CLASSES]; CLASSES];
        for (sums, &class) in sums.iter().zip(&classes).filter(|(sums, _)| sums[0] > 0.0) {
            let place_of = |class: usize| sums.iter().filter(|&&sum| sum > sums[class]).count();
            places.push(place_of(class));
            confusion[class][(0..CLASSES).find(|&other| place_of(other) == 0).unwrap()] += 1;
        }
        for k in [1, 5] {
            assert_eq!(merged.top(k), places.iter().filter(|&&place| place < k).count() as f64 / places.len() as f64);
        }
        assert_eq!((merged.video_count(), merged.confusion()), (places.len(), confusion));
    }
}

#[test]
fn ranks_of_a_loader_count_what_one_process_does() {
    let count = |mode, index, world_size| {
        let dataset = builder(videos([0, 1, 1, 0, 1].map(Label::Class))).mode(mode).sampler(Sampler::evenly(2));
        let mut accuracy = Accuracy::new();
        for batch in dataset.rank(Rank::new(index, world_size).unwrap()).batch_size(2).build().unwrap().epoch(0) {
            let clips = batch.unwrap().clips;
            let logits: Vec<_> = clips.iter().map(|clip| [clip.video_id as f64, 3.0 * clip.clip_id as f64]).collect();
            accuracy.add(&clips, &Tensor::from_slice2(&logits)).unwrap();
        }
        accuracy
    };
    // In training, 10 clips among 3 ranks make two repeats.
    for mode in [Mode::Evaluation, Mode::Training] {
        let mut merged = Accuracy::new();
        (0..3).for_each(|rank| merged.merge(count(mode, rank, 3)).unwrap());
        assert_eq!(merged, count(Mode::Evaluation, 0, 1));
    }
}

#[test]
fn bad_logits_and_labels_are_refused_and_count_nothing() {
    let mut accuracy = Accuracy::new();
    accuracy.add(&clips([(0, Label::Class(0))]), &Tensor::from_slice2(&[[1.0_f32, 0.0]])).unwrap();
    let before = accuracy.clone();
    let two = |row: [f32; 2]| Tensor::from_slice2(&[[0.0, 1.0], row]);
    let cases = [
        (2, Label::Class(0), Tensor::from_slice(&[0.0_f32, 1.0]), "shape [2, classes], not [2]"),
        (2, Label::Class(0), Tensor::from_slice2(&[[0.0_f32; 3]; 2]), "for 2 classes, and then for 3"),
        (2, Label::Class(0), two([f32::NAN, 0.0]), "single_frame.mp4: the model's logits for it are NaN"),
        (2, Label::Class(2), two([0.0; 2]), "its class is 2, but there are only 2 logits"),
        (2, Label::None, two([0.0; 2]), "single_frame.mp4: accuracy needs one class"),
        (2, Label::Classes(vec![0, 1]), two([0.0; 2]), "needs one class"),
        (0, Label::Class(1), two([0.0; 2]), "video 0 came with two different classes"),
    ];
    for (video, label, logits, expected) in cases {
        let error = accuracy.add(&clips([(1, Label::Class(1)), (video, label)]), &logits).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert_eq!(accuracy, before);
    }
}

#[test]
fn the_class_count_refuses_labels_that_a_classifier_cannot_take() {
    let count = |labels: &[Label]| builder(videos(labels.to_vec())).build().unwrap().class_count();
    assert_eq!(count(&[Label::Class(0), Label::Class(2)]).unwrap(), 3);
    let cases = [
        (&[Label::None, Label::None][..], "single_frame.mp4: a classifier needs one class for each video"),
        (&[Label::Class(0), Label::Class(1), Label::None], "this has no class"),
        (&[Label::Score(0.5)], "this has a score"),
        (&[Label::Classes(vec![0, 1])], "this has a list of classes"),
        (&[Label::Class(0)], "at least two classes"),
    ];
    for (labels, expected) in cases {
        let error = count(labels).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
