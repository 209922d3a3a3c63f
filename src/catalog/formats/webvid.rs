//! WebVid's tables of captions.

use super::input::FormatInput;
use crate::base::error::Result;
use crate::catalog::draft::Draft;
use crate::catalog::store::Place;
use crate::catalog::text::cells;

/// The files lie where the dataset's script downloads them. There are millions, so they are not searched for.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    draft.note("WebVid's columns: paths from `page_dir` and `videoid`");
    input.for_each_record(draft, ["videoid"], ["page_dir"], |draft, _, [id], [folder]| {
        let id = cells::file_id(id)?;
        let path = match folder.filter(|folder| !folder.is_empty()) {
            Some(folder) => format!("{folder}/{id}.mp4"),
            None => format!("{id}.mp4"),
        };
        draft.push(Place::File(&input.videos, path.as_bytes()))
    })
}
