use std::collections::BTreeSet;

use tch_video::Bucket;

use super::*;

fn buckets() -> [Bucket; 4] {
    [Bucket::new(9, (40, 24), 2), Bucket::new(9, (24, 40), 3), Bucket::new(3, (40, 24), 4), Bucket::new(1, 16, 5)]
}

/// With the bucket that each belongs in.
fn assorted() -> Vec<(Entry, usize)> {
    let entry = |name| Entry::new(corpus(name));
    let kinds = [
        (entry(PLAIN), 0),
        (entry("rotate_90.mp4"), usize::from(open(corpus("rotate_90.mp4"), 1).width() < 100)),
        (entry("vp9.webm").with_segment(1.0, 1.2), 2),
        (entry("single_frame.mp4"), 3),
    ];
    kinds.into_iter().cycle().take(15).collect()
}

fn bucketed(entries: impl IntoIterator<Item = Entry>) -> ClipDatasetBuilder {
    ClipDataset::builder(Catalog::from_entries(entries).unwrap()).buckets(buckets()).workers(2)
}

#[test]
fn each_batch_has_its_buckets_shape_and_every_rank_as_many() {
    let assorted = assorted();
    let builder = bucketed(assorted.iter().map(|(entry, _)| entry.clone()));
    let (mut steps, mut seen) = (BTreeSet::new(), Vec::new());
    for rank in 0..3 {
        let dataset = builder.clone().rank(Rank::new(rank, 3).unwrap()).build().unwrap();
        let batches = all(dataset.epoch(0));
        steps.extend([batches.len(), dataset.batch_count(), dataset.epoch(1).batch_count()]);
        for batch in &batches {
            let bucket = buckets()[assorted[batch.clips[0].video_id].1];
            assert_eq!(batch.video.size()[2..], [bucket.frames, bucket.height, bucket.width].map(|it| it as i64));
            assert!(batch.clips.len() <= bucket.batch_size && batch.padding.any().int64_value(&[]) == 0);
            assert!(batch.clips.iter().all(|clip| dataset.bucket_of(clip.video_id) == Some(bucket)));
            assert!(batch.clips[0].indices.windows(2).all(|pair| pair[1] == pair[0] + 1));
        }
        seen.extend(clips(&batches).into_iter().filter(|clip| !clip.is_repeat).map(|clip| clip.video_id));
    }
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..15) && steps.len() == 1, "{steps:?}");
    assert_reproducible(&builder);

    let state = builder.clone().build().unwrap().epoch(0).state();
    let other = builder.buckets([Bucket::new(1, 16, 5)]).build().unwrap();
    assert!(other.resume(&state).unwrap_err().to_string().contains("buckets"));
}

#[test]
fn columns_decide_without_any_video_being_opened() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("clips.csv");
    let rows = "path,Width,height,num_frames,fps\na.mp4,1920,1080,300,30\nb.mp4,720,1280,9,30\nc.mp4,640,360,8,30\nd.mp4,30,30,300,30\ne.mp4,8,8,300,30\n";
    std::fs::write(&table, rows).unwrap();
    let builder = ClipDataset::builder(Catalog::open(&table).unwrap()).buckets(buckets()).check_files(false);
    let chosen = |builder: ClipDatasetBuilder| {
        let dataset = builder.build().unwrap();
        (0..5).map(|entry| buckets().iter().position(|it| Some(*it) == dataset.bucket_of(entry))).collect::<Vec<_>>()
    };
    let (by_frames, log) = logged(|| chosen(builder.clone()));
    assert_eq!(by_frames, [Some(0), Some(1), Some(2), Some(3), None]);
    assert!(log.iter().any(|line| line.contains("1 of 5 videos") && line.contains("e.mp4")), "{log:?}");
    assert_eq!(chosen(builder.frames(Frames::at_fps(1, 7.0))), [Some(0), Some(2), Some(3), Some(3), None]);
}

#[test]
fn a_substitute_comes_from_the_same_bucket() {
    let described = |name, frames: i32| {
        Entry::new(corpus(name)).with_field("width", 160).with_field("height", 96).with_field("frames", frames)
    };
    let mut entries = vec![described("single_frame.mp4", 1); 10];
    entries.extend([described("text.mp4", 75), described(PLAIN, 75)]);
    let batches = load(&bucketed(entries).failure_budget(Tolerance::Unlimited));
    let substitutes: Vec<_> = clips(&batches).into_iter().filter(|clip| clip.is_substitute).collect();
    assert_eq!((substitutes.len(), substitutes[0].video_id, substitutes[0].indices.len()), (1, 11, 9));
}

#[test]
fn buckets_have_a_spelling_in_toml_and_refuse_what_contradicts_them() {
    let written = of_toml("buckets = [{ frames = 5, width = 32, height = 16, batch_size = 2 }]");
    assert_eq!(load(&written)[0].video.size(), [2, 3, 5, 16, 32]);
    assert_refused(written.clone().transform(Transform::new().resize(8)), "drop the transform's crop");
    assert_refused(written.clone().frames(Frames::all()), "number of frames");
    assert_refused(written.clone().buckets([Bucket::new(1, 512, 1)]), "too small or too short");
    assert_refused(written.buckets([Bucket::new(1, 8, 1), Bucket::new(1, 8, 2)]), "twice");
}

#[test]
fn fields_that_put_a_video_in_the_wrong_bucket_are_warned_of_once() {
    for (name, width, height, warnings) in [(PLAIN, 160, 96, 0), (PLAIN, 96, 160, 1), ("single_frame.mp4", 160, 96, 1)]
    {
        let entry =
            Entry::new(corpus(name)).with_field("width", width).with_field("height", height).with_field("frames", 75);
        let (_, log) = logged(|| load(&bucketed(vec![entry; 4])));
        assert_eq!(log.iter().filter(|line| line.contains("wrong bucket")).count(), warnings, "{log:?}");
    }
}
