//! Which classes a dataset's label names stand for, and in what order.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use crate::catalog::message::{GIVE_CLASSES, Remarks, listed, quoted};
use crate::catalog::paths::{SplitRole, split_role};
use crate::catalog::spelling::{class_key, is_same_text, spaced};
use crate::catalog::store::Classes;

/// What spreadsheets and data frames write for a missing value.
const PLACEHOLDERS: &[&str] = &["nan", "n/a", "#n/a", "null", "#ref!", "#value!", "#div/0!", "#name?", "#num!"];

/// Where a name occurs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Occurrence<'a> {
    ClassList(usize),
    Split(Option<&'a str>),
}

/// The names that labels have, and where.
pub(super) struct NameSurvey<'a> {
    /// A slip in a typed label would shift the ids of all later classes.
    refuses_slips: bool,
    occurrences: BTreeMap<&'a str, HashSet<Occurrence<'a>>>,
    by_spaced_name: HashMap<String, &'a str>,
    /// Names that come in an order of their own.
    lists: Vec<&'a [String]>,
}

impl<'a> NameSurvey<'a> {
    pub fn new(lists: Vec<&'a [String]>, refuses_slips: bool) -> Self {
        let mut occurrences: BTreeMap<&str, HashSet<Occurrence>> = BTreeMap::new();
        for (number, names) in lists.iter().enumerate() {
            for name in *names {
                occurrences.entry(name).or_default().insert(Occurrence::ClassList(number));
            }
        }
        Self { refuses_slips, occurrences, by_spaced_name: HashMap::new(), lists }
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

    /// The classes, and the id of each of these spellings.
    ///
    /// Ids follow the sorted names, unless a list has another order. They never depend on which part was read first.
    pub fn classes(
        mut self,
        spellings: &[Cow<str>],
        joins_spellings: bool,
        remarks: &mut Remarks,
    ) -> Result<(Classes, Vec<usize>), String> {
        let usual_spelling = if joins_spellings { self.usual_spellings(remarks)? } else { HashMap::new() };
        if self.lists.iter().all(|list| list.is_sorted()) {
            self.lists.clear();
        }
        self.lists.sort_unstable_by_key(|&list| (usize::MAX - list.len(), list));
        let names = self.lists.into_iter().flatten().map(String::as_str).chain(self.occurrences.into_keys());
        let names: IndexSet<&str> = names.filter(|name| !usual_spelling.contains_key(name)).collect();
        let id_of = |name: &str| names.get_index_of(usual_spelling.get(name).copied().unwrap_or(name));
        let ids = spellings.iter().map(|name| id_of(name).expect("each spelling was added")).collect();
        Ok((Classes::named(names.into_iter().map(str::to_owned).collect()), ids))
    }

    /// Where each split spells a name in its own way, the spelling to keep for each other one.
    fn usual_spellings(&self, remarks: &mut Remarks) -> Result<HashMap<&'a str, &'a str>, String> {
        let mut groups: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for &name in self.occurrences.keys() {
            groups.entry(class_key(name)).or_default().push(name);
        }
        let mut usual_spelling = HashMap::new();
        for mut spellings in groups.into_values().filter(|spellings| spellings.len() > 1) {
            spellings.sort_by_key(|&name| self.precedence(name));
            if !self.are_side_by_side(&spellings) {
                usual_spelling.extend(spellings[1..].iter().map(|&other| (other, spellings[0])));
                remarks.note(format!("{} are one class", listed(&spellings)));
            } else if !spellings.iter().all(|name| self.precedence(name) == 0) {
                return Err(look_alike(&spellings));
            }
        }
        Ok(usual_spelling)
    }

    /// Whether one class list has two of these spellings, or one split has two that a reader can tell apart.
    fn are_side_by_side(&self, spellings: &[&str]) -> bool {
        let mut first_spelling = HashMap::new();
        spellings.iter().any(|&name| {
            self.occurrences[name].iter().any(|occurrence| {
                let first = *first_spelling.entry(occurrence).or_insert(name);
                first != name && (matches!(occurrence, Occurrence::ClassList(_)) || !is_same_text(first, name))
            })
        })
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
}

fn look_alike(spellings: &[&str]) -> String {
    format!("{} look like one class: spell them alike, or {GIVE_CLASSES}", listed(spellings))
}
