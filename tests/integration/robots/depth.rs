//! Depth in metres, against what lerobot's reader returned for tests/lerobot/make_depth.py.

use tch_video::LeRobotOptions;

use super::*;

const CODES: &str = "observation.depth.codes";

/// Each camera's name, and its `[7, 1, 24, 32]`.
fn recorded() -> Vec<(String, Tensor)> {
    let metres = Tensor::read_npz(stored("depth-metres.npz")).unwrap();
    assert_eq!(metres.len(), 3);
    metres
}

/// Random crops and flips, which the depth of a video and that of images follow.
fn augmented(catalog: Catalog) -> ClipDatasetBuilder {
    let transform = Transform::new().random_resized_crop(16).random_flip(0.5);
    let following = recorded().into_iter().map(|(camera, _)| View::new(camera).labels_for(FRONT));
    loading(catalog).transform(transform).views([View::new(FRONT)].into_iter().chain(following))
}

#[test]
fn videos_and_tiff_images_give_lerobots_metres_and_so_do_their_copies() {
    let out = tempfile::tempdir().unwrap();
    let original = whole_batch(&loading(open("depth")));
    let copies = prepared(&open("depth"), &out.path().join("first"));
    for copies in [prepared(&copies, &out.path().join("second")), copies] {
        let copy = whole_batch(&loading(copies));
        for (camera, metres) in recorded() {
            let ours = &original.view(&camera).unwrap().video;
            let (_, largest) = difference(&ours.select(2, 0), &metres);
            // Two implementations of `exp` differ in the last place.
            assert!(ours.kind() == Kind::Float && largest < 2e-6, "{camera}: {largest}");
            assert!(copy.view(&camera).unwrap().video.equal(ours), "{camera}");
        }
    }
}

#[test]
fn depth_has_windows_and_no_colour_changes() {
    let options = recorded().iter().fold(LeRobotOptions::new(), |it, (name, _)| it.delta_timestamps(name, [-0.1, 0.0]));
    let transform = Transform::new().crop(4, 2, (16, 8)).color_jitter(0.5, 0.5, 0.5).normalize(tch_video::KINETICS);
    let batch = whole_batch(&loading(Catalog::from_lerobot(stored("depth"), &options).unwrap()).transform(transform));
    for (camera, metres) in recorded() {
        let earlier = metres.index_select(0, &Tensor::from_slice(&[0i64, 0, 1, 3, 3, 4, 5]));
        let expected = Tensor::stack(&[earlier, metres], 2).narrow(3, 2, 8).narrow(4, 4, 16);
        assert!(difference(&batch.view(&camera).unwrap().video, &expected).1 < 2e-6, "{camera}");
    }
}

#[test]
fn depth_follows_its_picture_through_the_cache_ranks_and_resuming() {
    assert_reproducible(&augmented(open("depth")));
    let mirrored = View::new(FRONT).transform(Transform::new().resize((32, 24)).random_flip(1.0));
    let builder = loading(open("depth")).views([mirrored, View::new(CODES).labels_for(FRONT)]);
    let batch = all(builder.shuffle(false).batch_size(7).build().unwrap().epoch(0)).remove(0);
    let (_, metres) = recorded().into_iter().find(|(camera, _)| camera == CODES).unwrap();
    assert!(difference(&batch.view(CODES).unwrap().video.select(2, 0), &metres.flip(3)).1 < 2e-6);
}

#[test]
fn a_folder_of_version_4_has_the_depth_and_the_statistics() {
    let stored_copy = Catalog::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/prepared_4")).unwrap();
    let [copy, original] = [stored_copy, open("depth")]
        .map(|catalog| [whole_batch(&loading(catalog).normalize_fields([("action", Scaling::Quantiles)]))]);
    assert_eq!(copy[0].clips.len(), 7);
    assert_rows_among(&copy, &original, 3.0);
}
