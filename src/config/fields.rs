//! A numeric field as an array: its type and shape, which hold for the whole dataset, and one clip's values.

use super::keypoints::Keypoints;
use super::names::check_has_field;
use super::scaling::{Scaler, Scaling};
use crate::base::array::{Array, Scalar};
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Field, Fields, quoted};

pub(crate) struct CollatedField {
    pub name: String,
    pub rows: FieldRows,
    pub has_keypoints: bool,
    /// Decided for the whole catalog, so that all batches have one type.
    precision: Precision,
    /// Of one row: that of the first entry that has the field, or one that holds those of all robots.
    shape: Vec<usize>,
    /// Robots differ in it, or some lack it.
    is_padded: bool,
    /// With the number of last dimensions that the statistics are for.
    scaling: Option<(Scaling, usize)>,
}

/// What a clip's array has a row for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FieldRows {
    /// It is one row, without a dimension for that.
    Clip,
    Boxes,
    Frames,
}

/// One clip's fields.
#[derive(Clone, Copy)]
pub(crate) struct ClipFields<'a> {
    pub catalog: &'a Catalog,
    pub entry: usize,
    pub fields: &'a Fields,
    pub boxes: usize,
    pub frames: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Whole,
    Single,
    Double,
}

impl CollatedField {
    pub(super) fn new(
        catalog: &Catalog,
        name: &str,
        rows: FieldRows,
        keypoints: Option<&Keypoints>,
        scaling: Option<Scaling>,
    ) -> Result<Self> {
        check_has_field(catalog, name)?;
        let example = |entry: usize| {
            let field = catalog.field(entry, name)?;
            let field = keypoints.and_then(|it| it.arranged(&field).ok()).unwrap_or(field);
            let row = if rows == FieldRows::Clip { &field } else { field.as_array()?.iter().find(is_given)? };
            Some(numbers_of(row, name).map(|(shape, _)| (entry, shape)).map_err(|it| it.in_file(catalog.source(entry))))
        };
        let robots = catalog.first_entry_of_each_robot();
        let mut examples = robots.iter().copied().filter_map(example).collect::<Result<Vec<_>>>()?;
        let is_padded =
            !examples.is_empty() && (examples.len() < robots.len() || examples.iter().any(|it| it.1 != examples[0].1));
        if examples.is_empty() {
            examples.extend((0..catalog.len()).find_map(example).transpose()?);
        }
        let shape = common_shape(&examples, name)?;

        let has_rows =
            |entry| rows != FieldRows::Boxes || catalog.get(entry).is_some_and(|entry| !entry.boxes().is_empty());
        // Integers have no NaN for a gap.
        let has_no_gaps = || (0..catalog.len()).all(|entry| catalog.field(entry, name).is_some() || !has_rows(entry));
        let precision = if keypoints.is_some() || scaling.is_some() {
            Precision::Single
        } else if catalog.has_whole_numbers(name) && (is_padded || has_no_gaps()) {
            Precision::Whole
        } else if needs_double(catalog, name, shape.iter().product()) {
            Precision::Double
        } else {
            Precision::Single
        };
        let scaling = scaling.map(|it| scaled_dimensions(it, catalog, name, &examples).map(|count| (it, count)));
        let has_keypoints = keypoints.is_some();
        Ok(Self {
            name: name.to_owned(),
            rows,
            has_keypoints,
            precision,
            shape,
            is_padded,
            scaling: scaling.transpose()?,
        })
    }

    pub fn shape_in(&self, clip: ClipFields) -> Vec<usize> {
        self.row_count(clip).into_iter().chain(self.shape.iter().copied()).collect()
    }

    pub fn array(&self, clip: ClipFields) -> Result<Array> {
        let gap = match self.is_padded || self.has_keypoints {
            // Places that a window lacks are padding too.
            true => f64::from(self.name.ends_with("_is_pad")),
            false => f64::NAN,
        };
        let mut floats = Vec::new();
        let mut integers = Vec::new();
        for row in self.rows_in(clip) {
            let (shape, mut numbers) = row.map_or(Ok(Default::default()), |row| numbers_of(row, &self.name))?;
            self.check_shape(row.map(|_| &shape[..]))?;
            if self.precision == Precision::Whole {
                let mut own = Vec::new();
                row.iter().for_each(|row| push_integers(row, &mut own));
                push_padded(&own, &shape, &self.shape, gap as i64, &mut integers);
                continue;
            }
            match (row, self.scaling) {
                (Some(_), Some((scaling, _))) => {
                    Scaler::new(scaling, clip.catalog, clip.entry, &self.name)?.normalize(&mut numbers);
                }
                (Some(row), None) if !self.has_keypoints => self.check_is_kept(row, &numbers)?,
                _ => {}
            }
            push_padded(&numbers, &shape, &self.shape, gap, &mut floats);
        }
        let flat = match self.precision {
            Precision::Whole => Array::from_slice(&integers)?,
            Precision::Single => Array::from_slice(&floats.into_iter().map(|it| it as f32).collect::<Vec<_>>())?,
            Precision::Double => Array::from_slice(&floats)?,
        };
        Ok(flat.reshaped(&self.shape_in(clip)))
    }

