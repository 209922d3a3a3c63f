//! Makes programs find libtorch and FFmpeg at run time, and keeps libtorch's CUDA library linked.
//!
//! Cargo applies linker arguments to this package's own targets only, so they are also published
//! as `DEP_TCH_VIDEO_LINK_ARGS` (separated by `;`) for the build script of a dependent crate.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=FFMPEG_DIR");
    let mut arguments = Vec::new();
    if env::var_os("CARGO_CFG_UNIX").is_some() && env::var_os("DOCS_RS").is_none() {
        let torch = libtorch_folder();
        for folder in ffmpeg_folders().iter().chain(&torch) {
            arguments.push(format!("-Wl,-rpath,{}", folder.display()));
        }
        // No symbol of this library is named anywhere, so the linker would drop it, and CUDA with it.
        if let Some(cuda) = torch.map(|folder| folder.join("libtorch_cuda.so")).filter(|file| file.exists()) {
            arguments.push(format!("-Wl,--push-state,--no-as-needed,{},--pop-state", cuda.display()));
        }
    }
    for argument in &arguments {
        println!("cargo::rustc-link-arg={argument}");
    }
    println!("cargo::metadata=link_args={}", arguments.join(";"));
}

/// Links are followed, because libtorch finds its own dependencies beside the real file.
fn libtorch_folder() -> Option<PathBuf> {
    let folder = PathBuf::from(env::var_os("DEP_TCH_LIBTORCH_LIB")?);
    let real = folder.join("libtorch_cpu.so").canonicalize().ok();
    Some(real.and_then(|file| file.parent().map(PathBuf::from)).unwrap_or(folder))
}

fn ffmpeg_folders() -> Vec<PathBuf> {
    if let Some(prefix) = env::var_os("FFMPEG_DIR") {
        return vec![PathBuf::from(prefix).join("lib")];
    }
    let library = pkg_config::Config::new().cargo_metadata(false).print_system_libs(false).probe("libavcodec");
    library.map(|library| library.link_paths).unwrap_or_default()
}
