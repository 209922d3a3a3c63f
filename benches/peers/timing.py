"""What the peer scripts share: running each loader and printing its rate."""

from collections.abc import Callable, Iterable

LEAST_SECONDS = 5


def print_rates(names: Iterable[str], run: Callable[[str], tuple[int, float]]) -> None:
    """Prints `name<TAB>rate` for each loader. One that fails does not stop the others.

    `run` does a loader's job once, and gives the count and the seconds. It is repeated for five seconds.
    """
    for name in names:
        try:
            runs = [run(name)]
            while sum(seconds for _, seconds in runs) < LEAST_SECONDS:
                runs.append(run(name))
            counts, times = zip(*runs)
            print(f"{name}\t{sum(counts) / sum(times):.2f}", flush=True)
        except Exception as error:
            print(f"{name}\tfailed: {(str(error).strip().splitlines() or [repr(error)])[-1]}", flush=True)
