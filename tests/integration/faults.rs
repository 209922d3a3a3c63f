//! Failing clips in an epoch: budgets, substitutes, reports, deadlines and panics.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tch_video::{
    Catalog, ClipDataset, ClipDatasetBuilder, ClipRequest, EncodedVideo, Entry, EpochReport, ErrorKind, Frames, Mode,
    Rank, Sampler, Source, Tolerance, Transform,
};

use crate::dataset::all;
use crate::support::*;

fn run(builder: ClipDatasetBuilder) -> (Result<usize, ErrorKind>, EpochReport) {
    let mut epoch = builder.build().unwrap().epoch(0);
    let clips = epoch.by_ref().map(|batch| batch.map(|batch| batch.clips.len()).map_err(|error| error.kind())).sum();
    assert!(epoch.next().is_none());
    (clips, epoch.report().clone())
}

/// Ten videos, of which the second and the third have no frames.
fn two_bad() -> ClipDatasetBuilder {
    let names = ["no_audio.mp4", "text.mp4", "no_moov.mp4"].into_iter().chain(["av1.mp4"; 7]);
    ClipDataset::builder(catalog_of(names))
        .frames(Frames::strided(2, 1))
        .transform(Transform::new().resize((80, 48)))
        .batch_size(4)
}

#[test]
fn the_failure_budget_holds_up_to_its_boundary() {
    for (mode, delivered) in [(Mode::Training, 10), (Mode::Evaluation, 8)] {
        let outcome = |budget| run(two_bad().mode(mode).failure_budget(budget)).0;
        for budget in [Tolerance::Count(2), Tolerance::Fraction(0.2), Tolerance::Unlimited] {
            assert_eq!(outcome(budget), Ok(delivered));
        }
        for budget in [Tolerance::Count(1), Tolerance::Fraction(0.19), Tolerance::Strict] {
            assert_eq!(outcome(budget), Err(ErrorKind::TooManyFaults));
        }
    }
}

#[test]
fn a_clips_tolerance_holds_up_to_its_boundary() {
    // Frames 34 to 49 are damaged: two of these ten.
    let request = || ClipRequest::frames(corpus("damaged_packets.mp4"), 26..36);
    let outcome = |tolerance| run(ClipDataset::from_requests([request()]).clip_tolerance(tolerance));
    for tolerance in [Tolerance::Count(2), Tolerance::Fraction(0.2), Tolerance::Unlimited] {
        let (clips, report) = outcome(tolerance);
        assert_eq!(
            (clips, report.faults[0].error, &*report.faults[0].cause),
            (Ok(1), None, "2 of a clip's 10 frames are damaged")
        );
    }
    for tolerance in [Tolerance::Count(1), Tolerance::Fraction(0.19), Tolerance::Strict] {
        assert_eq!(outcome(tolerance).1.faults[0].error, Some(ErrorKind::TooManyFaults));
    }
}

#[test]
fn substitutes_and_survivors_keep_their_own_labels_and_pixels() {
    for mode in [Mode::Training, Mode::Evaluation] {
        let batches = all(two_bad().mode(mode).failure_budget(Tolerance::Unlimited).build().unwrap().epoch(0));
        for batch in &batches {
            assert_eq!(batch.video.size()[0], batch.clips.len() as i64);
            for (slot, clip) in (0..).zip(&batch.clips) {
                assert_eq!(
                    (frame_numbers(&batch.video.get(slot)), batch.labels.int64_value(&[slot])),
                    (clip.indices.clone(), clip.video_id as i64)
                );
            }
        }
        let substitutes = batches.iter().flat_map(|batch| &batch.clips).filter(|clip| clip.is_substitute).count();
        assert_eq!(substitutes, if mode == Mode::Training { 2 } else { 0 });
    }
}

