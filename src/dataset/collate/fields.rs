//! Turns a numeric field of each clip into a tensor.

use tch::Tensor;

use crate::catalog::{Catalog, Field, quoted};
use crate::dataset::clip_info::ClipInfo;
use crate::dataset::views::no_such;
use crate::error::{Error, Result};

pub(in crate::dataset) struct CollatedField {
    pub name: String,
    /// Decided for the whole catalog, so that all batches have one type.
    is_whole: bool,
    /// That of the first entry that has the field.
    shape: Vec<i64>,
}

impl CollatedField {
    pub fn new(catalog: &Catalog, name: &str) -> Result<Self> {
        let known = catalog.field_names();
        if !known.contains(&name) {
            let absence = no_such("field", name, &known);
            let advice = "a column that gives the label, such as `action` or `score`, is a field only if the label's column is named otherwise, or as \"\"";
            return Err(Error::argument(format!("{absence}; {advice}")));
        }
        let first = (0..catalog.len()).find_map(|entry| Some((entry, catalog.field(entry, name)?)));
        let shape = match first {
            Some((entry, field)) => field.numbers().ok_or_else(|| not_numeric(name).in_file(catalog.source(entry)))?.0,
            None => Vec::new(),
        };
        // Integers have no NaN for a gap.
        let is_whole =
            catalog.has_whole_numbers(name) && (0..catalog.len()).all(|entry| catalog.field(entry, name).is_some());
        Ok(Self { name: name.to_owned(), is_whole, shape })
    }

    /// A clip that lacks the field gets NaN.
    pub fn stack(&self, clips: &[ClipInfo]) -> Result<Tensor> {
        let mut floats = Vec::new();
        let mut integers = Vec::new();
        for clip in clips {
            let Some(field) = clip.field(&self.name) else {
                floats.resize(floats.len() + self.shape.iter().product::<i64>() as usize, f32::NAN);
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
            match self.is_whole {
                true => push_integers(field, &mut integers),
                false => floats.extend(numbers.into_iter().map(|number| number as f32)),
            }
        }
        let flat = match self.is_whole {
            true => Tensor::f_from_slice(&integers)?,
            false => Tensor::f_from_slice(&floats)?,
        };
        Ok(flat.f_view(&[&[clips.len() as i64], &self.shape[..]].concat()[..])?)
    }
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
