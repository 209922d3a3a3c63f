//! Makes the module find FFmpeg at run time.

fn main() {
    for argument in std::env::var("DEP_TCH_VIDEO_LINK_ARGS").unwrap_or_default().split_terminator(';') {
        println!("cargo::rustc-link-arg={argument}");
    }
}
