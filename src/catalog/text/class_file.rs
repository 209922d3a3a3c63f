//! Files that give the class names.

use std::collections::HashSet;

use super::cells::is_digits;
use super::columns::position;
use super::file::{TextFile, with_small_text};
use super::label_map::{self, is_label_map};
use super::lines::{numbered_lines, unquoted};
use super::objects::is_json;
use super::records::TableLayout;
use crate::base::error::{Error, Result};
use crate::catalog::json;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::paths::Location;
use crate::catalog::store::MOST_CLASSES;

/// What may stand between an id and its name, besides spaces.
const MARKS: [char; 6] = [',', ';', '\t', '|', ':', '='];
const ID_WORDS: [&str; 8] = ["id", "ids", "index", "idx", "no", "nr", "number", "value"];
const NAME_WORDS: [&str; 12] = [
    "name",
    "names",
    "key",
    "class",
    "classes",
    "label",
    "labels",
    "category",
    "categories",
    "action",
    "activity",
    "list",
];
const WRITE_JSON: &str = r#"write the names as a JSON array, such as ["cat", "dog"]"#;

/// A line's number and its text.
type Line<'a> = (usize, &'a str);
/// An id and a name.
type Pair<'a> = (&'a str, &'a str);

/// The names by id, where the file's numbers start at `first_id`. An id that it skips is named by its digits.
pub(crate) fn read(file: &Location, first_id: usize) -> Result<Vec<String>> {
    with_small_text(file, |text| {
        let mut names = NamesById { by_id: Vec::new(), first_id };
        let is_wide_table = |header: &[String], separator| separator != b' ' && id_and_name(header).is_some();
        match TableLayout::detect(text, None, |header, separator| usize::from(is_wide_table(header, separator))) {
            _ if is_json(text) || text.starts_with('{') => names.add_json(text).map_err(Error::data)?,
            _ if is_label_map(text) => names.add_label_map(text)?,
            Some(layout) => layout.for_each(TextFile::of_text(text), |record| {
                let (id, name) = id_and_name(record.header).unzip();
                names.add(record.cell(id), record.cell(name))
            })?,
            None => names.add_lines(&without_comments(text)?)?,
        }
        if names.by_id.is_empty() {
            return Err(Error::data("the file lists no classes"));
        }
        Ok(names.by_id.into_iter().enumerate().map(|(id, name)| name.unwrap_or_else(|| id.to_string())).collect())
    })
}

fn id_and_name(header: &[String]) -> Option<(usize, usize)> {
    let find = |names: &[&str]| names.iter().find_map(|name| position(header, name));
    let id = find(&["id", "index", "class_id", "label_id", "category_id"]);
    let name = find(&["name", "key", "class_name", "label_name", "category_name", "class", "label"]);
    id.zip(name.or((id == Some(0) && header.len() > 1).then_some(1)))
}

struct NamesById {
    by_id: Vec<Option<String>>,
    first_id: usize,
}

impl NamesById {
    fn add(&mut self, id: &str, name: &str) -> Result<(), String> {
        let index = id.trim_end_matches(".0").parse::<usize>().ok().and_then(|id| id.checked_sub(self.first_id));
        let index =
            index.filter(|&index| index < MOST_CLASSES).ok_or_else(|| format!("{} is not a class id", quoted(id)))?;
        self.by_id.resize(self.by_id.len().max(index + 1), None);
        match self.by_id[index].replace(name.to_owned()) {
            Some(_) => Err(format!("the id {} is given twice", index + self.first_id)),
            None => Ok(()),
        }
    }

    /// An array of names, or an object from names to ids or from ids to names.
    fn add_json(&mut self, text: &str) -> Result<(), String> {
        json::check(text)?;
        if let Some(members) = json::members(text) {
            let values_are_ids = members.iter().all(|(_, value)| is_digits(&json::unquoted(value)));
            return members.iter().try_for_each(|(key, value)| match json::unquoted(value) {
                id if values_are_ids => self.add(&id, key),
                name => self.add(key, &name),
            });
        }
        let names = json::items(text).unwrap_or_default().into_iter().map(json::string);
        self.by_id = names.map(|name| name.map(Into::into)).collect();
        if self.by_id.contains(&None) { Err(WRITE_JSON.into()) } else { Ok(()) }
    }

    /// AVA's map for evaluation leaves out rare actions. Digits for their names would be one below their numbers.
    fn add_label_map(&mut self, text: &str) -> Result<()> {
        label_map::for_each_class(text, |id, name| self.add(id, name))?;
        for (number, name) in (self.first_id..).zip(&mut self.by_id) {
            name.get_or_insert_with(|| format!("action {number}"));
        }
        Ok(())
    }

