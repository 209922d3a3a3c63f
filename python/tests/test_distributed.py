"""Plain loops over a dataset: their epochs and states, alone, under torchrun and under Lightning."""

import json
import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tch_video import Catalog, ClipDataset, Frames, InvalidArgumentError, Rank, Transform

SCRIPT = Path(__file__).parent / "scripts/train.py"


@pytest.fixture
def new_dataset(corpus):
    def new(names=("h264_baseline.mp4",) * 6, **settings):
        videos = Catalog.from_entries(corpus / name for name in names)
        transform = Transform().random_resized_crop(8)
        return ClipDataset(videos, frames=Frames.strided(2, 1), transform=transform, batch_size=2, **settings)

    return new


def contents(batches):
    return [([clip.video_id for clip in batch.clips], batch.video.tolist()) for batch in batches]


def test_each_loop_goes_through_the_next_epoch(new_dataset):
    dataset = new_dataset()
    epochs = [contents(dataset.epoch(number)) for number in range(6)]
    assert epochs[0] != epochs[1]
    iter(dataset)
    assert [contents(dataset), contents(dataset)] == epochs[:2]
    assert contents([next(iter(dataset))]) == epochs[2][:1]
    assert contents(dataset) == epochs[3]
    for number in (5, 5, 0):
        dataset.set_epoch(number)
        assert contents(dataset) == epochs[number]


@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_state_gives_the_rest_of_its_epoch_and_then_the_next(new_dataset, sets_epoch):
    dataset = new_dataset()
    dataset.set_epoch(4)
    states = [dataset.state_dict(), *(dataset.state_dict() for _ in dataset)]
    after_the_loop = dataset.state_dict()
    for done, state in enumerate(states):
        resumed = new_dataset()
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert resumed.state_dict() == state
        if sets_epoch:
            resumed.set_epoch(4)
        assert contents(resumed) == contents(dataset.epoch(4))[done:]
        assert resumed.state_dict() == after_the_loop
        assert contents(resumed) == contents(dataset.epoch(5))


def test_the_state_of_another_dataset_is_refused_at_once(new_dataset):
    with pytest.raises(InvalidArgumentError, match="seed"):
        new_dataset(seed=1).load_state_dict(new_dataset(seed=2).state_dict())


def test_an_epoch_with_faults_warns_once(new_dataset, caplog):
    dataset = new_dataset(["h264_baseline.mp4", "text.mp4"], failure_budget=10)
    with caplog.at_level(logging.WARNING, "tch_video"):
        list(dataset)
        summary = str(dataset.report())
        next(iter(dataset))
    assert "text.mp4" in summary and caplog.messages.count(summary) == 1


def test_device_moves_every_tensor(new_dataset):
    batch = next(iter(new_dataset(device="meta", audio=(0.1, 8000))))
    tensors = [value for value in vars(batch).values() if isinstance(value, torch.Tensor)]
    assert len(tensors) >= 5 and all(tensor.is_meta for tensor in tensors)


def test_a_rank_follows_a_group_that_starts_later_and_its_lack_is_warned_of(new_dataset):
    from torch.testing._internal.distributed.fake_pg import FakeStore

    following, unset = new_dataset(rank="distributed"), new_dataset()
    following.set_epoch(2)
    assert (following.rank, len(following)) == (Rank(0, 1), 3)
    torch.distributed.init_process_group("fake", rank=1, world_size=3, store=FakeStore())
    try:
        assert (following.rank, len(following)) == (Rank(1, 3), 1)
        assert contents(following) == contents(new_dataset(rank=Rank(1, 3)).epoch(2))
        with pytest.warns(UserWarning, match='rank="distributed"'):
            assert len(list(unset)) == 3
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize("launcher", ["torchrun", "lightning"])
def test_two_processes_train_and_resume_with_no_sample_lost_or_repeated(launcher, corpus, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = str(unused.getsockname()[1])
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *(torchrun if launcher == "torchrun" else []), SCRIPT]
    variables = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": "1"}
    subprocess.run([*command, launcher, corpus / "h264_baseline.mp4", tmp_path], env=variables, check=True, timeout=600)

    ranks = [json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2)]
    wholes = [runs.pop("whole") for runs in ranks]
    assert [len(whole["steps"]) for whole in wholes] == [9, 9]
    orders = [
        tuple(video for whole in wholes for step in whole["steps"][start : start + 3] for video in step["videos"])
        for start in (0, 3, 6)
    ]
    assert len(set(orders)) == 3 and all(sorted(order) == list(range(12)) for order in orders)
    assert wholes[0]["weights"] == wholes[1]["weights"]
    for whole, resumed in zip(wholes, ranks, strict=True):
        # Each run is named after its checkpoint, whose name ends in its step.
        expected = {name: whole["steps"][int(name.split()[-1]) :] for name in resumed}
        assert len(resumed) >= 3 and {name: run["steps"] for name, run in resumed.items()} == expected
        assert all(run["weights"] == pytest.approx(whole["weights"], abs=1e-6) for run in resumed.values())
