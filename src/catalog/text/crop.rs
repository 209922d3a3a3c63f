//! An entry's own crop as four numbers in a cell. Tools write them in many orders, so the user states it.

use serde::Deserialize;

use super::cells;
use crate::catalog::message::{listed, quoted};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { column = 'crop', order = ['x', 'y', 'width', 'height'] }")]
pub(crate) struct CropColumn {
    pub column: String,
    /// What each number is.
    pub order: [String; 4],
}

/// Where a cell has the numbers for one axis.
struct AxisPlaces {
    start: usize,
    end: usize,
    is_end_a_length: bool,
}

impl CropColumn {
    pub fn check(&self) -> Result<(), String> {
        self.places().map(drop)
    }

    /// The left, top, right and bottom edge. An empty cell has none.
    pub fn edges(&self, cell: &str) -> Result<Option<[usize; 4]>, String> {
        let inside = cell.trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
        let parts = inside.split([',', ';', ':', ' ', '\t', '\n']).filter(|part| !part.is_empty());
        let pixels = |part| cells::number(part).filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as u32);
        let numbers: Vec<u32> = match parts.map(pixels).collect::<Option<Vec<_>>>() {
            Some(numbers) if numbers.is_empty() => return Ok(None),
            // Zeros and ones alone are shares of the picture.
            Some(numbers) if numbers.len() == 4 && numbers.iter().any(|&number| number > 1) => numbers,
            _ => return Err(format!("the crop {} is not four whole numbers of pixels", quoted(cell))),
        };
        let [(left, right), (top, bottom)] = self.places()?.map(|places| {
            let [start, end] = [places.start, places.end].map(|place| numbers[place] as usize);
            (start, if places.is_end_a_length { start + end } else { end })
        });
        Ok(Some([left, top, right, bottom]))
    }

    fn places(&self) -> Result<[AxisPlaces; 2], String> {
        let place = |word: &str| self.order.iter().position(|given| given == word);
        let axis = |starts: [&str; 2], edge, length| {
            let start = starts.into_iter().find_map(place)?;
            Some(AxisPlaces { start, end: place(edge).or(place(length))?, is_end_a_length: place(edge).is_none() })
        };
        let axes = axis(["left", "x"], "right", "width").zip(axis(["top", "y"], "bottom", "height"));
        axes.map(Into::into).ok_or_else(|| {
            format!(
                "the order of a crop's numbers needs `left` or `x`, `top` or `y`, `right` or `width`, and `bottom` or \
                 `height`, but it is {}",
                listed(&self.order)
            )
        })
    }
}
