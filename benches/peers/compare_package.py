#!/usr/bin/env python3
"""Runs the Python package and what it is measured against in turn, and prints the ratios.

    compare_package.py PLAN [JOB ...] [--wheel FILE] [--workers N] [--rounds N] [--seconds N]

rust       clips/s in one epoch, against the same from Rust
cache      clips/s over 32 epochs with the clip cache, against the same from Rust
peers      clips/s in one epoch, against torchcodec and decord under DataLoader
memory     MB of that whole job beyond an idle `import torch`, against theirs
get_batch  clips/s of tch_video.decord with one thread, against decord
import     seconds for `import tch_video` in a new process

Run it from the project's root. Each round measures every side in a new process, and every other round takes them in
reverse. TCH_VIDEO_BENCHES can name a folder of benchmarks that are already built.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, own_command, run

PYTHON = str(HERE / "python")
OURS, RUST, PEERS = "tch_video", "tch-video", ["torchcodec", "decord"]
JOBS = ["rust", "cache", "peers", "memory", "get_batch", "import"]
TIME_IMPORT = f"""
import sys, time
start = time.perf_counter()
import tch_video
seconds = time.perf_counter() - start
assert "torch" not in sys.modules, "it imported torch"
print("{OURS}", seconds, sep="\\t")
"""

#: The commands of a job's sides, by the name that each prints beside its figure.
Sides = dict[str, list[str]]
Round = dict[str, float]


def sides_of(job: str, plan: str, workers: str) -> Sides:
    def script(file: str, names: list[str], *arguments: str) -> Sides:
        return {name: [PYTHON, str(HERE / file), plan, name, "--workers", workers, *arguments] for name in names}

    return {
        "rust": script("package.py", [OURS]) | {RUST: own_command("plan", plan, workers)},
        "cache": script("package.py", [OURS], "--job", "epochs") | {RUST: own_command("epochs", plan, workers)},
        "peers": script("package.py", [OURS]) | script("peers.py", PEERS),
        "memory": script("footprint.py", [OURS, *PEERS]),
        "get_batch": script("package.py", [OURS, "decord"], "--job", "get_batch"),
        "import": {OURS: [PYTHON, "-c", TIME_IMPORT]},
    }[job]


def measure(sides: Sides, most_rounds: int, most_seconds: float) -> list[Round]:
    rounds: list[Round] = []
    start = time.monotonic()
    for number in range(most_rounds):
        names = list(sides)[:: -1 if number % 2 else 1]
        rounds.append({name: run(sides[name], [name])[name] for name in names})
        print(*(f"  {shown(name)} {rounds[-1][name]:.4g}" for name in sides), flush=True)
        if (time.monotonic() - start) / len(rounds) * (len(rounds) + 1) > most_seconds:
            break
    return rounds


def shown(name: str) -> str:
    return {OURS: "Python", RUST: "Rust"}.get(name, name)


def summary(figures: list[float], unit: str) -> str:
    return f"{statistics.median(figures):.3g}{unit} (range {min(figures):.3g} to {max(figures):.3g})"


def report(job: str, rounds: list[Round]) -> None:
    others = [name for name in rounds[0] if name != OURS]
    print(f"{job}: Python {summary([figures[OURS] for figures in rounds], '')}, over {len(rounds)} rounds")
    against = {shown(name): [figures[name] for figures in rounds] for name in others}
    if len(others) > 1:
        best = min if job == "memory" else max
        against["the best peer"] = [best(figures[name] for name in others) for figures in rounds]
    for name, theirs in against.items():
        ratios = [figures[OURS] / their for figures, their in zip(rounds, theirs)]
        print(f"{job}: {summary(ratios, 'x')} {name}, at {statistics.median(theirs):.3g}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("jobs", nargs="*", default=JOBS, help="default: all")
    parser.add_argument("--wheel", type=Path, help="from python/build-wheel; default: the package on PYTHONPATH")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no round of a job that ends later")
    args = parser.parse_intermixed_args()
    if not set(args.jobs) <= set(JOBS) or args.rounds < 1:
        parser.error(f"choose at least one round, and jobs among {', '.join(JOBS)}")

    with tempfile.TemporaryDirectory() as installed:
        if args.wheel:
            install = ["-m", "pip", "install", "-q", "--root-user-action=ignore", "--no-deps", "--target", installed]
            if subprocess.run([PYTHON, *install, str(args.wheel)]).returncode != 0:
                sys.exit(f"cannot install {args.wheel}")
            os.environ["PYTHONPATH"] = installed
        for job in args.jobs:
            report(job, measure(sides_of(job, str(args.plan.resolve()), args.workers), args.rounds, args.seconds))


if __name__ == "__main__":
    main()
