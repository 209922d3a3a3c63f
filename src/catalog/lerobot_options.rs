//! What the user says about a LeRobot dataset.

use std::collections::BTreeMap;

/// How [`Catalog::from_lerobot`](crate::Catalog::from_lerobot) reads a dataset.
///
/// ```
/// use tch_video::{Catalog, LeRobotOptions};
///
/// # if cfg!(feature = "parquet") {
/// # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lerobot/v3.0");
/// let options = LeRobotOptions::new().delta_timestamps("action", [-0.1, 0.0, 0.1]);
/// let first_row = Catalog::from_lerobot(folder, &options)?.get(0).unwrap();
/// assert_eq!(first_row.field("action_is_pad"), Some(&[true, false, false].into()));
/// # }
/// # Ok::<(), tch_video::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LeRobotOptions {
    pub(super) delta_timestamps: BTreeMap<String, Vec<f64>>,
}

impl LeRobotOptions {
    /// Options without windows: each feature has its row's value, and each camera one frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a feature or a camera its values at these times from the row's, which are multiples of 1/fps.
    ///
    /// A time outside the episode takes its first or last row, and the field `NAME_is_pad` marks it.
    pub fn delta_timestamps(mut self, name: impl Into<String>, seconds: impl IntoIterator<Item = f64>) -> Self {
        self.delta_timestamps.insert(name.into(), seconds.into_iter().collect());
        self
    }
}
