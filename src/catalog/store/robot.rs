//! What a robot's dataset says that its samples consist of. It stays with the rows through `filter` and `concat`.

use super::catalog::Catalog;
use super::rows::RobotSample;
use crate::media::sampling::Frames;

impl Catalog {
    /// That of the dataset which the first entry is from.
    pub(crate) fn robot_sample(&self) -> Option<&RobotSample> {
        self.robot_sample_of(0)
    }

    /// That of each joined dataset which has this camera.
    pub(crate) fn camera_windows(&self, camera: &str) -> impl Iterator<Item = &Frames> {
        let samples = self.by_part().flat_map(|(part, rows)| {
            // Only in a prepared folder do the rows of one part differ in this.
            rows.take(part.rows.shares.len().max(1)).filter_map(|row| part.rows.robot_sample(row))
        });
        samples.filter_map(move |sample| window_in(sample, camera))
    }

    pub(crate) fn camera_window(&self, entry: usize, camera: &str) -> Option<&Frames> {
        window_in(self.robot_sample_of(entry)?, camera)
    }
}

fn window_in<'a>(sample: &'a RobotSample, camera: &str) -> Option<&'a Frames> {
    sample.cameras.iter().find(|(name, _)| name == camera).map(|(_, window)| window)
}
