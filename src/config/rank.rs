//! This process's place among those that share a dataset.

use crate::base::error::{Error, Result, require};

/// The names of the variables with a rank and a world size.
type Names = (&'static str, &'static str);

const TORCHRUN: Names = ("RANK", "WORLD_SIZE");
const OPEN_MPI: Names = ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE");
const PMI: Names = ("PMI_RANK", "PMI_SIZE");
const SLURM_STEP: Names = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
/// These are also set in a batch script, where only one task runs.
const SLURM_JOB: Names = ("SLURM_PROCID", "SLURM_NTASKS");

/// This process's place among those that share a dataset. The default is a process on its own.
///
/// ```
/// use tch_video::Rank;
///
/// let third_of_eight = Rank::new(2, 8)?;
/// assert_eq!((third_of_eight.index(), third_of_eight.world_size()), (2, 8));
///
/// let launched = Rank::from_env()?;
/// assert!(launched.index() < launched.world_size());
/// # Ok::<(), tch_video::Error>(())
/// ```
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
    /// A program that is started in a batch script, or in a shell from `salloc` or `srun --pty`, is on its own. The
    /// result is logged, with the variables that it came from.
    ///
    /// # Errors
    ///
    /// If the variables are not numbers that fit together, or leave open whether this is a shell or a task.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let is_in_shell = is_in_slurm_shell(&variable);
        // With `--mpi=pmi2`, SLURM sets these too. MPICH's own launcher adds `MPI_LOCALRANKID`.
        let pmi_is_slurms = variable(PMI.1) == variable(SLURM_STEP.1) && variable("MPI_LOCALRANKID").is_none();
        // Outside a job step SLURM's rank is always 0, so another rank proves that tasks were launched.
        let may_be_script = variable(SLURM_JOB.0).is_none_or(|rank| rank == "0" && variable("SLURM_JOB_ID").is_some());
        let slurm = if variable(SLURM_STEP.1).is_some() || may_be_script { SLURM_STEP } else { SLURM_JOB };

        // A script may export one variable of a pair, and leave the other to the launcher that it runs under.
        let mut half_pairs = Vec::new();
        // The inner launchers come first, since they often run under SLURM.
        for names @ (rank_name, size_name) in [TORCHRUN, OPEN_MPI, PMI, slurm] {
            if is_in_shell && (names == slurm || names == PMI && pmi_is_slurms) {
                continue;
            }
            let index = variable(rank_name).map(|text| number(rank_name, &text)).transpose()?;
            let size = variable(size_name).map(|text| number(size_name, &text)).transpose()?;
            match (index, size) {
                (Some(index), Some(size)) => {
                    let rank = Self::new(index, size)?;
                    half_pairs.iter().try_for_each(|half: &HalfPair| half.check(rank, Some(names)))?;
                    log::info!("rank {index} of {size}, from {rank_name} and {size_name}");
                    return Ok(rank);
                }
                (None | Some(0), None) | (None, Some(1)) => {}
                _ => half_pairs.push(HalfPair { names, index, size }),
            }
        }
        half_pairs.iter().try_for_each(|half| half.check(Self::default(), None))?;
        let Some(size) = variable(SLURM_STEP.1).filter(|size| is_in_shell && size != "1") else {
            log::info!("rank 0 of 1, as no launcher has set a rank and a world size");
            return Ok(Self::default());
        };
        require!(
            is_in_interactive_step(&variable) || task_pid(&variable).is_none_or(|pid| is_wrapper_script(pid).is_some()),
            "this may be the first of {size} SLURM tasks or a program in a shell from `srun --pty`, since the process \
             in SLURM_TASK_PID cannot be seen: unset SLURM_PTY_PORT for a task, or set RANK=0 and WORLD_SIZE=1 in a shell"
        );
        log::info!(
            "rank 0 of 1: SLURM_PROCID is 0 and SLURM_STEP_NUM_TASKS is {size}, but SLURM_PTY_PORT or SLURM_STEP_ID \
             shows an interactive shell; to share the data among tasks, use srun without --pty"
        );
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

/// A rank without a world size, or the reverse.
struct HalfPair {
    names: Names,
    index: Option<usize>,
    size: Option<usize>,
}

impl HalfPair {
    /// Fails unless it agrees with the rank that a whole pair gives, if there is one.
    fn check(&self, rank: Rank, whole_pair: Option<Names>) -> Result<()> {
        let (rank_name, size_name) = self.names;
        let (set, unset) = if self.index.is_some() { (rank_name, size_name) } else { (size_name, rank_name) };
        let launcher = whole_pair.map_or_else(String::new, |(index_name, size_name)| {
            format!(", and disagrees with {index_name}={} and {size_name}={}", rank.index, rank.world_size)
        });
        require!(
            self.index == Some(rank.index) || self.size == Some(rank.world_size),
            "{set} is set without {unset}{launcher}: set both, or neither"
        );
        Ok(())
    }
}

fn number(name: &str, text: &str) -> Result<usize> {
    text.trim().parse().map_err(|_| Error::argument(format!("{name} is `{text}`, which is not a whole number")))
}

