"""Evaluates X-CLIP on a labelled dataset, fine-tunes it, and evaluates it again.

    pip install torch torchvision transformers
    python xclip.py VIDEOS:train VIDEOS:val --epochs 3 --save tuned

A dataset is anything that `Catalog.open` takes, such as a folder with a subfolder for each class. X-CLIP scores a
video against the names of the classes, so these should be plain words. With `--epochs 0` it only evaluates.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import torch
import torch.nn.functional as F
from tch_video import Batch, Catalog, ClipDataset, Frames, Normalization, Transform
from transformers import XCLIPModel, XCLIPProcessor


class Classifier(torch.nn.Module):
    """Gives a logit for each class name, from clips of shape `[B, T, 3, H, W]`."""

    def __init__(self, name: str, classes: list[str]) -> None:
        super().__init__()
        self.model = XCLIPModel.from_pretrained(name)
        self.processor = XCLIPProcessor.from_pretrained(name)
        words = [label.replace("_", " ") for label in classes]
        self.tokens = self.processor.tokenizer(words, padding=True, return_tensors="pt")
        # A few class names are too little text to train it on.
        self.model.text_model.requires_grad_(False)

    def forward(self, video: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=video, **self.tokens.to(video.device)).logits_per_video


def load(catalog: Catalog, classifier: Classifier, *, training: bool, batch_size: int) -> ClipDataset:
    """In evaluation, frames are resized, cropped and normalised as the model's own processor does it."""
    vision = classifier.model.config.vision_config
    images = classifier.processor.image_processor
    if training:
        transform = Transform().random_resized_crop_with(vision.image_size, area=(0.5, 1.0), aspect=(3 / 4, 4 / 3))
        transform = transform.random_flip(0.5)
    else:
        transform = Transform().short_side(images.size["shortest_edge"]).center_crop(vision.image_size)
    return ClipDataset(
        catalog,
        mode="training" if training else "evaluation",
        frames=Frames.segments(vision.num_frames),
        transform=transform.normalize(Normalization(images.image_mean, images.image_std)).layout("tchw"),
        batch_size=batch_size,
        device=classifier.model.device,
    )


@torch.no_grad()
def evaluate(classifier: Classifier, batches: Iterable[Batch]) -> tuple[float, float]:
    """The mean loss, and the share of clips whose class comes first."""
    classifier.eval()
    scored = [(classifier(batch.video), batch.labels) for batch in batches]
    logits, labels = (torch.cat(column) for column in zip(*scored))
    return F.cross_entropy(logits, labels).item(), (logits.argmax(dim=1) == labels).float().mean().item()


def train_epoch(classifier: Classifier, batches: Iterable[Batch], optimizer: torch.optim.Optimizer) -> float:
    """The mean loss of its steps."""
    classifier.train()
    losses = []
    for batch in batches:
        loss = F.cross_entropy(classifier(batch.video), batch.labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", help="the dataset to fine-tune on")
    parser.add_argument("validation", help="the dataset to evaluate on")
    parser.add_argument("--model", default="microsoft/xclip-base-patch32", help="a name on the Hub, or a folder")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--learning-rate", type=float, default=2e-6)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--save", type=Path, help="a folder for the tuned model, which --model takes back")
    args = parser.parse_args(arguments)

    train_videos = Catalog.open(args.train)
    if not train_videos.classes:
        parser.error(f"{args.train} has no class names: give it a subfolder for each class, or a column of labels")
    validation_videos = Catalog.open(args.validation).with_classes(train_videos.classes)
    classifier = Classifier(args.model, train_videos.classes).to(args.device)
    train = load(train_videos, classifier, training=True, batch_size=args.batch_size)
    validation = load(validation_videos, classifier, training=False, batch_size=args.batch_size)
    optimizer = torch.optim.AdamW(classifier.parameters(), args.learning_rate)

    loss, accuracy = evaluate(classifier, validation)
    print(f"at the start: validation loss {loss:.4f}, accuracy {accuracy:.1%}", flush=True)
    for epoch in range(args.epochs):
        train_loss = train_epoch(classifier, train, optimizer)
        loss, accuracy = evaluate(classifier, validation)
        print(f"epoch {epoch} (loss {train_loss:.4f}): validation loss {loss:.4f}, accuracy {accuracy:.1%}", flush=True)
    if args.save:
        classifier.model.save_pretrained(args.save)
        classifier.processor.save_pretrained(args.save)


if __name__ == "__main__":
    main()
