//! Files that give the class names.

use serde_json::Value;

use super::cells::{self, is_digits};
use super::columns::position;
use super::labels::MOST_CLASSES;
use super::paths::Location;
use super::records::{self, Layout};
use super::text::{self, at_line, quoted, unquoted};
use crate::error::{Error, Result};

/// The names by id, where the file's numbers start at `first_id`. An id that it skips is named by its digits.
///
/// The file has a name or `id name` on each line, or is a table with ids and names, or is JSON: an
/// array of names, or an object from names to ids or from ids to names.
pub(super) fn read(file: &Location, first_id: usize) -> Result<Vec<String>> {
    text::with_text(file, |text| {
        let mut names = Names { by_id: Vec::new(), first_id };
        match Layout::detect(text, |header, _| usize::from(id_and_name(header).is_some())) {
            _ if records::is_json(text) => names.add_json(text).map_err(Error::data)?,
            Some(layout) => layout.for_each(text, |record| {
                let (id, name) = id_and_name(record.header).unzip();
                names.add(record.cell(id), record.cell(name))
            })?,
            None => names.add_lines(text)?,
        }
        if names.by_id.is_empty() {
            return Err(Error::data("the file lists no classes"));
        }
        Ok(names.by_id.into_iter().enumerate().map(|(id, name)| name.unwrap_or_else(|| id.to_string())).collect())
    })
}

fn id_and_name(header: &[String]) -> Option<(usize, usize)> {
    let find = |names: &[&str]| names.iter().find_map(|name| position(header, name));
    find(&["id", "index", "class_id"]).zip(find(&["name", "key", "class_name", "class", "label"]))
}

struct Names {
    by_id: Vec<Option<String>>,
    first_id: usize,
}

impl Names {
    fn add(&mut self, id: &str, name: &str) -> Result<(), String> {
        let index = id.parse::<usize>().ok().and_then(|id| id.checked_sub(self.first_id));
        let index =
            index.filter(|&index| index < MOST_CLASSES).ok_or_else(|| format!("{} is not a class id", quoted(id)))?;
        self.by_id.resize(self.by_id.len().max(index + 1), None);
        match self.by_id[index].replace(name.to_owned()) {
            Some(_) => Err(format!("the id {id} is given twice")),
            None => Ok(()),
        }
    }

    fn add_json(&mut self, text: &str) -> Result<(), String> {
        match serde_json::from_str(text).map_err(|error| error.to_string())? {
            Value::Array(names) if names.iter().all(Value::is_string) => {
                self.by_id = names.into_iter().map(|name| Some(cells::from_json(name))).collect();
                Ok(())
            }
            Value::Object(object) => {
                let pairs: Vec<_> = object.into_iter().map(|(key, value)| (key, cells::from_json(value))).collect();
                let values_are_ids = pairs.iter().all(|(_, value)| is_digits(value));
                pairs.iter().try_for_each(
                    |(key, value)| if values_are_ids { self.add(value, key) } else { self.add(key, value) },
                )
            }
            _ => Err("this is neither an array of class names nor an object of names and ids".into()),
        }
    }

    fn add_lines(&mut self, text: &str) -> Result<()> {
        let numbered: Option<Vec<_>> = text::lines(text)
            .map(|(line, content)| {
                Some((line, content.split_once([' ', '\t', ',', ';']).filter(|(id, _)| is_digits(id))?))
            })
            .collect();
        let Some(numbered) = numbered else {
            self.by_id = text::lines(text).map(|(_, name)| Some(unquoted(name).to_owned())).collect();
            return Ok(());
        };
        numbered
            .into_iter()
            .try_for_each(|(line, (id, name))| self.add(id, unquoted(name)).map_err(|message| at_line(line, message)))
    }
}
