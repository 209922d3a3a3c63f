//! `ClipDataset`: order, determinism, ranks, resuming and what a batch holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tch_video::tch::{Kind, Tensor};
use tch_video::{
    Batch, Catalog, ClipDataset, ClipDatasetBuilder, ClipRequest, EncodedVideo, Entry, ErrorKind, Frames, Label, Mode,
    Rank, Sampler, Tolerance, Transform, VideoOptions,
};

use crate::support::*;

mod modes;
mod resuming;
mod slips;

const MIXED: [&str; 9] = [
    "h264_open_gop.mp4",
    "vp9.webm",
    "rotate_90.mp4",
    "text.mp4",
    "mpeg2_ps.mpg",
    "odd_size.webm",
    "damaged_mostly.mp4",
    "hevc_10bit.mp4",
    "opus.webm",
];

pub fn augmenting() -> ClipDatasetBuilder {
    ClipDataset::builder(catalog_of(MIXED))
        .frames(Frames::strided(4, 3))
        .sampler(Sampler::random(3))
        .transform(Transform::new().random_resized_crop(32).random_flip(0.5).color_jitter(0.2, 0.2, 0.2))
        .audio(0.25, 8000)
        .batch_size(4)
        .failure_budget(Tolerance::Unlimited)
}

pub fn all(epoch: tch_video::Epoch) -> Vec<Batch> {
    epoch.map(Result::unwrap).collect()
}

pub fn are_same(a: &[Batch], b: &[Batch]) -> bool {
    let is_same = |(a, b): (&Batch, &Batch)| a.video.equal(&b.video) && a.audio == b.audio && a.clips == b.clips;
    a.len() == b.len() && a.iter().zip(b).all(is_same)
}

#[test]
fn batches_depend_on_seed_and_epoch_and_not_on_workers() {
    let load = |workers, seed, epoch| {
        all(augmenting().workers(workers).prefetch(workers).seed(seed).build().unwrap().epoch(epoch))
    };
    let one = load(1, 0, 1);
    assert_eq!(one.iter().map(|batch| batch.video.size()[0]).collect::<Vec<_>>(), [4, 4, 4, 4, 4, 4, 3]);
    assert!(are_same(&one, &load(2, 0, 1)) && are_same(&one, &load(7, 0, 1)));
    assert!(!are_same(&one, &load(2, 0, 2)) && !are_same(&one, &load(2, 1, 0)));
}

#[test]
fn ranks_get_equal_batch_counts_in_training_and_every_clip_once_in_evaluation() {
    let names = ["no_audio.mp4", "slideshow_1fps.mp4", "ntsc_29_97.mp4", "single_frame.mp4", "av1.mp4"];
    let builder = ClipDataset::builder(catalog_of(names))
        .frames(Frames::uniform(1).within(1.0))
        .sampler(Sampler::tiled())
        .batch_size(2);
    let expected: Vec<(usize, usize)> = [3, 5, 5, 1, 3]
        .into_iter()
        .enumerate()
        .flat_map(|(video, clips)| (0..clips).map(move |clip| (video, clip)))
        .collect();
    for mode in [Mode::Training, Mode::Evaluation] {
        let load = |rank| all(builder.clone().mode(mode).rank(Rank::new(rank, 3).unwrap()).build().unwrap().epoch(1));
        let shares: Vec<Vec<Batch>> = (0..3).map(load).collect();
        assert!(mode == Mode::Evaluation || shares.iter().all(|share| share.len() == 3));
        let clips = shares.iter().flatten().flat_map(|batch| &batch.clips);
        assert_eq!(clips.clone().filter(|clip| clip.is_repeat).count(), usize::from(mode == Mode::Training));
        let mut seen: Vec<_> = clips.filter(|clip| !clip.is_repeat).map(|clip| (clip.video_id, clip.clip_id)).collect();
        seen.sort_unstable();
        assert_eq!(seen, expected);
    }
    assert_eq!(builder.drop_last(true).build().unwrap().clip_count(), 16);
}

#[test]
fn requests_come_in_order_with_their_crops_and_equal_a_lone_reader() {
    let request = |name, frames: [usize; 3]| ClipRequest::frames(corpus(name), frames).with_crop(20, 10, (90, 60));
    let wanted = [("av1.mp4", [70, 3, 3]), ("av1.mp4", [4, 5, 60]), ("mirrored.mp4", [0, 30, 74])];
    let builder = ClipDataset::from_requests(wanted.map(|(name, frames)| request(name, frames)));
    let batch = all(builder.transform(Transform::new().resize(24)).batch_size(3).build().unwrap().epoch(0)).remove(0);
    let options = VideoOptions::new().transform(Transform::new().crop(20, 10, (90, 60)).resize(24));
    for (slot, (name, frames)) in (0..).zip(wanted) {
        assert!(
            batch
                .video
                .get(slot)
                .equal(&EncodedVideo::open_with(corpus(name), &options).unwrap().get_frames(&frames).unwrap().video)
        );
    }
    let timed =
        all(ClipDataset::from_requests([ClipRequest::times(corpus("av1.mp4"), 1.0, 1.1)]).build().unwrap().epoch(0));
    assert_eq!(frame_numbers(&timed[0].video.get(0)), [25, 26, 27]);
}

