//! Several datasets in one, by weight.

use super::*;

fn joined() -> ClipDatasetBuilder {
    let named = |count: usize, name: &str| {
        let entries = vec![Entry::new(corpus("single_frame.mp4")).with_label(Label::Class(0)); count];
        Catalog::from_entries(entries).unwrap().with_classes([name]).unwrap()
    };
    let catalog = Catalog::concat([named(30, "fight"), named(2, "jump")]).unwrap();
    ClipDataset::builder(catalog).frames(Frames::strided(1, 1)).transform(Transform::new().resize(2)).batch_size(10)
}

#[test]
fn datasets_are_drawn_by_weight_in_an_epoch_of_the_given_length() {
    let mut origins = Vec::new();
    for rank in 0..2 {
        let dataset = joined().mix([1.0, 3.0]).epoch_length(200).rank(Rank::new(rank, 2).unwrap()).build().unwrap();
        assert_eq!((dataset.clip_count(), dataset.batch_count()), (100, 10));
        for clip in clips(&all(dataset.epoch(0))) {
            assert_eq!(dataset.catalog().classes()[clip.label.classes()[0]], ["fight", "jump"][clip.origin]);
            origins.push(clip.origin);
        }
    }
    assert!((130..170).contains(&origins.iter().sum::<usize>()) && origins.len() == 200);
    assert!(clips(&load(&joined().mix([0.0, 1.0]))).iter().all(|clip| clip.origin == 1));
}

#[test]
fn a_mix_resumes_only_with_its_own_weights_and_length() {
    let builder = joined().mix([1.0, 1.0]).epoch_length(30);
    let dataset = builder.clone().build().unwrap();
    let mut epoch = dataset.epoch(2);
    epoch.next().unwrap().unwrap();
    assert_same(&all(dataset.resume(&epoch.state()).unwrap()), &all(dataset.epoch(2))[1..], 0.0);
    for other in [builder.clone().mix([1.0, 2.0]), builder.epoch_length(31)] {
        assert_eq!(other.build().unwrap().resume(&epoch.state()).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn wrong_mixes_are_refused() {
    assert_refused(joined().mix([1.0]), "made of 2");
    assert_refused(joined().mix([1.0, -1.0]), "zero or positive");
    assert_refused(joined().mix([1.0, 1.0]).mode(Mode::Evaluation), "cannot be weighted");
    assert_refused(joined().epoch_length(0), "epoch_length");
}

#[test]
fn a_substitute_comes_from_the_same_dataset() {
    let parts = [catalog_of(["single_frame.mp4"; 9]), catalog_of(["text.mp4", "single_frame.mp4"])];
    let catalog = Catalog::concat(parts.map(|part| part.with_classes(part.classes()).unwrap()));
    let builder =
        ClipDataset::builder(catalog.unwrap()).frames(Frames::strided(1, 1)).transform(Transform::new().resize(2));
    let batches = load(&builder.mix([1.0, 1.0]).epoch_length(40).failure_budget(Tolerance::Unlimited));
    let substitutes: Vec<_> = clips(&batches).into_iter().filter(|clip| clip.is_substitute).collect();
    assert!(substitutes.len() > 3 && substitutes.iter().all(|clip| clip.origin == 1));
}
