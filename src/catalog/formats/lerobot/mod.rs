//! LeRobot datasets. Each row is an entry: a moment of an episode, with its cameras as named videos.

mod data;
mod fields;
mod images;
mod info;
mod meta;
mod series;
mod statistics;

use std::sync::Arc;

use self::data::DataReader;
use self::fields::{EpisodeFields, EpisodeRows, Windows};
use self::info::{Camera, Info, Version};
use self::meta::{INFO_FILE, Meta};
use super::input::FormatInput;
use crate::base::error::{Error, Result, require};
use crate::catalog::draft::Draft;
use crate::catalog::message::{counted, listed, quoted};
use crate::catalog::store::{RobotSample, Statistics};
use crate::media::sampling::Frames;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let root = input.location().into_folder();
    let info_file = root.join(INFO_FILE);
    let in_info = |error: Error| error.in_file(info_file.source());
    let info = Info::read(&info_file)?;
    let cameras = info.cameras()?;
    let windows = fields::windows(&input.delta_timestamps, info.fps).map_err(in_info)?;
    let keeps = |name: &str| input.options.columns.keeps(name) || windows.contains_key(name);

    let meta = Meta { root: &root, info: &info, cameras: &cameras };
    let episodes = meta.episodes()?;
    if episodes.iter().all(|episode| episode.length == 0) {
        return Err(in_info(Error::data("the dataset has no episodes")));
    }
    let mut reader = DataReader {
        meta: &meta,
        splits: if draft.has_imposed_split() { Vec::new() } else { info.splits().map_err(in_info)? },
        keeps: &keeps,
        rows: EpisodeRows { tasks: meta.tasks()?, ..EpisodeRows::default() },
        last_page: Default::default(),
    };
    let first_row = draft.len();
    draft.rows.locations.add_root(&root);
    draft.begin_file(&root);
    reader.read(draft, &episodes)?;

    let robot_cameras = camera_windows(&cameras, &reader.rows, &windows, info.fps).map_err(in_info)?;
    let fields = EpisodeFields::new(reader.rows, &windows, keeps);
    let (folder, has_episode_statistics) = (root.clone(), info.has_episode_statistics);
    let robot = RobotSample {
        cameras: robot_cameras,
        numeric_fields: fields.numeric_names(),
        depth_scales: cameras.iter().filter_map(|camera| Some((camera.key.clone(), camera.scale?))).collect(),
        statistics: Statistics::new(move || statistics::read(&folder, has_episode_statistics)),
    };
    draft.rows.robots.push((first_row..draft.len(), robot));
    draft.rows.fields.add_computed(first_row..draft.len(), Arc::new(fields));

    let version = if info.version == Version::Two { "v2" } else { "v3" };
    draft.note(format!("LeRobot {version}: {} at {} fps", counted(episodes.len(), "episode"), info.fps));
    Ok(())
}

/// Fails if a window is for anything that the rows do not have.
fn camera_windows(
    cameras: &[Camera],
    rows: &EpisodeRows,
    windows: &Windows,
    fps: f64,
) -> Result<Vec<(String, Frames)>> {
    let footage = || rows.episodes.iter().flat_map(|(_, episode)| &episode.footage);
    let has_footage = |camera: &&Camera| footage().any(|(name, _)| camera.names().any(|own| own == *name));
    let cameras: Vec<&Camera> = cameras.iter().filter(has_footage).collect();
    let shown_names = |camera: &&Camera| {
        let gray = camera.gray_name().filter(|name| windows.contains_key(name));
        camera.is_readable().then(|| camera.key.clone()).into_iter().chain(gray)
    };
    let shown: Vec<String> = cameras.iter().flat_map(shown_names).collect();
    let is_wanted = |camera: &Camera| windows.contains_key(&camera.key) || shown.is_empty();
    if let Some(depth) = cameras.iter().find(|camera| !camera.is_readable() && is_wanted(camera)) {
        return Err(Error::argument(format!(
            "{} holds depth, but neither as 12-bit grey video nor as images of one channel, so it gives no distances: \
             for its stored levels as a grey picture, name {} in `delta_timestamps`",
            quoted(&depth.key),
            quoted(&depth.gray_name().unwrap_or_default())
        )));
    }
    let features = rows.features.iter().map(|(name, _)| name.clone());
    let known: Vec<String> = features.chain(cameras.iter().flat_map(|camera| camera.names())).collect();
    for name in windows.keys() {
        require!(
            known.contains(name),
            "`delta_timestamps` has {}, but the features are {}",
            quoted(name),
            listed(&known)
        );
    }
    let window = |name: String| {
        let steps = windows.get(&name).map_or(&[0][..], Vec::as_slice);
        let frames = Frames::at_offsets(steps.iter().map(|&step| step as f64 / fps));
        (name, frames)
    };
    Ok(shown.into_iter().map(window).collect())
}
