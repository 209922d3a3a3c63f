//! Passes FFmpeg's messages to the `log` crate, under the target `ffmpeg`.
//!
//! FFmpeg has one callback for the whole process. An application may set its own, so no result depends on this one.

use std::ffi::{c_char, c_int, c_void};
use std::panic::catch_unwind;

use ffmpeg_next::ffi;
use log::Level;

use super::text;
use crate::base::process::PerProcess;

const TARGET: &str = "ffmpeg";

/// Has FFmpeg print its messages itself.
static PRINTS: PerProcess<bool> =
    PerProcess::new(|| std::env::var_os("TCH_VIDEO_FFMPEG_LOG").is_some_and(|value| value != "0"));

pub(super) fn install() {
    // SAFETY: the callback is thread-safe and lives as long as the program.
    unsafe { ffi::av_log_set_callback(Some(on_message)) };
}

/// Milder than FFmpeg's own: what it calls an error reaches the caller as a mark or an error, if it matters.
fn level_of(ffmpeg_level: c_int) -> Option<Level> {
    const MILDEST_FOR: [(c_int, Level); 3] =
        [(ffi::AV_LOG_ERROR, Level::Info), (ffi::AV_LOG_INFO, Level::Debug), (ffi::AV_LOG_DEBUG, Level::Trace)];
    // The higher bits choose a colour.
    let severity = ffmpeg_level.max(0) & 0xff;
    MILDEST_FOR.into_iter().find(|&(mildest, _)| severity <= mildest).map(|(_, level)| level)
}

/// Generic, because the type of `va_list` differs between platforms.
unsafe extern "C" fn on_message<List>(context: *mut c_void, level: c_int, format: *const c_char, arguments: List) {
    type Print<List> = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, List);
    type Format<List> =
        unsafe extern "C" fn(*mut c_void, c_int, *const c_char, List, *mut c_char, c_int, *mut c_int) -> c_int;
    if *PRINTS {
        // SAFETY: `List` was inferred from FFmpeg's callback type, which its default callback has too.
        unsafe {
            let print = std::mem::transmute::<*const (), Print<List>>(ffi::av_log_default_callback as *const ());
            print(context, level, format, arguments);
        }
        return;
    }
    let Some(our_level) = level_of(level).filter(|&level| level <= log::max_level()) else { return };
    // A logger's panic must not unwind through FFmpeg.
    if !catch_unwind(|| log::log_enabled!(target: TARGET, our_level)).unwrap_or(false) {
        return;
    }
    let mut line = [0 as c_char; 1024];
    let mut names_context = 1;
    // SAFETY: `List` is as above. FFmpeg writes a terminated string of at most the given length.
    let line = unsafe {
        let write = std::mem::transmute::<*const (), Format<List>>(ffi::av_log_format_line2 as *const ());
        write(context, level, format, arguments, line.as_mut_ptr(), line.len() as c_int, &mut names_context);
        text(line.as_ptr())
    };
    // Messages can quote the file's bytes.
    let line = line.trim_end().replace(char::is_control, "?");
    let _ = catch_unwind(|| log::log!(target: TARGET, our_level, "{line}"));
}
