use super::*;

fn cropped(size: usize) -> Transform {
    Transform::new().random_resized_crop(size).random_flip(0.5)
}

fn multi_crop(videos: usize) -> ClipDatasetBuilder {
    of_entries(plain_entries(videos)).frames(Frames::strided(5, 4)).transform(cropped(16)).batch_size(2).views([
        View::new("query"),
        View::new("key"),
        View::new("small").frames(Frames::strided(3, 2).slow_pathway(3)).transform(cropped(8)),
        View::new("elsewhere").own_moment(),
    ])
}

#[test]
fn views_share_a_moment_or_not_and_each_has_its_own_crop() {
    let batches = load(&multi_crop(6));
    let mut moved = 0;
    for batch in &batches {
        let [query, key, small, elsewhere] =
            ["query", "key", "small", "elsewhere"].map(|name| batch.view(name).unwrap());
        assert_eq!((small.video.size(), small.damaged.size()), (vec![2, 3, 3, 8, 8], vec![2, 3]));
        assert!(
            small.slow.is_some() && query.slow.is_none() && query.video == batch.video && key.labels == batch.labels
        );
        for row in 0..2 {
            assert_eq!(query.clips[row].indices, key.clips[row].indices);
            assert_ne!(query.clips[row].geometry, key.clips[row].geometry);
            assert_eq!(query.clips[row].indices[2], small.clips[row].indices[1]);
            moved += usize::from(query.clips[row].indices != elsewhere.clips[row].indices);
        }
    }
    assert!(moved >= 5);
    let error = batches[0].view("large").unwrap_err().to_string();
    assert!(error.contains("large") && error.contains("elsewhere"), "{error}");
}

#[test]
fn the_first_view_is_the_clip_that_comes_without_views() {
    assert_same(&load(&multi_crop(4)), &load(&multi_crop(4).views([])), 0.0);
}

#[test]
fn every_view_shows_the_frames_that_it_reports_and_they_come_from_one_pass() {
    let entry = Entry::new(corpus("h264_single_gop.mp4"));
    let views = [View::new("a"), View::new("b").own_moment(), View::new("c").frames(Frames::at_fps(3, 5.0))];
    let mut epoch = of_entries([entry]).views(views).build().unwrap().epoch(0);
    let batch = epoch.next().unwrap().unwrap();
    let mut last = 0;
    for (_, view) in batch.views() {
        assert_eq!(frame_numbers(&view.video.get(0)), view.clips[0].indices);
        last = last.max(*view.clips[0].indices.last().unwrap());
    }
    assert!(epoch.stats().frames_decoded <= last as u64 + 8);
}

#[test]
fn views_stay_together_on_every_rank_and_are_substituted_as_one() {
    let names = [PLAIN, "vp9.webm", "text.mp4", "opus.webm", "h264_open_gop.mp4"];
    let mut substitutes = 0;
    for rank in 0..3 {
        let builder = ClipDataset::builder(catalog_of(names)).frames(Frames::strided(2, 1)).transform(cropped(8));
        let builder = builder.views([View::new("a"), View::new("b").own_moment()]).rank(Rank::new(rank, 3).unwrap());
        for batch in load(&builder.failure_budget(Tolerance::Unlimited)) {
            let (a, b) = (&batch.clips[0], &batch.view("b").unwrap().clips[0]);
            assert_eq!((&a.source, a.is_substitute), (&b.source, b.is_substitute));
            substitutes += usize::from(a.is_substitute);
        }
    }
    assert!(substitutes > 0);
}

#[test]
fn views_are_reproducible() {
    assert_reproducible(&multi_crop(4).audio(0.05, 8000));
}

#[test]
fn views_have_a_spelling_in_toml() {
    let written = of_toml(
        r#"frames = { strided = { count = 2, stride = 3 } }
        transform = [{ random_resized_crop = 8 }]
        views = [
            { name = "a" },
            { name = "b", own_moment = true, frames = { uniform = { count = 3 } }, transform = [{ resize = 4 }] },
            { name = "c", video = "reference", same_choices_as = "a" },
        ]"#,
    );
    let built = of_toml("").frames(Frames::strided(2, 3)).transform(Transform::new().random_resized_crop(8)).views([
        View::new("a"),
        View::new("b").own_moment().frames(Frames::uniform(3)).transform(Transform::new().resize(4)),
        View::new("c").video("reference").same_choices_as("a"),
    ]);
    assert_eq!(load(&written)[0].views().count(), 3);
    assert_same(&load(&written), &load(&built), 0.0);
}

#[test]
fn wrong_views_are_refused_by_name() {
    let with = |views: Vec<View>| of_entries(plain_entries(1)).views(views);
    assert_refused(with(vec![View::new("a"), View::new("a")]), "two views are called");
    assert_refused(with(vec![View::new("a").same_choices_as("b"), View::new("b")]), "no earlier view");
    assert_refused(with(vec![View::new("a").video("wrist")]), "no entry has named videos");
    assert_refused(with(vec![View::new("tiny").frames(Frames::strided(0, 1))]), "tiny");
}

