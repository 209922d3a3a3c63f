//! Something-Something v2's JSON files.

use super::input::FormatInput;
use crate::base::error::{Result, require};
use crate::catalog::draft::Draft;
use crate::catalog::text::WrittenLabel;

/// The class is the template without its brackets. The key `label` holds a sentence about one video.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    require!(draft.classes.is_some(), "the format `ssv2` needs `classes`, the path of labels.json");
    let videos = input.find_videos()?;
    draft.note("Something-Something's columns: paths from `id`, label `template`");
    input.for_each_record(draft, ["id"], ["template"], |draft, _, [id], [template]| {
        draft.push(videos.find(&format!("{id}.webm")))?;
        draft.set_label(WrittenLabel::named(&template.unwrap_or_default().replace(['[', ']'], "")))
    })
}