    /// Each line has an id and a name, in one order, or else each is a name. The first may be a header.
    fn add_lines(&mut self, lines: &[Line]) -> Result<()> {
        let Some((&(first_line, first), rest)) = lines.split_first() else { return Ok(()) };
        let header_words = header_words(first);
        let shares_mark =
            rest.first().is_some_and(|(_, next)| MARKS.iter().any(|&it| first.contains(it) && next.contains(it)));
        // The first line is no class if another has its id.
        let is_header = |pairs: &Vec<Pair>| header_words > 0 || shares_mark || pairs.iter().any(|&(id, _)| id == "0");
        let found = match pairs(lines, self.first_id)? {
            None if !rest.is_empty() => pairs(rest, self.first_id)
                .or_else(|doubt| if shares_mark { Err(doubt) } else { Ok(None) })?
                .filter(is_header),
            found => found,
        };
        if let Some(pairs) = found {
            let add = |(&(line, _), (id, name))| self.add(id, name).map_err(|cause| at_line(line, cause));
            return lines[lines.len() - pairs.len()..].iter().zip(pairs).try_for_each(add);
        }
        if header_words == 1 && !rest.is_empty() {
            let doubt = format!("{} may be a header or a class: delete the line, or {WRITE_JSON}", quoted(first));
            return Err(at_line(first_line, doubt));
        }
        let body = if header_words > 1 { rest } else { lines };
        self.by_id = body.iter().map(|(_, name)| Some(unquoted(name).to_owned())).collect();
        Ok(())
    }
}

/// A name may start with `#` too, as a hashtag does.
fn without_comments(text: &str) -> Result<Vec<Line<'_>>> {
    let is_comment = |line: &str| line == "#" || ["# ", "#\t", "##", "//", "```"].iter().any(|it| line.starts_with(it));
    let lines: Vec<Line> = numbered_lines(text)
        .filter(|(_, line)| !(is_comment(line) || (line.starts_with('#') && header_words(line) > 1)))
        .collect();
    let are_hashtags = lines.iter().all(|(_, line)| line.starts_with('#'));
    match lines.iter().find(|(_, line)| line.starts_with('#') && !are_hashtags) {
        Some(&(number, line)) => Err(at_line(
            number,
            format!("{} may be a comment or a class: put a space after the `#`, or {WRITE_JSON}", quoted(line)),
        )),
        None => Ok(lines),
    }
}

/// How many words a line has, if all are such as head a column. Otherwise 0.
fn header_words(line: &str) -> usize {
    let line = line.to_lowercase();
    let words: Vec<&str> = line.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.iter().all(|word| ID_WORDS.contains(word) || NAME_WORDS.contains(word)) { words.len() } else { 0 }
}

/// `None` unless all the lines start with an id, or all end in one.
fn pairs<'a>(lines: &[Line<'a>], first_id: usize) -> Result<Option<Vec<Pair<'a>>>> {
    let is_gap = |character: char| character == ' ' || MARKS.contains(&character);
    let pair = |id: &'a str, name: &'a str| {
        let id = unquoted(id).trim_end_matches(['.', ')']);
        is_digits(id).then(|| (id, unquoted(name.trim_matches(is_gap).trim_start_matches("- ").trim_end_matches(" -"))))
    };
    let texts = || lines.iter().map(|(_, line)| line.trim_end_matches(is_gap));
    let id_first = texts().map(|line| line.split_once(is_gap).and_then(|(id, name)| pair(id, name)));
    if let Some(pairs) = id_first.collect() {
        return Ok(Some(pairs));
    }
    let id_last = texts().map(|line| line.rsplit_once(is_gap).and_then(|(name, id)| pair(id, name)));
    let Some(pairs) = id_last.collect::<Option<Vec<Pair>>>() else { return Ok(None) };
    // The number may belong to the name, as in `level 1` and `level 2`, or `Boeing 747` and `Airbus 320`.
    let has_marks =
        texts().all(|line| line.trim_end_matches(|it: char| it.is_ascii_digit() || it == ' ').ends_with(MARKS));
    let (ids, names): (HashSet<&str>, HashSet<&str>) = pairs.iter().copied().unzip();
    // Or it may count the class's videos.
    let end_of_ids = first_id + if has_marks { 2 * pairs.len() } else { pairs.len() };
    if !has_marks && (names.len() == 1 || ids.len() < pairs.len()) {
        return Ok(None);
    }
    if ids.iter().all(|id| id.parse().is_ok_and(|id: usize| id < end_of_ids)) {
        return Ok(Some(pairs));
    }
    let doubt = "the number on each line may be an id or a part of the name";
    Err(at_line(lines[0].0, format!("{doubt}: put ids first, or {WRITE_JSON}")))
}