#[test]
fn audio_has_one_length_and_a_mask() {
    let builder = ClipDataset::builder(catalog_of(["audio_short.mp4", "no_audio.mp4"]))
        .mode(Mode::Evaluation)
        .frames(Frames::strided(2, 24));
    let batch = all(builder.audio(2.5, 16_000).batch_size(2).build().unwrap().epoch(0)).remove(0);
    let (audio, mut alone) = (
        batch.audio.unwrap(),
        EncodedVideo::open_with(corpus("audio_short.mp4"), &as_bytes(1).sample_rate(16_000)).unwrap(),
    );
    assert_eq!(
        (audio.size(), Vec::<bool>::try_from(batch.has_audio.unwrap()).unwrap()),
        (vec![2, 40_000], vec![true, false])
    );
    assert!(audio.get(0).equal(&alone.get_audio(1.0, 3.0).unwrap().unwrap().pad([0, 8000], "constant", 0.0)));
    assert_eq!(audio.get(1).abs().max().double_value(&[]), 0.0);
}

#[test]
fn labels_of_each_kind_become_tensors() {
    let labels = |labels: [Label; 2]| {
        let catalog =
            Catalog::from_entries(labels.map(|label| Entry::new(corpus("single_frame.mp4")).with_label(label)))
                .unwrap();
        all(ClipDataset::builder(catalog).shuffle(false).batch_size(2).build().unwrap().epoch(0)).remove(0).labels
    };
    assert!(labels([Label::Class(4), Label::None]).equal(&Tensor::from_slice(&[4i64, -1])));
    assert!(labels([Label::Score(0.5), Label::Score(-2.0)]).equal(&Tensor::from_slice(&[0.5f32, -2.0])));
    assert!(
        labels([Label::Classes(vec![0, 2]), Label::Classes(vec![])])
            .equal(&Tensor::from_slice2(&[[1.0f32, 0.0, 1.0], [0.0; 3]]))
    );
}

#[test]
fn a_hook_runs_in_the_worker_and_may_change_the_shape() {
    let plain = all(augmenting().build().unwrap().epoch(0));
    let hooked = augmenting().hook(|sample| {
        assert!(std::thread::current().name().unwrap().starts_with("tch-video"));
        sample.video = sample.video.f_mean_dim(1, false, Kind::Float)?;
        Ok(())
    });
    for (hooked, plain) in all(hooked.build().unwrap().epoch(0)).iter().zip(&plain) {
        assert!(
            difference(&hooked.video, &plain.video.mean_dim(2, false, Kind::Float)).1 < 1e-3
                && hooked.audio == plain.audio
        );
    }
}

