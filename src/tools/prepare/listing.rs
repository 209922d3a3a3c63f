//! The files that describe a prepared folder, and how a run adds to them without losing a row.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::provenance::Identity;
use super::row::{CLASSES, ROWS, Row, Subject, json_line};
use super::sample::{self, Sizes, UNKNOWN_SIZES};
use crate::base::atomic_file::{self, Access};
use crate::base::error::{Error, Result, require};
use crate::catalog::SAMPLE_KEY;

/// Says whose each copy is, also after the copy has been deleted or damaged.
const OWNERS: &str = ".tch-video-sources.json";

/// The original of each copy, by [`key_of`] the copy's path.
pub(super) type Owners = BTreeMap<String, Owner>;

#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    #[serde(flatten)]
    pub identity: Identity,
    /// They are noted only where the copy's rows depend on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Sizes>,
}

impl Owner {
    fn sizes(&self) -> Sizes {
        self.sizes.unwrap_or(UNKNOWN_SIZES)
    }
}

pub(super) fn key_of(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}

pub(super) struct Listing {
    pub rows: Vec<ListedRow>,
    pub owners: Owners,
    classes: Vec<String>,
}

pub(super) struct ListedRow {
    pub row: Row,
    /// As it was found, with any keys that the user has added.
    line: String,
}

impl From<Row> for ListedRow {
    fn from(row: Row) -> Self {
        Self { line: row.to_line(), row }
    }
}

impl ListedRow {
    /// `edit` gives `None` to leave the sample as it is.
    fn edit_sample(&mut self, edit: impl FnOnce(&str) -> Option<String>) {
        if let Some(sample) = self.row.sample.as_deref().and_then(edit)
            && let Some(line) = sample::with_member(&self.line, SAMPLE_KEY, &sample)
        {
            self.line = line + "\n";
            self.row.sample = Some(sample);
        }
    }
}

/// Empty if the file does not exist.
fn read_text(file: &Path) -> Result<String> {
    match fs::read_to_string(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text.map_err(|cause| Error::io("read the file", cause).in_file(file.display())),
    }
}

fn malformed(what: &str, file: &Path) -> Error {
    let message = format!("{what} is not as `prepare` wrote it; repair it, or choose another output folder");
    Error::data(message).in_file(file.display())
}

/// The default if the file does not exist.
pub(super) fn read_json<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    match read_text(file)?.trim_start_matches('\u{feff}') {
        "" => Ok(T::default()),
        text => serde_json::from_str(text).map_err(|_| malformed("the file", file)),
    }
}

pub(super) fn read_rows(file: &Path) -> Result<Vec<ListedRow>> {
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(read_text(file)?.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let line = line.trim_start_matches('\u{feff}');
        let row = Row::parse(line).ok_or_else(|| malformed(&format!("line {number}"), file))?;
        rows.push(ListedRow { row, line: format!("{line}\n") });
    }
    Ok(rows)
}

impl Listing {
    pub fn read(root: &Path) -> Result<Self> {
        let mut rows = read_rows(&root.join(ROWS))?;
        rows.iter_mut().for_each(|listed| listed.edit_sample(sample::with_secrets_removed));
        let classes = if rows.is_empty() { Vec::new() } else { read_json(&root.join(CLASSES))? };
        Ok(Self { rows, classes, owners: read_json(&root.join(OWNERS))? })
    }

    /// The rows come last, as they rely on the others.
    pub fn write(&self, root: &Path, limit: Option<Access>) -> Result<()> {
        let write = |name: &str, text: String| atomic_file::write_within(&root.join(name), limit, text.as_bytes());
        if self.classes.is_empty() {
            let _ = fs::remove_file(root.join(CLASSES));
        } else {
            write(CLASSES, json_line(&self.classes))?;
        }
        write(OWNERS, json_line(&self.owners))?;
        write(ROWS, self.rows.iter().map(|listed| &*listed.line).collect())
    }

    /// The folder's id for each of the job's classes. Fails if their labels cannot be those of one dataset.
    pub fn class_ids_for(&self, job: &Job, root: &Path) -> Result<Vec<usize>> {
        let listed_kind = self.rows.iter().find_map(|listed| listed.row.label_kind());
        if let Some((listed, new)) = listed_kind.zip(job.rows.iter().find_map(Row::label_kind)) {
            require!(listed == new, "{} holds {listed}, and not {new}; choose another output folder", root.display());
        }
        if self.classes.iter().zip(job.classes()).all(|(listed, new)| listed == new) {
            return Ok((0..job.classes().len()).collect());
        }
        // A split that lacks some of the classes numbers the others differently.
        let ids: HashMap<&String, usize> = self.classes.iter().zip(0..).collect();
        job.classes().iter().map(|name| ids.get(name).copied()).collect::<Option<_>>().ok_or_else(|| {
            Error::argument(format!(
                "{} holds a dataset with other classes; give both the same class names, or choose another output folder",
                root.display()
            ))
        })
    }

