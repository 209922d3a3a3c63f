//! Datasets that are a folder, or the files that a pattern names.

use std::collections::HashSet;

use super::contents::{Contents, METADATA_FILES, Reading, VIDEO_FILES, slices, two_readings};
use super::data_files::DataFiles;
use super::input::FormatInput;
use super::table::{self, read_table};
use super::video_folder::{VideoFolder, read_metadata};
use super::{parquet, shards};
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::paths::{Location, folders_of, is_bare_split, is_parquet};
use crate::catalog::tree::{Card, PreparedVersion, frames_folder, refuse_unfinished};

/// A table, or else the Parquet files below a folder or in a pattern.
pub(super) fn read_tables(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let location = input.location();
    if location.is_folder() || is_parquet(location.file_name()) {
        return read(draft, input, Some(Reading::Tables), false);
    }
    table::read(draft, input, false)
}

/// The `reading` is found from the files if the user has not chosen it. With `has_images`, an image is an entry too.
pub(super) fn read(draft: &mut Draft, input: &FormatInput, reading: Option<Reading>, has_images: bool) -> Result<()> {
    match reading {
        Some(Reading::Shards) if !input.location().is_folder() => {
            shards::read(draft, &DataFiles::of_pattern(draft, input)?, has_images)
        }
        Some(Reading::Tables) if !input.location().is_folder() => {
            parquet::read(draft, &DataFiles::of_pattern(draft, input)?)
        }
        _ => {
            let root = input.location().into_folder();
            read_folder(draft, &root, input, reading, has_images).map_err(|error| error.in_file(root.source()))
        }
    }
}

fn read_folder(
    draft: &mut Draft,
    root: &Location,
    input: &FormatInput,
    chosen: Option<Reading>,
    has_images: bool,
) -> Result<()> {
    let options = &input.options;
    let is_bare = chosen == Some(Reading::BareVideos);
    if let Some(version) = PreparedVersion::of(root)?.filter(|_| !is_bare) {
        return read_prepared(draft, root, input, version);
    }
    let mut card = if is_bare { None } else { Card::read(root, options.subset.as_deref())? };
    let contents = Contents::list(draft, root, has_images, &mut card, chosen)?;
    let card = card.as_ref();
    let reading = chosen.map_or_else(|| contents.reading(|it| parquet::names_videos(&root.join(it), options)), Ok)?;
    if reading != Reading::Tables {
        draft.rows.locations.add_root(root);
    }
    let first_row = draft.len();
    let folder = VideoFolder { root, options, card, contents: &contents };
    match reading {
        Reading::Videos | Reading::BareVideos => folder.read(draft, slices(&contents.videos), is_bare),
        Reading::Frames => {
            folder.read(draft, contents.frames.iter().map(|it| frames_folder(&it.first)).collect(), false)
        }
        Reading::Shards => {
            let files = DataFiles::below(draft, root, &contents.shards, card, input)?;
            shards::read(draft, &files, has_images)
        }
        Reading::Tables => read_folder_of_tables(draft, root, input, &contents, card, chosen.is_some()),
    }?;
    // As the hub does, where a README lists files and nothing gives them splits.
    if card.is_some()
        && !draft.has_imposed_split()
        && (first_row..draft.len()).all(|row| draft.rows.split(row).is_none())
    {
        draft.fill_split(first_row..draft.len(), "train")?;
    }
    Ok(())
}

/// Unless the user has chosen them or they are declared, tables are the dataset only if they leave no video out.
fn read_folder_of_tables(
    draft: &mut Draft,
    root: &Location,
    input: &FormatInput,
    contents: &Contents,
    card: Option<&Card>,
    is_chosen: bool,
) -> Result<()> {
    let first_row = draft.len();
    let files = DataFiles::below(draft, root, &contents.tables, card, input)?;
    let read = match contents.tables.iter().any(|table| is_parquet(table)) {
        true => parquet::read(draft, &files),
        false => files.read_each(draft, |draft, table, _| read_table(draft, &table)),
    };
    if is_chosen || contents.videos.is_empty() {
        return read;
    }
    read.map_err(|error| {
        let message = format!("{} (or read the {VIDEO_FILES})", error.message());
        Error::new(error.kind(), message).in_file(error.file().unwrap_or(&root.source().name()))
    })?;
    draft.rows.corrections.has_other_rows = true;
    if contents.has_declared_tables {
        return Ok(());
    }
    let listed: HashSet<Vec<u8>> = (first_row..draft.len()).map(|row| draft.rows.locations.path(row)).collect();
    match contents.videos.iter().find(|it| !listed.contains(root.join(it).bytes())) {
        Some(video) => Err(two_readings(&contents.tables[0], video)),
        None => Ok(()),
    }
}

/// Its metadata alone says what the videos are, so nothing is listed.
fn read_prepared(draft: &mut Draft, root: &Location, input: &FormatInput, version: PreparedVersion) -> Result<()> {
    refuse_unfinished(root)?;
    draft.rows.locations.add_root(root);
    let metadata = METADATA_FILES.into_iter().map(|name| root.join(name)).find(Location::is_file);
    let metadata = metadata.ok_or_else(|| Error::data("this prepared folder has no metadata"))?;
    for row in read_metadata(draft, root, metadata, &input.options, None)?.filter(|_| version == PreparedVersion::One) {
        let path = draft.rows.locations.path(row);
        let first_folder = path.strip_prefix(root.bytes()).and_then(|path| folders_of(path).next());
        if let Some(name) = first_folder.filter(|name| is_bare_split(name)) {
            draft.fill_split(row..row + 1, &String::from_utf8_lossy(name))?;
        }
    }
    Ok(())
}
