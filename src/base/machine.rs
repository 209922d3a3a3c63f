//! What this process has of the machine: memory, disk and CPU time.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

/// Where there is no `/proc`.
const ASSUMED_MEMORY: u64 = 16 << 30;
/// Without a word from the launcher: a server has at most this many GPUs, as a rule.
const MOST_ASSUMED_RANKS: usize = 8;

/// The machine's memory or the container's limit, divided among the ranks that run here.
pub(crate) fn memory_for_one_rank(world_size: usize) -> u64 {
    let ranks_here = ranks_here(world_size, |name| std::env::var(name).ok());
    memory_limit(Path::new("/")).unwrap_or(ASSUMED_MEMORY) / ranks_here as u64
}

/// On the file's disk.
pub(crate) fn free_bytes(file: &File) -> io::Result<u64> {
    let mut disk = MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: the descriptor is open, and the call fills `disk` unless it fails.
    let disk = unsafe {
        if libc::fstatvfs(file.as_raw_fd(), disk.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        disk.assume_init()
    };
    Ok((u128::from(disk.f_bavail) * u128::from(disk.f_frsize)).try_into().unwrap_or(u64::MAX))
}

pub(crate) fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// How often this thread has left its core.
#[derive(Clone, Copy, Default)]
pub(crate) struct Switches {
    pub to_wait: libc::c_long,
    pub for_another_thread: libc::c_long,
}

impl Switches {
    /// None, where the system does not count them for a thread.
    pub fn so_far() -> Self {
        #[cfg(target_os = "linux")]
        {
            let mut usage = MaybeUninit::<libc::rusage>::uninit();
            // SAFETY: the call only writes to `usage`.
            if unsafe { libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) } == 0 {
                // SAFETY: it has succeeded, and so has filled it.
                let usage = unsafe { usage.assume_init() };
                return Self { to_wait: usage.ru_nvcsw, for_another_thread: usage.ru_nivcsw };
            }
        }
        Self::default()
    }
}

fn memory_limit(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine = read(Path::new("proc/meminfo"));
    let kibibytes = machine.lines().find_map(|line| line.strip_prefix("MemTotal:")?.strip_suffix("kB"))?;
    let mut limit = kibibytes.trim().parse::<u64>().ok()? << 10;
    // Lines read `ID:CONTROLLERS:GROUP`. A limit can be set on the group or on any above it, as SLURM does.
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            if let Ok(bytes) = read(&Path::new(mount).join(group).join(file)).trim().parse() {
                limit = limit.min(bytes);
            }
        }
    }
    Some(limit)
}

fn ranks_here(world_size: usize, variable: impl Fn(&str) -> Option<String>) -> usize {
    // Of torchrun, Open MPI, MPICH and SLURM. The last reads `8(x2),4`.
    let names = ["LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"];
    let stated = names.into_iter().find_map(|name| variable(name)?.split(['(', ',']).next()?.trim().parse().ok());
    stated.unwrap_or(world_size.min(MOST_ASSUMED_RANKS)).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("proc/meminfo", "MemTotal:  8388608 kB\nMemFree: 1 kB\n")].iter().chain(files) {
            crate::base::atomic_file::write(&root.path().join(name), text.as_bytes()).unwrap();
        }
        memory_limit(root.path())
    }

    #[test]
    fn the_limit_is_the_lowest_of_the_machine_and_every_group_around_the_process() {
        assert_eq!(limit_with(&[]), Some(8 << 30));
        assert_eq!(limit_with(&[("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "1000\n")]), Some(1000));
        let nested = [
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "2000\n"),
        ];
        assert_eq!(limit_with(&nested), Some(2000));
        let first_version =
            [("proc/self/cgroup", "5:cpu:/a\n4:memory:/b\n"), ("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n")];
        assert_eq!(limit_with(&first_version), Some(3000));
    }

    #[test]
    fn the_launcher_says_how_many_ranks_share_the_machine() {
        let with = |name: &'static str, value: &'static str| ranks_here(64, |it| (it == name).then(|| value.into()));
        assert_eq!((with("LOCAL_WORLD_SIZE", "4"), with("SLURM_STEP_TASKS_PER_NODE", "2(x31),1")), (4, 2));
        assert_eq!((with("OTHER", "1"), ranks_here(3, |_| None)), (8, 3));
    }
}
