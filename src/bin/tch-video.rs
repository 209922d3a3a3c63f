//! The `tch-video` command.

fn main() -> std::process::ExitCode {
    tch_video::run_command(std::env::args_os()).into()
}
