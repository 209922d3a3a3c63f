//! The files that describe a prepared folder, and how a run adds to them without losing a line.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::line::{CLASSES, LINES, Line, Sizes, Subject, UNKNOWN_SIZES, Vocabulary};
use super::object::json_text;
use super::provenance::Identity;
use super::workload::Workload;
use crate::base::atomic_file::{self, Access};
use crate::base::error::{Error, Result, require};
use crate::catalog::{SHARED_FILE, SharedFile};

/// Says whose each copy is, also after the copy has been deleted or damaged.
const OWNERS: &str = ".tch-video-sources.json";

/// The original of each copy, by [`key_of`] the copy's path.
pub(super) type Owners = BTreeMap<String, Owner>;

#[derive(Serialize, Deserialize)]
pub(super) struct Owner {
    #[serde(flatten)]
    pub identity: Identity,
    /// They are noted only where the copy's lines depend on them.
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
    pub lines: Vec<Line>,
    pub owners: Owners,
    classes: Vec<String>,
    shared: SharedFile,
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

pub(super) fn read_lines(file: &Path) -> Result<Vec<Line>> {
    let text = read_text(file)?;
    let parse = |(number, text): (usize, &str)| {
        Line::parse(text.trim_start_matches('\u{feff}')).ok_or_else(|| malformed(&format!("line {number}"), file))
    };
    (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()).map(parse).collect()
}

impl Listing {
    pub fn read(root: &Path) -> Result<Self> {
        let lines = read_lines(&root.join(LINES))?;
        let classes = if lines.is_empty() { Vec::new() } else { read_json(&root.join(CLASSES))? };
        let file = root.join(SHARED_FILE);
        let shared = toml::from_str(&read_text(&file)?).map_err(|_| malformed("the file", &file))?;
        Ok(Self { lines, classes, shared, owners: read_json(&root.join(OWNERS))? })
    }

    /// The lines rely on the other files, so they come after those, and what only earlier lines share goes last.
    pub fn write(&mut self, root: &Path, limit: Option<Access>) -> Result<()> {
        let write = |name: &str, text: String| atomic_file::write_within(&root.join(name), limit, text.as_bytes());
        let write_unless_empty = |name: &str, text: String| match text.trim() {
            "" | "[]" => fs::remove_file(root.join(name)).or(Ok(())),
            _ => write(name, text),
        };
        let as_toml = |shared: &SharedFile| toml::to_string(shared).map_err(|cause| Error::data(cause.to_string()));
        write_unless_empty(CLASSES, json_text(&self.classes) + "\n")?;
        write_unless_empty(SHARED_FILE, as_toml(&self.shared)?)?;
        write(OWNERS, json_text(&self.owners) + "\n")?;
        write(LINES, self.lines.iter().map(Line::to_string).collect())?;
        let used: HashSet<_> = self.lines.iter().filter_map(Line::shared_key).collect();
        self.shared.retain(|key, _| used.contains(key.as_str()));
        write_unless_empty(SHARED_FILE, as_toml(&self.shared)?)
    }

    /// The folder's id for each of the workload's classes. Fails if their labels cannot be those of one dataset.
    pub fn class_ids_for(&self, workload: &Workload, root: &Path) -> Result<Vec<usize>> {
        let listed_kind = self.lines.iter().find_map(Line::label_kind);
        if let Some((listed, new)) = listed_kind.zip(workload.lines.iter().find_map(Line::label_kind)) {
            require!(listed == new, "{} holds {listed}, and not {new}; choose another output folder", root.display());
        }
        if self.classes.iter().zip(workload.classes()).all(|(listed, new)| listed == new) {
            return Ok((0..workload.classes().len()).collect());
        }
        // A split that lacks some of the classes numbers the others differently.
        let ids: HashMap<&String, usize> = self.classes.iter().zip(0..).collect();
        workload.classes().iter().map(|name| ids.get(name).copied()).collect::<Option<_>>().ok_or_else(|| {
            Error::argument(format!(
                "{} holds a dataset with other classes; give both the same class names, or choose another output folder",
                root.display()
            ))
        })
    }

