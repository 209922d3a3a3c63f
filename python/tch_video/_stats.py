"""Where the time has gone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stats:
    """Times are in seconds. `open`, `decode`, `pixels` and `cache` are summed over the workers."""

    open: float
    decode: float
    pixels: float
    cache: float
    #: For batches, which a training step would have to hide.
    waiting: float
    elapsed: float
    frames_decoded: int
    frames_delivered: int
    clips: int
    clips_per_second: float
    cache_hits: int
    cache_misses: int
    cache_bytes_read: int
    cache_bytes_written: int
    #: CPU time under locks that all workers share, which more cores cannot shorten.
    locked: float
