"""Answers from the map, without a frame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from lkcat.model.model import Model
from lkcat.scene.geometry.transforms import TransformError, frame_name
from lkcat.scene.sensors.stream import CameraStream
from lkcat.scene.world.approach import SURROUNDINGS, Approach, ApproachSettings, NoApproachError, approach
from lkcat.scene.world.object_map import ObjectMap
from lkcat.scene.world.query import Query
from lkcat.scene.world.selection import inventory, select, shortfall
from lkcat.scene.world.sighting import Sighting


class Recollection(NamedTuple):
    objects: list[Sighting]
    """The first of the matches."""
    total: int
    message: str


class Recall:
    """For any thread."""

    def __init__(self, objects: ObjectMap, stream: CameraStream) -> None:
        self._map, self._stream = objects, stream

    def objects(
        self,
        model: Model,
        query: Query | None = None,
        target_frame: str = "",
        limit: int = 0,
        newest_first: bool = False,
    ) -> Recollection:
        """In the query's order, or without one the last seen first.

        They are in `target_frame`, as is the query's region, or else that is a `TransformError`.
        """
        known, frame = self._map.sightings(model), self._map.frame
        target, motion = frame_name(target_frame) or frame, None
        if known and target != frame:
            motion = self._stream.transforms.roughly(target, frame, self._stream.laps.current.latest)
            if motion is None:
                raise TransformError(f"no transform from the map's frame {frame!r} to {target!r}")
        if query is None:
            found = known
            message = f"remembers {inventory(seen.category or '' for seen in found)}"
        else:
            query = replace(
                query, origin=self._map.camera, region=query.region and query.region._replace(motion=motion)
            )
            found = select(query, known)
            message = (
                f"remembers {inventory(map(query.name_for, found))}" if found else _why_not(query, known)
            )
            message += query.unchecked * bool(found)
        first = (sorted(found, key=lambda seen: -seen.stamp) if newest_first or not query else found)[
            : limit or None
        ]
        return Recollection(
            first if motion is None else [one.moved(motion, target) for one in first], len(found), message
        )

    def approach(self, own: int, settings: ApproachSettings) -> Approach | str:
        """To the object with this id, or why there is none."""
        if (target := self._map.sighting(own)) is None:
            return "the object is not in the map, which takes depth and the robot's transforms"
        costmap, grid = self._stream.costmap, None
        if costmap:
            frame, latest = costmap.frame_id or target.frame_id, self._stream.laps.current.latest
            if (motion := self._stream.transforms.roughly(frame, target.frame_id, latest)) is None:
                return f"no transform from {target.frame_id!r} to the costmap's frame {frame!r}"
            grid = costmap, motion
        try:
            return approach(
                target,
                self._map.around(target.placement.centre, settings.reach + SURROUNDINGS),
                grid,
                settings,
            )
        except NoApproachError as error:
            return str(error)


def _why_not(query: Query, known: list[Sighting]) -> str:
    objections = (query.objection(one) for one in known if query.covers(one.category))
    return shortfall(query, known) or next(objections, f"remembers no {query}")
