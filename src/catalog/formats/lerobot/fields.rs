//! The fields of a LeRobot dataset's rows. A window is put together from its episode's rows when it is asked for.

use std::collections::{BTreeMap, HashMap};

use super::series::Series;
use crate::base::error::{Result, require};
use crate::catalog::field::Field;
use crate::catalog::message::quoted;
use crate::catalog::store::ComputedFields;
use crate::media::sampling::{Episode, EpisodeRow};

/// By a feature's name, how many rows from the current one each place of its window lies.
pub(super) type Windows = BTreeMap<String, Vec<i64>>;

pub(super) fn windows(delta_timestamps: &BTreeMap<String, Vec<f64>>, fps: f64) -> Result<Windows> {
    /// LeRobot's `tolerance_s`.
    const TOLERANCE_SECONDS: f64 = 1e-4;
    const MOST_PLACES: usize = 10_000;
    let mut windows = Windows::new();
    for (name, offsets) in delta_timestamps {
        let key = quoted(name);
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
    /// Each with its first row.
    pub episodes: Vec<(usize, Episode)>,
    /// Each row's `task_index`.
    pub task_of_row: Vec<u32>,
    pub tasks: HashMap<u64, String>,
}

impl EpisodeRows {
    pub fn push_episode(&mut self, episode: Episode) {
        let first_row = self.episodes.last().map_or(0, |(first_row, last)| first_row + last.row_times.len());
        self.episodes.push((first_row, episode));
    }

    fn place_of(&self, row: usize) -> EpisodeRow<'_> {
        let (first_row, episode) = &self.episodes[self.episodes.partition_point(|&(first, _)| first <= row) - 1];
        EpisodeRow { episode, row: row - first_row }
    }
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

    /// For each place of a window its row, and whether that stands in for one outside the episode.
    fn window<'a>(&'a self, row: usize, steps: &'a [i64]) -> impl Iterator<Item = (usize, bool)> {
        let own = self.rows.place_of(row);
        steps.iter().map(move |&step| own.after(step)).map(move |(other, is_pad)| (row - own.row + other.row, is_pad))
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

    fn episode_row(&self, row: usize) -> Option<EpisodeRow<'_>> {
        Some(self.rows.place_of(row))
    }

    fn is_whole(&self, name: &str) -> bool {
        match self.rules.get(name) {
            Some(FieldRule::Value(feature) | FieldRule::Window(feature, _)) => self.series(*feature).is_whole(),
            _ => true,
        }
    }
}
