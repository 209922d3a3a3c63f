"""Writes the Parquet files in `files`, with pyarrow and with `datasets`.

    ./dev benches/peers/lerobot-python 0.7.1 tests/parquet/make_files.py
"""

import datetime
import decimal
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Any

import datasets
import numpy
import pandas
import pyarrow as pa
import pyarrow.parquet as pq

FILES = Path(__file__).resolve().parent / "files"
CORPUS = FILES.parents[1] / "corpus/files"
NAMES = [f"{letter}.mp4" for letter in "abcdef"]


def make_videos() -> list[bytes]:
    """Each has another colour and one more frame."""
    (FILES / "videos").mkdir(parents=True)
    for number, name in enumerate(NAMES):
        source = f"testsrc2=s=32x32:r=10,hue=h={60 * number}"
        encoding = f"-frames:v {3 + number} -c:v libx264 -pix_fmt yuv420p -bsf:v filter_units=remove_types=6"
        command = f"ffmpeg -v error -f lavfi -i {source} {encoding}".split()
        subprocess.run([*command, FILES / "videos" / name], check=True)
    return [(FILES / "videos" / name).read_bytes() for name in NAMES]


def write_tables() -> None:
    """Each has the rows of `clips.csv`."""
    frame = pandas.DataFrame(
        {
            "path": [f"videos/{name}" for name in NAMES],
            "label": pandas.Categorical(["dog", "cat", "dog", None, "eel", "cat"]),
            "start": numpy.array([0, 0.1, 0.2, 0, 100.1, 0.3], dtype="float32"),
            "end": [0.2, 0.3, 0.4, 0.5, 200.0, 0.7],
            "split": ["train"] * 4 + ["val"] * 2,
            "caption": ["007", "NA", "two\nlines", " spaced ", "猫", "1e3"],
        },
        index=[5, 3, 9, 1, 2, 7],
    )
    frame.to_csv(FILES / "clips.csv", index=False)
    frame.to_parquet(FILES / "clips.parquet")
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    for codec in ["none", "gzip", "zstd", "lz4", "brotli"]:
        pq.write_table(table, FILES / f"clips-{codec}.parquet", compression=codec, row_group_size=4, store_schema=False)
    pq.write_table(table, FILES / "clips-version-2.parquet", data_page_version="2.0", use_dictionary=False)


def write_types() -> None:
    moment = datetime.datetime(2024, 2, 29, 12, 30, 15, 250000, tzinfo=datetime.UTC)
    columns = {
        "file_name": pa.array([f"videos/{name}" for name in NAMES[:3]], pa.large_string()),
        "labels": pa.array([[0, 2], [], [1]], pa.list_(pa.int16())),
        "id": pa.array([2**53 + 1, -7, None], pa.int64()),
        "unsigned": pa.array([2**32 - 1, 0, 1], pa.uint32()),
        "half": pa.array(numpy.array([0.5, -2, 1.25], dtype="float16")),
        "flag": pa.array([True, False, None]),
        "price": pa.array([decimal.Decimal(text) for text in ["12.34", "-0.05", "0"]], pa.decimal128(20, 2)),
        "day": pa.array([moment.date(), None, None]),
        "taken": pa.array([moment, None, None], pa.timestamp("ns", "UTC")),
        "clock": pa.array([datetime.time(0, 1, 2, 500000), None, None]),
        "uuid": pa.array([uuid.UUID(int=0xABC).bytes, None, None], pa.uuid()),
        "embedding": pa.array([[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]], pa.list_(pa.float32(), 2)),
        "grid": pa.array([[[1, 2], [], [3]], None, []]),
        "tags": pa.array([["a", None, "c"], ["d"], None]),
        "meta": pa.array([{"width": 32, "camera": {"make": "x"}}, None, {"width": None, "camera": {"make": "y"}}]),
        "objects": pa.array([[{"name": "cup", "box": [1, 2]}, {"name": "pen", "box": [3, 4]}], [], None]),
        "nothing": pa.nulls(3),
        "thumbnail": pa.array([b"\xff\xd8", b"", None]),
    }
    pq.write_table(pa.table(columns), FILES / "types.parquet")


