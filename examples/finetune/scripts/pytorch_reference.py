#!/usr/bin/env python3
"""Exports a torchvision video model, and records a forward pass and training steps that PyTorch takes with it.

    examples/finetune/scripts/pytorch_reference.py r3d_18 /tmp/reference
    TCH_VIDEO_TEST_REFERENCE=/tmp/reference ./dev cargo test --example finetune -- pytorch --nocapture

The example's test repeats them. `tiny` made tests/stored/finetune_reference, which it takes by default. The weights
are random, so nothing is downloaded.
"""

import argparse
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import torch
from torch import nn
from torchvision.models import video

STEPS = 3
CLASSES = 4
HEAD_RATE = 1e-2
BACKBONE_RATE = 1e-4


def backbone_named(name: str) -> nn.Module:
    if name == "tiny":
        block = video.resnet.BasicBlock(4, 4, video.resnet.Conv3DSimple)
        stem = nn.Conv3d(3, 4, 3, stride=2, padding=1).requires_grad_(False)
        return nn.Sequential(stem, block, nn.Dropout(), nn.AdaptiveAvgPool3d(1), nn.Flatten())
    model = getattr(video, name)()
    setattr(model, "fc" if hasattr(model, "fc") else "head", nn.Identity())
    next(model.children()).requires_grad_(False)
    return model


def export(model: nn.Module, file: Path) -> None:
    """Leaves out the debugging records, which name the folder that PyTorch is installed in."""
    whole = BytesIO()
    torch.jit.save(torch.jit.script(model), whole)
    with ZipFile(whole) as source, ZipFile(file, "w") as copy:
        for member in source.infolist():
            if not member.filename.endswith(".debug_pkl"):
                copy.writestr(member, source.read(member))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="tiny, r3d_18, mc3_18, r2plus1d_18 or swin3d_t")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    size = 8 if arguments.model == "tiny" else 32
    clips = torch.randn(2, 3, 4, size, size)
    labels = torch.tensor([1, 3])

    backbone = backbone_named(arguments.model)
    with torch.no_grad():
        # In training mode, which moves the batch statistics off their first values.
        head = nn.Linear(backbone(clips).shape[1], CLASSES)
    export(backbone, arguments.folder / "model.pt")
    arrays = {"clips": clips, "labels": labels, "head.weight": head.weight.clone(), "head.bias": head.bias.clone()}

    backbone.eval()
    groups = [{"params": head.parameters(), "lr": HEAD_RATE}, {"params": backbone.parameters(), "lr": BACKBONE_RATE}]
    optimizer = torch.optim.AdamW(groups)
    for step in range(STEPS):
        arrays[f"logits.{step}"] = logits = head(backbone(clips))
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()
    arrays |= {f"trained.head.{name}": value for name, value in head.named_parameters()}
    arrays |= {f"trained.script.{name.replace('.', '_')}": value for name, value in backbone.named_parameters()}
    np.savez(arguments.folder / "steps.npz", **{name: value.detach().numpy() for name, value in arrays.items()})


if __name__ == "__main__":
    main()
