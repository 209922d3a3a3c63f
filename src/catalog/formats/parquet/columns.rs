//! A Parquet schema as a flat list of columns.
//!
//! Each leaf is a column. Structs add to its name, as in `meta.width`, and lists make its values arrays.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as PhysicalType};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub meaning: Meaning,
    /// The leaf's position in the file.
    pub(super) leaf: usize,
    /// For each list around the values, outermost first, the definition level from which it has an element.
    pub(super) list_levels: Vec<i16>,
}

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    Number,
    Unsigned,
    /// A 32-bit float.
    Single,
    /// A 32-bit float, to be read as the shortest decimal that gives it: 100.1, and not 100.09999847.
    SingleAsWritten,
    Half,
    /// A count of parts, of which this many make one: a decimal, or a time of day in seconds.
    Fraction(f64),
    /// A count of parts, of which this many make a second.
    Duration(f64),
    /// A count of parts of a second since 1970, of which this many make one.
    Instant(i64),
    Date,
    Text,
    Uuid,
    Bytes,
}

impl Column {
    pub fn is_list(&self) -> bool {
        !self.list_levels.is_empty()
    }
}

pub(super) fn of_schema(schema: &SchemaDescriptor) -> Vec<Column> {
    let mut paths = Vec::new();
    for field in schema.root_schema().get_fields() {
        collect(field, LeafPath::default(), Naming::Own, &mut paths);
    }
    let column = |(leaf, (path, descriptor)): (usize, (LeafPath, &ColumnDescriptor))| Column {
        name: path.names.join("."),
        meaning: meaning_of(descriptor),
        leaf,
        list_levels: path.list_levels,
    };
    paths.into_iter().zip(schema.columns().iter().map(AsRef::as_ref)).enumerate().map(column).collect()
}

#[derive(Clone, Default)]
struct LeafPath<'a> {
    names: Vec<&'a str>,
    definition_level: i16,
    list_levels: Vec<i16>,
}

/// The format wraps a list's elements in two nodes whose names say nothing, such as `list` and `element`.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Own,
    Wrapper,
    Element,
}

fn collect<'a>(node: &'a Type, mut path: LeafPath<'a>, naming: Naming, paths: &mut Vec<LeafPath<'a>>) {
    let info = node.get_basic_info();
    let repetition = if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED };
    path.definition_level += i16::from(repetition != Repetition::REQUIRED);
    if repetition == Repetition::REPEATED {
        path.list_levels.push(path.definition_level);
    }
    if naming == Naming::Own {
        path.names.push(node.name());
    }
    if node.is_primitive() {
        paths.push(path);
        return;
    }
    let children = node.get_fields();
    let naming_of_children = match info.converted_type() {
        ConvertedType::LIST | ConvertedType::MAP => Naming::Wrapper,
        _ if naming == Naming::Wrapper && children.len() == 1 => Naming::Element,
        _ => Naming::Own,
    };
    for child in children {
        collect(child, path.clone(), naming_of_children, paths);
    }
}

/// Old writers state only the converted type, and some logical types have none.
fn meaning_of(column: &ColumnDescriptor) -> Meaning {
    use ConvertedType::*;
    let in_a_second = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => 1_000,
        TimeUnit::MICROS => 1_000_000,
        TimeUnit::NANOS => 1_000_000_000_i64,
    };
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(time)), ..) => Meaning::Instant(in_a_second(&time.unit)),
        (Some(LogicalType::Time(time)), ..) => Meaning::Fraction(in_a_second(&time.unit) as f64),
        (Some(LogicalType::Float16), ..) => Meaning::Half,
        (Some(LogicalType::Uuid), ..) => Meaning::Uuid,
        (_, UTF8 | ENUM | JSON, _) => Meaning::Text,
        (_, UINT_8 | UINT_16 | UINT_32 | UINT_64, _) => Meaning::Unsigned,
        (_, DECIMAL, _) => Meaning::Fraction(10_f64.powi(column.type_scale())),
        (_, DATE, _) => Meaning::Date,
        (_, TIME_MILLIS, _) => Meaning::Fraction(1e3),
        (_, TIME_MICROS, _) => Meaning::Fraction(1e6),
        (_, TIMESTAMP_MILLIS, _) => Meaning::Instant(1_000),
        (_, TIMESTAMP_MICROS, _) | (.., PhysicalType::INT96) => Meaning::Instant(1_000_000),
        (.., PhysicalType::FLOAT) => Meaning::Single,
        (.., PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY) => Meaning::Bytes,
        _ => Meaning::Number,
    }
}
