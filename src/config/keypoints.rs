//! Fields of points, which follow a clip's geometry.

use serde::{Deserialize, Serialize};

use super::names::check_has_field;
use crate::base::error::{Error, Result, require};
use crate::catalog::{Catalog, Field, quoted};
use crate::media::transform::Geometry;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Keypoints {
    pub field: String,
    /// For each point, the one that takes its place in a mirrored clip. It is empty if points have no sides.
    pub flip: Vec<usize>,
    /// They are shares of the picture's sides, and not pixels.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relative: bool,
}

/// x, y and visibility.
type Point = [f64; 3];

impl Keypoints {
    pub(super) fn check(&self, catalog: &Catalog) -> Result<()> {
        const ENTRIES_SEEN: usize = 64;
        let Self { field, flip, relative } = self;
        check_has_field(catalog, field)?;
        let name = quoted(field);
        let swaps_in_pairs = flip.iter().enumerate().all(|(own, &other)| flip.get(other) == Some(&own));
        require!(swaps_in_pairs, "the flip order of {name} must give each point its twin, or itself, but is {flip:?}");

        let mut coordinates = Vec::new();
        let given = (0..catalog.len()).filter_map(|entry| Some((entry, catalog.field(entry, field)?)));
        for (entry, points) in given.take(ENTRIES_SEEN) {
            let mut note =
                |points: &mut [Point]| coordinates.extend(points.iter().flat_map(|point| [point[0], point[1]]));
            self.changed(&points, &mut note).map_err(|error| error.in_file(catalog.source(entry)))?;
        }
        let are_shares = coordinates.iter().all(|value| value.abs() < 2.0);
        require!(
            *relative || !are_shares || coordinates.iter().all(|value| value.fract() == 0.0),
            "the keypoints of {name} all lie in the picture's first pixels: if they are shares of it, use relative_keypoints"
        );
        let outside = coordinates.iter().filter(|value| value.abs() >= 2.0).count();
        require!(
            !relative || outside <= coordinates.len() / 2,
            "the relative keypoints of {name} lie far outside the picture: if they are pixels, use keypoints"
        );
        Ok(())
    }

    /// With three numbers for each point.
    pub(super) fn arranged(&self, points: &Field) -> Result<Field> {
        self.changed(points, &mut |_| {})
    }

    /// In the clip's pixels. Those that it does not show have a visibility of 0.
    pub fn in_clip(&self, points: &Field, geometry: &Geometry, catalog: &Catalog, entry: usize) -> Result<Field> {
        require!(
            self.relative || !catalog.may_be_rescaled(entry),
            "its keypoints are in pixels of a size that the prepared folder has not kept: prepare it again"
        );
        let size = geometry.source_size();
        let drawn_at = catalog.original_size(entry).map_or(size, |[height, width]| [width, height]);
        let unit = [0, 1].map(|axis| size[axis] as f64 / if self.relative { 1.0 } else { drawn_at[axis] as f64 });
        self.changed(points, &mut |points| {
            for point in points.iter_mut().filter(|point| **point != [0.0; 3]) {
                let in_source = [point[0] * unit[0], point[1] * unit[1]];
                let [x, y] = geometry.point_to_clip(in_source);
                *point = [x, y, if geometry.shows(in_source) { point[2] } else { 0.0 }];
            }
            for (own, &twin) in self.flip.iter().enumerate().filter(|&(own, &twin)| own < twin && geometry.is_flipped())
            {
                points.swap(own, twin);
            }
        })
    }

    /// Changes each list of points, however deep it lies in arrays of frames or persons.
    fn changed(&self, field: &Field, change: &mut dyn FnMut(&mut [Point])) -> Result<Field> {
        let items = match field {
            Field::Array(items) => items,
            Field::Float(null) if null.is_nan() => return Ok(field.clone()),
            _ => return Err(self.malformed()),
        };
        let Some(mut points) = self.points_in(items) else {
            return items.iter().map(|item| self.changed(item, change)).collect::<Result<_>>().map(Field::Array);
        };
        if !self.flip.is_empty() && points.len() != self.flip.len() {
            return Err(self.malformed());
        }
        change(&mut points);
        Ok(Field::Array(points.iter().map(|point| Field::Array(point.map(Field::Float).into())).collect()))
    }

    /// They may lie end to end, as in COCO, if the flip order tells their number. One that is null becomes all zeros.
    fn points_in(&self, items: &[Field]) -> Option<Vec<Point>> {
        let point = |numbers: &[Field]| {
            let point = match numbers {
                [x, y] => [x.as_f64()?, y.as_f64()?, 1.0],
                [x, y, visibility] => [x.as_f64()?, y.as_f64()?, visibility.as_f64()?],
                _ => return None,
            };
            Some(if point.iter().all(|value| value.is_finite()) { point } else { [0.0; 3] })
        };
        let is_null = |item: &Field| item.as_f64().is_some_and(f64::is_nan);
        if items.iter().all(is_null) {
            return None;
        }
        if items.iter().all(|item| item.as_f64().is_some()) {
            return items.chunks(items.len().checked_div(self.flip.len())?.max(1)).map(point).collect();
        }
        items.iter().map(|item| if is_null(item) { Some([0.0; 3]) } else { point(item.as_array()?) }).collect()
    }

    fn malformed(&self) -> Error {
        let count = if self.flip.is_empty() { String::new() } else { format!("{} ", self.flip.len()) };
        Error::data(format!(
            "its keypoints {} are not lists of {count}points, each [x, y] or [x, y, visibility]",
            quoted(&self.field)
        ))
    }
}
