//! What a robot's dataset says that its samples consist of. It stays with the rows through `filter` and `concat`.

use std::collections::HashSet;
use std::ptr;

use super::catalog::Catalog;
use super::rows::RobotSample;
use crate::base::error::Result;
use crate::media::depth::DepthScale;
use crate::media::sampling::Frames;

impl Catalog {
    /// For each robot's dataset that has entries here, in their order.
    pub(crate) fn first_entry_of_each_robot(&self) -> Vec<usize> {
        let mut firsts = Vec::new();
        let mut seen = HashSet::new();
        let mut first_of_part = 0;
        for (part, rows) in self.by_part() {
            let count = rows.len();
            // Only a prepared folder, or a folder for each split, gives the rows of one part several.
            let may_differ = !part.rows.shares.is_empty() || part.rows.robots.len() > 1;
            let mut last = ptr::null();
            for (index, row) in (first_of_part..).zip(rows).take(if may_differ { count } else { 1 }) {
                let Some(robot) = part.rows.robot_sample(row).map(ptr::from_ref) else { continue };
                if std::mem::replace(&mut last, robot) != robot && seen.insert(robot) {
                    firsts.push(index);
                }
            }
            first_of_part += count;
        }
        firsts
    }

    /// That of each joined dataset which has this camera.
    pub(crate) fn camera_windows(&self, camera: &str) -> impl Iterator<Item = &Frames> {
        self.first_entry_of_each_robot().into_iter().filter_map(move |entry| self.camera_window(entry, camera))
    }

    /// What the entry's dataset states for a field, by lerobot's name for it, such as `mean` or `q01`. The numbers are
    /// finite, and those of one row whatever the field's window.
    pub(crate) fn statistic(&self, entry: usize, field: &str, name: &str) -> Option<&[f64]> {
        Some(self.robot_sample_of(entry)?.statistics.table().ok()?.get(field)?.get(name)?)
    }

    /// Fails if an entry's dataset has no [statistic](Self::statistic) only because their file cannot be read.
    pub(crate) fn check_statistics(&self) -> Result<()> {
        let mut robots = self.first_entry_of_each_robot().into_iter().filter_map(|entry| self.robot_sample_of(entry));
        robots.try_for_each(|robot| robot.statistics.table().map(drop))
    }

    /// `None` unless the entry's video of this name gives distances.
    pub(crate) fn depth_scale(&self, entry: usize, video_name: &str) -> Option<DepthScale> {
        self.robot_sample_of(entry)?.depth_scales.get(video_name).copied()
    }

    pub(crate) fn camera_window(&self, entry: usize, camera: &str) -> Option<&Frames> {
        window_in(self.robot_sample_of(entry)?, camera)
    }
}

fn window_in<'a>(sample: &'a RobotSample, camera: &str) -> Option<&'a Frames> {
    sample.cameras.iter().find(|(name, _)| name == camera).map(|(_, window)| window)
}