    /// Adds the job's rows for the copies that were `made`.
    pub fn add(&mut self, job: &Job, made: Owners, root: &Path) -> Result<()> {
        let class_ids = self.class_ids_for(job, root)?;
        let is_extension = class_ids.iter().copied().eq(0..class_ids.len());
        if is_extension && job.classes().len() > self.classes.len() {
            self.classes = job.classes().to_vec();
        }
        let rows = job.finished_rows(&class_ids, |path| made.get(&key_of(path)).map(Owner::sizes));
        self.resize_rows(&made);
        // The first version wrote a name that is not UTF-8 as one that no file has.
        let garbled: HashSet<&String> =
            rows.iter().filter(|row| row.file_name_bytes.is_some()).map(|row| &row.file_name).collect();
        self.rows.retain(|ListedRow { row, .. }| {
            row.file_name_bytes.is_some() || !garbled.contains(&row.file_name) || root.join(row.path()).exists()
        });
        // Another file with the same contents shares the copy, but has no say over the first one's labels.
        let may_relabel = |row: &Row| {
            let key = key_of(row.path());
            self.owners.get(&key).is_none_or(|owner| owner.identity.name == made[&key].identity.name)
        };
        let pairs = counterparts(&self.rows, &rows, may_relabel);
        self.rows = merged(std::mem::take(&mut self.rows), rows, pairs);
        self.owners.extend(made);
        Ok(())
    }

    /// Fits earlier rows to the copies that were `made` again at another size.
    fn resize_rows(&mut self, made: &Owners) {
        for listed in self.rows.iter_mut().filter(|listed| listed.row.depends_on_size()) {
            let key = key_of(listed.row.path());
            let before = self.owners.get(&key).map_or(UNKNOWN_SIZES, Owner::sizes);
            let Some(now) = made.get(&key).map(Owner::sizes).filter(|&now| now != before) else { continue };
            listed.edit_sample(|sample| sample::resized(sample, before, now));
        }
    }
}

/// For each new row, the earlier one about the same file, split and segment, if there is one. Equal rows pair first.
fn counterparts(earlier: &[ListedRow], new: &[Row], may_relabel: impl Fn(&Row) -> bool) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<Subject, Vec<usize>> = HashMap::new();
    for (place, listed) in earlier.iter().enumerate().rev() {
        unpaired.entry(listed.row.subject()).or_default().push(place);
    }
    let mut pairs = vec![None; new.len()];
    for (needs_equal_label, needs_equal_sample) in [(true, true), (true, false), (false, false)] {
        for (row, pair) in new.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            let Some(places) = unpaired.get_mut(&row.subject()) else { continue };
            let fits = |&place: &usize| {
                let listed = &earlier[place].row;
                let has_equal_sample = listed.sample == row.sample;
                match listed.has_label_of(row) {
                    true => has_equal_sample || !needs_equal_sample && (row.sample.is_none() || may_relabel(row)),
                    false => !needs_equal_label && may_relabel(row),
                }
            };
            *pair = places.iter().rposition(fits).map(|found| places.remove(found));
        }
    }
    pairs
}

/// The new rows fill the places of their counterparts, in their own order, so a second run changes nothing. What is
/// left of them follows the last such place.
fn merged(earlier: Vec<ListedRow>, new: Vec<Row>, pairs: Vec<Option<usize>>) -> Vec<ListedRow> {
    let last_place = pairs.iter().flatten().max().copied();
    let mut earlier: Vec<Option<ListedRow>> = earlier.into_iter().map(Some).collect();
    let mut arrivals = Vec::with_capacity(new.len());
    for (row, place) in new.into_iter().zip(pairs) {
        let Some(listed) = place.and_then(|place| earlier[place].take()) else {
            arrivals.push(row.into());
            continue;
        };
        let row = row.completed_by(&listed.row);
        arrivals.push(if listed.row == row { listed } else { row.into() });
    }

    let mut arrivals = arrivals.into_iter();
    let mut rows = Vec::new();
    for (place, kept) in earlier.into_iter().enumerate() {
        rows.extend(kept.or_else(|| arrivals.next()));
        if Some(place) == last_place {
            rows.extend(&mut arrivals);
        }
    }
    rows.extend(arrivals);
    rows
}
