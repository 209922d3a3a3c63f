//! Resume states: of every version, in any format, on other ranks and after a loss.

use std::fs;

use tch_video::{Bucket, ResumeState, View};

use super::*;

#[test]
fn resuming_anywhere_gives_the_remaining_batches_and_the_same_count_of_failures() {
    for builder in
        [augmenting(), augmenting().mode(Mode::Evaluation), augmenting().sampler(Sampler::tiled().stride(1.0))]
    {
        let mut epoch = builder.clone().workers(2).build().unwrap().epoch(3);
        let (mut states, mut batches) = (vec![epoch.state()], Vec::new());
        while let Some(batch) = epoch.next() {
            batches.push(batch.unwrap());
            states.push(epoch.state());
        }
        for (done, state) in states.iter().enumerate() {
            let stored: ResumeState = serde_json::from_str(&serde_json::to_string(state).unwrap()).unwrap();
            let mut resumed = builder.clone().workers(1 + done % 3).build().unwrap().resume(&stored).unwrap();
            assert!(
                are_same(&resumed.by_ref().map(Result::unwrap).collect::<Vec<_>>(), &batches[done..]),
                "after {done}"
            );
            assert_eq!(resumed.report().failed_clips, epoch.report().failed_clips);
        }
    }
}

#[test]
fn a_state_of_version_1_resumes_with_the_same_clips_as_when_it_was_stored() {
    let state: ResumeState = serde_json::from_str(include_str!("../../stored/resume_state_1.json")).unwrap();
    let packed = include_bytes!("../../stored/resume_state_1.postcard");
    assert_eq!(postcard::from_bytes(packed), Ok(state.clone()));
    assert_eq!(postcard::to_stdvec(&state).unwrap(), packed);
    let batch = augmenting().seed(7).build().unwrap().resume(&state).unwrap().next().unwrap().unwrap();
    let clips: Vec<_> = batch.clips.iter().map(|clip| (clip.video_id, clip.clip_id, clip.indices[0])).collect();
    assert_eq!(clips, [(7, 0, 57), (8, 1, 0), (5, 0, 15), (1, 2, 48)]);
}

#[test]
fn a_state_of_another_plan_is_refused_with_the_difference() {
    let state = augmenting().seed(7).build().unwrap().epoch(2).state();
    let refusal = |builder: ClipDatasetBuilder| builder.build().unwrap().resume(&state).unwrap_err().to_string();
    assert!(refusal(augmenting()).contains("the seed was"));
    assert!(refusal(augmenting().seed(7).batch_size(2)).contains("the batch size was 4 and is now 2"));
    assert!(refusal(ClipDataset::builder(catalog_of(["av1.mp4"]))).contains("catalog"));
    let later = serde_json::to_string(&state).unwrap().replace("\"version\":2", "\"version\":3");
    assert!(
        augmenting()
            .seed(7)
            .build()
            .unwrap()
            .resume(&serde_json::from_str(&later).unwrap())
            .unwrap_err()
            .message()
            .contains("version 3")
    );
}

#[test]
fn a_state_is_refused_after_a_change_of_weights_or_drop_last() {
    let weighted = |first| augmenting().weights([first].into_iter().chain([1.0; 8])).build().unwrap();
    let state = weighted(1.0).epoch(0).state();
    assert!(weighted(1.0).resume(&state).is_ok());
    assert!(weighted(2.0).resume(&state).unwrap_err().message().contains("weights"));
    let state = augmenting().build().unwrap().epoch(0).state();
    let refusal = augmenting().drop_last(true).build().unwrap().resume(&state).unwrap_err();
    assert!(refusal.message().contains("drop_last was false and is now true"), "{refusal}");
}

#[test]
fn a_stored_state_with_the_orders_details_resumes_and_is_still_checked() {
    let state: ResumeState = serde_json::from_str(include_str!("../../stored/resume_state_1_detailed.json")).unwrap();
    assert_eq!(
        postcard::from_bytes(include_bytes!("../../stored/resume_state_1_detailed.postcard")),
        Ok(state.clone())
    );
    assert_eq!(augmenting().seed(7).build().unwrap().resume(&state).unwrap().count(), 4);
    assert!(augmenting().seed(7).drop_last(true).build().unwrap().resume(&state).is_err());
}

