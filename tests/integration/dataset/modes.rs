//! Which mode a dataset has, and what each mode may drop or replace.

use tch_video::{MixUp, Preset};

use super::*;

/// A video in each of these splits; `-` stands for none.
fn in_splits(names: &str) -> Catalog {
    let entry = || Entry::new(corpus("no_audio.mp4"));
    let entries = names.split(' ').map(|name| if name == "-" { entry() } else { entry().with_split(name) });
    Catalog::from_entries(entries).unwrap()
}

fn small(catalog: Catalog) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog).frames(Frames::strided(2, 1)).transform(Transform::new().resize(8))
}

fn load(builder: ClipDatasetBuilder) -> Vec<Batch> {
    all(builder.build().unwrap().epoch(1))
}

#[test]
fn an_unset_mode_follows_the_splits() {
    let training = ["-", "train", "train -", "train train_extra", "train_val", "extra", "extra -", "cooking sport"];
    let evaluation = ["val", "Validation", "val test", "val_seen val_unseen", "testmini", "holdout"];
    for (cases, mode) in [(&training[..], Mode::Training), (&evaluation[..], Mode::Evaluation)] {
        for names in cases {
            let builder = small(in_splits(names));
            assert_eq!(builder.resolved_mode().unwrap(), mode, "{names}");
            assert!(are_same(&load(builder.clone()), &load(builder.mode(mode))), "{names}");
        }
    }
}

#[test]
fn splits_for_different_ends_need_a_mode() {
    for names in ["train val", "train holdout", "train extra", "val -", "test extra"] {
        let builder = small(in_splits(names));
        let error = builder.clone().build().unwrap_err();
        assert!(error.message().contains("set the mode") && error.kind() == ErrorKind::InvalidArgument, "{names}");
        for mode in [Mode::Training, Mode::Evaluation] {
            assert_eq!(load(builder.clone().mode(mode)).len(), 2, "{names}");
        }
    }
}

#[test]
fn the_mode_of_a_selection_or_a_join_is_that_of_its_entries() {
    let mode = |catalog| small(catalog).resolved_mode().ok();
    let whole = in_splits("train val test");
    let [train, val] = ["train", "val"].map(|name| whole.split(name).unwrap());
    assert_eq!(mode(whole.filter(|entry| entry.split() != Some("train"))), Some(Mode::Evaluation));
    assert_eq!(mode(whole.filter(|entry| entry.split() == Some("train"))), Some(Mode::Training));
    assert_eq!(mode(Catalog::concat([&train, &in_splits("-")]).unwrap()), Some(Mode::Training));
    assert_eq!(mode(Catalog::concat([&train, &val]).unwrap()), None);
    assert_eq!(ClipDataset::builder(val).preset(Preset::X3d).build().unwrap().clip_count(), 30);
}

#[test]
fn a_loader_table_sets_the_mode_and_its_drop_last_spares_evaluation() {
    let folder = tempfile::tempdir().unwrap();
    let row = |split| format!("{},{split}\n", corpus("single_frame.mp4").display()).repeat(5);
    std::fs::write(folder.path().join("a.csv"), format!("path,split\n{}", ["train", "val", "test"].map(row).concat()))
        .unwrap();
    let tables = "[datasets.a]\npath = 'a.csv'\nloader = { batch_size = 2, drop_last = true }\n\
                  [datasets.a.splits.val]\nloader = { mode = 'training' }\n";
    let file = folder.path().join("datasets.toml");
    std::fs::write(&file, tables).unwrap();
    for (split, clips) in [("train", 4), ("val", 4), ("test", 5)] {
        let batches = load(small(Catalog::from_toml(&file, "a", split).unwrap()));
        assert_eq!(batches.iter().map(|batch| batch.clips.len()).sum::<usize>(), clips, "{split}");
    }
    let untested = Catalog::from_toml(&file, "a", "").unwrap().filter(|entry| entry.split() != Some("test"));
    assert_eq!(small(untested).resolved_mode().unwrap(), Mode::Training);
}

#[test]
fn a_failed_request_is_replaced_only_if_training_was_asked_for() {
    let names = ["no_audio.mp4", "text.mp4", "av1.mp4", "vp9.webm"].into_iter().enumerate();
    let requests = names.map(|(class, name)| ClipRequest::frames(corpus(name), [0]).with_label(Label::Class(class)));
    let builder = ClipDataset::from_requests(requests).transform(Transform::new().resize(8)).batch_size(2);
    let builder = builder.failure_budget(Tolerance::Count(1));
    let delivered = |builder| -> Vec<(usize, bool)> {
        load(builder).iter().flat_map(|batch| &batch.clips).map(|clip| (clip.video_id, clip.is_substitute)).collect()
    };
    assert_eq!(delivered(builder.clone()), [(0, false), (2, false), (3, false)]);
    assert!(delivered(builder.clone().mode(Mode::Training))[1].1);
    for needs_every_row in [builder.clone().mixup(MixUp::default()), builder.rank(Rank::new(0, 2).unwrap())] {
        let error = needs_every_row.build().unwrap().epoch(0).next().unwrap().unwrap_err();
        assert!(error.file().unwrap().ends_with("text.mp4") && error.message().contains("Mode::Training"), "{error}");
    }
}
