"""Which share of a dataset a process loads, in a process group and in a `DataLoader`'s worker."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable
from typing import Any, Literal

from ._arguments import no_such, plain
from ._errors import InvalidArgumentError
from ._settings import Rank


class Sharing:
    def __init__(self, rank: Rank | Literal["distributed"] | None) -> None:
        if isinstance(rank, str) and rank != "distributed":
            raise no_such("rank", rank, ["distributed"])
        self._is_stated = rank is not None
        self._follows_group = isinstance(rank, str)
        place = Rank() if rank is None or isinstance(rank, str) else plain(rank)
        if not isinstance(place, list | Rank) or len(place) != 2:
            raise InvalidArgumentError(f'rank is Rank(index, world_size) or "distributed", not {rank!r}')
        self._rank = Rank(*place)
        self._maker = os.getpid()

    def rank(self, dataset: object) -> Rank:
        """The workers of a `DataLoader` over this very dataset divide their process's share."""
        if self._follows_group:
            self._rank = _rank_in_group() or self._rank
        worker = _worker()
        if worker is None or worker.dataset is not dataset:
            return self._rank
        return Rank(self._rank.index * worker.num_workers + worker.id, self._rank.world_size * worker.num_workers)

    def check_loop(self, dataset: object, is_streaming: Callable[[], bool]) -> None:
        """Objects if other processes would go through the same batches, and nothing says that they should."""
        worker = _worker()
        has_own_rank = self._is_stated and not self._follows_group and self._maker == os.getpid()
        if worker is not None and worker.num_workers > 1 and worker.dataset is not dataset and not has_own_rank:
            raise InvalidArgumentError(
                f"each of the DataLoader's {worker.num_workers} workers would give the same batches: give the "
                "DataLoader the ClipDataset itself, or make one in each worker with a rank of its own"
            )
        if worker is not None and worker.num_workers > 1 and is_streaming():
            raise InvalidArgumentError(
                f"the DataLoader's {worker.num_workers} workers would take turns, so that no row of a stream went on "
                "in the next batch: loop over the ClipDataset itself, which has its own threads"
            )
        if not self._is_stated and (group := _rank_in_group()) and group.world_size > 1:
            warnings.warn(
                f'this is one of {group.world_size} processes, and it loads the whole dataset: set rank="distributed" '
                "for each to load its share, or rank=Rank() if this is meant",
                stacklevel=3,
            )


def register_as_iterable(dataset_class: type) -> None:
    """Has a `DataLoader` take it for an `IterableDataset`. To inherit from that would import torch."""
    if data := sys.modules.get("torch.utils.data"):
        data.IterableDataset.register(dataset_class)


def _rank_in_group() -> Rank | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return Rank(distributed.get_rank(), distributed.get_world_size())


def _worker() -> Any:
    data = sys.modules.get("torch.utils.data")
    return None if data is None else data.get_worker_info()
