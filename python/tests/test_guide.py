"""Runs the Python in the manual. A page's blocks share one session, in a folder that holds the guide's videos."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tch_video import EncodedVideo

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide") / "videos"
    subprocess.run([ROOT / "docs/guide/make-videos", folder], check=True)
    return folder


@pytest.fixture
def scratch(videos, tmp_path, monkeypatch):
    shutil.copytree(videos, tmp_path / "videos")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_page(name):
    """A block whose first line is a comment with a torchrun command is a file of its own, which that command runs."""
    page = ROOT / name
    text = page.read_text()
    blocks = list(re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    assert blocks, f"{name} has no Python"
    session = {"__name__": "manual"}
    for block in blocks:
        code = block[1]
        if code.startswith("# torchrun "):
            arguments = shlex.split(code.splitlines()[0])[2:]
            Path(arguments[-1]).write_text(code)
            subprocess.run([sys.executable, "-m", "torch.distributed.run", *arguments], check=True, timeout=300)
        else:
            # So that a traceback shows the page's own lines.
            lines_before = "\n" * text.count("\n", 0, block.start(1))
            exec(compile(lines_before + code, str(page), "exec"), session)


def test_the_guide_runs_and_its_pictures_are_what_it_draws(scratch):
    run_page("docs/guide.md")
    assert torch.load("checkpoint.pt")["data"]["epoch"] == 2
    for name in ("training.png", "evaluation.png"):
        drawn = np.asarray(Image.open(name).convert("RGB"), float)
        shown = np.asarray(Image.open(ROOT / "docs/guide" / name).convert("RGB"), float)
        # Another x264 gives slightly other pixels.
        assert drawn.shape == shown.shape and abs(drawn - shown).mean() < 2, f"copy {scratch / name} to docs/guide"


def test_the_page_on_python_runs(scratch):
    run_page("docs/python.md")


def test_the_readme_runs(videos, tmp_path, monkeypatch, capsys):
    shutil.copytree(videos / "val", tmp_path / "videos")
    monkeypatch.chdir(tmp_path)
    run_page("README.md")
    assert "[8, 3, 16, 224, 224]" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "rows_down"), [("falling", 1), ("rising", -1)])
def test_the_bubbles_move_as_their_class_says(videos, name, rows_down):
    first, later = EncodedVideo(videos / "val" / name / "00.mp4").get_frames([0, 5]).video[1]
    shift = min(range(-10, 11), key=lambda rows: (first.roll(rows, 0) - later).abs().mean())
    assert np.sign(shift) == rows_down