#[test]
fn the_report_names_every_bad_video_and_survives_serialising() {
    let (_, report) = run(two_bad().mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited));
    assert_eq!((report.planned_clips, report.delivered_clips, report.failed_clips, report.faults.len()), (10, 8, 2, 2));
    assert!(report.faults[0].file.ends_with("text.mp4") && report.faults[1].cause.contains("no index"), "{report}");
    assert_eq!(serde_json::from_str::<EpochReport>(&serde_json::to_string(&report).unwrap()).unwrap(), report);
}

#[test]
fn training_without_any_good_video_is_an_error_whatever_the_budget() {
    let builder = ClipDataset::builder(catalog_of(["text.mp4", "empty.mp4"])).failure_budget(Tolerance::Unlimited);
    assert_eq!(run(builder).0, Err(ErrorKind::TooManyFaults));
}

#[test]
fn missing_files_are_summarised_before_any_epoch() {
    let builder = ClipDataset::builder(catalog_of(["no_audio.mp4", "gone.mp4", "av1.mp4"]));
    let message = builder.clone().build().unwrap_err().to_string();
    assert!(message.contains("1 of 3 videos are missing") && message.contains("gone.mp4"), "{message}");
    assert_eq!(builder.failure_budget(Tolerance::Count(1)).build().unwrap().missing(), [1]);
}

#[test]
fn a_panic_ends_the_epoch_with_an_error_and_a_hooks_error_fails_one_clip() {
    let builder = || two_bad().mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited);
    assert_eq!(
        run(builder().hook(|sample| if sample.info.video_id == 9 { panic!("on purpose") } else { Ok(()) })).0,
        Err(ErrorKind::Panicked)
    );
    let (clips, report) =
        run(builder().hook(|sample| if sample.info.video_id == 9 { Err("not this one".into()) } else { Ok(()) }));
    assert_eq!((clips, &*report.faults[2].cause), (Ok(7), "the hook failed: not this one"));
}

type Trouble = fn() -> io::Result<()>;

fn sleep(time: Duration) -> io::Result<()> {
    std::thread::sleep(time);
    Ok(())
}

/// Does `trouble` on each read after the first `sound_reads`.
struct Troubled {
    bytes: Cursor<Vec<u8>>,
    sound_reads: usize,
    trouble: Trouble,
}

impl Read for Troubled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.sound_reads {
            0 => (self.trouble)()?,
            _ => self.sound_reads -= 1,
        }
        let len = buffer.len().min(512);
        self.bytes.read(&mut buffer[..len])
    }
}

