"""Where plain loops over a dataset stand."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator
from typing import Any

from ._epoch import Epoch, ResumeState


class Loop:
    """Another process takes over only where the next loop starts."""

    def __init__(self, start: int | ResumeState) -> None:
        self._process = os.getpid()
        self._has_just_resumed = False
        self.start_at(start)

    def of_this_process(self) -> Loop:
        if self._process != os.getpid():
            self._process = os.getpid()
            self.start_at(self.start)
        return self

    def start_at(self, start: int | ResumeState, upcoming: Iterator[Epoch] | None = None) -> None:
        #: That of the next loop: an epoch's number, or a state.
        self.start = start
        #: From there on, once they are being loaded.
        self._upcoming = upcoming
        self.current: Epoch | None = None
        self._is_underway = False

    def set_epoch(self, number: int) -> None:
        if number != (self.start["epoch"] if isinstance(self.start, dict) else self.start):
            self.start_at(number)
        self._is_underway = False

    def follow_lightning(self, number: int, batch_count: int) -> None:
        """Takes Lightning's epoch only where the dataset cannot know its own.

        Lightning counts an epoch as over when `max_steps` has broken it off, so a state with batches left comes first.
        """
        has_just_resumed, self._has_just_resumed = self._has_just_resumed, False
        if self.start == 0:
            # It loads no state from a checkpoint between two epochs, and may make the dataset anew for each epoch.
            self.set_epoch(number)
        elif isinstance(self.start, dict):
            if number > self.start["epoch"] and self.start["batches_done"] >= batch_count:
                self.set_epoch(self.start["epoch"] + 1)
                self._has_just_resumed = True
        elif has_just_resumed and isinstance(place := self.place(), dict) and place["batches_done"] == 1 < batch_count:
            # With `max_steps`, it ends the first epoch after such a checkpoint after one batch.
            self.start_at(place)

    def begin(self, epochs_from: Callable[[int | ResumeState], Iterator[Epoch]]) -> Epoch:
        if self.current is not None:
            # Lightning takes `len` batches, and never sees an epoch end.
            self.current._warn_of_faults()
        # An epoch that was broken off stops its work first.
        self.current = None
        # If this is interrupted, the next loop starts the same epoch afresh.
        upcoming, self._upcoming = self._upcoming or epochs_from(self.start), None
        self.current = next(upcoming)
        self._upcoming = upcoming
        self.start = self.current.number + 1
        self._is_underway = True
        return self.current

    def finish(self, epoch: Epoch) -> None:
        if self.current is epoch:
            self._is_underway = False

    def place(self) -> int | ResumeState:
        return self.current.state() if self._is_underway and self.current is not None else copy.deepcopy(self.start)

    def __reduce__(self) -> tuple[Any, ...]:
        return Loop, (self.start,)
