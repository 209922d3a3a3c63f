//! Hands the engine's log to Python's `logging`. Records wait for the next call, so that no worker needs the GIL.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;
use tch_video::engine::PerProcess;

const MOST_WAITING: usize = 1000;

struct Waiting {
    logger: &'static str,
    level: Level,
    message: String,
}

struct Queue;

fn queue() -> MutexGuard<'static, Vec<Waiting>> {
    static RECORDS: PerProcess<Mutex<Vec<Waiting>>> = PerProcess::new(Mutex::default);
    RECORDS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn logger_of(target: &str) -> Option<&'static str> {
    if target == "ffmpeg" { Some("tch_video.ffmpeg") } else { target.starts_with("tch_video").then_some("tch_video") }
}

impl Log for Queue {
    fn enabled(&self, metadata: &Metadata) -> bool {
        logger_of(metadata.target()).is_some()
    }

    fn log(&self, record: &Record) {
        let Some(logger) = logger_of(record.target()) else { return };
        let waiting = Waiting { logger, level: record.level(), message: record.args().to_string() };
        let mut queue = queue();
        if queue.len() < MOST_WAITING {
            queue.push(waiting);
        }
    }

    fn flush(&self) {}
}

/// Not on import, since the command has a logger of its own.
pub fn collect() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        if log::set_logger(&Queue).is_ok() {
            log::set_max_level(LevelFilter::Info);
        }
    });
}

pub fn pass_on(py: Python) -> PyResult<()> {
    let records = std::mem::take(&mut *queue());
    for Waiting { logger, level, message } in records {
        let method = if level == Level::Warn { "warning".to_owned() } else { level.as_str().to_lowercase() };
        py.import("logging")?.call_method1("getLogger", (logger,))?.call_method1(method, ("%s", message))?;
    }
    Ok(())
}
