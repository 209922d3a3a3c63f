use tch_video::ClipRequest;

use super::*;

fn two_cameras(other: impl Into<tch_video::Source>, offset_sec: f64) -> ClipDatasetBuilder {
    let entry = Entry::new(corpus(PLAIN)).with_video("side", other, offset_sec);
    of_entries(vec![entry; 2]).views([View::new("front"), View::new("side").video("side")])
}

fn shown(batch: &Batch, view: &str) -> Vec<usize> {
    frame_numbers(&batch.view(view).unwrap().video.get(0))
}

#[test]
fn cameras_are_aligned_by_their_offsets_and_sampled_where_all_have_frames() {
    for (offset_sec, frames) in [(0.0, 0), (0.8, 20), (-1.0, -25), (0.05, 1), (2.69, 67)] {
        let builder = two_cameras(corpus("vp9.webm"), offset_sec).sampler(Sampler::evenly(3)).mode(Mode::Evaluation);
        for batch in load(&builder) {
            let expected: Vec<usize> = shown(&batch, "front").iter().map(|&it| (it as i64 + frames) as usize).collect();
            assert_eq!(shown(&batch, "side"), expected, "{offset_sec}");
            assert_eq!(batch.view("side").unwrap().clips[0].indices, expected);
            assert!(!batch.clips[0].padding.contains(&true));
        }
    }
}

#[test]
fn a_camera_at_another_rate_gives_the_frames_on_screen() {
    let folder = tempfile::tempdir().unwrap();
    let slower = recoded(folder.path(), "slow.mp4", "-an -vf select=not(mod(n\\,5)) -fps_mode passthrough");
    let faster = recoded(folder.path(), "fast.mp4", "-an -vf fps=50");
    for (other, step) in [(slower, 5), (faster, 1)] {
        for batch in load(&two_cameras(other, 0.0).sampler(Sampler::random(2))) {
            let expected: Vec<usize> = shown(&batch, "front").iter().map(|frame| frame / step * step).collect();
            assert_eq!(shown(&batch, "side"), expected);
        }
    }
}

#[test]
fn a_reference_of_another_size_shares_the_crop_and_the_flip() {
    let folder = tempfile::tempdir().unwrap();
    let reference = recoded(folder.path(), "large.mp4", "-an -vf scale=320:192 -crf 10");
    let views = [View::new("distorted"), View::new("reference").video("side").same_choices_as("distorted")];
    let transform = Transform::new().random_crop((48, 32)).random_flip(0.5);
    let builder = two_cameras(reference, 0.0).views(views).transform(transform).sampler(Sampler::random(2));
    for batch in load(&builder) {
        let reference = batch.view("reference").unwrap();
        let (ours, theirs) = (&batch.clips[0].geometry, &reference.clips[0].geometry);
        assert_eq!((ours.crop().map(|edge| 2.0 * edge), ours.is_flipped()), (theirs.crop(), theirs.is_flipped()));
        assert_eq!(theirs.source_size(), [320, 192]);
        assert!(difference(&batch.video, &reference.video).0 < 8.0);
    }
    assert_reproducible(&builder);
}

#[test]
fn a_sample_fails_with_any_of_its_videos_and_the_report_names_that_one() {
    for (other, offset_sec) in [("text.mp4", 0.0), ("absent.mp4", 0.0), ("vp9.webm", 5.0), ("damaged_mostly.mp4", 0.0)]
    {
        let good = Entry::new(corpus(PLAIN)).with_video("side", corpus("opus.webm"), 0.0);
        let bad = Entry::new(corpus(PLAIN)).with_video("side", corpus(other), offset_sec);
        let builder = of_entries([good, bad]).views([View::new("front"), View::new("side").video("side")]);
        let builder = builder.mode(Mode::Evaluation).failure_budget(Tolerance::Unlimited).batch_size(2);
        let mut epoch = builder.build().unwrap().epoch(0);
        let batch = epoch.next().unwrap().unwrap();
        assert!(batch.views().all(|(_, view)| view.video.size()[0] == 1 && view.clips[0].video_id == 0), "{other}");
        assert!(epoch.report().faults[0].file.ends_with(other), "{}", epoch.report());
    }
}

