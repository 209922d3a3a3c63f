"""The `tch-video` command."""

import signal
import sys

from . import _native


def main() -> None:
    # As in a program of its own: Ctrl-C ends it at once.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["tch-video", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
