//! The library speaks through `log`, which shows nothing until the program installs a logger.

/// Shows warnings, and how each dataset was read. `RUST_LOG` chooses otherwise.
pub fn install() {
    let shown = env_logger::Env::new().default_filter_or("warn,tch_video::catalog=info");
    env_logger::Builder::from_env(shown).format_target(false).init();
}
