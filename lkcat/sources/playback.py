"""A bag's messages, decoded, in the order in which a pipeline should get them."""

from __future__ import annotations

import logging
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator

from lkcat.errors import InputError
from lkcat.messages import decode
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Costmap, DepthCamera, Frame, Message
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.stamps import MAX_DISORDER, SECOND
from lkcat.sources.bag import REPAIR, Bag
from lkcat.sources.storage.part import Record
from lkcat.sources.storage.serialisation import deserialize
from lkcat.sources.topics import Topics

log = logging.getLogger(__name__)

LEAD_IN = 10.0
"""Seconds before the start from which depth and moving transforms are still of use."""
MAX_WAITING = 32


class Playback:
    """Iterate over it once. Malformed messages are dropped, counted, and reported ever more rarely.

    A frame's `arrived` is the seconds from the start of the bag to when it was recorded.
    Each frame is held back for `transform_wait` of the bag's time, as the node would wait for its transform.
    """

    def __init__(
        self,
        bag: Bag,
        topics: Topics,
        settings: PipelineSettings | None = None,
        start: float = 0.0,
        end: float = math.inf,
        on_lost_frame: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        length = (bag.end - bag.start) / SECOND
        if not 0 <= start <= min(end, length):
            raise InputError(
                f"{bag.path} has nothing from {start:g} s to {end:g} s; it is {length:.2f} s long"
            )
        self.bag, self.topics, self.start, self.end = bag, topics, start, end
        self.settings = settings or PipelineSettings()
        self._on_lost_frame = on_lost_frame
        self.dropped: Counter[str] = Counter()
        self.reasons: dict[str, str] = {}
        """Why the first message of each topic in `dropped` was dropped."""

    def __iter__(self) -> Iterator[Message]:
        topics = self.topics
        names = [topics.image, topics.depth, topics.camera_info, topics.depth_camera_info, topics.boxes]
        names += [topics.costmap, *topics.transforms]
        wait = self.settings.transform_wait if any(names[1:]) else 0.0
        waiting: deque[Frame] = deque()
        stamps: dict[str, int] = {}
        for record in self.bag.records([name for name in names if name]):
            seconds = (record.time - self.bag.start) / SECOND
            if seconds > self.end + wait:
                break
            for event in self._decode(record, seconds):
                restarted = _jumps_back(stamps, event)
                while waiting and (
                    restarted or waiting[0].arrived + wait < seconds or len(waiting) > MAX_WAITING
                ):
                    yield waiting.popleft()
                if isinstance(event, Frame) and wait:
                    waiting.append(event)
                else:
                    yield event
        yield from waiting

    def drop_frame(self, frame: Frame, error: InputError) -> None:
        self._drop(self.topics.image, frame.arrived, error)

    def _drop(self, topic: str, seconds: float, error: InputError) -> None:
        self.reasons.setdefault(topic, str(error))
        self.dropped[topic] += 1
        if topic == self.topics.image:
            self._on_lost_frame(seconds)
        if self.dropped[topic].bit_count() == 1:
            log.warning(
                "dropped the message at %.2f s on %s (%d so far): %s",
                seconds,
                topic,
                self.dropped[topic],
                error,
            )

    def finish(self, frames: int) -> None:
        """Tell of damage. Without a single frame that could be used, that is an `InputError`."""
        bag, image = self.bag, self.topics.image
        damage = f"{bag.path} is damaged ({'; '.join(bag.damage)})"
        if not frames and self.dropped[image]:
            raise InputError(f"no frame on {image} in {bag.path} can be read: {self.reasons[image]}")
        if not frames and bag.damage:
            raise InputError(f"{damage} and gave no frame; {REPAIR}")
        if not frames:
            raise InputError(f"{bag.path} has no frame on {image} from {self.start:g} s to {self.end:g} s")
        if bag.damage:
            log.warning("%s; got %d frames; %s", damage, frames, REPAIR)

    def _decode(self, record: Record, seconds: float) -> list[Message]:
        name, topics = record.topic.name, self.topics
        static = name.endswith("tf_static")
        try:
            if name == topics.image:
                inside = self.start <= seconds <= self.end
                return [decode.decode_frame(deserialize(record), seconds, name)] if inside else []
            if name == topics.camera_info:
                return [decode.decode_camera(deserialize(record))]
            if name == topics.depth_camera_info:
                return [DepthCamera(decode.decode_camera(deserialize(record)))]
            if name == topics.costmap:
                return [decode.decode_costmap(deserialize(record))]
            if seconds < self.start - LEAD_IN and not static:
                return []
            if name == topics.depth:
                return [decode.decode_depth(deserialize(record), self.settings.depth_unit, name)]
            if name == topics.boxes:
                return [decode.decode_boxes(deserialize(record))]
            return list(decode.decode_transforms(deserialize(record), static))
        except InputError as error:
            self._drop(name, seconds, error)
            return []


def _jumps_back(stamps: dict[str, int], event: Message) -> bool:
    """Whether a new lap begins, whose messages must not overtake the frames of the lap before."""
    if isinstance(event, Camera | DepthCamera | Costmap):
        return False
    stream = f"tf {event.child}" if isinstance(event, Transform) else type(event).__name__
    before, stamps[stream] = stamps.get(stream, event.stamp), event.stamp
    return event.stamp < before - MAX_DISORDER
