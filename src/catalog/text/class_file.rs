//! Files that give the class names.

use serde_json::Value;

use super::cells::is_digits;
use super::columns::position;
use super::file::{TextFile, with_small_text};
use super::json::{cell_text, is_json};
use super::label_map::{self, is_label_map};
use super::lines::{numbered_lines, unquoted};
use super::records::TableLayout;
use crate::catalog::message::{at_line, quoted};
use crate::catalog::paths::Location;
use crate::catalog::store::MOST_CLASSES;
use crate::error::{Error, Result};

/// The names by id, where the file's numbers start at `first_id`. An id that it skips is named by its digits.
///
/// The file has a name or `id name` on each line, or is a table with ids and names, or is JSON: an
/// array of names, or an object from names to ids or from ids to names. It may also be a label map.
pub(crate) fn read(file: &Location, first_id: usize) -> Result<Vec<String>> {
    with_small_text(file, |text| parse(text, first_id))
}

pub(crate) fn parse(text: &str, first_id: usize) -> Result<Vec<String>> {
    let mut names = NamesById { by_id: Vec::new(), first_id };
    match TableLayout::detect(text, None, |header, _| usize::from(id_and_name(header).is_some())) {
        _ if is_json(text) => names.add_json(text).map_err(Error::data)?,
        _ if is_label_map(text) => names.add_label_map(text)?,
        Some(layout) => layout.for_each(TextFile::of_text(text), |record| {
            let (id, name) = id_and_name(record.header).unzip();
            names.add(record.cell(id), record.cell(name))
        })?,
        None => names.add_lines(text)?,
    }
    if names.by_id.is_empty() {
        return Err(Error::data("the file lists no classes"));
    }
    Ok(names.by_id.into_iter().enumerate().map(|(id, name)| name.unwrap_or_else(|| id.to_string())).collect())
}

fn id_and_name(header: &[String]) -> Option<(usize, usize)> {
    let find = |names: &[&str]| names.iter().find_map(|name| position(header, name));
    find(&["id", "index", "class_id"]).zip(find(&["name", "key", "class_name", "class", "label"]))
}

struct NamesById {
    by_id: Vec<Option<String>>,
    first_id: usize,
}

impl NamesById {
    fn add(&mut self, id: &str, name: &str) -> Result<(), String> {
        let index = id.parse::<usize>().ok().and_then(|id| id.checked_sub(self.first_id));
        let index =
            index.filter(|&index| index < MOST_CLASSES).ok_or_else(|| format!("{} is not a class id", quoted(id)))?;
        self.by_id.resize(self.by_id.len().max(index + 1), None);
        match self.by_id[index].replace(name.to_owned()) {
            Some(_) => Err(format!("the id {} is given twice", index + self.first_id)),
            None => Ok(()),
        }
    }

    fn add_json(&mut self, text: &str) -> Result<(), String> {
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Value::Array(names) if names.iter().all(Value::is_string) => {
                self.by_id = names.into_iter().map(|name| Some(cell_text(name))).collect();
                Ok(())
            }
            Value::Object(object) => {
                let pairs: Vec<_> = object.into_iter().map(|(key, value)| (key, cell_text(value))).collect();
                let values_are_ids = pairs.iter().all(|(_, value)| is_digits(value));
                pairs.iter().try_for_each(
                    |(key, value)| if values_are_ids { self.add(value, key) } else { self.add(key, value) },
                )
            }
            _ => Err("this is neither an array of class names nor an object of names and ids".into()),
        }
    }

    /// AVA's map for evaluation leaves out rare actions. Digits for their names would be one below their numbers.
    fn add_label_map(&mut self, text: &str) -> Result<()> {
        label_map::for_each_class(text, |id, name| self.add(id, name))?;
        for (number, name) in (self.first_id..).zip(&mut self.by_id) {
            name.get_or_insert_with(|| format!("action {number}"));
        }
        Ok(())
    }

    fn add_lines(&mut self, text: &str) -> Result<()> {
        let numbered: Option<Vec<_>> = numbered_lines(text)
            .map(|(line, content)| {
                Some((line, content.split_once([' ', '\t', ',', ';']).filter(|(id, _)| is_digits(id))?))
            })
            .collect();
        let Some(numbered) = numbered else {
            self.by_id = numbered_lines(text).map(|(_, name)| Some(unquoted(name).to_owned())).collect();
            return Ok(());
        };
        numbered
            .into_iter()
            .try_for_each(|(line, (id, name))| self.add(id, unquoted(name)).map_err(|message| at_line(line, message)))
    }
}
