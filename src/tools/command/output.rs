//! Lines and progress bars.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};

/// Prints one line on stdout, of text or of JSON, as [`printable`] makes it.
macro_rules! say {
    ($($text:tt)*) => {
        $crate::tools::command::output::print_line(&format!($($text)*))?
    };
}
pub(crate) use say;

pub fn print_line(line: &str) -> Result<()> {
    ignoring_closed_pipe(io::stdout().write_all(format!("{}\n", printable(line)).as_bytes()))
}

/// A reader such as `head` may leave once it has what it wants. The command goes on, so that its status tells the truth.
pub fn ignoring_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(anyhow!("cannot write the output: {cause}")),
        _ => Ok(()),
    }
}

/// Prints one line on stderr. If that fails, there is nowhere left to say so.
pub fn note(line: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Escapes what would steer a terminal, break a line or a column, or turn the text around.
///
/// The escapes are JSON's, so a line of JSON keeps its value.
pub fn printable(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

pub fn print_failure(failure: &dyn std::fmt::Display) {
    note(&format!("tch-video: {failure}"));
}

/// It shows only on a terminal.
pub fn progress_bar(total: usize, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left"));
    ProgressBar::new(total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
