//! Images in a dataset, beside videos.

use tch_video::{Catalog, ClipDataset, ClipDatasetBuilder, Entry, Frames, Mode, Transform};

use super::*;

fn builder(sources: impl IntoIterator<Item = Source>) -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::from_entries(sources.into_iter().map(Entry::new)).unwrap())
        .mode(Mode::Evaluation)
        .frames(Frames::strided(FRAMES, 1))
        .transform(Transform::new().resize((40, 24)))
        .batch_size(1)
        .workers(1)
}

#[test]
fn folders_images_and_videos_can_be_mixed() {
    let folder = tempfile::tempdir().unwrap();
    let paths = write_frames(folder.path(), "jpg");
    fs::write(&paths[3], "").unwrap();
    let sources = [folder.path().into(), paths[7].as_path().into(), corpus("h264_baseline.mp4").into()];
    let batches: Vec<_> = builder(sources).build().unwrap().epoch(0).map(Result::unwrap).collect();
    let numbers: Vec<_> = batches.iter().map(|batch| frame_numbers(&batch.video.get(0))).collect();
    assert_eq!(numbers[0], [0, 1, 2, 2, 4, 5, 6, 7, 8, 9, 10, 11]);
    assert_eq!(batches[0].clips[0].damaged.iter().position(|&is_damaged| is_damaged), Some(3));
    assert_eq!((&numbers[1], &numbers[2]), (&vec![7; FRAMES], &batches[2].clips[0].indices));
}
