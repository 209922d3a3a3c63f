//! LeRobot datasets. Each row is an entry: a moment of an episode, with its cameras as named videos.

mod data;
mod fields;
mod images;
mod info;
mod meta;
mod series;

use std::sync::Arc;

use self::data::DataReader;
use self::fields::{EpisodeFields, EpisodeRows, Windows};
use self::info::{Camera, Info, Version};
use self::meta::{INFO_FILE, Meta};
use super::input::FormatInput;
use crate::catalog::draft::Draft;
use crate::catalog::message::{counted, quoted};
use crate::error::{Error, Result};
use crate::sample::Frames;
use crate::settings::View;

pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let root = input.location().into_folder();
    let info_file = root.join(INFO_FILE);
    let in_info = |error: Error| error.in_file(info_file.source());
    let info = Info::read(&info_file)?;
    let cameras = info.cameras();
    let features: Vec<&str> = info.features.keys().map(String::as_str).collect();
    let windows = fields::windows(&input.delta_timestamps, &features, info.fps).map_err(in_info)?;
    let keeps = |name: &str| input.options.columns.keeps(name) || windows.contains_key(name);

    let meta = Meta { root: &root, info: &info, cameras: &cameras };
    let episodes = meta.episodes()?;
    if episodes.iter().all(|episode| episode.length == 0) {
        return Err(in_info(Error::data("the dataset has no episodes")));
    }
    let mut reader = DataReader {
        meta: &meta,
        splits: if draft.has_imposed_split() { Vec::new() } else { info.splits().map_err(in_info)? },
        windows: &windows,
        keeps: &keeps,
        rows: EpisodeRows { tasks: meta.tasks()?, ..EpisodeRows::default() },
        last_page: Default::default(),
    };
    let first_row = draft.len();
    draft.add_root(&root);
    draft.begin_rows(root.source());
    reader.read(draft, &episodes)?;

    let fields = EpisodeFields::new(reader.rows, &windows, keeps);
    // Where `datasets.toml` gives each split a folder, the wanted one is read first.
    draft.settings.collate_fields.get_or_insert_with(|| fields.numeric_names());
    draft.settings.views.get_or_insert_with(|| views(&cameras, &windows, info.fps));
    draft.add_computed_fields(first_row..draft.len(), Arc::new(fields));

    let version = if info.version == Version::Two { "v2" } else { "v3" };
    draft.remarks.note(format!(
        "LeRobot {version}: {} at {} fps",
        counted(episodes.len(), "episode", "episodes"),
        info.fps
    ));
    for camera in cameras.iter().filter(|camera| camera.is_depth) {
        draft.remarks.warn(format!(
            "{} holds depth, which is read as a grey picture and not in metres; it is a view only if you ask for it",
            quoted(&camera.name)
        ));
    }
    Ok(())
}

fn views(cameras: &[Camera], windows: &Windows, fps: f64) -> Vec<View> {
    let view = |Camera { name, .. }: &Camera| {
        let steps = windows.get(name).map_or(&[0][..], Vec::as_slice);
        View::new(name).video(name).frames(Frames::at_offsets(steps.iter().map(|&step| step as f64 / fps)))
    };
    let is_wanted = |camera: &&Camera| !camera.is_depth || cameras[0].is_depth || windows.contains_key(&camera.name);
    cameras.iter().filter(is_wanted).map(view).collect()
}
