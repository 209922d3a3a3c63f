//! The command shows a dataset's own settings, and a flag changes only its own part of them.

use std::fs;

use tch_video::{Catalog, ClipDataset, Preview};

use super::{dataset, tch_video};

#[test]
fn a_preview_is_that_of_the_table_with_the_flags_written_into_it() {
    const FRAMES: &str = "frames = { strided = { count = 2, stride = 3 } }";
    let augmented = |size| format!("{FRAMES}\ntransform = [{{ letterbox = {size} }}, {{ random_grayscale = 1 }}]");
    let views = |rest| {
        format!("{FRAMES}\nviews = [{{ name = 'a' }}, {{ name = 'b', transform = [{{ resize = 8 }}] }}]\n{rest}")
    };
    let bucket = |frames, side, clips| {
        format!("buckets = [{{ frames = {frames}, width = {side}, height = {side}, batch_size = {clips} }}]")
    };
    let preset = |rest| format!("preset = 'x3d'\nmode = 'evaluation'\n{rest}");
    let folder = dataset(&["no_audio.mp4", "bt709.mp4"]);
    let file = folder.path().join("datasets.toml");
    let write =
        |table: &str| fs::write(&file, format!("[datasets.d]\npath = 'data'\n[datasets.d.loader]\n{table}")).unwrap();
    for (table, flags, meant) in [
        (augmented(32), "", augmented(32)),
        (augmented(32), "--size 24", augmented(24)),
        (views(""), "", views("")),
        (views(""), "--size 24", views("transform = [{ cover = 24 }]")),
        (bucket(2, 32, 1), "", bucket(2, 32, 1)),
        (bucket(2, 32, 1), "--frames 3 --size 16 --batch-size 2", bucket(3, 16, 2)),
        (preset(""), "--clips-per-video 2", preset("sampler.slowfast.clips = 2")),
    ] {
        write(&table);
        let (status, _, errors) = tch_video(folder.path(), format!("preview d --clips 4 --columns 3 {flags}").trim());
        assert_eq!(status, 0, "{errors}");
        write(&meant);
        let mut wanted = Preview::new().clips(4).columns(3);
        for batch in ClipDataset::builder(Catalog::from_toml(&file, "d", "").unwrap()).build().unwrap().epoch(0).take(4)
        {
            wanted.add(&batch.unwrap()).unwrap();
        }
        assert!(fs::read(folder.path().join("preview.png")).unwrap() == wanted.to_png().unwrap(), "{table} {flags}");
    }
}
