//! EPIC-KITCHENS-100's tables of action segments.

use super::input::FormatInput;
use super::roles::no_such_column;
use crate::base::error::Result;
use crate::base::source::ImageSeries;
use crate::catalog::draft::Draft;
use crate::catalog::message::quoted;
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
    draft.note(format!("EPIC-KITCHENS' columns: paths from `video_id`, label {}", quoted(label_column)));
    // Any other rate is that of frames which the user has extracted.
    let is_published =
        |series: &&ImageSeries| !series.has_stated_rate() || FRAME_RATES.contains(&series.frame_rate().round());
    let frames = input.options.images.as_ref().filter(is_published);
    draft.rows.corrections.stated_series = frames.cloned();
    let required = ["participant_id", "video_id", "start_timestamp", "stop_timestamp"];
    input.for_each_record(draft, required, [label_column], |draft, record, [person, video, start, end], [label]| {
        // The test file has no labels at all.
        if label.is_none() && !label_column.is_empty() && position(record.header, USUAL_LABEL).is_some() {
            return Err(no_such_column(label_column, record.header));
        }
        if let Some(series) = frames {
            let is_extension = video.rsplit('_').next().is_some_and(|number| number.len() > 2);
            let published = FRAME_RATES[usize::from(is_extension)];
            let rate = if series.frame_rate().round() == published { series.frame_rate() } else { published };
            draft.use_images(&series.clone().fps(rate));
        }
        draft.push(videos.find(&format!("{person}/videos/{video}.MP4")))?;
        draft.set_label(cells.label_in_text(label.unwrap_or_default(), draft.label_kind)?)?;
        draft.set_segment(cells.segment(start, end)?)
    })
}