def write_embedded(videos: list[bytes]) -> None:
    table = pa.table({"video": videos, "label": [0, 1, 2, 0, 1, 2]})
    small_pages: dict[str, Any] = {"data_page_size": 2000, "write_batch_size": 1, "dictionary_pagesize_limit": 2000}
    variants: dict[str, dict[str, Any]] = {
        "default": {},
        "pages": {"row_group_size": 5, **small_pages},
        "plain": {"compression": "none", "use_dictionary": False, "write_statistics": False},
        "version-2": {"data_page_version": "2.0", **small_pages},
        "zstd": {"compression": "zstd", **small_pages},
        "delta": {"use_dictionary": False, "column_encoding": {"video": "DELTA_LENGTH_BYTE_ARRAY"}},
    }
    for name, options in variants.items():
        # Statistics would repeat whole videos, since these are so small.
        pq.write_table(table, FILES / f"embedded-{name}.parquet", **{"write_statistics": ["label"], **options})

    # A page for each video.
    table = table.append_column("caption", [["first of six"] + ["other"] * 5])
    plain: dict[str, Any] = {**variants["plain"], "data_page_size": 1, "write_batch_size": 1}
    pq.write_table(table, FILES / "embedded-checksums.parquet", write_page_checksum=True, **plain)

    # One page that Snappy packs in several blocks.
    names = ["av1.mp4", "h264_baseline.mp4", "vp9.webm", "av1.mp4", "mpeg4_b_frames.avi", "h264_open_gop.mp4"]
    table = pa.table({"path": names, "mp4": [(CORPUS / name).read_bytes() for name in names]})
    pq.write_table(table, FILES / "embedded-corpus.parquet")

    # Some rows have the video, and others only its path.
    rows = [{"bytes": videos[at] if at % 2 else None, "path": f"videos/{name}"} for at, name in enumerate(NAMES)]
    pq.write_table(pa.table({"video": rows}), FILES / "embedded-partly.parquet")


def write_hub_dataset(videos: list[bytes]) -> None:
    """As `push_to_hub` lays it out."""
    label = datasets.ClassLabel(names=["walk", "jump", "unused", "fall"])
    features = datasets.Features({"video": datasets.Video(), "label": label, "text": datasets.Value("string")})
    shards = {"train-00000-of-00002": [0, 1], "train-00001-of-00002": [2, 3], "test-00000-of-00001": [4, 5]}
    labels = [3, 0, 1, 0, -1, 1]
    (FILES / "hub/data").mkdir(parents=True)
    for shard, numbers in shards.items():
        columns = {
            "video": [{"bytes": videos[at], "path": NAMES[at] if at != 3 else None} for at in numbers],
            "label": [labels[at] for at in numbers],
            "text": [f"clip {at}" for at in numbers],
        }
        stored = pa.table(columns).cast(features.arrow_schema)
        dataset = datasets.Dataset(stored, info=datasets.DatasetInfo(features=features))
        dataset.to_parquet(FILES / f"hub/data/{shard}.parquet")


def write_pairs(videos: list[bytes]) -> None:
    features = datasets.Features({"left": datasets.Video(), "right": datasets.Video()})
    cells = [{"bytes": video, "path": "clip.mp4"} for video in videos]
    stored = pa.table({"left": cells[:2], "right": cells[2:4]}).cast(features.arrow_schema)
    datasets.Dataset(stored, info=datasets.DatasetInfo(features=features)).to_parquet(FILES / "embedded-pairs.parquet")


def write_video_folder_metadata() -> None:
    columns = {"file_name": NAMES[:3], "label": [1, 0, 1], "text": ["one", "two", "three"]}
    dataset = datasets.Dataset.from_dict(columns).cast_column("label", datasets.ClassLabel(names=["no", "maybe"]))
    dataset.to_parquet(FILES / "videos/metadata.parquet")


def main() -> None:
    shutil.rmtree(FILES, ignore_errors=True)
    videos = make_videos()
    write_tables()
    write_types()
    write_embedded(videos)
    write_hub_dataset(videos)
    write_pairs(videos)
    write_video_folder_metadata()
    print(f"written by pyarrow {pa.__version__} and datasets {datasets.__version__}")


if __name__ == "__main__":
    main()
