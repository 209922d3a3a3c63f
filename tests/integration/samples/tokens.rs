//! Batches under a token budget.

use tch_video::{Layout, PixelBudget};

use super::*;

/// The length of each entry's segment, and the size of its crop.
fn shape_of(entry: usize) -> (usize, [usize; 2]) {
    (1 + entry % 5, [[56, 28], [84, 84], [28, 56]][entry % 3])
}

fn tokens_of(entry: usize) -> usize {
    let (frames, [width, height]) = shape_of(entry);
    frames.div_ceil(2) * (width / 28) * (height / 28)
}

fn assorted() -> ClipDatasetBuilder {
    let entry = |number| {
        let (frames, [width, height]) = shape_of(number);
        Entry::new(corpus(PLAIN)).with_segment(0.4, 0.4 + 0.04 * frames as f64).with_crop(8, 4, (width, height))
    };
    of_entries((0..30).map(entry)).frames(Frames::all()).transform(Transform::new()).token_budget(60)
}

fn video_ids(batch: &Batch) -> impl Iterator<Item = usize> {
    batch.clips.iter().map(|clip| clip.video_id)
}

#[test]
fn clips_keep_their_shapes_within_the_budget_and_ranks_get_equal_steps() {
    let whole = open(corpus(PLAIN), 1).get_frames(&[10, 11, 12, 13, 14]).unwrap().video;
    for ranks in 1..4 {
        let shares: Vec<_> = of_ranks(&assorted(), ranks).iter().map(|it| all(it.epoch(2))).collect();
        assert!(shares.iter().all(|share| share.len() == shares[0].len()));
        let mut seen = Vec::new();
        for batch in shares.iter().flatten() {
            assert!(video_ids(batch).map(tokens_of).sum::<usize>() <= 60);
            assert_eq!(batch.videos.len(), batch.clips.len());
            for (video, clip) in batch.videos.iter().zip(&batch.clips) {
                let (frames, [width, height]) = shape_of(clip.video_id);
                let expected = whole.narrow(1, 0, frames as i64).narrow(2, 4, height as i64).narrow(3, 8, width as i64);
                assert!(difference(video, &expected).1 < 1.0);
                seen.extend((!clip.is_repeat).then_some(clip.video_id));
            }
        }
        seen.sort_unstable();
        assert!(seen.into_iter().eq(0..30));
        assert!(ranks > 1 || shares[0].len() <= (0..30).map(tokens_of).sum::<usize>().div_ceil(60) + 1);
    }
    assert_reproducible(&assorted());
}

#[test]
fn patches_are_a_reshaping_of_the_listed_clips() {
    for layout in [Layout::Cthw, Layout::Tchw] {
        let listed = assorted().transform(Transform::new().normalize(tch_video::OPENAI_CLIP).layout(layout));
        let written = toml::from_str("patches = { size = 14, frames = 2, merge = 2 }").unwrap();
        for (flat, listed) in load(&listed.clone().config(written)).iter().zip(load(&listed)) {
            let (mut rows, mut grids) = (Vec::new(), Vec::new());
            for clip in &listed.videos {
                let clip = if layout == Layout::Cthw { clip.transpose(0, 1) } else { clip.shallow_clone() };
                let (frames, _, height, width) = clip.size4().unwrap();
                let even = Tensor::cat(&[&clip, &clip.narrow(0, frames - 1, frames % 2)], 0);
                let split = even.reshape([-1, 2, 3, height / 28, 2, 14, width / 28, 2, 14]);
                rows.push(split.permute([0, 3, 6, 4, 7, 2, 1, 5, 8]).reshape([-1, 3 * 2 * 14 * 14]));
                grids.extend([(frames + 1) / 2, height / 14, width / 14]);
            }
            assert_eq!(flat.video, Tensor::cat(&rows, 0));
            assert_eq!(flat.grid_thw, Some(Tensor::from_slice(&grids).view([-1, 3])));
        }
    }
    assert_reproducible(&assorted().patches(14, 2, 2));
    assert_refused(assorted().patches(16, 2, 2), "multiples of 32");
}

