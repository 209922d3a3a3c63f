//! Rows that follow one video through consecutive clips.

use std::collections::BTreeMap;

use tch_video::ShortVideo;

use super::*;

/// Each entry's first frame, and the number that it has.
const PARTS: [(usize, usize); 7] = [(0, 22), (10, 8), (5, 3), (40, 17), (60, 15), (30, 12), (0, 9)];

fn streams() -> ClipDatasetBuilder {
    let entry = |(first, count): (usize, usize)| {
        Entry::new(corpus(PLAIN)).with_segment(first as f64 / 25.0, (first + count) as f64 / 25.0)
    };
    of_entries(PARTS.map(entry)).frames(Frames::strided(4, 1)).sampler(Sampler::streaming()).batch_size(2)
}

/// The streams in these batches, each as its clips, with the frames that their pixels show.
fn follow(batches: &[Batch]) -> Vec<Vec<(&ClipInfo, Vec<usize>)>> {
    let mut streams: Vec<Vec<_>> = Vec::new();
    for row in 0..batches[0].clips.len() {
        assert!(batches[0].clips[row].is_first);
        for batch in batches.iter().filter(|batch| row < batch.clips.len()) {
            let clip = &batch.clips[row];
            let video = batch.video.get(row as i64);
            let shown = frame_numbers(&if clip.geometry.is_flipped() { video.flip(3) } else { video });
            if clip.is_first {
                streams.push(Vec::new());
            }
            let own = shown.into_iter().zip(&clip.padding).filter(|(_, is_padding)| !**is_padding);
            streams.last_mut().unwrap().push((clip, own.map(|(frame, _)| frame).collect()));
        }
    }
    streams
}

#[test]
fn each_row_shows_whole_videos_in_order_with_one_geometry_each() {
    let transform = Transform::new().random_short_side(24..=48).resize((40, 24)).random_flip(0.5);
    for (mode, ranks, frames) in [
        (Mode::Training, 1, Frames::strided(4, 1)),
        (Mode::Training, 3, Frames::strided(4, 1)),
        (Mode::Training, 2, Frames::at_fps(4, 25.0)),
        (Mode::Evaluation, 1, Frames::strided(4, 1)),
    ] {
        let builder = streams().mode(mode).frames(frames).transform(transform.clone());
        let shares: Vec<_> = of_ranks(&builder, ranks).iter().map(|it| all(it.epoch(1))).collect();
        assert!(shares.iter().all(|share| share.len() == shares[0].len()));
        assert!(mode == Mode::Evaluation || shares.iter().flatten().all(|batch| batch.clips.len() == 2));
        let mut flips = BTreeMap::new();
        for stream in shares.iter().flat_map(|share| follow(share)) {
            let first = stream[0].0;
            let (start, count) = PARTS[first.video_id];
            let frames: Vec<usize> = stream.iter().flat_map(|(_, frames)| frames.clone()).collect();
            assert!(
                stream.iter().all(|(clip, _)| (clip.video_id, &clip.geometry) == (first.video_id, &first.geometry))
            );
            assert!(frames.iter().copied().eq(start..start + frames.len()), "{frames:?}");
            if !first.is_repeat {
                assert_eq!(frames.len(), count);
                assert!(flips.insert(first.video_id, first.geometry.is_flipped()).is_none());
            }
        }
        assert_eq!(flips.len(), PARTS.len());
        assert!(flips.values().any(|it| *it) && flips.values().any(|it| !it));
    }
}

#[test]
fn evaluating_ranks_each_have_whole_streams() {
    let mut videos = Vec::new();
    for dataset in of_ranks(&streams().mode(Mode::Evaluation), 3) {
        for stream in follow(&all(dataset.epoch(0))) {
            let video = stream[0].0.video_id;
            assert_eq!(stream.iter().map(|(_, frames)| frames.len()).sum::<usize>(), PARTS[video].1);
            videos.push(video);
        }
    }
    videos.sort_unstable();
    assert!(videos.into_iter().eq(0..PARTS.len()));
}

