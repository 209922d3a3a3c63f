//! An entry's own crop, as curated sets give one for black bars.

use std::fs;
use std::path::Path;

use tch_video::{Bucket, Preparation, TableOptions};

use super::*;

/// Three rows for a video of 160x96 that is white in the 48x80 from 56,8, and black around that.
fn write_barred(folder: &Path) {
    let picture = "color=white:48x80:d=0.2,pad=160:96:56:8";
    ffmpeg(&format!("-f lavfi -i {picture} -qp 0 -pix_fmt yuv444p {{}}"), &[&folder.join("a.mp4")]);
    let rows = "path,width,height,num_frames,fps,cut\n\
                a.mp4,160,96,5,25,\"[56, 104, 8, 88]\"\na.mp4,160,96,5,25,\na.mp4,160,96,5,25,57 103 9 87\n";
    fs::write(folder.join("clips.csv"), rows).unwrap();
}

fn cropped_by(order: [&str; 4]) -> TableOptions {
    TableOptions::new().crop_column("cut", order)
}

const EDGES: [&str; 4] = ["left", "right", "top", "bottom"];

#[test]
fn a_columns_crop_cuts_the_bars_off_and_decides_the_bucket() {
    let folder = tempfile::tempdir().unwrap();
    let [table, recipe, out] = ["clips.csv", "datasets.toml", "out"].map(|name| folder.path().join(name));
    write_barred(folder.path());
    let stated = Catalog::from_table(&table, &cropped_by(EDGES)).unwrap();
    let crops = |catalog: &Catalog| catalog.iter().map(|entry| entry.crop()).collect::<Vec<_>>();
    assert_eq!(crops(&stated), [Some((56, 8, (48, 80))), None, Some((57, 9, (46, 78)))]);
    let text = format!("[datasets.it]\npath = 'clips.csv'\ncolumns.crop = {{ column = 'cut', order = {EDGES:?} }}");
    fs::write(&recipe, text).unwrap();
    assert_eq!(crops(&Catalog::from_toml(&recipe, "it", "").unwrap()), crops(&stated));

    let measured = Catalog::from_table(&table, &cropped_by(EDGES).ignore_columns(["width"])).unwrap();
    assert!(Preparation::new().short_side(48).run(&stated, &out).unwrap().failures.is_empty());
    let copies = Catalog::open(&out).unwrap();
    // A pixel of the copy that is partly outside the crop is left out.
    assert_eq!(crops(&copies), [Some((28, 4, (24, 40))), None, Some((29, 5, (22, 38)))]);

    let [wide, tall] = [Bucket::new(2, (20, 12), 1), Bucket::new(2, (12, 20), 1)];
    for catalog in [stated.clone(), measured, copies] {
        let dataset = ClipDataset::builder(catalog).buckets([wide, tall]).workers(1).build().unwrap();
        assert_eq!([0, 1, 2].map(|entry| dataset.bucket_of(entry)), [tall, wide, tall].map(Some));
        for batch in all(dataset.epoch(0)) {
            let darkest = batch.video.min().double_value(&[]);
            assert!(if batch.clips[0].video_id == 1 { darkest < 5.0 } else { darkest > 200.0 }, "{darkest}");
        }
    }
    let random = Transform::new().random_resized_crop(16);
    assert_reproducible(&ClipDataset::builder(stated).frames(Frames::strided(2, 1)).transform(random));
}

#[test]
fn a_crop_that_makes_no_sense_is_named() {
    let folder = tempfile::tempdir().unwrap();
    write_barred(folder.path());
    let open = |options| Catalog::from_table(folder.path().join("clips.csv"), &options);
    for (options, cause) in [
        (cropped_by(["left", "top", "right", "bottom"]), "line 2"),
        (cropped_by(["x", "y", "w", "h"]), "`right` or `width`"),
        (TableOptions::new().crop_column("fps", EDGES), "not four whole numbers"),
        (TableOptions::new().crop_column("crop", EDGES), "`crop`"),
    ] {
        let error = open(options).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let beyond = of_entries([Entry::new(corpus(PLAIN)).with_crop(100, 0, (100, 50))]);
    assert_refused(beyond.failure_budget(Tolerance::Strict), "160x96");
}