#[test]
fn the_users_function_counts_and_evaluation_keeps_the_order() {
    let counting =
        assorted().mode(Mode::Evaluation).token_budget(12).count_tokens(|clips| Ok(1 + clips[0].indices.len()));
    let mut expected: Vec<Vec<usize>> = vec![Vec::new()];
    for entry in 0..30 {
        let cost = |entry: &usize| 1 + shape_of(*entry).0;
        if expected.last().unwrap().iter().chain([&entry]).map(cost).sum::<usize>() > 12 {
            expected.push(Vec::new());
        }
        expected.last_mut().unwrap().push(entry);
    }
    assert_eq!(load(&counting).iter().map(|it| video_ids(it).collect::<Vec<_>>()).collect::<Vec<_>>(), expected);
    assert!(load(&counting.clone().batch_size(2)).iter().all(|batch| batch.clips.len() == 2));
    assert_refused(counting.clone().token_budget(5), "exceeds the budget of 5");
    assert_refused(counting.count_tokens(|_| Err("no tokenizer".into())), "no tokenizer");
    assert_refused(of_entries(plain_entries(1)).count_tokens(|_| Ok(1)), "needs a token_budget");
}

#[test]
fn random_sizes_and_speeds_never_exceed_the_budget() {
    let frames = Frames::all().within(0.2).speed_jitter(0.5..=2.0);
    let builder = of_entries(plain_entries(20)).frames(frames).transform(Transform::new().random_short_side(8..=24));
    let pixels = |clip: &ClipInfo| clip.indices.len() * clip.geometry.size().iter().product::<usize>();
    let builder = builder.token_budget(30_000).count_tokens(move |clips| Ok(pixels(&clips[0])));
    let batches = load(&builder.failure_budget(Tolerance::Strict));
    assert!(batches.iter().all(|batch| batch.videos.iter().map(|it| it.numel() / 3).sum::<usize>() <= 30_000));
    assert_eq!(clips(&batches).len(), 20);
}

fn stated(name: &str, frames: i32) -> Entry {
    let entry = Entry::new(corpus(name)).with_field("width", 160).with_field("height", 96);
    entry.with_field("num_frames", frames).with_field("fps", 25)
}

fn for_qwen(entries: impl IntoIterator<Item = Entry>) -> ClipDatasetBuilder {
    let budget: PixelBudget = tch_video::QWEN2_5_VL;
    let builder = of_entries(entries).frames(Frames::video_llm(2.0, 2, 64));
    builder.transform(Transform::new().pixel_budget(budget)).patches(14, 2, 2).token_budget(4096)
}

#[test]
fn fields_spare_the_opening_of_videos_and_one_that_they_understate_fails() {
    for_qwen([stated("gone.mp4", 75)]).check_files(false).rank(Rank::new(0, 2).unwrap()).build().unwrap();
    assert_eq!(load(&for_qwen([stated(PLAIN, 75)]))[0].video, load(&for_qwen(plain_entries(1)))[0].video);
    assert_refused(for_qwen([stated(PLAIN, 25)]), "were planned");
}

#[test]
fn a_substitute_costs_no_more_than_the_sample_that_failed() {
    let short = |name| stated(name, 75).with_segment(0.0, 1.0);
    let entries = [short("text.mp4"), short(PLAIN)].into_iter().chain(vec![stated(PLAIN, 75); 4]);
    let batches = load(&for_qwen(entries).failure_budget(Tolerance::Unlimited));
    let substitutes = clips(&batches).into_iter().filter(|clip| clip.is_substitute);
    assert!(substitutes.map(|clip| clip.video_id).eq([1]));
}

#[test]
fn an_epoch_goes_on_with_other_ranks_but_not_with_another_budget() {
    let (mut seen, mut state) = (Vec::new(), String::new());
    for dataset in of_ranks(&assorted(), 2) {
        let mut epoch = dataset.epoch(0);
        seen.push(epoch.next().unwrap().unwrap());
        state = serde_json::to_string(&epoch.state()).unwrap();
    }
    let state = serde_json::from_str(&state).unwrap();
    let shares: Vec<_> = of_ranks(&assorted(), 3).iter().map(|it| all(it.resume(&state).unwrap())).collect();
    assert!(shares.iter().all(|share| share.len() == shares[0].len()));
    seen.extend(shares.into_iter().flatten());
    let mut ids: Vec<_> = clips(&seen).iter().filter(|clip| !clip.is_repeat).map(|clip| clip.video_id).collect();
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..30));
    let error = assorted().token_budget(61).build().unwrap().resume(&state).unwrap_err();
    assert!(error.message().contains("tokens"), "{error}");
}

#[test]
fn a_budget_has_a_spelling_in_toml_and_refuses_what_needs_stacked_clips() {
    let written = of_toml("token_budget = 100\nframes = { uniform = { count = 4 } }");
    assert_eq!(load(&written)[0].videos.iter().map(Tensor::size).collect::<Vec<_>>(), [[3, 4, 96, 160]; 2]);
    assert_refused(written.clone().buckets([tch_video::Bucket::new(1, 16, 2)]), "take one");
    assert_refused(written.mixup(tch_video::MixUp::default()), "not stacked");
}
