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
    let builder = builder.failure_budget(Tolerance::Count(1));
    let chosen = |builder: ClipDatasetBuilder| {
        let dataset = builder.build().unwrap();
        (0..5).map(|entry| buckets().iter().position(|it| Some(*it) == dataset.bucket_of(entry))).collect::<Vec<_>>()
    };
    assert_eq!(chosen(builder.clone()), [Some(0), Some(1), Some(2), Some(3), None]);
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
    assert_refused(written.clone().frames(Frames::all()), "number of frames");
    assert_refused(written.clone().buckets([Bucket::new(1, 512, 1)]), "too small or too short");
    assert_refused(written.buckets([Bucket::new(1, 8, 1), Bucket::new(1, 8, 2)]), "twice");
}

#[test]
fn a_video_that_its_fields_put_in_the_wrong_bucket_fails() {
    // The video has 75 frames of 160x96, so it fills a bucket of 70 with less than a second to spare.
    for (longest, [width, height, frames], fits) in [
        (9, [160, 96, 75], true),
        (9, [320, 192, 300], true),
        (9, [96, 160, 75], false),
        (9, [160, 96, 4], false),
        (70, [160, 96, 50], true),
        (80, [160, 96, 100], false),
    ] {
        let entry = Entry::new(corpus(PLAIN)).with_field("width", width).with_field("height", height);
        let shapes = [(longest, (40, 24)), (longest, (24, 40)), (3, (40, 24))];
        let builder = bucketed([entry.with_field("frames", frames)]).mode(Mode::Evaluation);
        let builder = builder.buckets(shapes.map(|(frames, size)| Bucket::new(frames, size, 1)));
        let dataset = builder.failure_budget(Tolerance::Unlimited).build().unwrap();
        let mut epoch = dataset.epoch(0);
        assert_eq!((epoch.by_ref().count(), dataset.dry_run(0).is_ok()), (usize::from(fits), fits), "{frames}");
        assert!(fits || epoch.report().faults[0].cause.contains("it is 160x96, with 75 frames"), "{}", epoch.report());
    }
}

/// Of ten videos, those numbered 2, 5 and 8 are too short for the one bucket.
fn three_left_out() -> ClipDatasetBuilder {
    let entries = (0..10).map(|number| Entry::new(corpus(if number % 3 == 2 { "single_frame.mp4" } else { PLAIN })));
    bucketed(entries).buckets([Bucket::new(2, 16, 2)])
}

#[test]
fn videos_that_fill_no_bucket_count_against_the_failure_budget() {
    for mode in [Mode::Training, Mode::Evaluation] {
        let error = three_left_out().mode(mode).failure_budget(Tolerance::Count(2)).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooManyFaults);
        assert!(error.message().contains("3 of 10 videos") && error.message().contains("single_frame.mp4"), "{error}");

        let tolerant = three_left_out().mode(mode).failure_budget(Tolerance::Count(3));
        assert_eq!(clips(&load(&tolerant)).len(), 7);
        let one_more = tolerant.hook(|sample| if sample.info.video_id == 0 { Err("no".into()) } else { Ok(()) });
        assert_refused(one_more, "4 of 10 clips have failed");
    }
}

#[test]
fn the_ranks_reports_account_for_every_clip_also_after_resuming() {
    let builder = three_left_out().mode(Mode::Evaluation).sampler(Sampler::evenly(3)).drop_last(true);
    let (mut totals, mut failed_videos) = ([0; 3], BTreeSet::new());
    for rank in 0..2 {
        let dataset = builder.clone().failure_budget(Tolerance::Unlimited).rank(Rank::new(rank, 2).unwrap());
        let dataset = dataset.build().unwrap();
        let mut epoch = dataset.epoch(0);
        epoch.by_ref().for_each(|batch| drop(batch.unwrap()));
        let report = epoch.report();
        for (total, count) in totals.iter_mut().zip([report.planned_clips, report.delivered_clips, report.failed_clips])
        {
            *total += count;
        }
        failed_videos.extend(report.faults.iter().map(|fault| fault.video_id));
        assert_eq!(dataset.resume(&epoch.state()).unwrap().report().failed_clips, report.failed_clips);
    }
    assert_eq!((totals, failed_videos), ([30, 21, 9], [2, 5, 8].into()));
}

#[test]
fn several_ranks_refuse_a_missing_video_that_they_would_have_to_measure() {
    let entries = || [PLAIN, PLAIN, "gone.mp4"].map(|name| Entry::new(corpus(name)));
    for builder in [bucketed(entries()), of_entries(entries()).sampler(Sampler::tiled())] {
        let builder = builder.failure_budget(Tolerance::Unlimited);
        assert_eq!(builder.clone().build().unwrap().missing(), [2]);
        let error = builder.rank(Rank::new(1, 2).unwrap()).build().unwrap_err();
        assert!(error.file().unwrap().ends_with("gone.mp4") && error.message().contains("Catalog::filter"), "{error}");
    }
}

