"""Turns maturin's wheel into the one that is released: finish.py WHEEL TOOLS FFMPEG FOLDER."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 80_000_000
# FFmpeg with x264 is GPL-2.0-or-later, and only version 3 goes together with the crates under Apache-2.0.
LICENSE = "GPL-3.0-or-later"
CONDA_LIBRARIES = ["libdav1d7", "libopus", "libvpx", "libzlib", "x264"]
NOTICE_NAMES = ("LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE")
PACKAGE = Path(__file__).resolve().parents[1]

#: A name with its version, its licence, where its source is, and its licence texts.
Part = tuple[str, str, str, list[Path]]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=PACKAGE).stdout


def make_codecs_private(module: Path, codecs: list[Path]) -> None:
    """decord makes its own x264 and libvpx global, so that under their usual names their functions replace ours."""
    names = output_of("x86_64-conda-linux-gnu-nm", "--dynamic", "--defined-only", "--just-symbols", *codecs).split()
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} tch_video_{name}\n" for name in sorted(set(names)))
        renames.flush()
        for library in [module, *codecs]:
            output_of("patchelf", "--rename-dynamic-symbols", renames.name, library)


def notices_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name.upper().startswith(NOTICE_NAMES))


def c_libraries(tools: Path, ffmpeg: Path) -> Iterator[Part]:
    version = (ffmpeg / "include/libavutil/ffversion.h").read_text().split('"')[1]
    source = f"https://ffmpeg.org/releases/ffmpeg-{version}.tar.xz"
    yield f"ffmpeg-{version}", "GPL-2.0-or-later", source, notices_in(ffmpeg / "licenses/ffmpeg")
    for name in CONDA_LIBRARIES:
        (record,) = tools.glob(f"conda-meta/{name}-[0-9]*.json")
        package = json.loads(record.read_text())
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if not texts.is_dir():
            sys.exit(f"{texts} has left conda's cache: remove {tools}, and build again")
        source = f"the recipe in conda-forge's {package['fn']}"
        yield f"{name}-{package['version']}", package["license"], source, notices_in(texts)


def crates() -> Iterator[Part]:
    # `cargo metadata` alone also lists what only the workspace's other package uses.
    tree = output_of("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output_of("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple")
    for crate in json.loads(metadata)["packages"]:
        name, version = crate["name"], crate["version"]
        if (name, f"v{version}") in linked and crate["source"]:
            source = crate["repository"] or "the crate"
            yield f"{name}-{version}", crate["license"], source, notices_in(Path(crate["manifest_path"]).parent)


def add_licenses(info: Path, parts: list[Part]) -> None:
    folder = info / "licenses"
    lines = [
        f"tch-video's own code is under MIT OR Apache-2.0, and this wheel as a whole under {LICENSE}.",
        "Its other parts, with their licences and sources:",
        "",
    ]
    for name, licence, source, texts in parts:
        lines.append(f"{name}: {licence}; {source}")
        for text in texts:
            (folder / name).mkdir(exist_ok=True)
            shutil.copyfile(text, folder / name / text.name)
    (folder / "PARTS.txt").write_text("\n".join(lines) + "\n")

    headers, _, description = (info / "METADATA").read_text().partition("\n\n")
    kept = [line for line in headers.splitlines() if not line.startswith("License")]
    files = [f"License-File: {path.relative_to(folder)}" for path in sorted(folder.rglob("*")) if path.is_file()]
    (info / "METADATA").write_text("\n".join([*kept, f"License-Expression: {LICENSE}", *files, "", description]))


def main() -> None:
    wheel, tools, ffmpeg, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    # In the folder, so that the wheel appears there only whole.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        output_of("wheel", "unpack", wheel, "--dest", scratch)
        (tree,) = Path(scratch).iterdir()
        module, codecs = tree / "tch_video/_native.abi3.so", list(tree.glob("tch_video.libs/*"))
        make_codecs_private(module, codecs)
        # maturin leaves folders of the build, and one within the working directory, in the search paths.
        output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../tch_video.libs", module)
        output_of("patchelf", "--remove-rpath", *codecs)
        (info,) = tree.glob("*.dist-info")
        add_licenses(info, [*c_libraries(tools, ffmpeg), *crates()])
        output_of("wheel", "pack", tree, "--dest-dir", scratch)
        (finished,) = Path(scratch).glob("*.whl")
        if finished.stat().st_size >= MAX_BYTES:
            sys.exit(f"{finished.name} has {finished.stat().st_size:,} bytes, and must stay under {MAX_BYTES:,}")
        print(finished.replace(folder / finished.name))


if __name__ == "__main__":
    main()
