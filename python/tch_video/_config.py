"""A dataset's keyword arguments, and their spelling in a `loader` table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._arguments import PathLike, given, listed, plain
from ._choices import Downmix, Mode, Preset, Scaling, ToleranceLike
from ._errors import InvalidArgumentError
from ._sampling import Frames, Sampler
from ._settings import Bucket, ClipCache, Limits, LogMel, Masking, MixUp, View
from ._transform import Transform


class LoaderSettings(TypedDict, total=False):
    """The keyword arguments of `ClipDataset`. `None` leaves one to `datasets.toml`, the preset or its default."""

    preset: Preset | str | None
    mode: Mode | str | None
    frames: Frames | None
    sampler: Sampler | None
    transform: Transform | None
    views: Iterable[View] | None
    buckets: Iterable[Bucket] | None
    collate_fields: Sequence[str] | None
    box_fields: Sequence[str] | None
    frame_fields: Sequence[str] | None
    #: For each field of points, which point takes the place of each in a mirrored clip.
    keypoints: Mapping[str, Iterable[int]] | None
    relative_keypoints: Mapping[str, Iterable[int]] | None
    normalize_fields: Mapping[str, Scaling | str] | None
    token_budget: int | None
    #: A patch's side and its frames, and the side of the square of patches that makes a token.
    patches: tuple[int, int, int] | None
    repeated_augmentation: int | None
    mixup: MixUp | None
    label_smoothing: float | None
    masks: Iterable[Masking] | None
    #: Seconds, and the sample rate.
    audio: tuple[float, int] | None
    #: The sample rate of audio that lasts as long as its clip.
    clip_audio: int | None
    audio_channels: int | None
    log_mel: LogMel | None
    downmix: Downmix | str | None
    tone_map: bool | None
    align_keyframes: float | None
    batch_size: int | None
    drop_last: bool | None
    shuffle: bool | None
    keep_videos_on_rank: bool | None
    class_balanced: bool | None
    weights: Iterable[float] | None
    mix: Iterable[float] | None
    epoch_length: int | None
    shuffle_buffer: int | None
    seed: int | None
    workers: int | None
    prefetch: int | None
    memory_budget: int | str | None
    clip_tolerance: ToleranceLike | None
    failure_budget: ToleranceLike | None
    #: In seconds.
    deadline: float | None
    clip_cache: ClipCache | Literal[False] | None
    index_cache: PathLike | None
    check_files: bool | None
    limits: Limits | None


_IN_PLACE_OF_A_FUNCTION = {
    "frames": "a rule such as Frames.strided(16, 4)",
    "sampler": "a rule such as Sampler.random(1), or Sampler.custom(function)",
    "transform": "a chain such as Transform().resize(224), and hook= takes code of your own",
}
#: The keywords that take a tuple, with the names of its items.
_TUPLES = {"audio": ("seconds", "sample_rate"), "patches": ("size", "frames", "merge")}


def config_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What is spelt as in a table already, as by `to_config`, stays as it is."""
    for name, wanted in _IN_PLACE_OF_A_FUNCTION.items():
        if callable(settings.get(name)):
            raise InvalidArgumentError(f"{name} takes no function or module, but {wanted}")
    config = given(**settings)
    for name, parts in _TUPLES.items():
        if name in config and not isinstance(value := config[name], dict):
            if not isinstance(value, list) or len(value) != len(parts):
                raise InvalidArgumentError(f"{name} takes ({', '.join(parts)}), not {settings[name]!r}")
            config[name] = dict(zip(parts, value, strict=True))
    if "clip_audio" in config:
        if "audio" in config:
            raise InvalidArgumentError("audio has a fixed length, and clip_audio that of each clip: give one of them")
        if type(rate := config.pop("clip_audio")) is not int:
            raise InvalidArgumentError(f"clip_audio takes a sample rate, such as 16_000, not {rate!r}")
        config["audio"] = {"sample_rate": rate}
    if not isinstance(config.get("normalize_fields", {}), dict):
        raise InvalidArgumentError('normalize_fields takes a dict, such as {"action": Scaling.MeanStd}')
    if "keypoints" in config or "relative_keypoints" in config:
        config.pop("relative_keypoints", None)
        relative = [points | {"relative": True} for points in _keypoints("relative_keypoints", settings)]
        config["keypoints"] = _keypoints("keypoints", settings) + relative
    return config


def _keypoints(keyword: str, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    fields = settings.get(keyword)
    if isinstance(fields, Mapping):
        fields = [
            {"field": field, "flip": listed(f"the flip order in {keyword}", flip)} for field, flip in fields.items()
        ]
    spelling = [] if fields is None else plain(fields)
    if not isinstance(spelling, list) or not all(isinstance(points, dict) for points in spelling):
        raise InvalidArgumentError(
            f'{keyword} takes each field with its flip order, as in {{"pose": [0, 2, 1]}}, or with [] if points have '
            "no sides"
        )
    return spelling