fn identities(batches: &[Batch]) -> Vec<(usize, usize, Vec<usize>)> {
    let own = batches.iter().flat_map(|batch| &batch.clips).filter(|clip| !clip.is_repeat);
    let mut identities: Vec<_> = own.map(|clip| (clip.video_id, clip.clip_id, clip.indices.clone())).collect();
    identities.sort();
    identities
}

/// It must open every video, for its bucket and for its number of clips.
fn measured(catalog: Catalog) -> ClipDatasetBuilder {
    let buckets = [Bucket::new(2, (16, 32), 2), Bucket::new(2, (32, 16), 3)];
    ClipDataset::builder(catalog).buckets(buckets).sampler(Sampler::tiled().stride(1.0)).seed(u64::MAX)
}

#[test]
fn a_state_of_version_2_resumes_from_every_format() {
    let builder = measured(catalog_of(["h264_baseline.mp4", "rotate_90.mp4", "vp9.webm", "opus.webm"]));
    let of_ranks = |ranks| builder.clone().rank(Rank::new(0, ranks).unwrap()).build().unwrap();
    let mut epoch = of_ranks(2).epoch(4);
    epoch.next();
    let mut epoch = of_ranks(1).resume(&epoch.state()).unwrap();
    epoch.next();
    let state = epoch.state();
    assert_eq!((state.epoch(), state.batches_done()), (4, 2));
    assert_eq!(toml::from_str(&toml::to_string(&state).unwrap()), Ok(state.clone()));
    assert_eq!(serde_json::from_value::<ResumeState>(serde_json::to_value(&state).unwrap()).unwrap(), state);
    assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&state).unwrap()), Ok(state));

    let frozen: ResumeState = serde_json::from_str(include_str!("../../stored/resume_state_2.json")).unwrap();
    assert_eq!(postcard::from_bytes(include_bytes!("../../stored/resume_state_2.postcard")), Ok(frozen.clone()));
    let rest = all(of_ranks(1).resume(&frozen).unwrap());
    assert!(are_same(&rest, &all(epoch)));
    assert_eq!(identities(&rest), [(0, 0, vec![0, 1]), (0, 1, vec![25, 26]), (0, 2, vec![50, 51])]);
}

#[test]
fn a_state_of_version_1_resumes_on_more_ranks() {
    let state: ResumeState = serde_json::from_str(include_str!("../../stored/resume_state_1.json")).unwrap();
    let rest = |rank, ranks| {
        let builder = augmenting().seed(7).rank(Rank::new(rank, ranks).unwrap()).batch_size(4 / ranks);
        all(builder.build().unwrap().resume(&state).unwrap())
    };
    let shares = [rest(0, 2), rest(1, 2)];
    assert_eq!(shares[0].len(), shares[1].len());
    assert_eq!(identities(&shares.into_iter().flatten().collect::<Vec<_>>()), identities(&rest(0, 1)));
}

#[test]
fn evaluation_does_not_resume_on_other_ranks() {
    let evaluating = |ranks| augmenting().mode(Mode::Evaluation).rank(Rank::new(0, ranks).unwrap()).build().unwrap();
    let refusal = evaluating(3).resume(&evaluating(2).epoch(0).state()).unwrap_err();
    assert!(refusal.message().contains("the world size was 2 and is now 3"), "{refusal}");
}

