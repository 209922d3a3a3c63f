//! Turns a numeric field of each clip into a tensor.

use tch::Tensor;

use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Field, quoted};
use crate::loader::clip_info::ClipInfo;
use crate::loader::views::no_such;

pub(in crate::loader) struct CollatedField {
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
            let absence = no_such("field", name, &known);
            let advice = "a column that gives the label, such as `action` or `score`, is a field only if the label's column is named otherwise, or as \"\"";
            return Err(Error::argument(format!("{absence}; {advice}")));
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

    /// A clip that lacks the field gets NaN.
    pub fn stack(&self, clips: &[ClipInfo]) -> Result<Tensor> {
        let mut floats = Vec::new();
        let mut integers = Vec::new();
        let rows: Vec<_> = clips.iter().flat_map(|clip| self.rows_of(clip).map(move |row| (clip, row))).collect();
        for &(clip, row) in &rows {
            let Some(field) = row else {
                require!(
                    self.precision != Precision::Whole,
                    "a hook left a clip or a box without its {}, and a tensor of whole numbers has no NaN for that",
                    quoted(&self.name)
                );
                floats.resize(floats.len() + self.shape.iter().product::<i64>() as usize, f64::NAN);
                continue;
            };
            let (shape, numbers) = field.numbers().ok_or_else(|| not_numeric(&self.name).in_file(&clip.source))?;
            if shape != self.shape {
                let message = format!(
                    "its field {} has the shape {shape:?}, but the first entry's has {:?}; pad it in a hook instead",
                    quoted(&self.name),
                    self.shape
                );
                return Err(Error::argument(message).in_file(&clip.source));
            }
            if self.precision == Precision::Whole {
                push_integers(field, &mut integers);
                continue;
            }
            self.check_is_kept(field, &numbers).map_err(|error| error.in_file(&clip.source))?;
            floats.extend(numbers);
        }
        let flat = match self.precision {
            Precision::Whole => Tensor::f_from_slice(&integers)?,
            Precision::Single => Tensor::f_from_slice(&floats.into_iter().map(|it| it as f32).collect::<Vec<_>>())?,
            Precision::Double => Tensor::f_from_slice(&floats)?,
        };
        Ok(flat.f_view(&[&[rows.len() as i64], &self.shape[..]].concat()[..])?)
    }

    /// The clip's value, or that of each of its boxes.
    fn rows_of<'a>(&self, clip: &'a ClipInfo) -> impl Iterator<Item = Option<&'a Field>> {
        let field = clip.field(&self.name);
        let is_given = |item: &&Field| !item.as_f64().is_some_and(f64::is_nan);
        let row = move |place| if self.is_per_box { field?.as_array()?.get(place).filter(is_given) } else { field };
        (0..if self.is_per_box { clip.boxes.len() } else { 1 }).map(row)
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
