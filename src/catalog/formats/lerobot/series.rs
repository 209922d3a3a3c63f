//! One feature's value in every row. Numbers of one shape and type take no more room than they have in the file.

use crate::catalog::field::Field;

pub(super) enum Series {
    Empty,
    Regular {
        shape: Vec<usize>,
        numbers: Numbers,
        rows: usize,
    },
    /// With text, nulls or arrays of different lengths.
    Irregular(Vec<Option<Field>>),
}

pub(super) enum Numbers {
    Bools(Vec<bool>),
    Integers(Vec<i64>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

impl Series {
    /// For a feature that the rows so far do not have.
    pub fn absent_in(rows: usize) -> Self {
        if rows == 0 { Self::Empty } else { Self::Irregular(vec![None; rows]) }
    }

    pub fn push(&mut self, value: Option<Field>) {
        if let Self::Empty = self {
            *self = value.as_ref().and_then(Self::shaped_like).unwrap_or(Self::Irregular(Vec::new()));
        }
        if let Self::Regular { shape, numbers, rows } = self {
            if value.as_ref().is_some_and(|value| numbers.push(value, shape)) {
                *rows += 1;
                return;
            }
            *self = Self::Irregular((0..*rows).map(|row| self.get(row)).collect());
        }
        if let Self::Irregular(values) = self {
            values.push(value);
        }
    }

    fn shaped_like(first: &Field) -> Option<Self> {
        let mut shape = Vec::new();
        let mut innermost = first;
        while let Field::Array(items) = innermost {
            shape.push(items.len());
            innermost = items.first()?;
        }
        let numbers = match innermost {
            Field::Bool(_) => Numbers::Bools(Vec::new()),
            Field::Integer(_) => Numbers::Integers(Vec::new()),
            Field::Float(_) => Numbers::Singles(Vec::new()),
            _ => return None,
        };
        Some(Self::Regular { shape, numbers, rows: 0 })
    }

    pub fn get(&self, row: usize) -> Option<Field> {
        match self {
            Self::Empty => None,
            Self::Regular { shape, numbers, .. } => Some(numbers.get(row, shape)),
            Self::Irregular(values) => values[row].clone(),
        }
    }

    /// Whether every row gives a tensor of one shape.
    pub fn is_regular(&self) -> bool {
        matches!(self, Self::Regular { .. })
    }

    pub fn is_whole(&self) -> bool {
        match self {
            Self::Irregular(values) => values.iter().flatten().all(Field::is_whole),
            _ => !matches!(self, Self::Regular { numbers: Numbers::Singles(_) | Numbers::Doubles(_), .. }),
        }
    }
}

impl Numbers {
    /// `false` if the value has another shape or type. Some of it may have been taken by then.
    fn push(&mut self, value: &Field, shape: &[usize]) -> bool {
        match (&mut *self, value, shape) {
            (_, Field::Array(items), [length, inner @ ..]) => {
                return items.len() == *length && items.iter().all(|item| self.push(item, inner));
            }
            (Self::Bools(all), &Field::Bool(truth), []) => all.push(truth),
            (Self::Integers(all), &Field::Integer(number), []) => all.push(number),
            (Self::Doubles(all), &Field::Float(number), []) => all.push(number),
            (Self::Singles(all), &Field::Float(number), [])
                if number.is_nan() || f64::from(number as f32) == number =>
            {
                all.push(number as f32);
            }
            (Self::Singles(all), &Field::Float(number), []) => {
                *self = Self::Doubles(all.iter().map(|&earlier| earlier.into()).chain([number]).collect());
            }
            _ => return false,
        }
        true
    }

    /// `position` counts values of this shape.
    fn get(&self, position: usize, shape: &[usize]) -> Field {
        match (self, shape) {
            (_, [length, inner @ ..]) => {
                Field::Array((0..*length).map(|at| self.get(position * length + at, inner)).collect())
            }
            (Self::Bools(all), []) => all[position].into(),
            (Self::Integers(all), []) => all[position].into(),
            (Self::Singles(all), []) => all[position].into(),
            (Self::Doubles(all), []) => all[position].into(),
        }
    }
}