#[test]
fn a_video_that_is_lost_or_found_leaves_the_rest_of_the_epoch_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..6).map(|number| folder.path().join(format!("{number}.mp4"))).collect();
    let restore = |number: usize| fs::copy(corpus(["h264_baseline.mp4", "rotate_90.mp4"][number % 2]), &paths[number]);
    (0..6).for_each(|number| _ = restore(number).unwrap());
    let catalog = Catalog::from_entries(paths.iter().map(Entry::new)).unwrap();
    let build = || measured(catalog.clone()).failure_budget(Tolerance::Unlimited).build().unwrap();
    let others = |batches: Vec<Batch>| -> Vec<Vec<_>> {
        let other = |clip: tch_video::ClipInfo| {
            (clip.video_id != 2 && !clip.is_substitute).then_some((clip.video_id, clip.indices))
        };
        batches.into_iter().map(|batch| batch.clips.into_iter().map(other).collect()).collect()
    };
    let changes: [&dyn Fn(); 2] = [&|| fs::remove_file(&paths[2]).unwrap(), &|| _ = restore(2).unwrap()];
    for change in changes {
        let mut epoch = build().epoch(1);
        epoch.next();
        let state = epoch.state();
        let expected = others(all(epoch));
        assert!(expected.iter().flatten().any(Option::is_none));
        change();
        let resumed = build().resume(&state).unwrap();
        assert_eq!(others(all(build().resume(&resumed.state()).unwrap())), expected);
    }

    let state = build().epoch(1).state();
    fs::copy(corpus("single_frame.mp4"), &paths[2]).unwrap();
    assert!(build().resume(&state).unwrap_err().message().contains("cannot resume"));
}

#[test]
fn a_state_notices_other_cameras() {
    let entry =
        Entry::new(corpus("vp9.webm")).with_video("a", corpus("av1.mp4"), 0.0).with_video("b", corpus("gray.mp4"), 0.0);
    let showing = |name| {
        ClipDataset::builder(Catalog::from_entries([entry.clone()]).unwrap()).views([View::new(name)]).build().unwrap()
    };
    for (then, now) in [("a", "b"), ("a", "own"), ("own", "a")] {
        assert!(showing(now).resume(&showing(then).epoch(0).state()).unwrap_err().message().contains("shown videos"));
    }
    assert_eq!(showing("a").resume(&showing("a").epoch(0).state()).unwrap().count(), 1);
}

#[test]
fn a_batch_that_fails_is_not_counted_as_done() {
    let builder = ClipDataset::builder(catalog_of(["vp9.webm"; 3])).shuffle(false).frames(Frames::strided(1, 1));
    let failing = builder.clone().failure_budget(Tolerance::Strict).hook(|sample| match sample.info.video_id {
        1 => Err("not now".into()),
        _ => Ok(()),
    });
    let mut epoch = failing.build().unwrap().epoch(0);
    assert_eq!(epoch.by_ref().map(|batch| batch.is_ok()).collect::<Vec<_>>(), [true, false]);
    let rest = all(builder.build().unwrap().resume(&epoch.state()).unwrap());
    assert!(rest.iter().map(|batch| batch.clips[0].video_id).eq([1, 2]));
}

#[test]
fn a_damaged_state_is_refused_or_loads_what_there_is() {
    let builder = measured(catalog_of(["h264_baseline.mp4", "rotate_90.mp4"]));
    let dataset = builder.build().unwrap();
    let state = serde_json::to_value(dataset.epoch(0).state()).unwrap();
    let resumed = |pointer: &str, value: serde_json::Value| {
        let mut state = state.clone();
        *state.pointer_mut(pointer).unwrap() = value;
        dataset.resume(&serde_json::from_value(state).unwrap()).map(Iterator::count).ok()
    };
    for (pointer, value) in [
        ("/history/legs", serde_json::json!([])),
        ("/history/legs/0/world_size", 0.into()),
        ("/history/legs/0/world_size", u64::MAX.into()),
        ("/history/legs/0/batch_sizes", [0, 0].into()),
        ("/history/legs/0/batch_sizes", [2].into()),
        ("/history/run/measures", "?".into()),
        ("/failed_clips", u64::MAX.into()),
        ("/version", 1.into()),
    ] {
        assert_eq!(resumed(pointer, value), None, "{pointer}");
    }
    assert_eq!(resumed("/history/legs/0/batches_done", u64::MAX.into()), Some(0));
}
