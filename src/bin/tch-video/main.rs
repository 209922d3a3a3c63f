//! The `tch-video` command.

mod bench;
mod check;
mod clip;
mod info;
mod list;
mod loader;
mod logger;
mod npz;
mod output;
mod prepare;
mod preview;
mod summary;

use std::process::ExitCode;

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
    /// Write frames and audio of a video into a NumPy .npz file
    Clip(clip::Arguments),
    /// Print a dataset's videos with their labels
    List(list::Arguments),
    /// Find missing, unreadable, too short and damaged videos before a long run
    Check(check::Arguments),
    /// Draw what the model will be given, after sampling and augmentation, as a PNG
    Preview(preview::Arguments),
    /// Measure clips per second on a dataset, and where the time goes
    Bench(bench::Arguments),
    /// Re-encode a dataset once into the shape that loads fastest
    Prepare(prepare::Arguments),
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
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
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("tch-video: {error}");
            ExitCode::FAILURE
        }
    }
}
