//! Something-Something v2's JSON files.

use super::input::FormatInput;
use crate::base::error::{Result, require};
use crate::catalog::draft::{Draft, Row};

/// The class is the template without its brackets. The key `label` holds a sentence about one video.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    require!(draft.classes.is_some(), "the format `ssv2` needs `classes`, the path of labels.json");
    let videos = input.find_videos()?;
    draft.labels_are_names = true;
    draft.remarks.note("Something-Something's columns: paths from `id`, label `template`");
    input.for_each_record(draft, ["id"], ["template"], |draft, record, [id], [template]| {
        let label = template.unwrap_or_default().replace(['[', ']'], "");
        videos.push(draft, &format!("{id}.webm"), Row { line: record.line, label: &label, ..Row::default() })
    })
}