#[test]
fn a_missing_camera_is_named_when_the_dataset_is_built() {
    assert!(two_cameras("absent.mp4", 0.0).build().unwrap_err().to_string().contains("among them: absent.mp4"));
}

#[test]
fn requests_take_the_frames_nearest_to_timestamps_or_fail() {
    let request = |tolerance| ClipRequest::timestamps(corpus(PLAIN), [1.0 - 1e-5, 0.41, 2.96], tolerance);
    let request_of_two = request(0.011).with_video("side", corpus("vp9.webm"), -0.4).with_field("task", "pour");
    let builder =
        ClipDataset::from_requests([request_of_two]).views([View::new("front"), View::new("side").video("side")]);
    let batch = &load(&builder)[0];
    assert_eq!((shown(batch, "front"), shown(batch, "side")), (vec![25, 10, 74], vec![15, 0, 64]));
    assert_eq!(batch.clips[0].field("task").unwrap().as_str(), Some("pour"));
    assert_refused(ClipDataset::from_requests([request(1e-4)]), "no frame is within 0.0001 s of 0.41 s");
    assert_refused(ClipDataset::from_requests([request(f64::NAN)]), "tolerance");
    let too_early = request(0.011).with_video("side", corpus("vp9.webm"), -1.0);
    assert_refused(ClipDataset::from_requests([too_early]).views([View::new("side").video("side")]), "vp9.webm");
}

#[test]
fn a_view_that_is_named_like_a_video_shows_it() {
    for batch in load(&two_cameras(corpus("vp9.webm"), 0.8).views([View::new("front"), View::new("side")])) {
        let expected: Vec<usize> = shown(&batch, "front").iter().map(|frame| frame + 20).collect();
        assert_eq!(shown(&batch, "side"), expected);
    }
}

#[test]
fn a_state_is_refused_where_a_shown_camera_is_another() {
    let build = |other, offset_sec| two_cameras(corpus(other), offset_sec).build().unwrap();
    let state = build("vp9.webm", 0.0).epoch(0).state();
    assert_eq!(build("vp9.webm", 0.0).resume(&state).unwrap().count(), 2);
    for other in [build("no_audio.mp4", 0.0), build("vp9.webm", 0.5)] {
        assert!(other.resume(&state).unwrap_err().message().contains("shown videos"));
    }
    let unshown = |other| two_cameras(corpus(other), 0.0).views([View::new("front")]).build().unwrap();
    assert_eq!(unshown("no_audio.mp4").resume(&unshown("vp9.webm").epoch(0).state()).unwrap().count(), 2);
}

#[test]
fn a_folder_without_a_rate_has_a_picture_for_each_frame_of_its_video() {
    let folder = tempfile::tempdir().unwrap();
    let pictures = |name: &str, video: &str, options: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir(&path).unwrap();
        ffmpeg(&format!("-i {{}} {options} {{}}"), &[&corpus(video), &path.join("%05d.png")]);
        path
    };
    let paired = |video: &std::path::Path, masks: &std::path::Path| {
        let builder = of_entries([Entry::new(video).with_video("masks", masks, 0.0)]).transform(Transform::new());
        builder.frames(Frames::all()).views([View::new("rgb"), View::new("masks")]).mode(Mode::Evaluation)
    };
    for video in [PLAIN, "vfr_gap.mp4"] {
        let masks = pictures(video, video, "-fps_mode passthrough");
        for builder in [paired(&corpus(video), &masks), paired(&masks, &corpus(video))] {
            let batch = load(&builder).remove(0);
            let other = batch.view("masks").unwrap();
            assert_eq!(batch.clips[0].indices.len(), std::fs::read_dir(&masks).unwrap().count());
            assert_eq!(frame_numbers(&other.video.get(0)), frame_numbers(&batch.video.get(0)));
            assert_eq!(other.clips[0].times, batch.clips[0].times);
        }
    }
    let fewer = pictures("fewer", PLAIN, "-frames:v 60");
    assert_refused(paired(&corpus(PLAIN), &fewer).failure_budget(Tolerance::Strict), "state the rate");
}
