//! The values in an entry's columns.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::base::source::text_without_secrets;

/// A value from a column of a table: text, a number or an array. It serialises as that value.
///
/// ```
/// use tch_video::{Entry, Field};
///
/// let entry = Entry::new("a.mp4").with_field("caption", "A cup falls.").with_field("action", [0.5, -1.0]);
/// assert_eq!(entry.field("caption").and_then(Field::as_str), Some("A cup falls."));
/// assert_eq!(entry.field("action").unwrap().to_string(), "[0.5,-1.0]");
/// ```
#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Field {
    /// Text exactly as it was written. A JSON object is kept as its text too.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// Any other number. In an array, NaN stands for null.
    Float(f64),
    /// True or false, which count as 1 and 0 where a number is wanted.
    Bool(bool),
    /// Any values, which may be arrays themselves.
    Array(Vec<Field>),
}

impl Field {
    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if this is one.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            _ => self.as_i64().map(|number| number as f64),
        }
    }

    /// The number, if this is stored as a whole one.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number),
            Self::Bool(truth) => Some(truth.into()),
            _ => None,
        }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Field]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The value without the passwords, tokens and signatures of any URLs in it, for printing or storing.
    ///
    /// ```
    /// let origin = tch_video::Field::from("https://me:password@example.com/watch?v=7&token=1");
    /// assert_eq!(origin.without_secrets().as_str(), Some("https://example.com/watch?v=7"));
    /// ```
    #[must_use]
    pub fn without_secrets(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text_without_secrets(text).into_owned()),
            Self::Array(items) => Self::Array(items.iter().map(Self::without_secrets).collect()),
            number => number.clone(),
        }
    }

    /// The shape and the numbers of a tensor. `None` if there is text, or the arrays differ in length.
    pub(crate) fn numbers(&self) -> Option<(Vec<i64>, Vec<f64>)> {
        let arrays = std::iter::successors(self.as_array(), |items| items.first()?.as_array());
        let shape: Vec<i64> = arrays.map(|items| items.len() as i64).collect();
        let mut numbers = Vec::new();
        self.gather(&shape, &mut numbers)?;
        Some((shape, numbers))
    }

    /// Whether all its numbers are stored as whole ones.
    pub(crate) fn is_whole(&self) -> bool {
        match self {
            Self::Array(items) => items.iter().all(Self::is_whole),
            other => !matches!(other, Self::Float(_)),
        }
    }

    fn gather(&self, shape: &[i64], numbers: &mut Vec<f64>) -> Option<()> {
        let Some((&length, inner_shape)) = shape.split_first() else {
            numbers.push(self.as_f64()?);
            return Some(());
        };
        let items = self.as_array().filter(|items| items.len() as i64 == length)?;
        items.iter().try_for_each(|item| item.gather(inner_shape, numbers))
    }
}

/// Without the secrets of URLs.
impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.debug_tuple("Text").field(&text_without_secrets(text)).finish(),
            Self::Integer(number) => f.debug_tuple("Integer").field(number).finish(),
            Self::Float(number) => f.debug_tuple("Float").field(number).finish(),
            Self::Bool(truth) => f.debug_tuple("Bool").field(truth).finish(),
            Self::Array(items) => f.debug_tuple("Array").field(items).finish(),
        }
    }
}

/// Text as it is, and anything else as JSON.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            other => serde_json::to_string(other).map_err(|_| fmt::Error)?.fmt(f),
        }
    }
}

macro_rules! field_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Field {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

field_from!(Text: &str, &String, String);
field_from!(Integer: u8, i32, u32, i64);
field_from!(Float: f32, f64);
field_from!(Bool: bool);

/// A number that is too large to stay exact becomes text.
impl From<u64> for Field {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| Self::Text(value.to_string()), Self::Integer)
    }
}

impl From<usize> for Field {
    fn from(value: usize) -> Self {
        Self::from(value as u64)
    }
}

impl<T: Into<Field>> From<Vec<T>> for Field {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Field>, const N: usize> From<[T; N]> for Field {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

impl<T: Into<Field> + Clone> From<&[T]> for Field {
    fn from(items: &[T]) -> Self {
        items.to_vec().into()
    }
}

/// An entry's fields by name, in the order of their columns. They serialise as a map.
///
/// ```
/// let entry = tch_video::Entry::new("a.mp4").with_field("caption", "Rain.").with_field("fps", 25);
/// let names: Vec<&str> = entry.fields().iter().map(|(name, _)| name).collect();
/// assert_eq!(names, ["caption", "fps"]);
/// ```
#[derive(Clone, Default)]
pub struct Fields(pub(super) Vec<(Arc<str>, Field)>);

impl Fields {
    /// The field with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.iter().find(|&(own_name, _)| own_name == name).map(|(_, value)| value)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Field)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    /// The number of fields.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.retain(|(own_name, _)| **own_name != *name);
    }

    pub(crate) fn insert(&mut self, name: &str, value: Field) {
        match self.0.iter_mut().find(|(own_name, _)| **own_name == *name) {
            Some((_, earlier)) => *earlier = value,
            None => self.0.push((name.into(), value)),
        }
    }
}

/// The order does not matter.
impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(name, value)| other.get(name) == Some(value))
    }
}

impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
