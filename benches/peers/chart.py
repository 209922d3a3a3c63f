#!/usr/bin/env python3
"""Draws docs/performance.svg from the first table of docs/performance.md."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
LABEL_WIDTH, BAR_WIDTH, ROW = 330, 380, 24
EXACT, CHANGED = "#2b6cb0", "#dd8a2e"


def read_rows() -> list[tuple[str, float, bool]]:
    """Each row's label and ratio, and whether its samples are exact."""
    table = next(part for part in (DOCS / "performance.md").read_text().split("\n\n") if part.startswith("|"))
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    return [
        (f"{data.strip('`')}: {job}", float(re.findall(r"[\d.]+", ratio)[0]), samples == "Exact")
        for data, job, samples, *_, ratio in cells
    ]


def main() -> None:
    rows = read_rows()
    scale, height = BAR_WIDTH / max(ratio for _, ratio, _ in rows), ROW * (len(rows) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LABEL_WIDTH + BAR_WIDTH + 60}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="8" y="18">Times the faster of torchcodec and decord. <tspan fill="{EXACT}">Blue: exact samples.</tspan> '
        f'<tspan fill="{CHANGED}">Orange: changed samples.</tspan></text>',
    ]
    for number, (label, ratio, is_exact) in enumerate(rows):
        y, width, colour = ROW * (number + 1) + 12, round(ratio * scale), EXACT if is_exact else CHANGED
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{y + 13}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{width}" height="17" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + width + 6}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
    partial = DOCS / "performance.svg.partial"
    partial.write_text("\n".join([*parts, "</svg>\n"]))
    partial.replace(DOCS / "performance.svg")


if __name__ == "__main__":
    main()
