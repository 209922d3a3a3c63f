"""What the caller iterates over."""

from __future__ import annotations

import atexit
import logging
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from . import _native
from ._batch import Batch
from ._stats import Stats

#: A place in an epoch. It holds only numbers, text, lists and dicts, and as JSON it is the Rust crate's `ResumeState`.
ResumeState = dict[str, Any]

Running = TypeVar("Running", _native.Epoch, _native.Epochs)
_running: weakref.WeakSet[Any] = weakref.WeakSet()
_consumers: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
_EXIT_PATIENCE_SEC = 1.0


def closed_at_exit(running: Running) -> Running:
    _running.add(running)
    return running


@atexit.register
def _close_all() -> None:
    """No worker may be in a hook or in FFmpeg when the interpreter ends."""
    _native.begin_exit()
    # A daemon thread now ends at its next batch. If the interpreter ended it inside torch, the process would abort.
    others = [thread for thread in _consumers if thread is not threading.current_thread()]
    deadline = time.monotonic() + _EXIT_PATIENCE_SEC
    while any(thread.is_alive() for thread in others) and time.monotonic() < deadline:
        time.sleep(0.002)
    for running in list(_running):
        running.close()


@dataclass(frozen=True)
class Fault:
    """One kind of trouble with one video."""

    video_id: int
    file: str
    #: The kind of error that its clips failed with. `None` if they were delivered, with some damage.
    error: str | None
    cause: str
    clips: int


@dataclass(frozen=True)
class EpochReport:
    """What an epoch has delivered so far, and every video that failed or was damaged. It prints as a summary."""

    epoch: int
    planned_clips: int
    delivered_clips: int
    failed_clips: int
    faults: list[Fault]
    summary: str = field(repr=False)

    def __str__(self) -> str:
        return self.summary


class Epoch:
    """The batches of one epoch, in order. It ends after an error, and dropping it cancels its work."""

    def __init__(self, native: _native.Epoch, deliver: Callable[[_native.Batch], Batch], callbacks: object) -> None:
        self._native = closed_at_exit(native)
        self._deliver = deliver
        # The engine holds them only weakly.
        self._callbacks = callbacks
        self._has_warned = False
        self._consumer: threading.Thread | None = None
        self._number, self._batch_count = native.extent()

    @property
    def number(self) -> int:
        return self._number

    @property
    def batch_count(self) -> int:
        """In the whole epoch. In evaluation, a batch whose clips all fail is left out."""
        return self._batch_count

    def state(self) -> ResumeState:
        """The place after the last batch that was taken."""
        return self._native.state()

    def report(self) -> EpochReport:
        report, summary = self._native.report()
        report["faults"] = [Fault(**fault) for fault in report["faults"]]
        return EpochReport(**report, summary=summary)

    def stats(self) -> Stats:
        return Stats(**self._native.stats())

    def close(self) -> None:
        """Cancels its work now."""
        self._native.close()

    def __iter__(self) -> Epoch:
        return self

    def __next__(self) -> Batch:
        if (thread := threading.current_thread()) is not self._consumer:
            self._consumer = thread
            _consumers.add(thread)
        batch = self._native.next()
        if batch is None:
            self._warn_of_faults()
            raise StopIteration
        return self._deliver(batch)

    def _warn_of_faults(self) -> None:
        """A plain loop never looks at the report, and must not lose videos unseen."""
        if not self._has_warned and self._native.has_faults():
            self._has_warned = True
            logging.getLogger("tch_video").warning("%s", self.report())

    def __len__(self) -> int:
        return self._batch_count

    def __repr__(self) -> str:
        return f"Epoch({self._number}, {self._batch_count} batches)"
