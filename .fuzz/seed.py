#!/usr/bin/env python3
"""Fills fuzz/corpus with a few valid inputs for each target, made from the tests' files. It needs the ffmpeg command."""

import io
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
VIDEOS, STORED = HERE.parent / "tests/corpus/files", HERE.parent / "tests/stored"


def bitstream() -> Iterator[bytes]:
    names = ["h264_b_pyramid.mp4", "hevc_10bit.mp4", "mpeg2_ps.mpg", "avi_dropped_frames.avi"]
    for codec, name in [*enumerate([*names, "browser_recording.webm", "vp9.webm", "av1.mp4"]), (0, "raw_stream.h264")]:
        command = ["ffmpeg", "-v", "error", "-i", str(VIDEOS / name), *"-map v:0 -c copy -frames 2 -f data -".split()]
        packets = subprocess.run(command, capture_output=True, check=True).stdout[:3000]
        video = (VIDEOS / name).read_bytes()
        settings = max(video.find(b"avcC"), video.find(b"hvcC"))
        extradata = video[settings + 4 : settings + 200] if settings > 0 else b""
        yield bytes([codec, len(extradata)]) + extradata + packets


def mp4_tables() -> Iterator[bytes]:
    for path in sorted(VIDEOS.glob("*.m[op][4v]")):
        video = path.read_bytes()
        start = video.find(b"moov") - 4
        if start > 0:
            yield video[: int.from_bytes(video[:4], "big")] + video[start : start + 8000]


def catalog() -> Iterator[bytes]:
    shard = io.BytesIO()
    with tarfile.open(fileobj=shard, mode="w") as archive:
        for name, contents in {"a.mp4": b"", "a.cls": b"1", "b.c.mp4": b"", "b.c.json": b'{"label": "x"}'}.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    files = [
        b'path,label,split,start,end\na.mp4,"run, fast",train,0:01.5,3\nb.mp4,sit,val,,\n',
        "file_name\tscore\na.mp4\t0.5\n".encode("utf-16"),
        b"a b.mp4 0 2\r\nc.mp4 1\r\n",
        b'[{"path": "a.mp4", "labels": ["x", "y"]}]',
        b'{"file_name": "a.mp4", "label": 3}\n',
        shard.getvalue()[:4608],
        b"label,youtube_id,time_start,time_end,split\nrun,aaaaaaaaaaa,10,20,train\n",
        b"Run/v_Run_g01_c01.avi 1\n",
        b"participant_id,video_id,start_timestamp,stop_timestamp,verb_class\nP01,P01_11,00:00:01.00,00:00:02.50,3\n",
        b'[{"id": "1", "template": "a"}]',
        b"0 run\n1 sit\n",
        b"frames = { strided = { count = 4, stride = 2 } }\ntransform = [{ resize = 8 }]\nmemory_budget = '1GB'\n",
        b"a,0905,0.1,0.2,0.45,0.9,12,0\na,0905,0.1,0.2,0.45,0.9,79,0\n",
        b'{"database": {"a": {"subset": "training", "annotations": [{"segment": [3.5, 9], "label": "x"}]}}}',
        b'{"database": {"a": {"subset": "Test", "annotations": [{"segment": [1, 4], "label": "x", "label_id": 0}]}}}',
        b"id,script,actions,length\nAB12C,Sits.,c106 2.10 8.00;c059 0.00 12.50,14.20\n",
        b"videoid,name,page_dir,duration\n1,A cat,000001_000050,PT00H00M11S\n",
        b"long/film 300 60 2\n",
        b'{"path": "a.mp4", "boxes": [[1, 2, 3, 4, "x"]], "events": [[1, 2, "y"]], "at": 1.5, "b_file_name": "b.mp4"}',
    ]
    yield from (bytes([kind]) + contents for kind, contents in enumerate(files))


def small_files(folder: str, extensions: tuple[str, ...]) -> Iterator[bytes]:
    paths = sorted((HERE.parent / "tests" / folder).rglob("*"))
    return (path.read_bytes() for path in paths if path.suffix in extensions and path.stat().st_size < 200_000)


def image() -> Iterator[bytes]:
    return small_files("images", (".jpg", ".png"))


def parquet() -> Iterator[bytes]:
    return small_files("parquet", (".parquet",))


def index_cache() -> Iterator[bytes]:
    records = (path.read_bytes() for path in sorted(STORED.glob("*_index_*")))
    yield from (record[20:] for record in records)


if __name__ == "__main__":
    for target in (bitstream, image, mp4_tables, catalog, parquet, index_cache):
        folder = HERE / "corpus" / target.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (folder / f"seed-{number}").write_bytes(seed)