#[test]
fn a_bucket_gives_its_size_to_whichever_step_sets_one() {
    let geometries = |transform| {
        let builder = of_entries(plain_entries(12)).buckets([Bucket::new(2, (24, 48), 12)]).transform(transform);
        let batch = load(&builder).remove(0);
        assert_eq!(batch.video.size()[1..], [3, 2, 48, 24]);
        batch.clips.into_iter().map(|clip| clip.geometry).collect::<Vec<_>>()
    };
    // The videos have 160x96.
    let new = Transform::new;
    assert_eq!(geometries(new().resize(8))[0].crop(), [0.0, 0.0, 160.0, 96.0]);
    assert_eq!(geometries(new().letterbox(8))[0].padding(), [0, 17, 0, 17]);
    assert_eq!(geometries(new().center_crop(8))[0].crop(), [56.0, 0.0, 104.0, 96.0]);
    assert_eq!(geometries(new().square_pixels().center_crop(8))[0].crop(), [56.0, 0.0, 104.0, 96.0]);
    assert_eq!(geometries(new().center_crop(80).random_crop(8))[0].scale(), [0.6, 0.6]);
    assert_eq!(geometries(new().crop(0, 0, (48, 96)))[0].crop(), [0.0, 0.0, 48.0, 96.0]);
    assert_eq!(geometries(new().short_side(192).center_crop(8))[0].scale(), [2.0, 2.0]);
    assert_eq!(geometries(new().short_side(12).center_crop(8))[0].scale(), [0.5, 0.5]);
    let lefts = |geometries: &[tch_video::Geometry]| geometries.iter().map(|it| it.crop()[0]).collect::<Vec<_>>();
    assert_eq!(lefts(&geometries(new().three_crop(8))[..3]), [0.0, 56.0, 112.0]);
    let random = geometries(new().random_crop(8));
    assert!(
        random.iter().all(|it| it.scale() == [0.5, 0.5])
            && lefts(&random).iter().any(|&left| left != lefts(&random)[0])
    );
    for geometry in geometries(new().random_resized_crop_with(8, 0.1..=0.2, 1.0..=1.0)) {
        let [across, down] = geometry.scale();
        assert!((across / down - 1.0).abs() < 0.05 && across > 0.55, "{geometry:?}");
    }
}

#[test]
fn a_request_is_put_in_a_bucket_by_its_own_crop_and_frames() {
    let request = |frames: &[usize]| tch_video::ClipRequest::frames(corpus(PLAIN), frames.to_vec());
    let requests = [
        request(&[9, 3]),
        request(&[9, 3]).with_crop(0, 0, (40, 90)),
        request(&[5]),
        request(&[1, 2, 3]),
        tch_video::ClipRequest::times(corpus(PLAIN), 0.4, 0.41),
    ];
    let buckets = [Bucket::new(2, (80, 48), 1), Bucket::new(2, (16, 32), 1), Bucket::new(1, (160, 96), 2)];
    let builder = ClipDataset::from_requests(requests).buckets(buckets).failure_budget(Tolerance::Unlimited);
    let dataset = builder.mode(Mode::Evaluation).build().unwrap();
    let found: Vec<_> = (0..5).map(|entry| dataset.bucket_of(entry)).collect();
    assert_eq!(found, [Some(0), Some(1), Some(2), None, Some(2)].map(|it| it.map(|number| buckets[number])));
    let batches = all(dataset.epoch(0));
    assert_eq!(frame_numbers(&batches[0].video.get(0)), [9, 3]);
    assert_eq!(batches[1].clips[0].geometry.crop()[2], 40.0);
    assert_eq!([0, 1].map(|row| frame_numbers(&batches[2].video.get(row))), [[5], [10]]);
}

#[test]
fn a_bucket_whose_numbers_are_swapped_is_refused() {
    for swapped in [Bucket::new(256, 17, 4), Bucket::new(224, 16, 8), Bucket::new(16, 4, 256), Bucket::new(64, 1, 2)] {
        assert_refused(of_entries(plain_entries(1)).buckets([swapped]), "swapped");
    }
    for meant in [Bucket::new(17, 256, 4), Bucket::new(128, 64, 1), Bucket::new(1, 32, 512), Bucket::new(256, 112, 1)] {
        of_entries(plain_entries(1)).buckets([meant]).resolve().unwrap();
    }
}
