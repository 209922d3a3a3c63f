//! EPIC-KITCHENS-100's tables of action segments.

use super::input::FormatInput;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{listed, quoted};
use crate::catalog::text::cells::CellReader;
use crate::catalog::text::columns::position;
use crate::error::Result;

const USUAL_LABEL: &str = "verb_class";

/// Uses the timestamps and not the frame numbers, because the videos' frame rates differ.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos(draft)?;
    let label_column = input.options.columns.label.as_deref().unwrap_or(USUAL_LABEL);
    let mut cells = CellReader::default();
    draft.remarks.note(format!("EPIC-KITCHENS' columns: paths from `video_id`, label {}", quoted(label_column)));
    let required = ["participant_id", "video_id", "start_timestamp", "stop_timestamp"];
    input.for_each_record(
        draft,
        required,
        [label_column],
        |draft, record, [participant, video, start, end], [label]| {
            // The test file has no labels at all.
            if label.is_none() && !label_column.is_empty() && position(record.header, USUAL_LABEL).is_some() {
                return Err(format!(
                    "there is no column {}; the columns are {}",
                    quoted(label_column),
                    listed(record.header)
                ));
            }
            let label = cells.label(label.unwrap_or_default(), draft.label_kind)?;
            let row = Row { line: record.line, label: &label, segment: cells.segment(start, end)?, split: "" };
            videos.push(draft, &format!("{participant}/videos/{video}.MP4"), row)
        },
    )
}
