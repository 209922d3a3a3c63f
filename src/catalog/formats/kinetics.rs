//! Kinetics' tables, with the videos as the Common Visual Data Foundation (CVDF) hosts them.

use super::input::FormatInput;
use crate::base::error::Result;
use crate::catalog::draft::Draft;
use crate::catalog::paths::Location;
use crate::catalog::text::{CellReader, WrittenLabel};
use crate::catalog::tree::VideoFinder;

/// Where CVDF's script unpacks the archive that replaces corrupt videos, and what the archive unpacks to by itself.
const REPLACEMENT_FOLDERS: [&str; 2] = ["replacement/", "replacement_for_corrupted_k400/"];

/// The files are cut already, so the times only go into their names.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let replacements = replacement_folder(input).map(|folder| VideoFinder::below(&folder, false)).transpose()?;
    let mut cells = CellReader::default();
    draft.note("Kinetics' columns: paths from `youtube_id` and the times, label `label`");
    let required = ["youtube_id", "time_start", "time_end"];
    input.for_each_record(draft, required, ["label", "split"], |draft, _, [id, start, end], [label, split]| {
        let name = format!("{id}_{:06}_{:06}.mp4", cells.seconds(start)? as u64, cells.seconds(end)? as u64);
        draft.push(videos.find(&name))?;
        draft.set_label(WrittenLabel::named(label.unwrap_or_default()))?;
        draft.set_split(split.unwrap_or_default())?;
        if let Some(replacement) = replacements.as_ref().and_then(|replacements| replacements.locate(&name)) {
            draft.rows.locations.replace_last_source(replacement.source());
            draft.note("videos that CVDF has replaced are read from the replacement folder");
        }
        Ok(())
    })
}

fn replacement_folder(input: &FormatInput) -> Option<Location> {
    let parents = [input.videos.clone(), input.videos.enclosing_folder(), input.root.clone()];
    let mut folders = parents.iter().flat_map(|parent| REPLACEMENT_FOLDERS.map(|name| parent.join(name)));
    folders.find(Location::is_folder)
}
