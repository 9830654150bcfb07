"""Training views from a span of a bag, spread evenly over it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

from lkcat.engine import PerceptionSettings
from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.crop import CropRule
from lkcat.pictures.files import write_picture
from lkcat.pictures.pixels import Image
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.sensors.stream import CameraStream
from lkcat.scene.sensors.view import View
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import bag_name
from lkcat.sources.playback import Playback
from lkcat.teaching.gather import MIN_CONTRAST, Gatherer, Refusal, edge_quality
from lkcat.workflows.player import Player


def _slot(playback: Playback, seconds: float, views: int) -> int:
    """Which of `views` equal parts of the span a time lies in."""
    end = min(playback.end, (playback.bag.end - playback.bag.start) / SECOND)
    return min(int((seconds - playback.start) / max(end - playback.start, 1e-9) * views), views - 1)


def export_views(playback: Playback, folder: Path, views: int, box: Box | None = None) -> list[Path]:
    """Save the sharpest frame of each part of the span, or its `box`, under its bag's name and its stamp.

    The pictures are rectified and upright, as the model will see them.
    """
    frames, stream = 0, CameraStream()

    def viewed() -> Iterator[tuple[Frame, View]]:
        for message in playback:
            if isinstance(message, Frame):
                yield message, stream.view(message, playback.settings)
            else:
                stream.add(message)

    def rated(part: Iterator[tuple[Frame, View]]) -> Iterator[tuple[float, Frame, Image]]:
        nonlocal frames
        for frame, view in part:
            if box and box.intersection(Box(0, 0, view.width, view.height)) != box:
                raise InputError(f"the box {list(box)} is not inside the {view.width}x{view.height} image")
            pixels, rule, own = view.upright(frame).pixels, CropRule(), box and view.upright_box(box)
            try:
                contrast, sharpness = edge_quality(rule.cut(pixels, rule.box(*view.size, own)))
                frames += 1
                if contrast >= MIN_CONTRAST:
                    yield sharpness, frame, pixels.image()[(own or Box(0, 0, *view.size)).slices]
            except InputError as error:
                playback.drop_frame(frame, error)

    written = []
    for _, part in itertools.groupby(viewed(), lambda seen: _slot(playback, seen[0].arrived, views)):
        if best := max(rated(part), key=lambda entry: entry[0], default=None):
            _, frame, image = best
            folder.mkdir(parents=True, exist_ok=True)
            bag = bag_name(playback.bag.path).lstrip(".")[:100]
            written.append(folder / f"{bag}-{playback.bag.start + round(frame.arrived * SECOND)}.png")
            write_picture(written[-1], image)
    playback.finish(frames)
    if not written:
        raise InputError(f"all {frames} frames of the span are blank; choose another with --from and --to")
    return written


def gather_views(
    playback: Playback, model: Model, views: int, least: int, track: int | None = None
) -> Gatherer:
    """The views that the node's teach action would keep, at most one from each part of the span.

    Fewer than `least` are an `InputError`.
    """
    gatherer, frames, filled = Gatherer(model, track), 0, -1

    def is_open(frame: Frame) -> bool:
        return _slot(playback, frame.arrived, views) > filled

    needed = (message for message in playback if track or not isinstance(message, Frame) or is_open(message))
    player = Player(model, PerceptionSettings(scene=playback.settings))
    for result in player.play(needed, playback.drop_frame, objects=True):
        frames += 1
        try:
            if (
                is_open(result.frame)
                and not result.repeated
                and not gatherer.offer(result.upright, result.frame.arrived)
            ):
                filled = _slot(playback, result.frame.arrived, views)
        except InputError as error:
            playback.drop_frame(result.frame, error)
    playback.finish(frames)
    if len(gatherer) >= least:
        return gatherer
    if not gatherer.refused:
        why = "it has too few new frames"
    elif (usual := gatherer.refused.most_common(1)[0][0]) is Refusal.HIDDEN:
        why = f"track {track} is not in most frames, as `lkcat replay --objects` shows"
    else:
        why = f"most frames are {usual.name.lower()}"
    count = f"only {len(gatherer)} of the {least} views that teach.min_views asks for"
    raise InputError(f"the span gives {count}: {why}; choose another span")
