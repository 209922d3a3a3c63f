//! Normalises a robot's states and actions by its dataset's own statistics.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::catalog::{Catalog, quoted};

/// What lerobot adds to a deviation, and takes for a range of 0.
const EPSILON: f32 = 1e-8;

/// How [`normalize_fields`](crate::engine::BuilderOf::normalize_fields) scales a field. These are lerobot's modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scaling {
    /// To a mean of 0 and a deviation of 1.
    MeanStd,
    /// The least value becomes -1, and the greatest 1.
    MinMax,
    /// The 1st percentile becomes -1, and the 99th 1.
    Quantiles,
    /// The 10th percentile becomes -1, and the 90th 1.
    Quantile10,
}

/// The two statistics of a field that a scaling goes by, for each of its numbers.
pub(super) struct Scaler<'a> {
    scaling: Scaling,
    statistics: [&'a [f64]; 2],
}

impl<'a> Scaler<'a> {
    pub fn new(scaling: Scaling, catalog: &'a Catalog, entry: usize, field: &str) -> Result<Self> {
        let names = match scaling {
            Scaling::MeanStd => ["mean", "std"],
            Scaling::MinMax => ["min", "max"],
            Scaling::Quantiles => ["q01", "q99"],
            Scaling::Quantile10 => ["q10", "q90"],
        };
        let is_sound = |values: &&[f64]| !values.is_empty() && values.iter().all(|value| value.is_finite());
        match names.map(|name| catalog.statistic(entry, field, name).filter(is_sound)) {
            [Some(first), Some(second)] if first.len() == second.len() => {
                Ok(Self { scaling, statistics: [first, second] })
            }
            _ => Err(Error::argument(format!(
                "normalize_fields needs a finite {} and {} of {}, and its dataset's statistics lack those: choose another \
                 scaling, or have lerobot compute them",
                names[0],
                names[1],
                quoted(field)
            ))
            .in_file(catalog.source(entry))),
        }
    }

    pub fn len(&self) -> usize {
        self.statistics[0].len()
    }

    /// The places of a window all have the same statistics.
    pub fn normalize(&self, numbers: &mut [f64]) {
        for (number, [low, spread]) in numbers.iter_mut().zip(self.lows_and_spreads().cycle()) {
            let above = *number as f32 - low;
            *number = f64::from(match self.scaling {
                Scaling::MeanStd => above / (spread + EPSILON),
                _ => 2.0 * above / spread - 1.0,
            });
        }
    }

    /// What a normalised value is multiplied by to undo that, and what is then added.
    pub fn scales_and_offsets(&self) -> (Vec<f32>, Vec<f32>) {
        let inverse = |[low, spread]: [f32; 2]| match self.scaling {
            Scaling::MeanStd => (spread, low),
            _ => (spread / 2.0, low + spread / 2.0),
        };
        self.lows_and_spreads().map(inverse).unzip()
    }

    fn lows_and_spreads(&self) -> impl Iterator<Item = [f32; 2]> + Clone {
        let [first, second] = self.statistics.map(|values| values.iter().map(|&value| value as f32));
        first.zip(second).map(|(first, second)| match self.scaling {
            Scaling::MeanStd => [first, second],
            _ if first == second => [first, EPSILON],
            _ => [first, second - first],
        })
    }
}