#[test]
fn mixed_sizes_are_an_error_that_says_what_to_add() {
    let dataset = ClipDataset::builder(catalog_of(["no_audio.mp4", "odd_size.webm"]))
        .shuffle(false)
        .batch_size(2)
        .build()
        .unwrap();
    let message = dataset.epoch(0).next().unwrap().unwrap_err().to_string();
    assert!(["no_audio.mp4", "odd_size.webm", "center_crop"].iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn no_more_is_loaded_than_prefetch_allows_and_dropping_cancels_the_rest() {
    let loaded = Arc::new(AtomicUsize::new(0));
    let (counter, (told, heard)) = (loaded.clone(), std::sync::mpsc::channel());
    let builder = ClipDataset::builder(catalog_of(["single_frame.mp4"; 500])).batch_size(4).prefetch(2).workers(3);
    let mut epoch =
        builder.hook(move |_| Ok(told.send(counter.fetch_add(1, Ordering::SeqCst))?)).build().unwrap().epoch(0);
    epoch.next().unwrap().unwrap();
    assert_eq!(heard.iter().take(12).count(), 12);
    drop(epoch);
    // The channel closes once the workers, and with them the hook, are gone.
    assert_eq!((heard.iter().count(), loaded.load(Ordering::SeqCst)), (0, 12));
}

#[test]
fn readers_and_epochs_can_move_to_another_thread() {
    let (mut video, dataset) = (open(corpus("av1.mp4"), 2), augmenting().build().unwrap());
    let epoch = dataset.epoch(0);
    std::thread::scope(|scope| {
        scope.spawn(move || assert_eq!(frame_numbers(&video.get_frames(&[9]).unwrap().video), [9]));
        scope.spawn(|| assert!(are_same(&all(epoch), &all(dataset.epoch(0)))));
    });
}

#[test]
fn contradictory_settings_are_refused_by_build() {
    let new = || ClipDataset::builder(catalog_of(["no_audio.mp4"]));
    let refused = [
        new().batch_size(0),
        new().workers(0),
        new().prefetch(0),
        new().frames(Frames::strided(0, 1)),
        new().sampler(Sampler::random(0)),
        new().frames(Frames::strided(4, 1).within(1.0)),
        new().sampler(Sampler::whole_video()),
        new().sampler(Sampler::center().stride(1.0)),
        new().weights([1.0, 2.0]),
        new().weights([0.0]),
        new().class_balanced(true).mode(Mode::Evaluation),
        new().audio(f64::NAN, 8000),
        new().failure_budget(Tolerance::Fraction(5.0)),
        new().align_keyframes(f64::NAN),
        ClipDataset::from_requests([]),
    ];
    for (number, builder) in refused.into_iter().enumerate() {
        assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::InvalidArgument, "case {number}");
    }
}

#[test]
fn datasets_toml_sets_what_the_builder_would() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("list.txt"), MIXED.map(|name| format!("{}\n", corpus(name).display())).concat())
        .unwrap();
    let load = |loader: &str| {
        std::fs::write(
            folder.path().join("datasets.toml"),
            format!("[datasets.mixed]\npath = 'list.txt'\n[datasets.mixed.loader]\n{loader}"),
        )
        .unwrap();
        Catalog::from_toml(folder.path().join("datasets.toml"), "mixed", "")
    };
    let catalog = load(
        "frames = { strided = { count = 4, stride = 3 } }\nsampler = { random = { clips = 3 } }\nbatch_size = 4\n\
         failure_budget = 'unlimited'\naudio = { seconds = 0.25, sample_rate = 8000 }\ntransform = [{ random_resized_crop = 32 }, \
         { random_flip = 0.5 }, { color_jitter = { brightness = 0.2, contrast = 0.2, saturation = 0.2 } }]",
    );
    let (written, built) = (
        all(ClipDataset::builder(catalog.unwrap()).build().unwrap().epoch(0)),
        all(augmenting().build().unwrap().epoch(0)),
    );
    assert!(
        written.len() == built.len()
            && written.iter().zip(&built).all(|(a, b)| a.video.equal(&b.video) && a.audio == b.audio)
    );
    for mistake in [
        "bach_size = 4",
        "transform = [{ random_crpo = 4 }]",
        "frames = { strided = { count = 0, stride = 1 } }",
        "failure_budget = 0.1",
    ] {
        let message = load(&format!("seed = 1\n{mistake}")).unwrap_err().to_string();
        assert!(message.contains("line 5"), "{message}");
    }
}

/// At their own size, as bytes, with a slow pathway.
fn unscaled(names: &[&str]) -> ClipDatasetBuilder {
    ClipDataset::builder(catalog_of(names.iter().copied()))
        .mode(Mode::Evaluation)
        .frames(Frames::strided(4, 3).slow_pathway(2))
        .transform(Transform::new().dtype(Kind::Uint8))
        .failure_budget(Tolerance::Unlimited)
        .batch_size(names.len())
}

#[test]
fn a_batch_takes_its_size_from_the_clips_that_load() {
    let folder = tempfile::tempdir().unwrap();
    let broken = recoded(folder.path(), "broken.mp4", "-an -vf scale=64:48 -g 1 -c:v mpeg4");
    let mut bytes = std::fs::read(&broken).unwrap();
    for (offset, size) in packets(&broken).into_iter().skip(20).take(40) {
        bytes[offset + 20..offset + size].fill(0);
    }
    std::fs::write(&broken, bytes).unwrap();
    // It has another size, and fails only after it was given its place.
    let broken = broken.to_str().unwrap();
    for (position, workers) in [(0, 1), (1, 1), (0, 3)] {
        let mut names = vec!["no_audio.mp4", "av1.mp4"];
        names.insert(position, broken);
        let batch = all(unscaled(&names).workers(workers).build().unwrap().epoch(0)).remove(0);
        assert_eq!(batch.video.size(), [2, 3, 4, 96, 160]);
        for (row, clip) in (0..).zip(&batch.clips) {
            let alone = open(&clip.source, 1).get_frames(&clip.indices).unwrap().video;
            assert!(batch.video.get(row).equal(&alone));
            assert!(batch.slow.as_ref().unwrap().get(row).select(1, 0).equal(&alone.select(1, 0)));
        }
    }
}

#[test]
fn clips_of_two_sizes_are_refused_in_the_same_words_whichever_loads_first() {
    let builder = unscaled(&["no_audio.mp4", "odd_size.webm", "av1.mp4"]);
    for workers in [1, 3, 3, 3] {
        let error = builder.clone().workers(workers).build().unwrap().epoch(0).next().unwrap().unwrap_err();
        assert!(error.file().unwrap().ends_with("odd_size.webm"), "{error}");
        assert!(error.message().contains("no_audio.mp4 has [3, 4, 96, 160]; a batch needs one size"), "{error}");
    }
}