    /// Adds the workload's lines for the copies that were `made`.
    pub fn add(&mut self, workload: &Workload, made: Owners, root: &Path) -> Result<()> {
        let class_ids = self.class_ids_for(workload, root)?;
        let is_extension = class_ids.iter().copied().eq(0..class_ids.len());
        if is_extension && workload.classes().len() > self.classes.len() {
            self.classes = workload.classes().to_vec();
        }
        let lines = workload.finished_lines(&class_ids, |path| made.get(&key_of(path)).map(Owner::sizes));
        self.resize_lines(&made);
        // The first version wrote a name that is not UTF-8 as one that no file has.
        let irregular = lines.iter().filter(|line| line.path.to_str().is_none());
        let garbled: HashSet<PathBuf> = irregular.map(|line| line.path.to_string_lossy().into_owned().into()).collect();
        self.lines.retain(|line| !garbled.contains(&line.path) || root.join(&line.path).exists());
        // Another file with the same contents shares the copy, but has no say over the first one's labels.
        let may_relabel = |line: &Line| {
            let key = key_of(&line.path);
            self.owners.get(&key).is_none_or(|owner| owner.identity.name == made[&key].identity.name)
        };
        let pairs = counterparts(&self.lines, &lines, may_relabel);
        self.lines = merged(std::mem::take(&mut self.lines), lines, pairs, &workload.vocabulary());
        self.shared.extend(workload.shared.clone());
        self.owners.extend(made);
        Ok(())
    }

    /// Fits earlier lines to the copies that were `made` again at another size.
    fn resize_lines(&mut self, made: &Owners) {
        for line in self.lines.iter_mut().filter(|line| line.depends_on_size()) {
            let key = key_of(&line.path);
            let before = self.owners.get(&key).map_or(UNKNOWN_SIZES, Owner::sizes);
            if let Some(now) = made.get(&key).map(Owner::sizes).filter(|&now| now != before) {
                line.resize(before, now);
            }
        }
    }
}

/// For each new line, the earlier one about the same file, split and segment, if there is one. Equal lines pair first.
fn counterparts(earlier: &[Line], new: &[Line], may_relabel: impl Fn(&Line) -> bool) -> Vec<Option<usize>> {
    let mut unpaired: HashMap<Subject, Vec<usize>> = HashMap::new();
    for (place, listed) in earlier.iter().enumerate().rev() {
        unpaired.entry(listed.subject()).or_default().push(place);
    }
    let mut pairs = vec![None; new.len()];
    for (needs_equal_label, needs_equal_sample) in [(true, true), (true, false), (false, false)] {
        for (line, pair) in new.iter().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            let Some(places) = unpaired.get_mut(&line.subject()) else { continue };
            let fits = |&place: &usize| {
                let listed = &earlier[place];
                match listed.has_label_of(line) {
                    true => line.agrees_with(listed) || !needs_equal_sample && may_relabel(line),
                    false => !needs_equal_label && may_relabel(line),
                }
            };
            *pair = places.iter().rposition(fits).map(|found| places.remove(found));
        }
    }
    pairs
}

/// The new lines fill the places of their counterparts, in their own order, so a second run changes nothing. What is
/// left of them follows the last such place.
fn merged(earlier: Vec<Line>, new: Vec<Line>, pairs: Vec<Option<usize>>, known: &Vocabulary) -> Vec<Line> {
    let last_place = pairs.iter().flatten().max().copied();
    let mut earlier: Vec<Option<Line>> = earlier.into_iter().map(Some).collect();
    let mut arrivals = Vec::with_capacity(new.len());
    for (mut line, place) in new.into_iter().zip(pairs) {
        if let Some(listed) = place.and_then(|place| earlier[place].take()) {
            line.complete_from(&listed, known);
        }
        arrivals.push(line);
    }

    let mut arrivals = arrivals.into_iter();
    let mut lines = Vec::new();
    for (place, kept) in earlier.into_iter().enumerate() {
        lines.extend(kept.or_else(|| arrivals.next()));
        if Some(place) == last_place {
            lines.extend(&mut arrivals);
        }
    }
    lines.extend(arrivals);
    lines
}
