#!/usr/bin/env python3
"""Runs the example on five folds with three seeds, and prints its accuracy beside two baselines.

    ./dev cargo build --release --example finetune
    examples/finetune/scripts/cross_validate.py target/release/examples/finetune clips.csv results [OPTION...]

The table needs the columns `path`, `label` and `source`. Clips of one source stay in one fold. Each run's output is
kept in the results folder, and a run that is there is not repeated. Further options go to the example.
"""

import argparse
import csv
import re
import subprocess
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, stdev

FOLDS = 5
SEEDS = 3
Row = dict[str, str]


def read_rows(table: Path) -> list[Row]:
    with table.open(newline="", encoding="utf-8-sig") as file:
        return [row | {"path": str(table.resolve().parent / row["path"])} for row in csv.DictReader(file)]


def assign_folds(rows: list[Row]) -> list[int]:
    """Each row's fold. From the largest source down, each goes to the fold that has the fewest clips of its classes."""
    sources: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        sources[row["source"]][row["label"]] += 1
    folds: list[Counter[str]] = [Counter() for _ in range(FOLDS)]
    fold_of = {}
    for source, labels in sorted(sources.items(), key=lambda item: (-item[1].total(), item[0])):
        overlaps = [sum(fold[label] * count for label, count in labels.items()) for fold in folds]
        fold_of[source] = overlaps.index(min(overlaps))
        folds[fold_of[source]] += labels
    return [fold_of[row["source"]] for row in rows]


def write_table(file: Path, train: list[Row], test: list[Row]) -> None:
    with file.open("w", newline="", encoding="utf-8") as output:
        table = csv.writer(output)
        table.writerow(["path", "label", "split"])
        table.writerows([row["path"], row["label"], "train"] for row in train)
        table.writerows([row["path"], row["label"], "test"] for row in test)


def accuracy_of(command: list[str], log: Path) -> float:
    """That of the last weights: choosing the best epoch would use the test fold."""
    if not log.exists():
        log.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    right, videos = re.findall(r"^(\d+) of (\d+) videos right", log.read_text(encoding="utf-8"), re.MULTILINE)[-1]
    return int(right) / int(videos)


def run_seed(example: list[str], folder: Path) -> tuple[float, float]:
    """The accuracy of the linear head, and of the fine-tune that goes on from it."""
    folder.mkdir(exist_ok=True)
    command = [*example, "--checkpoint", str(folder / "model.safetensors")]
    head = accuracy_of([*command, "--epochs", "0"], folder / "head.txt")
    tuned = accuracy_of(command, folder / "tuned.txt")
    for weights in ["model.safetensors", "model.safetensors.best"]:
        (folder / weights).unlink(missing_ok=True)
    return head, tuned


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("example", help="the built example")
    parser.add_argument("table", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    rows = read_rows(arguments.table)
    folds = assign_folds(rows)

    scores: dict[str, list[float]] = defaultdict(list)
    for fold in range(FOLDS):
        train = [row for row, own in zip(rows, folds) if own != fold]
        test = [row for row, own in zip(rows, folds) if own == fold]
        write_table(arguments.results / f"fold{fold}.csv", train, test)
        commonest = Counter(row["label"] for row in train).most_common(1)[0][0]
        scores["majority class"].append(mean(row["label"] == commonest for row in test))

    runs: list[list[tuple[float, float]]] = [[] for _ in range(FOLDS)]
    for seed, fold in product(range(SEEDS), range(FOLDS)):
        table = arguments.results / f"fold{fold}.csv"
        example = [arguments.example, str(table), "--seed", str(seed), *arguments.options]
        head, tuned = run_seed(example, arguments.results / f"fold{fold}-seed{seed}")
        print(f"seed {seed}, fold {fold}: head {head:.3f}, fine-tune {tuned:.3f}", flush=True)
        runs[fold].append((head, tuned))
    for seeds in runs:
        scores["linear head"].append(mean(head for head, _ in seeds))
        scores["fine-tune"].append(mean(tuned for _, tuned in seeds))
        scores["fine-tune minus head"].append(mean(tuned - head for head, tuned in seeds))

    # Seeds share their videos, so the error is taken over folds.
    for name, values in scores.items():
        by_fold = " ".join(f"{value:.3f}" for value in values)
        print(f"{name:21} {mean(values):.3f} ± {stdev(values) / FOLDS**0.5:.3f}   folds: {by_fold}")


if __name__ == "__main__":
    main()
