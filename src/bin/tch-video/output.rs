//! Lines, progress bars and files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};

/// As `println`, but a closed pipe is an error and not a panic.
macro_rules! say {
    ($($text:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*)))?
    };
}
pub(crate) use say;

/// It shows only on a terminal.
pub fn progress_bar(total: usize, unit: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left"));
    ProgressBar::new(total as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// The file appears whole or not at all. Its name must have the extension, so that a slip cannot replace a video.
pub fn write_file(
    path: &Path,
    extension: &str,
    fill: impl FnOnce(&mut BufWriter<&mut File>) -> Result<()>,
) -> Result<()> {
    let is_safe = !path.exists() || path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension));
    ensure!(is_safe, "{}: the file exists and is not a .{extension}, so it is left alone", path.display());
    let attempt = || -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "its folder does not exist");
        let mut partial = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        let mut writer = BufWriter::new(partial.as_file_mut());
        fill(&mut writer)?;
        writer.flush()?;
        drop(writer);
        partial.as_file().sync_data()?;
        partial.persist(path)?;
        Ok(())
    };
    attempt().map_err(|cause| anyhow!("{}: cannot write the file: {cause}", path.display()))
}
