#!/usr/bin/env python3
"""Checks the imports in src/ against the table of layers in docs/architecture.md.

Every module must be in the table, and may use only its own layer and those above it. The files and folders
within a folder, at any depth, must not import each other in a circle. Tests are exempt from these rules, but not
from the last: only src/torch/ names tch.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Module = tuple[str, ...]


def read_layers() -> dict[str, int]:
    page = (ROOT / "docs/architecture.md").read_text()
    table = page[page.index("| Layer |") :].split("\n\n")[0]
    rows = [row.split("|")[2] for row in table.splitlines()[2:]]
    return {name: layer for layer, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def code_of(path: Path) -> str:
    return re.sub(r"(?m)^\s*//.*", "", path.read_text())


def strays_naming_tch() -> Iterator[Path]:
    for path in sorted((ROOT / "src").rglob("*.rs")):
        names_tch = re.search(r"\b(?:(?:tch|torch_sys)::|(?:use|crate) (?:tch|torch_sys)\b)", code_of(path))
        if names_tch and not path.is_relative_to(ROOT / "src/torch"):
            yield path.relative_to(ROOT)


def read_sources() -> dict[Module, str]:
    """Each module's code, without comments and tests. The crate's root is `()`."""
    sources = {}
    for path in sorted((ROOT / "src").rglob("*.rs")):
        module = path.relative_to(ROOT / "src").with_suffix("").parts
        if module[0] != "bin" and "tests" not in module:
            code = re.sub(r"(?ms)^#\[cfg\((?:all\()?test\b[^\n]*\n(?:[^\n]*;$|.*?^\})", "", code_of(path))
            sources[module[:-1] if module[-1] in ("mod", "lib") else module] = code
    return sources


def expand(tree: str) -> Iterator[Module]:
    """`a::{b, c::{self, d}}` gives `a::b`, `a::c` and `a::c::d`."""
    prefix: list[list[str]] = [[]]
    for token in re.findall(r"\w+|[{},]", re.sub(r"\bas \w+", "", tree)) + [","]:
        if token == "{":
            prefix.append([])
        elif token in ",}":
            if prefix[-1]:
                yield tuple(part for parts in prefix for part in parts if part != "self")
            if token == "}":
                prefix.pop()
            prefix[-1] = []
        else:
            prefix[-1].append(token)


def absolute(path: Module, module: Module, sources: dict[Module, str]) -> Module | None:
    """`None` for a path into another crate."""
    if path[0] == "crate":
        return path[1:]
    if path[0] != "super":
        return module + path if module + path[:1] in sources else None
    while path[:1] == ("super",):
        module, path = module[:-1], path[1:]
    return module + path


def paths_in(module: Module, sources: dict[Module, str]) -> list[Module]:
    code = re.sub(r"pub\(in [\w:]+\)", "", sources[module])
    trees = re.findall(r"\buse ([\w:{},*\s]+);", code)
    trees += re.findall(r"(?<!use )(?<!:)\b((?:crate|super)(?:::\w+)+)", code)
    paths = (absolute(path, module, sources) for tree in trees for path in expand(tree) if path)
    return [path for path in paths if path is not None]


def home_of(path: Module, sources: dict[Module, str]) -> Module:
    """The module that defines an item, through any re-exports."""
    module = next(path[:end] for end in range(len(path), -1, -1) if path[:end] in sources)
    name = path[len(module) :][:1]
    imports = (found for found in paths_in(module, sources) if name and found[-1:] == name)
    reexport = next((found for found in imports if found != path[: len(module) + 1]), None)
    return home_of(reexport, sources) if reexport else module


def problems() -> Iterator[str]:
    yield from (f"{path} names tch, which only src/torch/ may" for path in strays_naming_tch())
    layers = read_layers()
    sources = read_sources()
    modules = {module[0] for module in sources if module}
    yield from (f"`{name}` is not in the table" for name in sorted(modules - layers.keys()))
    yield from (f"`{name}` is in the table, but not in src/" for name in sorted(layers.keys() - modules))
    uses: dict[str, set[str]] = defaultdict(set)
    for module in filter(None, sources):
        for used in {home_of(path, sources) for path in paths_in(module, sources)}:
            if used and layers.get(used[0], 0) > layers.get(module[0], len(layers)):
                yield f"`{'::'.join(module)}` uses `{used[0]}`, which is in a later layer"
            fork = next((at for at, (own, other) in enumerate(zip(module, used)) if own != other), None)
            if fork is not None:
                uses["::".join(module[: fork + 1])].add("::".join(used[: fork + 1]))
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            yield f"an import circle: {' -> '.join(circle)}"
            uses[circle[0]].remove(circle[1])


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
