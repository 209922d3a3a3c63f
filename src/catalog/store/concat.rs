//! Joins catalogs. Their rows are shared and not copied; only their labels are numbered anew.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Arc;

use super::catalog::Catalog;
use super::classes::{ClassLookup, Classes};
use super::part::Part;
use crate::base::error::{Error, Result, require};
use crate::catalog::label::LabelKind;
use crate::catalog::message::quoted;

impl Catalog {
    /// The entries of several catalogs, one after another. [`Entry::origin`](crate::Entry::origin) tells whose each is.
    ///
    /// Classes are joined by name, as [`with_classes`](Self::with_classes) matches them. The first catalog keeps its ids,
    /// and new names follow. Splits with one name become one split. The loader settings are the first catalog's.
    ///
    /// ```
    /// use tch_video::{Catalog, Entry, Label};
    ///
    /// let one_of = |path, class| Catalog::from_entries([Entry::new(path).with_label(Label::Class(0))])?.with_classes([class]);
    /// let both = Catalog::concat([one_of("a.mp4", "fight")?, one_of("b.mp4", "jump")?])?;
    /// assert_eq!(both.classes(), ["fight", "jump"]);
    /// let jump = both.get(1).unwrap();
    /// assert_eq!((jump.label(), jump.origin()), (&Label::Class(1), 1));
    /// # Ok::<(), tch_video::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no catalog, one has scores and another classes, or one's classes are only numbers and another's are
    /// not those very classes. Splits and selections of one catalog can always be joined.
    pub fn concat(catalogs: impl IntoIterator<Item = impl Borrow<Catalog>>) -> Result<Self> {
        let catalogs: Vec<Self> = catalogs.into_iter().map(|catalog| catalog.borrow().clone()).collect();
        Self::joined(&catalogs, |first, second| Arc::ptr_eq(&catalogs[first].classes, &catalogs[second].classes))
    }

    /// `are_one_dataset` tells whether a number stands for one class in two of the catalogs.
    pub(crate) fn joined(catalogs: &[Self], are_one_dataset: impl Fn(usize, usize) -> bool) -> Result<Self> {
        require!(!catalogs.is_empty(), "there is no catalog to join");
        let label_kind = joined_kind(catalogs)?;
        let (classes, new_ids) = joined_classes(catalogs, are_one_dataset)?;

        let mut parts: Vec<Part> = Vec::new();
        let mut selection = Vec::new();
        for (origin, catalog) in catalogs.iter().enumerate() {
            let first_row = parts.last().map_or(0, Part::end);
            parts.extend(catalog.parts.iter().map(|part| Part {
                label_kind: if part.label_kind == LabelKind::Class { label_kind } else { part.label_kind },
                start: first_row + part.start,
                origin: Some(origin),
                ..part.renumbered(&new_ids[origin])
            }));
            require!(
                parts.iter().all(|part| part.end() <= u32::MAX as usize),
                "the catalogs have too many rows to join"
            );
            selection.extend(catalog.located().map(|(part, row)| (first_row + part.start + row) as u32));
        }
        Ok(Self {
            parts: parts.into(),
            classes: Arc::new(classes),
            selection: Some(selection.into()),
            label_kind,
            origin_count: catalogs.len(),
            loader_tables: catalogs[0].loader_tables.clone(),
            taken_split: catalogs[0].taken_split.clone(),
        })
    }
}

/// Single classes become lists of one where another catalog has lists.
fn joined_kind(catalogs: &[Catalog]) -> Result<LabelKind> {
    let first_with = |kind| catalogs.iter().position(|catalog| catalog.label_kind == kind);
    match (first_with(LabelKind::Score), first_with(LabelKind::Classes), first_with(LabelKind::Class)) {
        (Some(scores), Some(classes), _) | (Some(scores), _, Some(classes)) => Err(Error::argument(format!(
            "catalog {scores} has scores and catalog {classes} has classes, which cannot be joined: \
             read one of them with \"\" as its label column, which keeps that column as a field"
        ))),
        (Some(_), ..) => Ok(LabelKind::Score),
        (_, Some(_), _) => Ok(LabelKind::Classes),
        (.., Some(_)) => Ok(LabelKind::Class),
        _ => Ok(LabelKind::None),
    }
}

/// The classes of all, and for each catalog the new id of each of its own.
fn joined_classes(
    catalogs: &[Catalog],
    are_one_dataset: impl Fn(usize, usize) -> bool,
) -> Result<(Classes, Vec<Vec<usize>>)> {
    let mut with_classes = (0..catalogs.len()).filter(|&origin| !catalogs[origin].classes().is_empty());
    let numbered = with_classes.clone().find(|&origin| catalogs[origin].classes.is_numbered);
    if let Some(numbered) = numbered
        && let Some(other) = with_classes.find(|&other| !are_one_dataset(numbered, other))
    {
        return Err(Error::argument(format!(
            "catalog {numbered} has only numbers for classes, so nothing tells which of them catalog {other} has too: \
             give each its names with `with_classes`, or as `classes` in datasets.toml"
        )));
    }
    let mut names = Vec::new();
    let new_ids = catalogs.iter().map(|catalog| add_names(&mut names, catalog.classes())).collect::<Result<_>>()?;
    Ok((Classes { names: names.into(), is_numbered: numbered.is_some() }, new_ids))
}

/// Adds the names that are new, and gives the id of each. Two classes of one catalog stay two, however alike they are.
pub(crate) fn add_names(joined: &mut Vec<String>, names: &[String]) -> Result<Vec<usize>> {
    if joined.starts_with(names) {
        return Ok((0..names.len()).collect());
    }
    let lookup = ClassLookup::new(joined);
    let earlier: HashSet<String> = joined.iter().cloned().collect();
    let mut taken = HashSet::new();
    for name in names.iter().filter(|name| earlier.contains(*name)) {
        let is_single = lookup.find(name, false).is_some_and(|id| taken.insert(id));
        require!(is_single, "two classes of one catalog are named {}, so they cannot be joined by name", quoted(name));
    }
    let id_of = |name: &String| {
        lookup.find(name, false).filter(|&id| earlier.contains(name) || taken.insert(id)).unwrap_or_else(|| {
            joined.push(name.clone());
            joined.len() - 1
        })
    };
    Ok(names.iter().map(id_of).collect())
}
