"""Writes folders as the Hugging Face hub lays them out, and the rows and splits that `datasets` reads from each.

Run it with HF_HUB_OFFLINE=1, `datasets` and pyarrow. The videos are empty, since opening a dataset reads none.
"""

import io
import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent


def table(*names: str, classes: dict[str, list[str]] | None = None, **columns: Any) -> bytes:
    """Each row's video is called as its `id`. `classes` makes ClassLabels of some columns."""
    rows = pa.table({"id": names, "path": [f"videos/{name}.mp4" for name in names], **columns})
    if classes:
        features = datasets.Features.from_arrow_schema(rows.schema)
        features.update({name: datasets.ClassLabel(names=names) for name, names in classes.items()})
        rows = rows.cast(features.arrow_schema)
    out = io.BytesIO()
    pq.write_table(rows, out, write_statistics=False)
    return out.getvalue()


def shard(*names: str) -> bytes:
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in names:
            archive.addfile(tarfile.TarInfo(f"{name}.mp4"))
    return out.getvalue()[: 512 * (len(names) + 2)]


def readme(header: str) -> str:
    return f"---\n{header}\n---\n# A dataset\n"


ONE = "-00000-of-00001"
SUBSETS = {
    "README.md": readme(
        "configs:\n"
        "- config_name: small\n  data_files:\n  - {split: train, path: small/a.parquet}\n"
        "  - {split: probe, path: [small/b.parquet, 'more/**/*.parquet']}\n"
        "- config_name: large\n  default: true\n  data_dir: large\n"
        "- config_name: listed\n  data_files: small/*.parquet"
    ),
    "small/a.parquet": table("a"),
    "small/b.parquet": table("b"),
    "more/deep/c.parquet": table("c"),
    "large/train.parquet": table("d", "e"),
    "large/test.parquet": table("f"),
}
LAYOUTS = {
    "subsets": SUBSETS,
    "any-split-name": {
        f"data/train{ONE}.parquet": table("a", "b", subset=["kitchen", "garden"]),
        f"data/val_unseen{ONE}.parquet": table("c", subset=["kitchen"]),
        f"data/hard{ONE}.parquet": table("d", subset=["garden"]),
        "notes/other.parquet": table("e"),
        "assets/demo.mp4": "",
    },
    "split-column": {
        f"data/train{ONE}.parquet": table("a", split=["train"]),
        f"data/test{ONE}.parquet": table("b", split=["train"]),
    },
    "tables-beside-videos": {
        "train.parquet": table("a", "b", quality=[1, 0], classes={"quality": ["poor", "good"]}),
        "test.parquet": table("c", quality=[1], classes={"quality": ["poor", "good"]}),
        **{f"videos/{name}.mp4": "" for name in "abcd"},
    },
    "classes-in-readme": {
        "README.md": readme(
            "configs:\n- config_name: default\n  data_files:\n  - {split: train, path: a.csv}\n"
            "  - {split: everything, path: '*.csv'}\n"
            "dataset_info:\n  features:\n  - {name: id, dtype: string}\n  - {name: path, dtype: string}\n"
            "  - name: gesture\n    dtype:\n      class_label:\n        names: {'0': wave, '1': nod}"
        ),
        "a.csv": "id,path,gesture\na,a.mp4,1\n",
        "b.csv": "id,path,gesture\nb,b.mp4,0\n",
    },
    "durations": {
        f"data/train{ONE}.parquet": table(
            "a",
            "b",
            tags=[["x"], []],
            meta=[{"wait": timedelta(seconds=3), "n": 1}] * 2,
            start=pa.array([500, 0], pa.duration("ms")),
            end=pa.array([2, 7], pa.duration("s")),
        )
    },
    "partitions": {
        "split=train/label=long%20jump/part-0.parquet": table("a"),
        "split=train/label=run/part-0.parquet": table("b"),
        "split=val_seen/label=__HIVE_DEFAULT_PARTITION__/part-0.parquet": table("c"),
    },
    "split-names": {"clips.parquet": table("a", "b", split=[1, 0], classes={"split": ["train", "test"]})},
    "class-folders": {f"{path}.mp4": "" for path in ["train/cat/a", "train/dog/b", "test/cat/c", "test/dog/d"]},
    "folders-in-readme": {
        "README.md": readme(
            "configs:\n- config_name: default\n  data_files:\n"
            "  - {split: seen, path: 'first/**'}\n  - {split: unseen, path: 'second/**'}"
        ),
        **{f"{path}.mp4": "" for path in ["first/cat/a", "first/dog/b", "second/cat/c", "second/dog/d", "demo"]},
    },
    "nested-metadata": {
        "train/metadata.csv": "file_name,split\na.mp4,train\n",
        "train/more/metadata.csv": "file_name,split\nb.mp4,train\n",
        "test/metadata.csv": "file_name,split\nc.mp4,train\n",
        **{f"{path}.mp4": "" for path in ["train/a", "train/more/b", "train/unlisted", "test/c"]},
    },
    "shards": {f"data/train{ONE}.tar": shard("a", "b"), f"data/extra{ONE}.tar": shard("c")},
}


def rows_of(folder: Path, subset: str | None) -> Iterator[list[Any]]:
    """Each row's split, name, class and segment."""
    if folder.name == "partitions":
        # `datasets` leaves these columns out, so the truth is pyarrow's.
        yield from ([row["split"], row["id"], row["label"], None] for row in pq.read_table(folder).to_pylist())
        return
    with tempfile.TemporaryDirectory() as cache:
        for split, rows in datasets.load_dataset(str(folder), subset, cache_dir=cache).items():
            labels = [name for name, it in rows.features.items() if isinstance(it, datasets.ClassLabel)]
            for row in rows.data.to_pylist():
                name = row.get("id") or row.get("__key__") or Path(row["video"]["path"]).stem
                label = next((rows.features[it].int2str(row[it]) for it in labels), None)
                segment = [row[it].total_seconds() for it in ("start", "end")] if "start" in row else None
                yield [split, name, label, segment]


def main() -> None:
    shutil.rmtree(HERE / "layouts", ignore_errors=True)
    for layout, files in LAYOUTS.items():
        for name, contents in files.items():
            path = HERE / "layouts" / layout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    cases: list[tuple[str, str | None]] = [(layout, None) for layout in LAYOUTS if layout != "split-names"]
    cases += [("subsets", "small"), ("subsets", "listed")]
    with open(HERE / "rows.jsonl", "w") as out:
        for layout, subset in cases:
            rows = sorted(rows_of(HERE / "layouts" / layout, subset))
            print(json.dumps({"layout": layout, "subset": subset, "rows": rows, "by": datasets.__version__}), file=out)


main()
