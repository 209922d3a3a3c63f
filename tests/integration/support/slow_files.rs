//! A folder that stands in for a network file system: every call on its files is counted, and waits.
//!
//! The program that includes this defines the C library's functions itself, so the standard library calls these.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const PREFIX: &str = "slow-files-";

static IS_SLOW: [AtomicBool; 4096] = [const { AtomicBool::new(false) }; 4096];
static DELAY_NANOSECONDS: AtomicU64 = AtomicU64::new(0);
static CALLS: AtomicUsize = AtomicUsize::new(0);
static CALLS_BY_WORKERS: AtomicUsize = AtomicUsize::new(0);
static READS: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// A process has one at a time.
pub struct SlowFolder {
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

#[derive(Debug)]
pub struct Calls {
    pub all: usize,
    /// By the threads that decode for a dataset.
    pub by_workers: usize,
    pub reads: usize,
    pub bytes: usize,
}

impl SlowFolder {
    /// It has no delay yet.
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        DELAY_NANOSECONDS.store(0, Relaxed);
        Self { folder: tempfile::TempDir::with_prefix(PREFIX).unwrap(), _turn: turn }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// It also starts the counts afresh.
    pub fn delay_by(&self, delay: Duration) {
        DELAY_NANOSECONDS.store(delay.as_nanos() as u64, Relaxed);
        self.take_calls();
    }

    pub fn take_calls(&self) -> Calls {
        let [all, by_workers, reads, bytes] = [&CALLS, &CALLS_BY_WORKERS, &READS, &BYTES].map(|it| it.swap(0, Relaxed));
        Calls { all, by_workers, reads, bytes }
    }
}

impl Drop for SlowFolder {
    fn drop(&mut self) {
        self.delay_by(Duration::ZERO);
    }
}

fn wait() {
    let is_worker = |name: &str| name.strip_prefix("tch-video-").is_some_and(|number| number.parse::<u32>().is_ok());
    CALLS.fetch_add(1, Relaxed);
    CALLS_BY_WORKERS.fetch_add(std::thread::current().name().is_some_and(is_worker).into(), Relaxed);
    std::thread::sleep(Duration::from_nanos(DELAY_NANOSECONDS.load(Relaxed)));
}

fn mark_of(descriptor: c_int) -> Option<&'static AtomicBool> {
    IS_SLOW.get(usize::try_from(descriptor).ok()?)
}

fn is_slow(descriptor: c_int) -> bool {
    mark_of(descriptor).is_some_and(|mark| mark.load(Relaxed))
}

/// # Safety
///
/// The path is null or a C string.
unsafe fn is_slow_path(path: *const c_char) -> bool {
    // SAFETY: as the caller vouches.
    !path.is_null() && unsafe { CStr::from_ptr(path) }.to_str().is_ok_and(|path| path.contains(PREFIX))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: the caller keeps to the C function's contract.
    let is_slow = unsafe { is_slow_path(path) };
    is_slow.then(wait);
    // SAFETY: likewise.
    let descriptor = unsafe { libc::openat(libc::AT_FDCWD, path, flags, mode) };
    mark_of(descriptor).inspect(|mark| mark.store(is_slow, Relaxed));
    descriptor
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statx(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    found: *mut c_void,
) -> c_int {
    // SAFETY: the caller keeps to the C function's contract.
    (is_slow(folder) || unsafe { is_slow_path(path) }).then(wait);
    // SAFETY: likewise.
    unsafe { libc::syscall(libc::SYS_statx, folder, path, flags, mask, found) as c_int }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(descriptor: c_int, buffer: *mut c_void, len: usize, offset: i64) -> isize {
    if is_slow(descriptor) {
        READS.fetch_add(1, Relaxed);
        BYTES.fetch_add(len, Relaxed);
        wait();
    }
    // SAFETY: the caller keeps to the C function's contract.
    unsafe { libc::syscall(libc::SYS_pread64, descriptor, buffer, len, offset) as isize }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn close(descriptor: c_int) -> c_int {
    mark_of(descriptor).is_some_and(|mark| mark.swap(false, Relaxed)).then(wait);
    // SAFETY: the caller keeps to the C function's contract.
    unsafe { libc::syscall(libc::SYS_close, descriptor) as c_int }
}
