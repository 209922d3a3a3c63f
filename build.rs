//! Makes programs find libtorch and FFmpeg at run time, keeps libtorch's CUDA library linked, and
//! compiles the crate's one C++ function.
//!
//! Cargo applies linker arguments to this package's own targets only, so they are also published
//! as `DEP_TCH_VIDEO_LINK_ARGS` (separated by `;`) for the build script of a dependent crate.

use std::env;
use std::path::PathBuf;

const ADOPT: &str = "src/torch/adopt.cpp";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=FFMPEG_DIR");
    println!("cargo::rerun-if-changed={ADOPT}");
    println!("cargo::rustc-check-cfg=cfg(has_adopt, fuzzing)");
    let mut arguments = Vec::new();
    if env::var_os("CARGO_CFG_UNIX").is_some() && env::var_os("DOCS_RS").is_none() {
        compile_adopt();
        let torch = libtorch_folder();
        let mut folders: Vec<PathBuf> = ffmpeg_folders().into_iter().chain(torch.clone()).collect();
        // A conda prefix can hold both libraries, and must not shadow the one that comes from elsewhere.
        let holds_both =
            |folder: &PathBuf| ["libavcodec.so", "libtorch_cpu.so"].iter().all(|name| folder.join(name).exists());
        folders.sort_by_key(holds_both);
        for folder in folders {
            // This puts it before the folders that torch-sys and ffmpeg-sys name.
            if !holds_both(&folder) {
                println!("cargo::rustc-link-search=native={}", folder.display());
            }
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

/// The crate works without this, only more slowly, so missing headers are no error.
fn compile_adopt() {
    let Some(libraries) = env::var_os("DEP_TCH_LIBTORCH_LIB").map(PathBuf::from) else { return };
    let prefix = env::var_os("LIBTORCH_INCLUDE").map(PathBuf::from).unwrap_or_else(|| libraries.with_file_name(""));
    let abi = env::var("LIBTORCH_CXX11_ABI").unwrap_or_else(|_| "1".to_owned());
    let compiles = |standard: &str| {
        let mut build = cc::Build::new();
        build.cpp(true).std(standard).warnings(false).cargo_warnings(false).opt_level(1).debug(false);
        build
            .include(prefix.join("include"))
            .define("_GLIBCXX_USE_CXX11_ABI", &*abi)
            .define("GLOG_USE_GLOG_EXPORT", None);
        build.file(ADOPT).try_compile("tch_video_adopt").is_ok()
    };
    if compiles("c++17") || compiles("c++20") {
        println!("cargo::rustc-cfg=has_adopt");
    } else {
        println!(
            "cargo::warning=cannot compile against libtorch's headers, so clips and batches will be copied into their tensors"
        );
    }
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