impl Seek for Troubled {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

fn troubled(name: &str, sound_reads: usize, trouble: Trouble) -> Source {
    Source::from_reader(
        "troubled",
        Troubled { bytes: Cursor::new(std::fs::read(corpus(name)).unwrap()), sound_reads, trouble },
    )
    .unwrap()
}

#[test]
fn a_reader_that_fails_or_panics_at_any_point_gives_an_error_and_never_a_short_video() {
    let troubles: [(Trouble, ErrorKind); 3] = [
        (|| Err(io::Error::other("the disk is on fire")), ErrorKind::Io),
        (|| Err(io::ErrorKind::UnexpectedEof.into()), ErrorKind::Io),
        (|| std::panic::resume_unwind(Box::new("on purpose")), ErrorKind::Panicked),
    ];
    for name in ["h264_b_pyramid.mp4", "mkv_no_cues.mkv", "ts_late_start.ts"] {
        for (trouble, kind) in troubles {
            let read = |sound_reads| {
                EncodedVideo::open_with(troubled(name, sound_reads, trouble), &as_bytes(1))?.get_clip(0.0, 9.0)
            };
            let is_expected = |error: &tch_video::Error| {
                assert_eq!((error.kind(), error.file()), (kind, Some("troubled")), "{name}: {error}")
            };
            let clip =
                (0..).step_by(13).find_map(|sound_reads| read(sound_reads).inspect_err(is_expected).ok()).unwrap();
            assert_eq!(
                (clip.damaged, clip.audio_damaged, clip.audio.is_some()),
                (vec![false; 75], false, true),
                "{name}"
            );
        }
    }
}

fn with_one_good(source: Source) -> ClipDatasetBuilder {
    let catalog = Catalog::from_entries([Entry::new(source), Entry::new(corpus("single_frame.mp4"))]).unwrap();
    ClipDataset::builder(catalog).failure_budget(Tolerance::Unlimited).deadline(Duration::from_secs(1))
}

#[test]
fn an_endless_clip_becomes_a_counted_failure() {
    let (clips, report) = run(with_one_good(troubled("large_frames.mp4", 0, || sleep(Duration::from_millis(200)))));
    assert_eq!((clips, report.failed_clips, report.faults[0].error), (Ok(2), 1, Some(ErrorKind::TimedOut)));
}

#[test]
fn a_read_that_blocks_for_good_costs_one_clip_even_with_one_worker() {
    let blocking = troubled("no_audio.mp4", 0, || sleep(Duration::MAX));
    let builder = with_one_good(blocking).shuffle(false).transform(Transform::new().resize(16)).batch_size(2);
    let (clips, report) = run(builder.workers(1));
    assert_eq!((clips, report.failed_clips, report.faults[0].error), (Ok(2), 1, Some(ErrorKind::TimedOut)));
}

#[test]
fn a_hook_that_is_slow_or_blocks_costs_only_its_own_clip() {
    let builder = ClipDataset::builder(catalog_of(["single_frame.mp4"])).sampler(Sampler::evenly(4)).hook(|sample| {
        std::thread::sleep([Duration::ZERO, Duration::from_millis(2500), Duration::MAX][sample.info.clip_id % 3]);
        Ok(())
    });
    let builder = builder.mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited).deadline(Duration::from_secs(2));
    let mut epoch = builder.workers(1).build().unwrap().epoch(0);
    let clips: Vec<usize> = epoch.by_ref().map(|batch| batch.unwrap().clips[0].clip_id).collect();
    let fault = &epoch.report().faults[0];
    assert_eq!((clips, fault.error, fault.clips), (vec![0, 3], Some(ErrorKind::TimedOut), 2));
}

#[test]
fn ranks_agree_on_their_batches_after_a_passing_read_error_or_fail_to_build() {
    static FAILURES_LEFT: AtomicUsize = AtomicUsize::new(0);
    let batches = |rank, world_size, failures| {
        let flaky =
            troubled("no_audio.mp4", 0, || match FAILURES_LEFT.fetch_update(SeqCst, SeqCst, |it| it.checked_sub(1)) {
                Ok(_) => Err(io::Error::other("the mount hiccups")),
                Err(_) => Ok(()),
            });
        FAILURES_LEFT.store(failures, SeqCst);
        let catalog =
            Catalog::from_entries([flaky, corpus("av1.mp4").into(), corpus("text.mp4").into()].map(Entry::new));
        let builder = ClipDataset::builder(catalog.unwrap()).frames(Frames::strided(5, 1)).sampler(Sampler::tiled());
        builder.rank(Rank::new(rank, world_size).unwrap()).build().map(|dataset| dataset.batch_count())
    };
    // 15 clips from each good video, and one that fails from the file that is no video.
    assert_eq!((batches(0, 2, 0).unwrap(), batches(1, 2, 1).unwrap()), (16, 16));
    let refusal = batches(1, 2, usize::MAX).unwrap_err().to_string();
    assert!(["troubled", "hiccups", "disagree"].iter().all(|part| refusal.contains(part)), "{refusal}");
    assert_eq!(batches(0, 1, usize::MAX).unwrap(), 17);
}

