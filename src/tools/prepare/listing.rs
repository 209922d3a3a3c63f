//! The files that describe a prepared folder, and how a run adds to them without losing a line.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;

use super::line::{CLASSES, LINES, Line, Subject};
use super::lines_file::{self, LinesFile, malformed};
use super::merge::Merge;
use super::object::json_text;
use super::owners::Owners;
use super::sharing::SharedFile;
use super::workload::Workload;
use crate::base::atomic_file::{self, Access};
use crate::base::error::{Error, Result, require};
use crate::catalog::SHARED_FILE;

/// Says whose each copy is, also after the copy has been deleted or damaged.
const OWNERS: &str = ".tch-video-sources.json";

pub(super) struct Listing {
    pub lines: LinesFile,
    /// The copies that have lines.
    pub paths: HashSet<PathBuf>,
    pub owners: Owners,
    /// For each line.
    subjects: Vec<Subject>,
    label_kind: Option<&'static str>,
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

/// The default if the file does not exist.
pub(super) fn read_json<T: DeserializeOwned + Default>(file: &Path) -> Result<T> {
    match read_text(file)?.trim_start_matches('\u{feff}') {
        "" => Ok(T::default()),
        text => serde_json::from_str(text).map_err(|_| malformed("the file", file)),
    }
}

impl Listing {
    pub fn read(root: &Path) -> Result<Self> {
        let mut paths = HashSet::new();
        let mut subjects = Vec::new();
        let mut label_kind = None;
        let lines = LinesFile::open(&root.join(LINES), |line| {
            subjects.push(line.subject());
            label_kind = label_kind.or_else(|| line.label_kind());
            paths.insert(line.path);
        })?;
        let classes = if lines.is_empty() { Vec::new() } else { read_json(&root.join(CLASSES))? };
        let file = root.join(SHARED_FILE);
        let shared = SharedFile::parse(&read_text(&file)?).ok_or_else(|| malformed("the file", &file))?;
        Ok(Self { lines, paths, owners: read_json(&root.join(OWNERS))?, subjects, label_kind, classes, shared })
    }

    /// The folder's id for each of the workload's classes. Fails if their labels cannot be those of one dataset.
    pub fn class_ids_for(&self, workload: &Workload, root: &Path) -> Result<Vec<usize>> {
        if let Some((listed, new)) = self.label_kind.zip(workload.label_kind) {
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

    /// Writes the listing anew, with the workload's lines for the copies that were `made`.
    ///
    /// The lines rely on the other files, so they come after those, and what only earlier lines share goes last.
    pub fn add(mut self, workload: &Workload, made: &Owners, root: &Path, limit: Option<Access>) -> Result<()> {
        let class_ids = self.class_ids_for(workload, root)?;
        let is_extension = class_ids.iter().copied().eq(0..class_ids.len());
        if is_extension && workload.classes().len() > self.classes.len() {
            self.classes = workload.classes().to_vec();
        }
        let merge = Merge { earlier: &self.lines, earlier_owners: &self.owners, workload, made, class_ids: &class_ids };
        let lines = merge.lines(self.subjects, root)?;
        self.shared.extend(&workload.sharing.file);

        let write = |name: &str, text: String| atomic_file::write_within(&root.join(name), limit, text.as_bytes());
        let write_unless_empty = |name: &str, text: String| match text.trim() {
            "" | "[]" => fs::remove_file(root.join(name)).or(Ok(())),
            _ => write(name, text),
        };
        write_unless_empty(CLASSES, json_text(&self.classes) + "\n")?;
        write_unless_empty(SHARED_FILE, self.shared.text())?;
        write(OWNERS, json_text(&self.owners.iter().chain(made).collect::<BTreeMap<_, _>>()) + "\n")?;
        let mut used = HashSet::new();
        let note_use = |line: &Result<Line>| used.extend(line.iter().filter_map(Line::shared_key).map(String::from));
        lines_file::write(&root.join(LINES), limit, lines.inspect(note_use))?;
        self.shared.retain(used);
        write_unless_empty(SHARED_FILE, self.shared.text())
    }
}
