//! What the crate logs.

use std::cell::RefCell;
use std::sync::Mutex;

thread_local! {
    static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let line = format!("{}: {}", record.level(), record.args());
        if record.level() == log::Level::Warn && record.target().starts_with("tch_video") {
            WARNINGS.lock().unwrap().push(line.clone());
        }
        // FFmpeg can log while a thread is ending.
        let _ = LINES.try_with(|lines| lines.borrow_mut().push(line));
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

/// The warnings of any thread that hold this text, since the first call of this or of [`logged`].
pub fn warnings_about(text: impl AsRef<std::ffi::OsStr>) -> Vec<String> {
    logged(|| ());
    WARNINGS.lock().unwrap().iter().filter(|line| line.contains(text.as_ref().to_str().unwrap())).cloned().collect()
}
