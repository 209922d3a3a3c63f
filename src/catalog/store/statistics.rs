//! The statistics that a robot's dataset states for its features.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::error::{Error, Result};

/// By a feature's name and then by lerobot's for the statistic, its numbers in one row.
pub(crate) type StatisticsTable = BTreeMap<String, BTreeMap<String, Vec<f64>>>;

type Reader = Box<dyn FnOnce() -> Result<StatisticsTable> + Send>;

/// They are read when they are first asked for, since their file can be larger than all the rest that opening reads.
#[derive(Clone)]
pub(crate) struct Statistics(Arc<LazyLock<Result<StatisticsTable>, Reader>>);

impl Statistics {
    pub fn new(read: impl FnOnce() -> Result<StatisticsTable> + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(read))))
    }

    pub fn table(&self) -> Result<&StatisticsTable> {
        LazyLock::force(&self.0).as_ref().map_err(Error::clone)
    }
}

impl Default for Statistics {
    fn default() -> Self {
        Self::new(|| Ok(StatisticsTable::new()))
    }
}

impl Serialize for Statistics {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.table().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Statistics {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StatisticsTable::deserialize(deserializer).map(|table| Self::new(|| Ok(table)))
    }
}
