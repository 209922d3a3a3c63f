//! What a robot's dataset says that its samples consist of. It stays with the rows through `filter` and `concat`.

use super::catalog::Catalog;
use super::rows::RobotSample;
use crate::base::error::{Result, require};
use crate::catalog::message::quoted;
use crate::media::sampling::Frames;

impl Catalog {
    /// That of the dataset which the first entry is from.
    pub(crate) fn robot_sample(&self) -> Option<&RobotSample> {
        self.robot_sample_of(0)
    }

    /// Fails if joined datasets disagree on it.
    pub(crate) fn camera_window(&self, camera: &str) -> Result<Option<&Frames>> {
        let samples = self.by_part().flat_map(|(part, rows)| {
            // Only in a prepared folder do the rows of one part differ in this.
            rows.take(part.rows.shares.len().max(1)).filter_map(|row| part.rows.robot_sample(row))
        });
        let cameras = samples.flat_map(|sample| &sample.cameras);
        let mut windows = cameras.filter(|(name, _)| name == camera).map(|(_, window)| window);
        let first = windows.next();
        require!(
            windows.all(|window| Some(window) == first),
            "the joined datasets have different windows for the camera {}: give them the same `delta_timestamps`, or \
             give its view `frames`",
            quoted(camera)
        );
        Ok(first)
    }
}
