//! AVA's tables: people's boxes and actions, at one keyframe a second.

use std::borrow::Cow;
use std::collections::HashMap;

use super::input::FormatInput;
use crate::catalog::draft::{Draft, Row};
use crate::catalog::field::Field;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::store::FieldValue;
use crate::catalog::text::file::with_text;
use crate::catalog::text::labels;
use crate::catalog::text::lines::{numbered_lines, unquoted};
use crate::catalog::tree::VideoFinder;
use crate::error::{Error, Result};

const LAYOUT: &str = "AVA's rows are `video,second,x1,y1,x2,y2,action,person`, with boxes from 0 to 1";
const ACTION_COUNT: usize = 80;

struct Keyframe<'a> {
    line: usize,
    video: &'a str,
    second: f64,
    people: Vec<Person>,
}

struct Person {
    line: usize,
    corners: [f64; 4],
    /// Counted from 0.
    actions: Vec<usize>,
    /// A person's id, or a detector's score. NaN if the row has neither.
    last_cell: Field,
}

/// An entry is a keyframe. Rows with the same box become one box with several classes.
pub(super) fn read(draft: &mut Draft, input: &FormatInput) -> Result<()> {
    let videos = input.find_videos(draft)?;
    let unnamed = || (1..=ACTION_COUNT).map(|action| format!("action {action}")).collect();
    let class_count = draft.classes.get_or_insert_with(unnamed).len();
    draft.remarks.note("AVA's rows: an entry for each keyframe, with class ids one below the actions' numbers");
    let file = input.location();
    with_text(&file, |text| {
        draft.begin_file(file.source());
        let keyframes = keyframes(text, class_count)?;
        let mut last_cells = keyframes.iter().flat_map(|keyframe| &keyframe.people).map(|person| &person.last_cell);
        // pandas writes ids as `7.0`.
        let has_scores = last_cells.any(|cell| cell.as_f64().is_some_and(|number| number.fract() > 0.0));
        let field =
            Some(if has_scores { "scores" } else { "person_ids" }).filter(|name| input.options.columns.keeps(name));
        keyframes.iter().try_for_each(|keyframe| push(draft, &videos, keyframe, input.video_start, field))
    })
}

/// In the order of their first rows, which need not be next to their others.
fn keyframes(text: &str, class_count: usize) -> Result<Vec<Keyframe<'_>>> {
    let mut keyframes: Vec<Keyframe> = Vec::new();
    let mut places = HashMap::new();
    let mut cells = Vec::new();
    for (line, content) in numbered_lines(text).filter(|(_, content)| !content.starts_with("# ")) {
        cells.clear();
        cells.extend(content.split([',', ';', '\t']).map(unquoted));
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        let malformed = || at_line(line, format!("{} does not fit: {LAYOUT}", quoted(content)));
        let (video, second, rest) = match cells[..] {
            [] => continue,
            [video, second, ref rest @ ..] if !video.is_empty() => (video, labels::number(second), rest),
            _ => return Err(malformed()),
        };
        let Some(second) = second else {
            let is_header = keyframes.is_empty() && rest.first().is_some_and(|cell| cell.to_lowercase().contains("x1"));
            if is_header { continue } else { return Err(malformed()) }
        };
        let place = *places.entry((video, second.to_bits())).or_insert_with(|| {
            keyframes.push(Keyframe { line, video, second, people: Vec::new() });
            keyframes.len() - 1
        });
        // A keyframe without people has a row of two cells.
        if rest.is_empty() {
            continue;
        }
        let person = person(line, rest).ok_or_else(malformed)?;
        if let Some(action) = person.actions.iter().find(|&&action| action >= class_count) {
            let cause = format!("the action {} is not among the {class_count} classes", action + 1);
            return Err(at_line(line, cause + ": give the dataset's label map as `classes`"));
        }
        let people = &mut keyframes[place].people;
        match people.iter_mut().rfind(|known| known.corners == person.corners) {
            Some(known) => known.actions.extend(person.actions),
            None => people.push(person),
        }
    }
    if keyframes.is_empty() {
        Err(Error::data(format!("the file lists no keyframes: {LAYOUT}")))
    } else {
        Ok(keyframes)
    }
}

/// The cells after a row's video and second. A detector's rows may have no action.
fn person(line: usize, cells: &[&str]) -> Option<Person> {
    let (corners, rest) = cells.split_first_chunk::<4>().filter(|(_, rest)| rest.len() <= 2)?;
    let [Some(left), Some(top), Some(right), Some(bottom)] = corners.map(labels::number) else { return None };
    let actions = match rest.first() {
        None | Some(&("" | "-1")) => Vec::new(),
        Some(action) => vec![action.strip_suffix(".0").unwrap_or(action).parse::<usize>().ok()?.checked_sub(1)?],
    };
    let last_cell = match rest.get(1) {
        None => Field::Float(f64::NAN),
        Some(cell) => cell.parse().map(Field::Integer).ok().or_else(|| labels::number(cell).map(Field::Float))?,
    };
    Some(Person { line, corners: [left, top, right, bottom], actions, last_cell })
}

fn push(
    draft: &mut Draft,
    videos: &VideoFinder,
    keyframe: &Keyframe,
    video_start: f64,
    field: Option<&str>,
) -> Result<()> {
    let Keyframe { line, video, second, ref people } = *keyframe;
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
    if let Some(name) = field.filter(|_| people.iter().any(|it| it.last_cell.as_f64().is_some_and(f64::is_finite))) {
        let values = Field::Array(people.iter().map(|person| person.last_cell.clone()).collect());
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
