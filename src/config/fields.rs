//! A numeric field as an array: its type and shape, which hold for the whole dataset, and one clip's values.

use crate::base::array::Array;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Field, Fields, listed, quoted};

pub(crate) struct CollatedField {
    pub name: String,
    /// A row of the tensor is a box, and not a clip.
    pub is_per_box: bool,
    /// Decided for the whole catalog, so that all batches have one type.
    precision: Precision,
    /// That of the first entry that has the field.
    shape: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Whole,
    Single,
    Double,
}

impl CollatedField {
    pub fn new(catalog: &Catalog, name: &str, is_per_box: bool) -> Result<Self> {
        let known = catalog.field_names();
        if !known.contains(&name) {
            return Err(no_such("field", name, &known));
        }
        let has_rows = |entry| !is_per_box || catalog.get(entry).is_some_and(|entry| !entry.boxes().is_empty());
        let first_row = |field: Field| if is_per_box { field.as_array()?.first().cloned() } else { Some(field) };
        let first = (0..catalog.len()).find_map(|entry| Some((entry, first_row(catalog.field(entry, name)?)?)));
        let shape = match first {
            Some((entry, field)) => field.numbers().ok_or_else(|| not_numeric(name).in_file(catalog.source(entry)))?.0,
            None => Vec::new(),
        };
        // Integers have no NaN for a gap.
        let is_whole = catalog.has_whole_numbers(name)
            && (0..catalog.len()).all(|entry| catalog.field(entry, name).is_some() || !has_rows(entry));
        let precision = match is_whole {
            true => Precision::Whole,
            false if needs_double(catalog, name, shape.iter().product::<i64>() as usize) => Precision::Double,
            false => Precision::Single,
        };
        Ok(Self { name: name.to_owned(), is_per_box, precision, shape })
    }

    /// For a clip with these fields and this many boxes. What it lacks is NaN.
    pub fn array(&self, fields: &Fields, boxes: usize) -> Result<Array> {
        let field = fields.get(&self.name);
        let is_given = |item: &&Field| !item.as_f64().is_some_and(f64::is_nan);
        let row = |place| if self.is_per_box { field?.as_array()?.get(place).filter(is_given) } else { field };
        let mut floats = Vec::new();
        let mut integers = Vec::new();
        for row in (0..if self.is_per_box { boxes } else { 1 }).map(row) {
            let Some(field) = row else {
                require!(
                    self.precision != Precision::Whole,
                    "a hook left a clip or a box without its {}, and a tensor of whole numbers has no NaN for that",
                    quoted(&self.name)
                );
                floats.resize(floats.len() + self.shape.iter().product::<i64>() as usize, f64::NAN);
                continue;
            };
            let (shape, numbers) = field.numbers().ok_or_else(|| not_numeric(&self.name))?;
            require!(
                shape == self.shape,
                "its field {} has the shape {shape:?}, but the first entry's has {:?}; pad it in a hook instead",
                quoted(&self.name),
                self.shape
            );
            if self.precision == Precision::Whole {
                push_integers(field, &mut integers);
                continue;
            }
            self.check_is_kept(field, &numbers)?;
            floats.extend(numbers);
        }
        let flat = match self.precision {
            Precision::Whole => Array::from_slice(&integers)?,
            Precision::Single => Array::from_slice(&floats.into_iter().map(|it| it as f32).collect::<Vec<_>>())?,
            Precision::Double => Array::from_slice(&floats)?,
        };
        let shape = self.is_per_box.then_some(boxes).into_iter().chain(self.shape.iter().map(|&len| len as usize));
        Ok(flat.reshaped(&shape.collect::<Vec<_>>()))
    }

    /// For a number that was not examined when the type was chosen, or an id that even `f64` rounds.
    fn check_is_kept(&self, field: &Field, numbers: &[f64]) -> Result<()> {
        let mut integers = Vec::new();
        push_integers(field, &mut integers);
        let keeps =
            |&number: &f64| self.precision == Precision::Double || is_near_in_single(number) || fits_single(number);
        let is_kept = numbers.iter().all(keeps) && integers.into_iter().all(|it| it as f64 as i128 == i128::from(it));
        require!(
            is_kept,
            "its field {} has a number that a tensor of floats would round; ClipInfo::field gives it exactly, and a \
             field is i64 if every entry has whole numbers there",
            quoted(&self.name)
        );
        Ok(())
    }
}

/// Looks at every entry, or at evenly spaced ones where arrays of this `width` would make that slow.
fn needs_double(catalog: &Catalog, name: &str, width: usize) -> bool {
    const NUMBERS_AT_LEAST: usize = 1 << 18;
    let step = catalog.len().saturating_mul(width).div_ceil(catalog.len().max(NUMBERS_AT_LEAST)).max(1);
    let arrays = (0..catalog.len()).step_by(step).filter_map(|entry| catalog.field(entry, name)?.numbers());
    !arrays.flat_map(|(_, numbers)| numbers).all(fits_single)
}

/// Whether `f32` keeps all the decimals that a number was written with. One of over 14 digits was computed and not
/// written, so its last ones mean nothing.
fn fits_single(number: f64) -> bool {
    let single = f64::from(number as f32);
    if single == number || number.is_nan() {
        return true;
    }
    let rounded = |value: f64, scale: f64| (value * scale).round() / scale;
    // Higher powers of ten are not exact.
    let powers_of_ten = std::iter::successors(Some(1.0), |scale| Some(scale * 10.0)).take(23);
    let mut scales = powers_of_ten.take_while(|scale| number.abs() * scale < 1e14);
    match scales.find(|&scale| rounded(number, scale) == number) {
        Some(scale) => rounded(single, scale) == number,
        None => is_near_in_single(number),
    }
}

fn is_near_in_single(number: f64) -> bool {
    (f64::from(number as f32) - number).abs() < 1e-3
}

/// Not by way of `f64`, which would round ids.
fn push_integers(field: &Field, integers: &mut Vec<i64>) {
    integers.extend(field.as_i64());
    for item in field.as_array().unwrap_or_default() {
        push_integers(item, integers);
    }
}

fn not_numeric(name: &str) -> Error {
    Error::argument(format!(
        "its field {} is not a number or an even array of numbers, so it cannot be collated; ClipInfo::field gives it",
        quoted(name)
    ))
}

/// For a name that was asked of a catalog, a batch or a sample, which has the `known` ones.
pub(crate) fn no_such(what: &str, name: &str, known: &[&str]) -> Error {
    Error::argument(match known {
        [] => format!("there is no {what} {}, nor any other", quoted(name)),
        _ => format!("there is no {what} {}, only {}", quoted(name), listed(known)),
    })
}