#[test]
fn no_frame_is_decoded_twice() {
    let names = [PLAIN, "vp9.webm", "h264_b_pyramid.mp4", "h264_open_gop.mp4"];
    let frames: usize = names.iter().map(|name| open(corpus(name), 1).frame_count()).sum();
    for workers in [1, 3] {
        let builder = of_entries(names.map(|name| Entry::new(corpus(name)))).mode(Mode::Evaluation).workers(workers);
        let dataset =
            builder.frames(Frames::strided(4, 1)).sampler(Sampler::streaming()).batch_size(2).build().unwrap();
        let mut epoch = dataset.epoch(0);
        epoch.by_ref().for_each(|batch| drop(batch.unwrap()));
        assert_eq!(epoch.stats().frames_decoded, frames as u64);
    }
}

#[test]
fn streams_do_not_show_workers_resuming_or_the_cache() {
    assert_reproducible(&streams().transform(Transform::new().random_crop(32).random_flip(0.5)));
    assert_reproducible(&streams().repeated_augmentation(2).clip_audio(8000).views([View::new("a"), View::new("b")]));
}

#[test]
fn a_stream_that_goes_on_among_other_ranks_starts_with_a_first_clip() {
    let dataset = streams().build().unwrap();
    let mut epoch = dataset.epoch(0);
    let mut batches: Vec<Batch> = epoch.by_ref().take(3).map(Result::unwrap).collect();
    for dataset in of_ranks(&streams(), 2) {
        let rest = all(dataset.resume(&epoch.state()).unwrap());
        for stream in follow(&rest) {
            assert!(stream.windows(2).all(|pair| pair[1].1[0] == pair[0].1[3] + 1));
        }
        batches.extend(rest);
    }
    let own = clips(&batches).into_iter().filter(|clip| !clip.is_repeat).count();
    assert_eq!(own, PARTS.iter().map(|(_, count)| count.div_ceil(4)).sum::<usize>());
}

#[test]
fn a_clip_that_fails_leaves_a_blank_in_its_row_and_the_stream_goes_on() {
    let failing = streams().failure_budget(Tolerance::Unlimited).hook(|sample| {
        let is_spoilt = sample.info.video_id == 0 && sample.info.indices[0] == 8;
        if is_spoilt { Err("spoilt".into()) } else { Ok(()) }
    });
    let mut blanks = 0;
    for (got, planned) in load(&failing).iter().zip(load(&streams())) {
        for (row, (clip, own)) in got.clips.iter().zip(&planned.clips).enumerate() {
            let is_blank = own.video_id == 0 && own.indices[0] == 8;
            let row = row as i64;
            blanks += usize::from(is_blank);
            assert_eq!((clip.is_substitute, clip.is_first, clip.video_id), (is_blank, own.is_first, own.video_id));
            assert_eq!(values(&got.absent.get(row)), [f64::from(is_blank); 4]);
            assert_eq!(got.video.get(row), planned.video.get(row) * f64::from(!is_blank));
        }
    }
    assert!(blanks > 0);
}

#[test]
fn streams_have_a_spelling_in_toml_and_refuse_what_would_break_them() {
    let written = of_toml("sampler = 'streaming'\nframes = { strided = { count = 10, stride = 2 } }");
    let starts = |builder| clips(&load(&builder)).iter().map(|clip| clip.indices[0]).collect::<Vec<_>>();
    assert_eq!(starts(written.clone()), [0, 20, 40, 60, 0, 20, 40, 60]);
    assert_eq!(starts(written.frames(Frames::strided(10, 2).when_short(ShortVideo::Reject))), [0, 20, 40, 0, 20, 40]);
    assert_refused(streams().frames(Frames::all()), "clips that have a length");
    assert_refused(streams().frames(Frames::strided(2, 1).random_reverse(0.5)), "reversal");
    assert_refused(streams().token_budget(100), "token budget");
}
