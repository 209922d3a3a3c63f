//! What the crate logs.
#![allow(dead_code)]

use std::cell::RefCell;

thread_local! {
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        LINES.with_borrow_mut(|lines| lines.push(format!("{}: {}", record.level(), record.args())));
    }

    fn flush(&self) {}
}

/// With what `work` logged on this thread, as lines such as `WARN: text`.
pub fn logged<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    let _ = log::set_logger(&Recorder);
    log::set_max_level(log::LevelFilter::Debug);
    LINES.take();
    (work(), LINES.take())
}
