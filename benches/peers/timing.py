"""What the peer scripts share: running each loader and printing its rate."""

from collections.abc import Callable, Iterable


def print_rates(names: Iterable[str], rate: Callable[[str], float]) -> None:
    """Prints `name<TAB>rate` for each loader. One that fails does not stop the others."""
    for name in names:
        try:
            print(f"{name}\t{rate(name):.2f}", flush=True)
        except Exception as error:
            print(f"{name}\tfailed: {(str(error).strip().splitlines() or [repr(error)])[-1]}", flush=True)
