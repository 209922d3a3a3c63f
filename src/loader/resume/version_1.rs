//! Reads the states of version 1.

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::loader::run::{OrderName, Run, bytes_of, check_unchanged, damaged, fingerprint};
use crate::loader::schedule::{Leg, ScheduleSettings};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Plan {
    seed: String,
    catalog: String,
    clips: u64,
    /// Perhaps `in buckets, `, then its name, and then any number of `; DETAIL: VALUE`.
    order: String,
    /// 1 with buckets.
    batch_size: usize,
    shuffle_buffer: usize,
    world_size: usize,
    evaluation_rank: Option<usize>,
}

impl Plan {
    pub fn leg(&self, schedule: &ScheduleSettings, batches_done: usize) -> Leg {
        let batch_sizes = if schedule.buckets.is_some() { schedule.batch_sizes.clone() } else { vec![self.batch_size] };
        Leg { world_size: self.world_size, batch_sizes, shuffle_buffer: self.shuffle_buffer, batches_done }
    }

    /// What it does not tell is taken to have been as it is `now`.
    pub fn run(&self, now: &Run, schedule: &ScheduleSettings, catalog: &Catalog) -> Result<Run> {
        let mut parts = self.order.split("; ");
        let name = parts.next().unwrap_or_default();
        let details: Vec<(&str, &str)> = parts.filter_map(|detail| detail.split_once(": ")).collect();
        let detail = |name: &str| details.iter().find(|(own, _)| *own == name).map(|(_, value)| value.to_string());
        check_unchanged("the use of buckets", name.starts_with("in buckets, "), schedule.buckets.is_some())?;

        let mut run = now.clone();
        run.seed.clone_from(&self.seed);
        run.evaluation_rank = self.evaluation_rank;
        run.order = match name.trim_start_matches("in buckets, ") {
            "listed" => OrderName::Listed,
            "shuffled" => OrderName::Shuffled,
            "by shard" => OrderName::ByShard,
            "by rank" => OrderName::ByRank,
            "weighted" => OrderName::Weighted,
            _ => return Err(damaged()),
        };
        run.drop_last = detail("drop_last").map_or(run.drop_last, |value| value == "true");
        run.clips_in_a_pass =
            detail("the clips in a pass").and_then(|it| it.parse().ok()).unwrap_or(run.clips_in_a_pass);
        // The same files gave other rows then, so nothing that depends on those can be compared.
        if catalog.has_corrected_rows() {
            return Ok(run);
        }
        if !u64::from_str_radix(&self.catalog, 16).is_ok_and(|it| catalog.had_fingerprint(it)) {
            run.catalog.clone_from(&self.catalog);
        }
        run.clips = self.clips;
        run.weights = detail("the weights' fingerprint").or(run.weights);
        run.clip_counts = detail("the fingerprint of the videos' clip counts").or(run.clip_counts);
        run.cameras = detail("the shown videos' fingerprint").or(run.cameras);
        if let Some((buckets, then)) = schedule.buckets.as_ref().zip(detail("the buckets' fingerprint")) {
            let sizes = schedule.batch_sizes.iter().flat_map(|&size| (size as u64).to_le_bytes());
            if then != fingerprint(sizes.chain(bytes_of(buckets))) {
                run.buckets = Some(then);
            }
        }
        Ok(run)
    }
}
