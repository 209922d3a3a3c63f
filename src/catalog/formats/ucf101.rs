//! UCF101's lists.

use super::input::{FormatInput, for_each_line, video_on};
use crate::base::error::Result;
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
use crate::catalog::text::WrittenLabel;

/// The class is the folder, because the test lists have no numbers.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    draft.note("UCF101's lists: classes from the folders in the paths");
    for_each_line(draft, &input.location(), |draft, line| {
        let Some((path, _)) = video_on(line)? else { return Ok(()) };
        let class = path.rsplit('/').nth(1).ok_or_else(|| format!("{} has no class folder", quoted(&path)))?;
        draft.push(videos.find(&path))?;
        draft.set_label(WrittenLabel::named(class))
    })
}
