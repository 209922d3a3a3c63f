//! The fields that have an item for each box. When a clip loses a box, they lose its item.

use std::sync::Arc;

use super::names::check_has_field;
use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, Entry, Field, Fields, LabeledBox, quoted};

/// What AVA's reader calls its values. Going by name, they are known in joined catalogs and prepared copies too.
const AVA_FIELDS: [&str; 2] = ["person_ids", "scores"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BoxFields(Arc<[String]>);

impl BoxFields {
    /// Unless some are `declared`, it refuses a field that could as well be the boxes' as the entry's.
    pub fn new(catalog: &Catalog, declared: Option<&[String]>) -> Result<Self> {
        if !catalog.has_boxes() {
            return Ok(Self::default());
        }
        let known = catalog.field_names();
        declared.into_iter().flatten().try_for_each(|name| check_has_field(catalog, name))?;
        let mut names = Vec::new();
        for name in known {
            let is_declared = declared.is_some_and(|names| names.iter().any(|it| it == name));
            match Fit::of(catalog, name) {
                Fit::Not(entry) if is_declared => {
                    let name = quoted(name);
                    let boxes = entry.boxes().len();
                    let message = format!(
                        "box_fields has {name}, but that is no array with an item for each of its {boxes} boxes"
                    );
                    return Err(Error::argument(message).in_file(entry.source()));
                }
                Fit::Not(_) => {}
                _ if is_declared || AVA_FIELDS.contains(&name) => names.push(name.to_owned()),
                Fit::Suggestive if declared.is_none() => {
                    return Err(Error::argument(format!(
                        "the field {} has an item for each box, and a crop may drop boxes: name it in box_fields if \
                         the items are the boxes' own, or else set box_fields without it",
                        quoted(name)
                    )));
                }
                Fit::Suggestive | Fit::Trivial => {}
            }
        }
        Ok(Self(names.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|own| own == name)
    }

    /// Leaves these fields with the items at these places. A box without a place gets NaN.
    pub fn select(&self, fields: &mut Fields, places: &[Option<usize>]) {
        for name in self.0.iter() {
            let Some(items) = fields.get(name).and_then(Field::as_array) else { continue };
            let item = |place: &Option<usize>| place.and_then(|place| items.get(place)).cloned();
            let selected = places.iter().map(|place| item(place).unwrap_or(Field::Float(f64::NAN))).collect();
            fields.insert(name, Field::Array(selected));
        }
    }
}

/// Whether a field has an item for each box, in all entries that have both.
enum Fit {
    Not(Box<Entry>),
    /// There is never a second box to mistake for the first, or the items are the boxes as they were written.
    Trivial,
    Suggestive,
}

impl Fit {
    fn of(catalog: &Catalog, name: &str) -> Self {
        let is_written_box = |item: &Field| match item {
            Field::Array(values) => matches!(values.len(), 4 | 5),
            other => other.as_str().is_some_and(|object| object.contains("\"corners\"")),
        };
        let is_nested = |item: &Field| item.as_array().is_some() || item.as_str().is_some_and(|it| it.starts_with('{'));
        let mut fit = Self::Trivial;
        for entry in catalog.iter().filter(|entry| !entry.boxes().is_empty()) {
            match entry.field(name).map(|field| field.as_array().filter(|items| items.len() == entry.boxes().len())) {
                Some(None) => return Self::Not(entry.into()),
                Some(Some([first, _, ..])) if is_written_box(first) => {}
                // The column of labelled segments may have as many by chance.
                Some(Some([first, _, ..]))
                    if is_nested(first) && entry.labeled_segments().len() == entry.boxes().len() => {}
                Some(Some([_, _, ..])) => fit = Self::Suggestive,
                _ => {}
            }
        }
        fit
    }
}

/// Where each box that a hook has left was `before`. Boxes are known by their corners, or by their places if the hook
/// has moved some and kept their number.
pub(crate) fn earlier_places(before: &[LabeledBox], now: &[LabeledBox]) -> Vec<Option<usize>> {
    let mut unclaimed: Vec<usize> = (0..before.len()).collect();
    let mut place_of = |wanted: &LabeledBox| {
        let equal = unclaimed.iter().position(|&place| before[place] == *wanted);
        let found = equal.or_else(|| unclaimed.iter().position(|&place| before[place].corners == wanted.corners))?;
        Some(unclaimed.remove(found))
    };
    let places: Vec<Option<usize>> = now.iter().map(&mut place_of).collect();
    let keeps_order = places.iter().enumerate().all(|(own, place)| place.is_none_or(|place| place == own));
    if keeps_order && now.len() == before.len() { (0..now.len()).map(Some).collect() } else { places }
}
