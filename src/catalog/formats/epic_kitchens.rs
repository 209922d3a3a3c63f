//! EPIC-KITCHENS-100's tables of action segments.

use super::input::FormatInput;
use crate::base::error::Result;
use crate::base::source::ImageSeries;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::message::{listed, quoted};
use crate::catalog::text::cells::CellReader;
use crate::catalog::text::columns::position;

const USUAL_LABEL: &str = "verb_class";
/// Of the published frames: those of the first 55 hours, whose videos have numbers of two digits, and of the rest.
const FRAME_RATES: [f64; 2] = [60.0, 50.0];

/// Uses the timestamps and not the frame numbers, because the videos' frame rates differ.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let label_column = input.options.columns.label.as_deref().unwrap_or(USUAL_LABEL);
    let mut cells = CellReader::default();
    draft.remarks.note(format!("EPIC-KITCHENS' columns: paths from `video_id`, label {}", quoted(label_column)));
    // Any other rate is that of frames which the user has extracted.
    let is_published =
        |series: &&ImageSeries| !input.has_stated_rate || FRAME_RATES.contains(&series.frame_rate().round());
    let frames = input.options.images.as_ref().filter(is_published);
    draft.corrections().stated_series = frames.cloned();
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
            if let Some(series) = frames {
                let is_extension = video.rsplit('_').next().is_some_and(|number| number.len() > 2);
                let rate = FRAME_RATES[usize::from(is_extension)];
                draft.use_images(&series.clone().fps(if series.frame_rate().round() == rate {
                    series.frame_rate()
                } else {
                    rate
                }));
            }
            let label = cells.label(label.unwrap_or_default(), draft.label_kind)?;
            let row = Row { line: record.line, label: &label, segment: cells.segment(start, end)?, split: "" };
            videos.push(draft, &format!("{participant}/videos/{video}.MP4"), row)
        },
    )
}
