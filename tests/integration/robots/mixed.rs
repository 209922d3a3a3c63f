//! Cameras with transforms of their own, and different robots in one batch. The truth is each of them loaded alone.

use tch_video::LeRobotOptions;

use super::scaling::as_lerobot;
use super::*;

const WRIST: &str = "observation.images.wrist";

#[test]
fn each_camera_has_its_own_transform() {
    let views = [
        View::new(TOP).transform(Transform::new().resize((20, 12)).dtype(Kind::Uint8)),
        View::new(WRIST).transform(Transform::new().center_crop(16).normalize(tch_video::KINETICS)),
    ];
    let together = whole_batch(&loading(open("v3.0")).views(views.clone()));
    for (view, name) in views.iter().zip([TOP, WRIST]) {
        assert!(
            together.view(name).unwrap().video.equal(&whole_batch(&loading(open("v3.0")).views([view.clone()])).video)
        );
    }
    assert_eq!(together.views().map(|(_, it)| it.video.size()[3..].to_vec()).collect::<Vec<_>>(), [[12, 20], [16, 16]]);

    let table = format!(
        "[datasets.it]\npath = ARM\nloader.views = [\n\
         {{ name = '{TOP}', transform = [{{ resize = [20, 12] }}, {{ dtype = 'u8' }}] }},\n\
         {{ name = '{WRIST}', transform = [{{ center_crop = 16 }}, {{ normalize = 'kinetics' }}] }}]"
    );
    assert_rows_among(&[whole_batch(&loading(of_toml(&table, "")))], &[together], 0.0);
    let random = [
        View::new(TOP).transform(Transform::new().random_resized_crop(12)),
        View::new(WRIST).transform(Transform::new().resize(8).random_flip(0.5)),
    ];
    assert_reproducible(&loading(open("v3.0")).views(random));
}

/// Their actions come in windows of 3 and of 2.
fn robots() -> [Catalog; 2] {
    [("v3.0", &[0.0, 0.1, 0.2][..]), ("depth", &[0.0, 0.1])].map(|(name, window)| {
        Catalog::from_lerobot(stored(name), &LeRobotOptions::new().delta_timestamps("action", window.to_vec())).unwrap()
    })
}

fn normalised(catalog: Catalog) -> ClipDatasetBuilder {
    loading(catalog).transform(Transform::new().resize(8)).normalize_fields([("action", Scaling::MeanStd)])
}

#[test]
fn vectors_are_padded_and_absent_cameras_are_blank() {
    let mixed = whole_batch(&normalised(Catalog::concat(robots()).unwrap()));
    assert_eq!(mixed.tensor("action").unwrap().size(), [39, 3, 4]);
    assert_eq!(mixed.views().count(), 7);
    for ((robot, folder), first_row) in robots().into_iter().zip(["v3.0", "depth"]).zip([0, 32]) {
        let rows = |tensor: &Tensor| tensor.narrow(0, first_row, robot.len() as i64);
        let alone = whole_batch(&normalised(robot.clone()));
        for (name, view) in mixed.views() {
            let own = alone.view(name).ok();
            assert!(values(&rows(&view.absent)).iter().all(|&mark| mark == f64::from(own.is_none())), "{name}");
            assert!(
                rows(&view.video).equal(&own.map_or(rows(&view.video).zeros_like(), |it| it.video.copy())),
                "{name}"
            );
        }
        for (name, tensor) in mixed.tensors() {
            let own = alone.tensor(name).map(values).unwrap_or_default();
            let Ok(mask) = mixed.tensor_mask(name).map(rows) else { continue };
            assert_eq!(values(&rows(tensor).masked_select(&mask)), own, "{name}");
            let padding = values(&rows(tensor).masked_select(&mask.logical_not()));
            assert!(padding.iter().all(|&gap| gap == f64::from(name == "action_is_pad")), "{name}");
        }

        let raw = whole_batch(&loading(robot.clone())).tensor("action").unwrap().copy();
        assert!(alone.tensor("action").unwrap().equal(&as_lerobot(&stored(folder), "action", Scaling::MeanStd, &raw)));
        let undone = rows(&mixed.unnormalize("action", mixed.tensor("action").unwrap()).unwrap());
        let (_, steps, joints) = raw.size3().unwrap();
        assert!(difference(&undone.narrow(1, 0, steps).narrow(2, 0, joints), &raw).1 < 1e-5);
    }
}

#[test]
fn a_mix_is_the_same_from_toml_and_from_a_copy_and_through_the_cache_ranks_and_resuming() {
    let few = |catalog: Catalog| catalog.filter(|entry| entry.field("index").unwrap().as_i64() < Some(7));
    let mix = few(Catalog::concat(robots()).unwrap());
    assert_reproducible(&normalised(mix.clone()));
    let expected = [whole_batch(&normalised(mix.clone()))];
    // A batch of one robot alone has the shapes of all others.
    assert_rows_among(&all(normalised(mix.clone()).batch_size(1).build().unwrap().epoch(0)), &expected, 0.0);

    let table = "[datasets.arm]\npath = ARM\ndelta_timestamps.action = [0.0, 0.1, 0.2]\n\
                 [datasets.other]\npath = DEPTH\ndelta_timestamps.action = [0.0, 0.1]\n\
                 [datasets.it]\nconcat = ['arm', 'other']\n\
                 loader = { transform = [{ resize = 8 }], normalize_fields = { action = 'mean_std' } }";
    assert_rows_among(&[whole_batch(&loading(few(of_toml(table, ""))))], &expected, 0.0);
    let out = tempfile::tempdir().unwrap();
    assert_rows_among(&[whole_batch(&normalised(prepared(&mix, out.path())))], &expected, 8.0);
}

#[test]
fn a_blank_camera_takes_the_size_of_the_others_in_its_batch() {
    let mixed = whole_batch(&loading(Catalog::concat(robots()).unwrap()).views([View::new(FRONT), View::new(WRIST)]));
    assert_eq!(
        mixed.views().map(|(_, it)| it.video.size()).collect::<Vec<_>>(),
        [[39, 3, 1, 72, 96], [39, 3, 1, 72, 80]]
    );
}
