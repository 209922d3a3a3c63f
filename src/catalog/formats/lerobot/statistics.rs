//! A LeRobot dataset's statistics: those of the whole, or in v2.1 those of each episode, which are then aggregated.

use std::collections::BTreeMap;

use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::json;
use crate::catalog::message::at_line;
use crate::catalog::paths::Location;
use crate::catalog::store::StatisticsTable;
use crate::catalog::text::{numbered_lines, with_text};

/// By lerobot's names.
type OfFeature = BTreeMap<String, Vec<f64>>;

const MALFORMED: &str = "these are not the statistics that LeRobot writes: repair the file, or delete it";

/// Empty if the dataset has none.
pub(super) fn read(root: &Location, has_episode_statistics: bool) -> Result<StatisticsTable> {
    let or_none = |read: Result<StatisticsTable>| match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(StatisticsTable::new()),
        read => read,
    };
    let whole = |text: &str| parse(text).ok_or_else(|| Error::data(MALFORMED));
    let mut table = or_none(with_text(&root.join("meta/stats.json"), whole))?;
    if has_episode_statistics {
        // lerobot reads only these. Other tools add the other file, for its quantiles.
        for (feature, statistics) in or_none(with_text(&root.join("meta/episodes_stats.jsonl"), aggregated))? {
            table.entry(feature).or_default().extend(statistics);
        }
    }
    Ok(table)
}

/// Leaves out a statistic that is not all finite numbers.
fn parse(text: &str) -> Option<StatisticsTable> {
    let statistic = |(name, value): json::Member| {
        let (_, numbers) = json::field(value).numbers()?;
        (!numbers.is_empty() && numbers.iter().all(|number| number.is_finite())).then(|| (name.into_owned(), numbers))
    };
    let feature = |(name, statistics): json::Member| {
        Some((name.into_owned(), json::members(statistics)?.into_iter().filter_map(statistic).collect()))
    };
    Some(json::members(text)?.into_iter().filter_map(feature).collect())
}

fn aggregated(lines: &str) -> Result<StatisticsTable> {
    let mut total = StatisticsTable::new();
    for (line, text) in numbered_lines(lines) {
        let episode = json::members(text).and_then(|members| parse(json::member(&members, "stats")?));
        for (feature, statistics) in episode.ok_or_else(|| at_line(line, MALFORMED))? {
            let both = total.get(&feature).map(|earlier| joined(earlier, &statistics));
            total.insert(feature, both.unwrap_or(statistics));
        }
    }
    Ok(total)
}

/// As lerobot's `aggregate_feature_stats`, which widens the quantiles to hold those of all episodes.
fn joined(first: &OfFeature, second: &OfFeature) -> OfFeature {
    let pairs = |name: &str| -> Option<Vec<(f64, f64)>> {
        let (first, second) = first.get(name).zip(second.get(name)).filter(|(a, b)| a.len() == b.len())?;
        Some(first.iter().copied().zip(second.iter().copied()).collect())
    };
    let counts = pairs("count").map(|counts| counts[0]).filter(|(a, b)| a + b > 0.0);
    let shares = counts.map(|(a, b)| (a / (a + b), b / (a + b)));
    let statistic = |name: &str| -> Option<Vec<f64>> {
        let values = pairs(name)?.into_iter();
        let percent = name.strip_prefix('q').and_then(|digits| digits.parse::<u8>().ok());
        Some(match (name, percent) {
            ("count", _) => values.map(|(a, b)| a + b).collect(),
            ("min", _) | (_, Some(..=50)) => values.map(|(a, b)| a.min(b)).collect(),
            ("max", _) | (_, Some(_)) => values.map(|(a, b)| a.max(b)).collect(),
            ("mean", _) => shares.map(|(p, q)| values.map(|(a, b)| p * a + q * b).collect())?,
            ("std", _) => {
                let (p, q) = shares?;
                let gaps = pairs("mean")?.into_iter().map(|(a, b)| a - b);
                values.zip(gaps).map(|((a, b), gap)| (p * a * a + q * b * b + p * q * gap * gap).sqrt()).collect()
            }
            _ => return None,
        })
    };
    first.keys().filter_map(|name| Some((name.clone(), statistic(name)?))).collect()
}