fn follower(leading: Transform, following: Transform) -> ClipDatasetBuilder {
    let views = [View::new("a").transform(leading), View::new("b").transform(following).same_choices_as("a")];
    of_entries(plain_entries(8)).frames(Frames::strided(1, 1)).views(views).batch_size(8)
}

#[test]
fn a_follower_has_its_leaders_geometry_wherever_other_steps_stand() {
    let steps: [fn(Transform) -> Transform; 3] =
        [|it| it.random_short_side(60..=96), |it| it.random_resized_crop(24), |it| it.random_flip(0.5)];
    let with_others_at = |place: usize| {
        let others = |it: Transform| it.color_jitter(0.4, 0.4, 0.4).random_flip(0.0);
        let add = |it, (number, step): (usize, &fn(Transform) -> Transform)| {
            step(if number == place { others(it) } else { it })
        };
        steps.iter().enumerate().fold(Transform::new(), add).rand_augment("rand-m7-n4-mstd0.5-inc1")
    };
    for (leading, following) in (0..4).flat_map(|leading| (0..4).map(move |following| (leading, following))) {
        let batch = &load(&follower(with_others_at(leading), with_others_at(following)))[0];
        let other = batch.view("b").unwrap();
        assert!(batch.clips.iter().any(|clip| clip.geometry != batch.clips[0].geometry));
        assert!(batch.clips.iter().zip(&other.clips).all(|(a, b)| a.geometry == b.geometry), "{leading}, {following}");
        assert_eq!(batch.video.equal(&other.video), (leading == 3) == (following == 3), "{leading}, {following}");
    }
}

#[test]
fn a_follower_has_its_leaders_very_geometry_whatever_its_own_transform_does() {
    let crop = |size| Transform::new().random_resized_crop(size);
    let turning = |transform: Transform| transform.rand_augment("rand-m7-n4");
    let leaders = [crop(24), crop(24).random_flip(0.5), turning(crop(24)), Transform::new().letterbox(24)];
    let followers = [
        (Transform::new(), 24),
        (crop(12), 12),
        (Transform::new().random_crop(48).random_flip(0.5), 48),
        (Transform::new().short_side(36), 36),
        (turning(crop(24).random_blur(0.5, 0.1..=2.0)), 24),
    ];
    for leading in leaders {
        for (following, side) in followers.clone() {
            let batch = &load(&follower(leading.clone(), following))[0];
            let other = batch.view("b").unwrap();
            assert_eq!(other.video.size()[3..], [side, side]);
            for (a, b) in batch.clips.iter().zip(&other.clips) {
                for [x, y] in [[0.0, 0.0], [1.0, 0.2], [0.3, 1.0]] {
                    let wanted = a.geometry.point_to_source([x * 24.0, y * 24.0]);
                    let found = b.geometry.point_to_source([x * side as f64, y * side as f64]);
                    assert!((0..2).all(|axis| (wanted[axis] - found[axis]).abs() < 1e-6), "{leading:?}");
                }
            }
        }
    }
}

#[test]
fn a_mask_that_follows_a_warped_picture_keeps_its_ids() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ids.mkv");
    ffmpeg(
        "-f lavfi -i color=s=160x96:r=25:d=3,format=gray,geq=10+20*floor(X/40)+80*floor(Y/48) -c:v ffv1 -color_range pc {}",
        &[&path],
    );
    let picture = Transform::new().random_resized_crop(32).random_flip(0.5).rand_augment("rand-m9-n4");
    let ids = Transform::new().filter(tch_video::Filter::Nearest).color(tch_video::Color::Gray).padding_color([255; 3]);
    let views = [View::new("rgb").transform(picture), View::new("ids").transform(ids).same_choices_as("rgb")];
    let entries = plain_entries(16).map(|entry| entry.with_video("ids", &path, 0.0));
    let batch = load(&of_entries(entries).frames(Frames::strided(1, 1)).views(views).batch_size(16)).remove(0);
    assert!(batch.clips.iter().filter(|clip| clip.geometry.is_warped()).count() > 4);
    let mut compared = 0;
    for (row, clip) in batch.clips.iter().enumerate() {
        for (pixel, id) in values(&batch.view("ids").unwrap().video.get(row as i64)).into_iter().enumerate() {
            let id = (id * 1000.0).round() / 1000.0;
            assert!(id == 255.0 || (id - 10.0) % 20.0 == 0.0, "{id}");
            let [x, y] = clip.geometry.point_to_source([(pixel % 32) as f64 + 0.5, (pixel / 32) as f64 + 0.5]);
            if id != 255.0 && (9.0..31.0).contains(&(x % 40.0)) && (9.0..39.0).contains(&(y % 48.0)) {
                assert_eq!(id, 10.0 + 20.0 * (x / 40.0).floor() + 80.0 * (y / 48.0).floor());
                compared += 1;
            }
        }
    }
    assert!(compared > 2000, "{compared}");
}
