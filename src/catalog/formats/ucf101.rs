//! UCF101's lists.

use super::input::{FormatInput, for_each_line};
use crate::base::error::Result;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::quoted;

/// The class is the folder, because the test lists have no numbers.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    draft.labels_are_names = true;
    draft.remarks.note("UCF101's lists: classes from the folders in the paths");
    for_each_line(draft, &input.location(), |draft, line, path, _| {
        let class = path.rsplit('/').nth(1).ok_or_else(|| format!("{} has no class folder", quoted(path)))?;
        videos.push(draft, path, Row { line, label: class, ..Row::default() })
    })
}
