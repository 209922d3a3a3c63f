//! The `tch-video` command.

mod bench;
mod check;
mod clip;
mod destination;
mod excerpt;
mod flags;
mod info;
mod list;
mod logger;
mod npz;
mod output;
mod prepare;
mod preview;

use std::ffi::OsString;

use clap::{Parser, Subcommand};

/// Looks at videos and datasets as a tch-video training loop sees them.
///
/// The exit status is 0 for success, 1 for a failure and 2 for bad usage.
#[derive(Parser)]
#[command(name = "tch-video", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Print the duration, frame count, size and codec of videos
    Info(info::Arguments),
    /// Write frames and audio of a video into a NumPy .npz file, or an MP4, WebM or GIF
    Clip(clip::Arguments),
    /// Print a dataset's videos with their labels
    List(list::Arguments),
    /// Find missing, unreadable, too short, too small and damaged videos before a long run
    Check(check::Arguments),
    /// Draw what the model will be given, after sampling and augmentation, as a PNG
    Preview(preview::Arguments),
    /// Measure clips per second on a dataset, and where the time goes
    Bench(bench::Arguments),
    /// Re-encode a dataset once into the shape that loads fastest
    Prepare(prepare::Arguments),
}

/// Runs the command, and gives its exit status. The first argument is the program's name.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let Arguments { command, json } = match Arguments::try_parse_from(&arguments) {
        Ok(parsed) => parsed,
        Err(error) => {
            // The message quotes the argument at fault, so it is taken from arguments that are safe to print.
            let printable = arguments.iter().map(|argument| output::printable(&argument.to_string_lossy()));
            let error = Arguments::try_parse_from(printable).err().unwrap_or(error);
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    logger::install();
    let outcome = match command {
        Command::Info(arguments) => info::run(&arguments, json),
        Command::Clip(arguments) => clip::run(&arguments, json),
        Command::List(arguments) => list::run(&arguments, json),
        Command::Check(arguments) => check::run(&arguments, json),
        Command::Preview(arguments) => preview::run(&arguments, json),
        Command::Bench(arguments) => bench::run(&arguments, json),
        Command::Prepare(arguments) => prepare::run(&arguments, json),
    };
    outcome.inspect_err(|error| output::print_failure(error)).map_or(1, |()| 0)
}
