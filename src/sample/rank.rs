//! This process's place among those that share a dataset.

use crate::error::{Error, Result, require};

/// The variables for rank and world size: torchrun's, Open MPI's, MPICH's and SLURM's. The inner
/// launchers come first, since they often run under SLURM.
const LAUNCHERS: [(&str, &str); 4] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    // Not SLURM_NTASKS: that is also set in a batch script, where only one task runs.
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// This process's place among those that share a dataset. The default is a process on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    index: usize,
    world_size: usize,
}

impl Default for Rank {
    fn default() -> Self {
        Self { index: 0, world_size: 1 }
    }
}

impl Rank {
    /// Number `index`, from 0, of `world_size` processes.
    ///
    /// # Errors
    ///
    /// If `index` is not below `world_size`.
    pub fn new(index: usize, world_size: usize) -> Result<Self> {
        require!(index < world_size, "rank {index} does not exist in a world of {world_size}");
        Ok(Self { index, world_size })
    }

    /// As set by torchrun, Open MPI, MPICH or SLURM's `srun`; without any of them, the default.
    ///
    /// # Errors
    ///
    /// If the variables are not numbers that fit together.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let number = |name: &str, text: String| {
            text.trim().parse().map_err(|_| Error::argument(format!("{name} is `{text}`, which is not a whole number")))
        };
        for (rank_name, size_name) in LAUNCHERS {
            // Outside a job step SLURM's rank is always 0, so another rank proves that tasks were launched.
            let slurm_size =
                |rank: &str| variable("SLURM_NTASKS").filter(|_| rank != "0" || variable("SLURM_JOB_ID").is_none());
            let rank = variable(rank_name);
            let size =
                variable(size_name).or_else(|| slurm_size(rank.as_deref().filter(|_| rank_name == "SLURM_PROCID")?));
            match (rank, size) {
                (Some(rank), Some(size)) => return Self::new(number(rank_name, rank)?, number(size_name, size)?),
                (Some(rank), None) if rank != "0" => {
                    return Err(Error::argument(format!("{rank_name} is set, but not {size_name}")));
                }
                (None, Some(size)) if size != "1" => {
                    return Err(Error::argument(format!("{size_name} is set, but not {rank_name}")));
                }
                _ => {}
            }
        }
        Ok(Self::default())
    }

    /// This process's number, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// The number of processes.
    pub fn world_size(self) -> usize {
        self.world_size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rank(variables: &str) -> Result<(usize, usize)> {
        let find = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Rank::from_variables(find).map(|rank| (rank.index(), rank.world_size()))
    }

    #[test]
    fn each_launcher_is_understood() {
        assert_eq!(rank("").unwrap(), (0, 1));
        assert_eq!(rank("RANK=5 WORLD_SIZE=8 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2").unwrap(), (5, 8));
        assert_eq!(rank("OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3").unwrap(), (2, 3));
        assert_eq!(rank("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4").unwrap(), (0, 4));
        assert_eq!(rank("SLURM_PROCID=3 SLURM_NTASKS=4").unwrap(), (3, 4));
    }

    #[test]
    fn a_slurm_batch_script_is_a_process_on_its_own() {
        assert_eq!(rank("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=4").unwrap(), (0, 1));
    }

    #[test]
    fn half_a_setting_is_an_error() {
        for variables in ["RANK=1", "WORLD_SIZE=4", "RANK=4 WORLD_SIZE=4", "RANK=x WORLD_SIZE=4"] {
            assert!(rank(variables).is_err(), "{variables}");
        }
    }
}
