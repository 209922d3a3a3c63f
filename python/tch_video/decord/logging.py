"""FFmpeg's log levels. Messages go to Python's `logging`."""

import logging

QUIET = -8
PANIC = 0
FATAL = 8
ERROR = 16
WARNING = 24
INFO = 32
VERBOSE = 40
DEBUG = 48
TRACE = 56
CRITICAL = FATAL

logger = logging.getLogger("tch_video.decord")


def set_level(lvl: int = ERROR) -> None:
    """A level below `ERROR`, such as `QUIET`, silences the warnings of damage."""
    logger.setLevel(logging.CRITICAL if lvl < ERROR else logging.NOTSET)
