//! The fields of a LeRobot dataset's rows. A window is put together from its episode's rows when it is asked for.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::series::Series;
use crate::catalog::field::Field;
use crate::catalog::message::{listed, quoted};
use crate::catalog::store::ComputedFields;
use crate::error::{Result, require};

/// By a feature's name, how many rows from the current one each place of its window lies.
pub(super) type Windows = BTreeMap<String, Vec<i64>>;

/// `features` are the names that may have a window.
pub(super) fn windows(delta_timestamps: &BTreeMap<String, Vec<f64>>, features: &[&str], fps: f64) -> Result<Windows> {
    /// LeRobot's `tolerance_s`.
    const TOLERANCE_SECONDS: f64 = 1e-4;
    const MOST_PLACES: usize = 10_000;
    let mut windows = Windows::new();
    for (name, offsets) in delta_timestamps {
        let key = quoted(name);
        require!(
            features.contains(&name.as_str()),
            "`delta_timestamps` has {key}, but the features are {}",
            listed(features)
        );
        require!(
            (1..=MOST_PLACES).contains(&offsets.len()),
            "`delta_timestamps` needs 1 to {MOST_PLACES} times for {key}"
        );
        let mut steps = Vec::new();
        for offset in offsets {
            let step = (offset * fps).round();
            require!(
                (step / fps - offset).abs() <= TOLERANCE_SECONDS,
                "`delta_timestamps` has {offset} s for {key}, which is no multiple of 1/{fps} s, the time between rows"
            );
            steps.push(step as i64);
        }
        windows.insert(name.clone(), steps);
    }
    Ok(windows)
}

enum FieldRule {
    Value(usize),
    Window(usize, Vec<i64>),
    IsPad(Vec<i64>),
    Task,
}

/// The rows of all episodes.
#[derive(Default)]
pub(super) struct EpisodeRows {
    pub features: Vec<(String, Series)>,
    /// Where each episode ends.
    pub ends: Vec<usize>,
    /// Each row's `task_index`.
    pub task_of_row: Vec<u32>,
    pub tasks: HashMap<u64, String>,
}

pub(super) struct EpisodeFields {
    rows: EpisodeRows,
    names: Vec<String>,
    rules: HashMap<String, FieldRule>,
}

impl EpisodeFields {
    /// Has only the fields that `keeps` wants.
    pub fn new(rows: EpisodeRows, windows: &Windows, keeps: impl Fn(&str) -> bool) -> Self {
        let mut rules = Vec::new();
        for (feature, (name, _)) in rows.features.iter().enumerate() {
            let window = windows.get(name).map(|steps| FieldRule::Window(feature, steps.clone()));
            rules.push((name.clone(), window.unwrap_or(FieldRule::Value(feature))));
        }
        // As in LeRobot's reader, this hides a feature of that name.
        rules.retain(|(name, _)| name != "task");
        rules.push(("task".to_owned(), FieldRule::Task));
        rules.retain(|(name, _)| keeps(name) || windows.contains_key(name));
        rules.extend(windows.iter().map(|(name, steps)| (format!("{name}_is_pad"), FieldRule::IsPad(steps.clone()))));
        Self { rows, names: rules.iter().map(|(name, _)| name.clone()).collect(), rules: rules.into_iter().collect() }
    }

    /// The fields that can be stacked into a tensor.
    pub fn numeric_names(&self) -> Vec<String> {
        let is_numeric = |name: &&String| match self.rules[*name] {
            FieldRule::Value(feature) | FieldRule::Window(feature, _) => self.series(feature).is_regular(),
            FieldRule::IsPad(_) => true,
            FieldRule::Task => false,
        };
        self.names.iter().filter(is_numeric).cloned().collect()
    }

    fn series(&self, feature: usize) -> &Series {
        &self.rows.features[feature].1
    }

    fn episode_of(&self, row: usize) -> Range<usize> {
        let ends = &self.rows.ends;
        let episode = ends.partition_point(|&end| end <= row);
        episode.checked_sub(1).map_or(0, |previous| ends[previous])..ends[episode]
    }

    /// For each place of a window its row, and whether that stands in for one outside the episode.
    fn window<'a>(&self, row: usize, steps: &'a [i64]) -> impl Iterator<Item = (usize, bool)> + use<'a> {
        let episode = self.episode_of(row);
        steps.iter().map(move |&step| {
            let wanted = (row as i64).saturating_add(step);
            let nearest = wanted.clamp(episode.start as i64, episode.end as i64 - 1);
            (nearest as usize, nearest != wanted)
        })
    }
}

impl ComputedFields for EpisodeFields {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn get(&self, row: usize, name: &str) -> Option<Field> {
        match self.rules.get(name)? {
            FieldRule::Value(feature) => self.series(*feature).get(row),
            FieldRule::Window(feature, steps) => {
                let value = |(row, _)| self.series(*feature).get(row).unwrap_or(Field::Float(f64::NAN));
                Some(Field::Array(self.window(row, steps).map(value).collect()))
            }
            FieldRule::IsPad(steps) => {
                Some(Field::Array(self.window(row, steps).map(|(_, is_pad)| is_pad.into()).collect()))
            }
            FieldRule::Task => self.rows.tasks.get(&self.rows.task_of_row[row].into()).map(Field::from),
        }
    }

    fn is_whole(&self, name: &str) -> bool {
        match self.rules.get(name) {
            Some(FieldRule::Value(feature) | FieldRule::Window(feature, _)) => self.series(*feature).is_whole(),
            _ => true,
        }
    }
}
