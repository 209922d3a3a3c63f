//! AVA's tables: people's boxes and actions, at one keyframe a second.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::input::FormatInput;
use crate::base::error::{Error, Result};
use crate::catalog::draft::Draft;
use crate::catalog::field::Field;
use crate::catalog::label::Label;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::store::FieldValue;
use crate::catalog::text::{Cell, CellReader, TableLayout, TextFile, WrittenLabel, for_each_row_from, with_text_file};

const LAYOUT: &str = "AVA's rows are `video,second,x1,y1,x2,y2,action,person`, with boxes from 0 to 1";
const ACTION_COUNT: usize = 80;

/// By its video and the bits of its second, in the order of their first rows.
type Keyframes = IndexMap<(String, u64), Keyframe>;

struct Keyframe {
    line: usize,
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
    draft.note("AVA's rows: an entry for each keyframe, with class ids one below the actions' numbers");
    let file = input.location();
    let delimiter = input.options.checked_delimiter()?;
    with_text_file(&file, |text| {
        draft.begin_file(&file);
        let keyframes = keyframes(text, delimiter, class_count)?;
        let mut last_cells = keyframes.values().flat_map(|keyframe| &keyframe.people).map(|person| person.last_cell);
        // pandas writes ids as `7.0`.
        let has_scores = last_cells.any(|cell| cell.fract() > 0.0);
        let field =
            Some(if has_scores { "scores" } else { "person_ids" }).filter(|name| input.options.columns.keeps(name));
        for ((video, second), keyframe) in keyframes {
            draft.line = keyframe.line;
            let pushed = draft.push(videos.find(&format!("{video}.mp4")));
            let pushed = pushed
                .and_then(|()| describe(draft, f64::from_bits(second), input.video_start, &keyframe.people, field));
            pushed.map_err(|message| at_line(draft.line, message))?;
        }
        Ok(())
    })
}

/// Whether these cells are a row, and no title or header. One whose second is malformed is a row too.
fn is_row(cells: &[String], separator: u8) -> bool {
    let is_number = |cell: &String| CellReader::new(true).number(cell).is_ok();
    let is_divided = separator != b',' || !cells.iter().any(|cell| cell.contains([';', '\t', '|']));
    let has_numbers = cells.get(1).is_some_and(is_number) || cells.iter().filter(|it| is_number(it)).count() > 2;
    has_numbers && is_divided && !cells[0].starts_with("# ")
}

/// A keyframe's rows need not be next to each other.
fn keyframes(text: TextFile, delimiter: Option<u8>, class_count: usize) -> Result<Keyframes> {
    let mut keyframes = Keyframes::new();
    let mut numbers = CellReader::new(true);
    let rate = |cells: &[String], separator| {
        usize::from((separator != b' ' || delimiter.is_some()) && is_row(cells, separator))
    };
    let (start, separator) = match TableLayout::detect(text.window(), delimiter, rate) {
        Some(TableLayout::Delimited { separator, header }) => (header, separator),
        _ => (0, delimiter.unwrap_or(b',')),
    };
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
        let Keyframe { people, .. } =
            keyframes.entry((video.to_owned(), second.to_bits())).or_insert(Keyframe { line, people: Vec::new() });
        // A keyframe without people has a row of two cells.
        if rest.is_empty() {
            return Ok(());
        }
        let person = person(line, rest, &mut numbers).ok_or_else(malformed)?;
        if let Some(action) = person.actions.iter().find(|&&action| action >= class_count) {
            let cause = format!("the action {} is not among the {class_count} classes", action + 1);
            return Err(at_line(line, cause + ": give the dataset's label map as `classes`"));
        }
        match people.iter_mut().rfind(|known| known.corners == person.corners) {
            Some(known) => known.actions.extend(person.actions),
            None => people.push(person),
        }
        Ok(())
    })?;
    if keyframes.is_empty() {
        return Err(Error::data(format!("the file lists no keyframes: {LAYOUT}")));
    }
    Ok(keyframes)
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

/// Makes the draft's last row a keyframe.
fn describe(
    draft: &mut Draft,
    second: f64,
    video_start: f64,
    people: &[Person],
    field: Option<&str>,
) -> Result<(), String> {
    if second < video_start {
        return Err(format!("the second {second} lies before the videos' start, which is {video_start}"));
    }
    draft.set_moment(second - video_start)?;
    draft.set_label(if people.is_empty() { WrittenLabel::Several(Vec::new()) } else { label_of(people) })?;
    for person in people {
        draft.line = person.line;
        draft.add_box(person.corners, true, label_of(std::slice::from_ref(person)))?;
    }
    if let Some(name) = field.filter(|_| people.iter().any(|it| it.last_cell.is_finite())) {
        let value = |cell: f64| {
            if name == "scores" || cell.is_nan() { Field::Float(cell) } else { Field::Integer(cell as i64) }
        };
        let values = Field::Array(people.iter().map(|person| value(person.last_cell)).collect());
        draft.add_field(name, &FieldValue::Field(Cow::Owned(values)));
    }
    Ok(())
}

/// All that these people do, or no label if that is not known.
fn label_of(people: &[Person]) -> WrittenLabel {
    let actions: Vec<usize> = people.iter().flat_map(|person| &person.actions).copied().collect();
    if actions.is_empty() { WrittenLabel::None } else { (&Label::Classes(actions)).into() }
}
