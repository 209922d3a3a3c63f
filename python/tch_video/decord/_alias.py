"""Makes `decord.x` the same module as `tch_video.decord.x`, while `sys.modules["decord"]` is this package.

Python would otherwise run each file again under its other name, which gives a second bridge and second exceptions.
"""

from __future__ import annotations

import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Alias(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_ours = name.startswith("decord.") and getattr(sys.modules.get("decord"), "__name__", "") == __package__
        return ModuleSpec(name, self) if is_ours and f"tch_video.{name}" in sys.modules else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = sys.modules[f"tch_video.{module.__name__}"]


def install() -> None:
    sys.meta_path.insert(0, _Alias())