#[test]
fn substitutes_follow_the_weights() {
    let names = ["text.mp4", "single_frame.mp4", "single_frame.mp4"].into_iter().chain(["single_frame.mp4"; 197]);
    let builder = ClipDataset::builder(catalog_of(names)).frames(Frames::strided(1, 1)).batch_size(200);
    let weights = [1e6, 1.0, 3.0].into_iter().chain([0.0; 197]);
    let batch = all(builder.weights(weights).failure_budget(Tolerance::Unlimited).build().unwrap().epoch(0)).remove(0);
    let count = |video| batch.clips.iter().filter(|clip| clip.video_id == video && clip.is_substitute).count();
    assert!((30..70).contains(&count(1)) && count(1) + count(2) == 200, "{} and {}", count(1), count(2));
}

#[test]
fn a_video_smaller_than_the_crop_is_a_failed_clip_and_a_crop_that_fits_none_is_refused() {
    let builder = ClipDataset::builder(catalog_of(["large_frames.mp4", "no_audio.mp4"])).frames(Frames::strided(1, 1));
    let cropping = builder.clone().transform(Transform::new().random_crop(224));
    let (clips, report) = run(cropping.failure_budget(Tolerance::Count(1)));
    assert_eq!((clips, report.faults[0].video_id, report.faults[0].error), (Ok(2), 1, Some(ErrorKind::TooSmall)));
    let hopeless = builder.transform(Transform::new().resize(100).random_flip(0.5).random_crop(224));
    assert_eq!(hopeless.build().unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn a_chain_of_errors_says_its_cause_once() {
    let dataset = ClipDataset::builder(catalog_of(["gone.mp4"])).check_files(false).build().unwrap();
    let errors = [EncodedVideo::open(corpus("gone.mp4")).unwrap_err(), dataset.epoch(0).next().unwrap().unwrap_err()];
    for error in errors {
        assert_eq!(error.io_error().map(io::Error::kind), Some(io::ErrorKind::NotFound));
        assert!(error.to_string().contains("No such file"), "{error}");
        assert_eq!(format!("{:#}", anyhow::Error::from(error)).matches("No such file").count(), 1);
    }
}

#[test]
fn a_file_deleted_replaced_or_truncated_during_an_epoch_fails_its_clips() {
    use std::fs;
    type Change = fn(&std::path::Path);
    let changes: [(Change, ErrorKind); 3] = [
        (|path| fs::remove_file(path).unwrap(), ErrorKind::NotFound),
        (|path| fs::File::options().write(true).open(path).unwrap().set_len(5000).unwrap(), ErrorKind::Changed),
        (
            |path| {
                fs::copy(corpus("bt709.mp4"), path.with_extension("new"))
                    .and_then(|_| fs::rename(path.with_extension("new"), path))
                    .unwrap()
            },
            ErrorKind::Changed,
        ),
    ];
    for (change, kind) in changes {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("video.mp4");
        fs::copy(corpus("no_audio.mp4"), &path).unwrap();
        let builder =
            ClipDataset::builder(Catalog::from_entries([&path; 4].map(Entry::new)).unwrap()).mode(Mode::Evaluation);
        let dataset = builder.prefetch(1).failure_budget(Tolerance::Unlimited).build().unwrap();
        let mut epoch = dataset.epoch(0);
        epoch.next().unwrap().unwrap();
        change(&path);
        assert!(epoch.by_ref().map(Result::unwrap).count() <= 1);
        assert!(epoch.report().faults.iter().any(|fault| fault.error == Some(kind)), "{}", epoch.report());

        // Between epochs a file may change.
        fs::copy(corpus("h264_single_gop.mp4"), &path).unwrap();
        assert_eq!(all(dataset.epoch(1))[0].clips[0].indices[0], 44);
    }
}

#[test]
fn a_lone_reader_notices_that_its_file_was_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("video.mp4");
    std::fs::copy(corpus("no_audio.mp4"), &path).unwrap();
    let mut video = open(&path, 1);
    std::fs::copy(corpus("bt709.mp4"), &path).unwrap();
    assert_eq!(video.get_frames(&[60]).unwrap_err().kind(), ErrorKind::Changed);
}