/// Whether SLURM's variables describe a shell that this program was started from, and not the program.
///
/// `srun --pty` gives task 0 a terminal and the other tasks none, so their shells exit at once. `SLURM_PTY_PORT` shows
/// that, but the tasks of a later `srun` in that shell inherit it, and they are real ranks.
fn is_in_slurm_shell(variable: &impl Fn(&str) -> Option<String>) -> bool {
    if variable("SLURM_PROCID").as_deref() != Some("0") {
        return false;
    }
    let task = task_pid(variable);
    let is_launched = || task.is_some_and(|pid| pid == std::process::id() || is_wrapper_script(pid) == Some(true));
    is_in_interactive_step(variable) || variable("SLURM_PTY_PORT").is_some() && !is_launched()
}

/// `SLURM_INTERACTIVE_STEP`, in which `salloc` may run its shell.
fn is_in_interactive_step(variable: &impl Fn(&str) -> Option<String>) -> bool {
    variable("SLURM_STEP_ID").as_deref() == Some("4294967290")
}

fn task_pid(variable: &impl Fn(&str) -> Option<String>) -> Option<u32> {
    variable("SLURM_TASK_PID")?.parse().ok()
}

/// Whether `srun` started this process without a terminal. `None` if it cannot be seen, as in some containers.
fn is_wrapper_script(pid: u32) -> Option<bool> {
    let read = |pid: &str, file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok();
    let status = read(&pid.to_string(), "stat")?;
    let (name, fields) = status.rsplit_once(") ")?;
    let [_state, parent, _group, _session, terminal, ..] = fields.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_batch_script = name.ends_with("(slurm_script");
    Some(terminal == "0" && !is_batch_script && read(parent, "comm")?.trim() == "slurmstepd")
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

    const SHELL: &str = "SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=8 SLURM_PTY_PORT=40405";

    #[test]
    fn a_program_in_an_interactive_shell_is_on_its_own() {
        for variables in [
            SHELL,
            &format!("{SHELL} SLURM_TASK_PID={}", std::os::unix::process::parent_id()),
            &format!("{SHELL} PMI_RANK=0 PMI_SIZE=8"),
            "SLURM_JOB_ID=9 SLURM_NTASKS=8",
            "SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_ID=4294967290",
        ] {
            assert_eq!(rank(variables).unwrap(), (0, 1), "{variables}");
        }
    }

    #[test]
    fn a_launcher_in_an_interactive_shell_gives_real_ranks() {
        for (variables, expected) in [
            ("SLURM_PROCID=3", (3, 8)),
            (&format!("SLURM_TASK_PID={}", std::process::id()), (0, 8)),
            ("RANK=0 WORLD_SIZE=4", (0, 4)),
            ("PMI_RANK=0 PMI_SIZE=8 MPI_LOCALRANKID=0", (0, 8)),
        ] {
            assert_eq!(rank(&format!("{variables} {SHELL}")).unwrap(), expected, "{variables}");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_script_that_srun_starts_from_an_interactive_shell_is_a_real_rank() {
        use std::io::{BufRead, BufReader};
        use std::process::{Command, Stdio};

        // A shell under the daemon's name, in a session without a terminal. Its child lives until stdin closes.
        let folder = tempfile::tempdir().unwrap();
        let daemon = folder.path().join("slurmstepd");
        std::os::unix::fs::symlink("/bin/sh", &daemon).unwrap();
        let mut command = Command::new("setsid");
        command.arg(daemon).args(["-c", "sh -c 'echo $$; read line'; true"]);
        let mut daemon = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let task = BufReader::new(daemon.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let found = rank(&format!("{SHELL} SLURM_TASK_PID={task}"));
        daemon.wait().unwrap();
        assert_eq!(found.unwrap(), (0, 8));
    }

    #[test]
    fn half_a_pair_is_completed_by_a_launcher_that_agrees_with_it() {
        let task = |index: usize| format!("SLURM_JOB_ID=9 SLURM_PROCID={index} SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4");
        for index in 0..4 {
            for exported in ["WORLD_SIZE=4", "WORLD_SIZE=1", &format!("RANK={index}")] {
                assert_eq!(rank(&format!("{exported} {}", task(index))).unwrap(), (index, 4), "{exported}");
            }
            assert!(rank(&format!("WORLD_SIZE=8 {}", task(index))).unwrap_err().message().contains("WORLD_SIZE"));
        }
        assert!(rank(&format!("RANK=2 {}", task(1))).is_err());
        assert_eq!(rank("WORLD_SIZE=3 OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3").unwrap(), (2, 3));
    }

    #[test]
    fn a_hidden_task_that_may_be_a_shell_is_an_error() {
        let hidden = format!("{SHELL} SLURM_TASK_PID={}", u32::MAX);
        assert!(rank(&hidden).unwrap_err().message().contains("unset SLURM_PTY_PORT"));
        assert_eq!(rank(&format!("RANK=0 WORLD_SIZE=1 {hidden}")).unwrap(), (0, 1));
    }

    #[test]
    fn half_a_setting_is_an_error() {
        for variables in ["RANK=1", "WORLD_SIZE=4", "RANK=4 WORLD_SIZE=4", "RANK=x WORLD_SIZE=4"] {
            assert!(rank(variables).is_err(), "{variables}");
        }
    }
}
