import shutil
from pathlib import Path

import pytest

# Those need other projects, and run only when they are named.
collect_ignore = ["peers"]


@pytest.fixture(scope="session")
def corpus():
    return Path(__file__).parents[2] / "tests/corpus/files"


@pytest.fixture
def videos(corpus, tmp_path):
    """A folder with two classes of three videos each."""
    for name in ["run", "walk"]:
        (tmp_path / "videos" / name).mkdir(parents=True)
        for number, file in enumerate(["h264_baseline.mp4", "h264_b_pyramid.mp4", "h264_open_gop.mp4"]):
            shutil.copy(corpus / file, tmp_path / "videos" / name / f"{number}.mp4")
    return tmp_path / "videos"
