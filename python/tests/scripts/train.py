"""Trains on two processes, whole and then resumed from several places, and writes down what each rank saw.

python train.py torchrun|lightning VIDEO FOLDER
"""

import json
import sys
from pathlib import Path

import torch

from tch_video import Catalog, ClipDataset, Entry, Frames, Rank, Transform

launcher, video, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
EPOCHS = 3


def new_dataset(rank):
    videos = Catalog.from_entries(Entry(video).with_label(number % 2) for number in range(12))
    transform = Transform().random_resized_crop(8)
    return ClipDataset(videos, frames=Frames.strided(2, 1), transform=transform, batch_size=2, workers=1, rank=rank)


def new_model():
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 2 * 8 * 8, 2))


def loss_of(model, batch):
    return torch.nn.functional.cross_entropy(model(batch.video / 255), batch.labels)


def noted(batch):
    return {"videos": [clip.video_id for clip in batch.clips], "sum": batch.video.sum().item()}


def outcome(steps, model):
    return {"steps": steps, "weights": torch.cat([weights.flatten() for weights in model.parameters()]).tolist()}


def with_torchrun():
    def train(resumed=None):
        dataset = new_dataset(Rank.from_env())
        model = torch.nn.parallel.DistributedDataParallel(new_model())
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        first_epoch, steps = 0, []
        if resumed:
            checkpoint = torch.load(folder / f"{resumed}.pt")
            model.load_state_dict(checkpoint["model"])
            dataset.load_state_dict(checkpoint["data"])
            first_epoch = checkpoint["epoch"]
        for epoch in range(first_epoch, EPOCHS):
            dataset.set_epoch(epoch)
            for batch in dataset:
                optimizer.zero_grad()
                loss_of(model, batch).backward()
                optimizer.step()
                steps.append(noted(batch))
                if not resumed and dataset.rank.index == 0:
                    checkpoint = {"model": model.state_dict(), "data": dataset.state_dict(), "epoch": epoch}
                    torch.save(checkpoint, folder / f"{len(steps)}.pt")
        torch.distributed.barrier()
        return outcome(steps, model)

    torch.distributed.init_process_group("gloo")
    return {"whole": train()} | {f"step {step}": train(step) for step in (2, 3, 4)}


def with_lightning():
    import lightning
    from lightning.pytorch.callbacks import ModelCheckpoint

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = new_model()
            self.steps = []

        def training_step(self, batch):
            self.steps.append(noted(batch))
            return loss_of(self.model, batch)

        def validation_step(self, batch):
            self.log("loss", loss_of(self.model, batch), batch_size=len(batch), sync_dist=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    def fit(datasets, resumed=None, callbacks=(), **limits):
        module = Module()
        trainer = lightning.Trainer(
            accelerator="cpu",
            devices=2,
            strategy="ddp",
            callbacks=list(callbacks),
            enable_checkpointing=bool(callbacks),
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **(limits or {"max_epochs": EPOCHS}),
        )
        trainer.fit(module, *datasets, ckpt_path=resumed and folder / f"{resumed}.ckpt")
        trainer.save_checkpoint(folder / f"stop {trainer.global_step}.ckpt")
        return outcome(module.steps, module)

    def saving(name, **when):
        return ModelCheckpoint(folder, name + " {step}", auto_insert_metric_name=False, save_top_k=-1, **when)

    def datasets(count=1):
        return [new_dataset("distributed") for _ in range(count)]

    # These first datasets are made before Lightning has started the second process.
    runs = {"whole": fit(datasets(), callbacks=[saving("step", every_n_train_steps=1), saving("epoch")])}
    for name in ("step 2", "step 3", "step 4", "epoch 6"):
        runs[name] = fit(datasets(), name)
    fit(datasets(2), callbacks=[saving("validation", save_on_train_epoch_end=False)])
    runs["validation 6"] = fit(datasets(2), "validation 6")
    for step in (3, 4):
        fit(datasets(), max_steps=step)
        runs[f"stop {step}"] = fit(datasets(), f"stop {step}", max_steps=3 * EPOCHS)
    return runs


runs = with_torchrun() if launcher == "torchrun" else with_lightning()
(folder / f"rank{torch.distributed.get_rank()}.json").write_text(json.dumps(runs))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
