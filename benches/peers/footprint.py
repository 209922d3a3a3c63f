"""Measures the memory of a whole job: one epoch of a plan, in which the consumer reads every batch.

    footprint.py PLAN [--workers N] [tch_video | torchcodec | decord ...]

Prints `name<TAB>MB`: the peak of the PSS of all the job's processes, less that of an idle `import torch`. Nothing else
that uses this torch should run meanwhile, since it would take over a share of the libraries' pages.
"""

import argparse
import importlib
import subprocess
import sys
import time
from pathlib import Path

SAMPLE_SECONDS = 0.05
IDLE = "import time, torch; time.sleep(0.5)"


def load_epoch(plan: Path, name: str, workers: int) -> None:
    # Only here, so that the process that measures shares no pages of torch.
    import torch
    from peers import BATCH, PEERS, Clips, read_plan

    torch.set_num_threads(1)
    # Before the workers are forked, so that they share it.
    importlib.import_module(name)
    jobs = read_plan(plan)
    if name == "tch_video":
        from package import planned_dataset

        for batch in planned_dataset(jobs, workers).epoch(0):
            batch.video.sum()
    else:
        for video in torch.utils.data.DataLoader(Clips(jobs, PEERS[name]), BATCH, num_workers=workers):
            video.sum()


def megabytes_now(process: int) -> float:
    """Of a process and all below it. One that has just ended has none."""
    folder = Path("/proc", str(process))
    try:
        lines = (folder / "smaps_rollup").read_text().splitlines()
        children = [int(child) for task in folder.glob("task/*/children") for child in task.read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 1e6
    return own + sum(map(megabytes_now, children))


def peak_megabytes(*arguments: str) -> float:
    peak = 0.0
    with subprocess.Popen([sys.executable, "-W", "ignore", *arguments]) as job:
        while job.poll() is None:
            peak = max(peak, megabytes_now(job.pid))
            time.sleep(SAMPLE_SECONDS)
    if job.returncode != 0:
        sys.exit(f"the job failed: {' '.join(arguments)}")
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("plan", type=Path)
    parser.add_argument("names", nargs="*", default=["tch_video", "torchcodec", "decord"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--load", help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()
    if args.load:
        load_epoch(args.plan, args.load, args.workers)
        return
    if not any(Path("/proc/self/task").glob("*/children")):
        sys.exit("this needs Linux with /proc/PID/task/TID/children, to find the workers")
    idle = peak_megabytes("-c", IDLE)
    for name in args.names:
        peak = peak_megabytes(__file__, str(args.plan), "--workers", str(args.workers), "--load", name)
        print(f"{name}\t{peak - idle:.0f}", flush=True)


if __name__ == "__main__":
    main()