    /// True where [`array`](Self::array) has a value of the clip's own.
    pub fn mask(&self, clip: ClipFields) -> Result<Array> {
        let mut mask = Vec::new();
        for row in self.rows_in(clip) {
            let own =
                row.and_then(|row| numbers_of(row, &self.name).ok()).filter(|(shape, _)| fits(shape, &self.shape));
            let (shape, numbers) = own.unwrap_or_default();
            push_padded(
                &numbers.iter().map(|it| !it.is_nan()).collect::<Vec<_>>(),
                &shape,
                &self.shape,
                false,
                &mut mask,
            );
        }
        Ok(Array::from_slice(&mask)?.reshaped(&self.shape_in(clip)))
    }

    /// The scale and the offset that undo its normalisation, if it has one. They are 0 on padding.
    pub fn inverse(&self, catalog: &Catalog, entry: usize) -> Result<Option<[Array; 2]>> {
        let Some((scaling, dimensions)) = self.scaling else { return Ok(None) };
        let last = |shape: &[usize]| shape[shape.len().saturating_sub(dimensions)..].to_vec();
        let mut own_shape = Vec::new();
        let mut values = Default::default();
        if let Some(field) = catalog.field(entry, &self.name) {
            own_shape = last(&numbers_of(&field, &self.name)?.0);
            values = Scaler::new(scaling, catalog, entry, &self.name)?.scales_and_offsets();
        }
        let shape = last(&self.shape);
        let array = |values: Vec<f32>| {
            let mut padded = Vec::new();
            push_padded(&values, &own_shape, &shape, 0.0, &mut padded);
            Array::from_slice(&padded).map(|array| array.reshaped(&shape))
        };
        Ok(Some([array(values.0)?, array(values.1)?]))
    }

    fn row_count(&self, clip: ClipFields) -> Option<usize> {
        match self.rows {
            FieldRows::Clip => None,
            FieldRows::Boxes => Some(clip.boxes),
            FieldRows::Frames => Some(clip.frames),
        }
    }

    fn rows_in<'a>(&self, clip: ClipFields<'a>) -> impl Iterator<Item = Option<&'a Field>> + use<'a> {
        let field = clip.fields.get(&self.name);
        let count = self.row_count(clip);
        let row = move |place| if count.is_some() { field?.as_array()?.get(place).filter(is_given) } else { field };
        (0..count.unwrap_or(1)).map(row)
    }

    /// `None` for a row that is missing.
    fn check_shape(&self, shape: Option<&[usize]>) -> Result<()> {
        let name = || quoted(&self.name);
        let Some(shape) = shape else {
            require!(
                self.precision != Precision::Whole || self.is_padded,
                "a hook left a clip or a box without its {}, and a tensor of whole numbers has no NaN for that",
                name()
            );
            return Ok(());
        };
        require!(
            shape == self.shape || self.is_padded && fits(shape, &self.shape),
            "its field {} has the shape {shape:?}, but the first entry's has {:?}; insert it in a hook instead, which \
             pads its first dimension",
            name(),
            self.shape
        );
        Ok(())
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

/// An empty array stands for a frame or a box without annotation, as null does.
fn is_given(item: &&Field) -> bool {
    !item.as_f64().is_some_and(f64::is_nan) && item.as_array().is_none_or(|items| !items.is_empty())
}

fn numbers_of(field: &Field, name: &str) -> Result<(Vec<usize>, Vec<f64>)> {
    let (shape, numbers) = field.numbers().ok_or_else(|| not_numeric(name))?;
    Ok((shape.into_iter().map(|len| len as usize).collect(), numbers))
}

fn fits(shape: &[usize], room: &[usize]) -> bool {
    shape.len() == room.len() && shape.iter().zip(room).all(|(own, most)| own <= most)
}

/// The least that holds those of all these entries.
fn common_shape(examples: &[(usize, Vec<usize>)], name: &str) -> Result<Vec<usize>> {
    let mut common = examples.first().map(|(_, shape)| shape.clone()).unwrap_or_default();
    for (_, shape) in examples {
        require!(
            shape.len() == common.len(),
            "the field {} has the shape {common:?} for one robot and {shape:?} for another, and only lengths are \
             padded: give both a window in delta_timestamps, or leave it out of collate_fields",
            quoted(name)
        );
        common.iter_mut().zip(shape).for_each(|(most, &own)| *most = own.max(*most));
    }
    Ok(common)
}

/// How many of a field's last dimensions its statistics are for. Any before those are a window's.
fn scaled_dimensions(
    scaling: Scaling,
    catalog: &Catalog,
    name: &str,
    examples: &[(usize, Vec<usize>)],
) -> Result<usize> {
    examples.iter().try_fold(0, |most, (entry, shape)| {
        let len = Scaler::new(scaling, catalog, *entry, name)?.len();
        let count = (0..=shape.len()).find(|count| shape[shape.len() - count..].iter().product::<usize>() == len);
        let message =
            || format!("its field {} has the shape {shape:?}, but statistics for {len} numbers", quoted(name));
        Ok(count.ok_or_else(|| Error::data(message()).in_file(catalog.source(*entry)))?.max(most))
    })
}

/// Appends values of `own_shape`, or none, with `gap` up to `shape`.
fn push_padded<S: Scalar>(values: &[S], own_shape: &[usize], shape: &[usize], gap: S, padded: &mut Vec<S>) {
    let end = padded.len() + shape.iter().product::<usize>();
    if shape.len() <= 1 || own_shape == shape {
        padded.extend(values);
    } else if !values.is_empty() {
        for item in values.chunks(values.len() / own_shape[0]) {
            push_padded(item, &own_shape[1..], &shape[1..], gap, padded);
        }
    }
    padded.resize(end, gap);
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
