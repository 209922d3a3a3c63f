//! Errors for a name that is not known, which list those that are.

use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, listed, quoted};

pub(super) fn check_has_field(catalog: &Catalog, name: &str) -> Result<()> {
    let known = catalog.field_names();
    if known.contains(&name) { Ok(()) } else { Err(no_such("field", name, &known)) }
}

/// For a name that was asked of a catalog, a batch or a sample, which has the `known` ones.
pub(crate) fn no_such(what: &str, name: &str, known: &[&str]) -> Error {
    Error::argument(match known {
        [] => format!("there is no {what} {}, nor any other", quoted(name)),
        _ => format!("there is no {what} {}, only {}", quoted(name), listed(known)),
    })
}

/// For a tensor that was asked of a batch or a sample. Its entries have the `fields`.
pub(crate) fn no_such_tensor(name: &str, known: &[&str], fields: &[&str]) -> Error {
    if !fields.contains(&name) {
        return no_such("tensor", name, known);
    }
    Error::argument(format!(
        "the field {} is no tensor here: name it in collate_fields and ask the first view, or read it from a clip's fields",
        quoted(name)
    ))
}
