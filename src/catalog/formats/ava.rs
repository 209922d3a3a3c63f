//! AVA's tables: people's boxes and actions, at one keyframe a second.

use std::borrow::Cow;
use std::collections::HashMap;

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::{Draft, Row};
use crate::catalog::field::Field;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::store::FieldValue;
use crate::catalog::text::cells::CellReader;
use crate::catalog::text::file::{TextFile, with_text_file};
use crate::catalog::text::labels;
use crate::catalog::text::lines::first_line;
use crate::catalog::text::records::{Cell, for_each_row_from, header_cells};
use crate::catalog::tree::VideoFinder;

const LAYOUT: &str = "AVA's rows are `video,second,x1,y1,x2,y2,action,person`, with boxes from 0 to 1";
const ACTION_COUNT: usize = 80;

struct Keyframe {
    line: usize,
    video: String,
    second: f64,
    people: Vec<Person>,
}

struct Person {
    line: usize,
    corners: [f64; 4],
    /// Counted from 0.
    actions: Vec<usize>,
    /// A person's id, or a detector's score. NaN if the row has neither.
    last_cell: f64,
}

/// An entry is a keyframe. Rows with the same box become one box with several classes.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos()?;
    let unnamed = || (1..=ACTION_COUNT).map(|action| format!("action {action}")).collect();
    let class_count = draft.classes.get_or_insert_with(unnamed).len();
    draft.remarks.note("AVA's rows: an entry for each keyframe, with class ids one below the actions' numbers");
    let file = input.location();
    let delimiter = input.options.checked_delimiter()?;
    with_text_file(&file, |text| {
        draft.begin_file(file.source());
        let keyframes = keyframes(text, delimiter, class_count)?;
        let mut last_cells = keyframes.iter().flat_map(|keyframe| &keyframe.people).map(|person| person.last_cell);
        // pandas writes ids as `7.0`.
        let has_scores = last_cells.any(|cell| cell.fract() > 0.0);
        let field =
            Some(if has_scores { "scores" } else { "person_ids" }).filter(|name| input.options.columns.keeps(name));
        keyframes.iter().try_for_each(|keyframe| push(draft, &videos, keyframe, input.video_start, field))
    })
}

/// Where the rows start, below any titles or header, and what separates their cells.
fn first_row(text: &str, delimiter: Option<u8>) -> (usize, u8) {
    const MOST_TITLE_LINES: usize = 50;
    let separators = if delimiter.is_some() { delimiter.as_slice() } else { b";\t|," };
    let mut rest = text;
    for _ in 0..MOST_TITLE_LINES {
        let (line, after) = first_line(rest);
        let is_row = |&&separator: &&u8| {
            let cells = header_cells(line, separator);
            let is_number = |cell: &String| CellReader::new(true).number(cell).is_ok();
            // A row whose second is malformed is no title.
            !line.starts_with("# ")
                && (cells.get(1).is_some_and(is_number) || cells.iter().filter(|it| is_number(it)).count() > 2)
        };
        if let Some(&separator) = separators.iter().find(is_row) {
            return (text.len() - rest.len(), separator);
        }
        rest = after;
    }
    (0, b',')
}

