"""Results as a new bag with the node's topics, for RViz or Foxglove."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from lkcat.errors import InputError
from lkcat.messages.results import ResultMessages
from lkcat.messages.typestore import make
from lkcat.pictures.pixels import Image
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.result import Result
from lkcat.sources.recording import BagWriter, transforms_message


class ResultBag:
    """Written aside and moved into place when whole, so a run that fails leaves no half bag."""

    def __init__(self, path: Path, storage: str, draw: Callable[[Result], Image] | None) -> None:
        if path.exists():
            raise InputError(f"{path} already exists; choose a new name for the bag of results")
        self._path, self._draw, self._messages = path, draw, ResultMessages(make)
        self._storage = storage
        self._transforms: list[Transform] = []
        self._stack = ExitStack()

    def __enter__(self) -> ResultBag:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        aside = self._stack.enter_context(
            tempfile.TemporaryDirectory(prefix=".lkcat-", dir=self._path.parent)
        )
        self._staged = Path(aside, self._path.name)
        self._stack.push(self._move)
        self._writer = self._stack.enter_context(BagWriter(self._staged, self._storage))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.__exit__(*exception)  # type: ignore[arg-type]

    def add_transform(self, transform: Transform) -> None:
        """It is written just before the next result, so that a viewer can place that."""
        self._transforms.append(transform)

    def add(self, result: Result, time: int) -> None:
        for static, topic in (True, "/tf_static"), (False, "/tf"):
            if links := [link for link in self._transforms if link.static == static]:
                self._writer.write(topic, transforms_message(links), time)
        self._transforms.clear()
        messages = {
            "category": self._messages.category(result.frame, result.prediction),
            "detections": self._messages.detections(result),
            "detections_3d": self._messages.detections_3d(result),
            "markers": self._messages.markers(result),
        }
        if self._draw:
            messages["debug_image"] = self._messages.debug_image(result.frame, self._draw(result))
        for name, message in messages.items():
            self._writer.write(f"/lkcat/{name}", message, time)

    def _move(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is None:
            self._staged.rename(self._path)
