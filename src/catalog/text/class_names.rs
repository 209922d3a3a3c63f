//! Which classes a dataset's label names stand for, and in what order.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::catalog::message::{GIVE_CLASSES, listed, quoted};
use crate::catalog::paths::{SplitRole, split_role};
use crate::catalog::spelling::{class_key, is_same_text, spaced};
use crate::catalog::summary::Remarks;

/// What spreadsheets and data frames write for a missing value.
const PLACEHOLDERS: &[&str] = &["nan", "n/a", "#n/a", "null", "#ref!", "#value!", "#div/0!", "#name?", "#num!"];

/// The classes by id, and the id of each spelling.
pub(crate) struct ClassNames<'a> {
    names: Vec<&'a str>,
    ids: HashMap<&'a str, u32>,
}

impl ClassNames<'_> {
    pub fn id(&self, spelling: &str) -> Option<u32> {
        self.ids.get(spelling).copied()
    }

    pub fn into_names(self) -> Vec<String> {
        self.names.into_iter().map(str::to_owned).collect()
    }
}

/// Where a name occurs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Occurrence<'a> {
    ClassList(usize),
    Split(Option<&'a str>),
}

/// The names that labels have, and where.
pub(crate) struct NameSurvey<'a> {
    /// A slip in a typed label would shift the ids of all later classes.
    refuses_slips: bool,
    occurrences: HashMap<&'a str, HashSet<Occurrence<'a>>>,
    by_spaced_name: HashMap<String, &'a str>,
    lists: Vec<&'a [String]>,
}

impl<'a> NameSurvey<'a> {
    pub fn new(refuses_slips: bool) -> Self {
        Self { refuses_slips, occurrences: HashMap::new(), by_spaced_name: HashMap::new(), lists: Vec::new() }
    }

    /// Adds names that come in an order of their own.
    pub fn add_list(&mut self, names: &'a [String]) {
        for name in names {
            self.occurrences.entry(name).or_default().insert(Occurrence::ClassList(self.lists.len()));
        }
        self.lists.push(names);
    }

    pub fn add(&mut self, name: &'a str, split: Option<&'a str>) -> Result<(), String> {
        let occurrences = self.occurrences.entry(name).or_default();
        let is_new = occurrences.is_empty();
        occurrences.insert(Occurrence::Split(split));
        if !is_new || !self.refuses_slips {
            return Ok(());
        }
        let spaced_name = spaced(name);
        if PLACEHOLDERS.contains(&spaced_name.as_str()) {
            return Err(format!("{} is not a class: leave the label empty for none", quoted(name)));
        }
        let other = self.by_spaced_name.insert(spaced_name, name).filter(|other| !is_same_text(name, other));
        other.map_or(Ok(()), |other| Err(look_alike(&[name, other])))
    }

    /// A class for each spelling.
    pub fn keep_spellings(self) -> ClassNames<'a> {
        self.numbered(&HashMap::new())
    }

    /// One class for a name that each split spells in its own way.
    pub fn join_spellings(self, remarks: &mut Remarks) -> Result<ClassNames<'a>, String> {
        let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for &name in self.occurrences.keys() {
            groups.entry(class_key(name)).or_default().push(name);
        }
        let mut usual_spelling = HashMap::new();
        for mut spellings in groups.into_values().filter(|spellings| spellings.len() > 1) {
            spellings.sort_unstable_by_key(|&name| (self.precedence(name), name));
            if !self.are_side_by_side(&spellings) {
                usual_spelling.extend(spellings[1..].iter().map(|&other| (other, spellings[0])));
                remarks.note(format!("{} are one class", listed(&spellings)));
            } else if !spellings.iter().all(|name| self.precedence(name) == 0) {
                return Err(look_alike(&spellings));
            }
        }
        Ok(self.numbered(&usual_spelling))
    }

    /// Whether one class list has two of these spellings, or one split has two that a reader can tell apart.
    fn are_side_by_side(&self, spellings: &[&str]) -> bool {
        let mut first_spelling = HashMap::new();
        for &name in spellings {
            for occurrence in &self.occurrences[name] {
                let first = *first_spelling.entry(occurrence).or_insert(name);
                if first != name && (matches!(occurrence, Occurrence::ClassList(_)) || !is_same_text(first, name)) {
                    return true;
                }
            }
        }
        false
    }

    /// Lowest for the spelling to keep. That of the training split gives the ids that it has on its own.
    fn precedence(&self, name: &str) -> u8 {
        let rank = |occurrence: &Occurrence| match occurrence {
            Occurrence::ClassList(_) => 0,
            Occurrence::Split(Some(split)) if split_role(split.as_bytes()) == Some(SplitRole::Training) => 1,
            Occurrence::Split(_) => 2,
        };
        self.occurrences[name].iter().map(rank).min().unwrap_or(u8::MAX)
    }

    /// Ids follow the sorted names, unless a list has another order. They never depend on which part was read first.
    fn numbered(mut self, usual_spelling: &HashMap<&'a str, &'a str>) -> ClassNames<'a> {
        let mut sorted: Vec<&str> = self.occurrences.keys().copied().collect();
        sorted.sort_unstable();
        if self.lists.iter().all(|list| list.is_sorted()) {
            self.lists.clear();
        }
        self.lists.sort_unstable_by_key(|&list| (usize::MAX - list.len(), list));

        let mut classes = ClassNames { names: Vec::new(), ids: HashMap::new() };
        for name in self.lists.into_iter().flatten().map(String::as_str).chain(sorted) {
            if !usual_spelling.contains_key(name) && !classes.ids.contains_key(name) {
                classes.ids.insert(name, classes.names.len() as u32);
                classes.names.push(name);
            }
        }
        for (other, usual) in usual_spelling {
            classes.ids.insert(other, classes.ids[usual]);
        }
        classes
    }
}

fn look_alike(spellings: &[&str]) -> String {
    format!("{} look like one class: spell them alike, or {GIVE_CLASSES}", listed(spellings))
}