/// In the order of their first rows, which need not be next to their others.
fn keyframes(text: TextFile, delimiter: Option<u8>, class_count: usize) -> Result<Vec<Keyframe>> {
    let mut keyframes: Vec<Keyframe> = Vec::new();
    let mut places = HashMap::new();
    let mut numbers = CellReader::new(true);
    let (start, separator) = first_row(text.window(), delimiter);
    for_each_row_from(text, start, separator, 8, &mut |line, cells| {
        let mut cells: Vec<&str> = cells.iter().map(Cell::text).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        let malformed = || at_line(line, format!("{} does not fit: {LAYOUT}", quoted(&cells.join(","))));
        let (video, second, rest) = match cells[..] {
            [] => return Ok(()),
            [first, ..] if first.starts_with("# ") || first.starts_with("```") => return Ok(()),
            // A spreadsheet takes an id such as `-5KQ66BBWC4` for a formula.
            [video, ..] if video.starts_with(['#', '=']) => {
                return Err(at_line(line, format!("{} is no video's id: save that column as text", quoted(video))));
            }
            [video, second, ref rest @ ..] if !video.is_empty() => {
                (video, numbers.number(second).map_err(|_| malformed())?, rest)
            }
            _ => return Err(malformed()),
        };
        let place = *places.entry((video.to_owned(), second.to_bits())).or_insert_with(|| {
            keyframes.push(Keyframe { line, video: video.to_owned(), second, people: Vec::new() });
            keyframes.len() - 1
        });
        // A keyframe without people has a row of two cells.
        if rest.is_empty() {
            return Ok(());
        }
        let person = person(line, rest, &mut numbers).ok_or_else(malformed)?;
        if let Some(action) = person.actions.iter().find(|&&action| action >= class_count) {
            let cause = format!("the action {} is not among the {class_count} classes", action + 1);
            return Err(at_line(line, cause + ": give the dataset's label map as `classes`"));
        }
        let people = &mut keyframes[place].people;
        match people.iter_mut().rfind(|known| known.corners == person.corners) {
            Some(known) => known.actions.extend(person.actions),
            None => people.push(person),
        }
        Ok(())
    })?;
    if keyframes.is_empty() {
        Err(Error::data(format!("the file lists no keyframes: {LAYOUT}")))
    } else {
        Ok(keyframes)
    }
}

/// The cells after a row's video and second. A detector's rows may have no action.
fn person(line: usize, cells: &[&str], numbers: &mut CellReader) -> Option<Person> {
    let (corners, rest) = cells.split_first_chunk::<4>().filter(|(_, rest)| rest.len() <= 2)?;
    let [Ok(left), Ok(top), Ok(right), Ok(bottom)] = corners.map(|cell| numbers.number(cell)) else { return None };
    let actions = match rest.first().filter(|cell| !cell.is_empty()).map(|cell| numbers.number(cell)) {
        None | Some(Ok(-1.0)) => Vec::new(),
        Some(action) => vec![action.ok().filter(|it| it.fract() == 0.0 && *it >= 1.0)? as usize - 1],
    };
    let last_cell = rest.get(1).map_or(Ok(f64::NAN), |cell| numbers.number(cell)).ok()?;
    Some(Person { line, corners: [left, top, right, bottom], actions, last_cell })
}

fn push(
    draft: &mut Draft,
    videos: &VideoFinder,
    keyframe: &Keyframe,
    video_start: f64,
    field: Option<&str>,
) -> Result<()> {
    let Keyframe { line, ref video, second, ref people } = *keyframe;
    let at_keyframe = |message| at_line(line, message);
    if second < video_start {
        return Err(at_keyframe(format!("the second {second} lies before the videos' start, which is {video_start}")));
    }
    let label = if people.is_empty() { labels::several([""; 0]) } else { label_of(people) };
    videos.push(draft, &format!("{video}.mp4"), Row { line, label: &label, ..Row::default() }).map_err(at_keyframe)?;
    draft.set_moment(second - video_start).map_err(at_keyframe)?;
    for person in people {
        let label = label_of(std::slice::from_ref(person));
        draft.add_box(person.corners, true, &label).map_err(|message| at_line(person.line, message))?;
    }
    if let Some(name) = field.filter(|_| people.iter().any(|it| it.last_cell.is_finite())) {
        let value = |cell: f64| {
            if name == "scores" || cell.is_nan() { Field::Float(cell) } else { Field::Integer(cell as i64) }
        };
        let values = Field::Array(people.iter().map(|person| value(person.last_cell)).collect());
        let id = draft.field_id(name);
        draft.add_field(id, &FieldValue::Field(Cow::Owned(values)));
    }
    Ok(())
}

/// All that these people do, or no label if that is not known.
fn label_of(people: &[Person]) -> String {
    let mut actions: Vec<usize> = people.iter().flat_map(|person| &person.actions).copied().collect();
    actions.sort_unstable();
    actions.dedup();
    if actions.is_empty() { String::new() } else { labels::several(actions.iter().map(usize::to_string)) }
}
