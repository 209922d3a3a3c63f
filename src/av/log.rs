//! Keeps FFmpeg's messages off the terminal, and notices a demuxer's complaints.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use ffmpeg_next::ffi;

thread_local! {
    /// The context being listened to, and whether it has logged an error.
    static LISTENING: Cell<(*mut c_void, bool)> = const { Cell::new((ptr::null_mut(), false)) };
}

static VERBOSE: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| std::env::var_os("TCH_VIDEO_FFMPEG_LOG").is_some_and(|value| value != "0"));

pub(super) fn install() {
    // SAFETY: the callback is thread-safe and lives as long as the program.
    unsafe { ffi::av_log_set_callback(Some(on_message)) };
}

/// Generic, because the type of `va_list` differs between platforms.
unsafe extern "C" fn on_message<List>(context: *mut c_void, level: c_int, format: *const c_char, arguments: List) {
    if level <= ffi::AV_LOG_ERROR && !context.is_null() && LISTENING.get().0 == context {
        LISTENING.set((context, true));
    }
    if *VERBOSE {
        type Callback<List> = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, List);
        // SAFETY: `List` was inferred from FFmpeg's callback type, which its default callback has too.
        unsafe {
            let default = std::mem::transmute::<*const (), Callback<List>>(ffi::av_log_default_callback as *const ());
            default(context, level, format, arguments);
        }
    }
}

/// Also says whether `context` logged an error during the call: the only sign that the Matroska
/// and FLV demuxers give of having skipped a broken stretch.
pub(super) fn listen<T>(context: *mut c_void, call: impl FnOnce() -> T) -> (T, bool) {
    LISTENING.set((context, false));
    let value = call();
    (value, LISTENING.replace((ptr::null_mut(), false)).1)
}
