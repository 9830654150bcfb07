"""Results as messages, built through a factory so that topics and written bags carry the same."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from lkcat.compute.linear import Floats
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Quaternion, Vector, vector
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.approach import Approach
from lkcat.scene.world.query import Described
from lkcat.scene.world.sighting import Sighting

if TYPE_CHECKING:
    from lkcat.model.prediction import Prediction

Factory = Callable[..., Any]
"""`make("geometry_msgs/msg/Point", x=1.0)` gives that message, with defaults in its other fields."""

_CUBE, _TEXT, _DELETE, _DELETE_ALL = 1, 9, 2, 3  # visualization_msgs/Marker
_FLOAT32 = 7  # sensor_msgs/PointField
_KNOWN_RGB, _UNKNOWN_RGB, _REMEMBERED_RGB = (0.2, 0.8, 0.3), (0.6, 0.6, 0.6), (0.4, 0.7, 1.0)


class ResultMessages:
    """Builds every output message. Numbers are cast, because rclpy's C code trusts their Python type."""

    def __init__(self, make: Factory) -> None:
        self.make = make

    def category(self, frame: Frame, prediction: Prediction) -> Any:
        return self.make(
            "lkcat_ros/msg/Category",
            header=self.header(frame.stamp, frame.frame_id),
            category=prediction.category or "",
            best=prediction.best or "",
            confidence=float(prediction.confidence),
            categories=list(prediction.scores),
            scores=array("f", prediction.scores.values()),
            box=self.region(prediction.box),
        )

    def detections(self, result: Result) -> Any:
        """Every object in view. An unknown one has an empty class and a score of 0."""
        header = self.header(result.frame.stamp, result.frame.frame_id)
        detections = [
            self.make(
                "vision_msgs/msg/Detection2D",
                header=header,
                id=str(found.track),
                bbox=self.box_2d(found.box),
                results=[self._hypothesis(found)],
            )
            for found in result.detections
        ]
        return self.make("vision_msgs/msg/Detection2DArray", header=header, detections=detections)

    def detections_3d(self, result: Result) -> Any:
        """The objects that have a pose."""
        header = self.header(result.frame.stamp, result.pose_frame)
        detections = []
        for found in result.detections:
            if found.placement:
                pose, size = self.pose(found.placement), self.xyz("Vector3", found.placement.size)
                box = self.make("vision_msgs/msg/BoundingBox3D", center=pose, size=size)
                placed = self.make("geometry_msgs/msg/PoseWithCovariance", pose=pose)
                results = [self._hypothesis(found, pose=placed)]
                fields = {"header": header, "id": str(found.track), "bbox": box, "results": results}
                detections.append(self.make("vision_msgs/msg/Detection3D", **fields))
        return self.make("vision_msgs/msg/Detection3DArray", header=header, detections=detections)

    def markers(self, result: Result) -> Any:
        """A box and a name for each object with a pose, which replace all earlier markers."""
        header = self.header(result.frame.stamp, result.pose_frame)
        lifetime = self.make("builtin_interfaces/msg/Duration", sec=2)
        markers = [self._marker(header=header, lifetime=lifetime, action=_DELETE_ALL)]
        for found in result.detections:
            if found.placement:
                rgb = _KNOWN_RGB if found.category else _UNKNOWN_RGB
                markers += self._box_and_name(found, found.placement, rgb, header=header, lifetime=lifetime)
        return self.make("visualization_msgs/msg/MarkerArray", markers=markers)

    def map_markers(self, changed: Iterable[Sighting], gone: Iterable[int], afresh: bool) -> Any:
        """What brings a viewer's map up to date. Without a stamp, they outlast the viewer's transforms."""
        markers = [self._marker(action=_DELETE_ALL)] * afresh
        markers += [self._marker(ns=ns, id=own, action=_DELETE) for own in gone for ns in ("boxes", "names")]
        for seen in changed:
            fields = {"header": self.header(0, seen.frame_id), "frame_locked": True}
            markers += self._box_and_name(seen, seen.placement, _REMEMBERED_RGB, **fields)
        return self.make("visualization_msgs/msg/MarkerArray", markers=markers)

    def cloud(self, header: Any, points: Floats) -> Any:
        fields = [
            self.make("sensor_msgs/msg/PointField", name=name, offset=4 * at, datatype=_FLOAT32, count=1)
            for at, name in enumerate("xyz")
        ]
        layout = {"height": 1, "width": len(points), "point_step": 12, "row_step": 12 * len(points)}
        data = array("B", points.astype("<f4").tobytes())
        return self.make(
            "sensor_msgs/msg/PointCloud2", header=header, fields=fields, data=data, is_dense=True, **layout
        )

    def approach(self, way: Approach) -> Any:
        """Without a stamp, since a planner could not transform a goal that is as old as a sighting."""
        pose = self._pose(way.position, way.orientation)
        return self.make("geometry_msgs/msg/PoseStamped", header=self.header(0, way.frame_id), pose=pose)

    def debug_image(self, frame: Frame, bgr: Image) -> Any:
        height, width = bgr.shape[:2]
        return self.make(
            "sensor_msgs/msg/Image",
            header=self.header(frame.stamp, frame.frame_id),
            height=height,
            width=width,
            encoding="bgr8",
            step=3 * width,
            data=array("B", bgr.tobytes()),  # rclpy checks plain bytes one by one
        )

    def header(self, stamp: int, frame_id: str) -> Any:
        sec, nanosec = divmod(int(stamp), SECOND)
        time = self.make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
        return self.make("std_msgs/msg/Header", stamp=time, frame_id=frame_id)

    def region(self, box: Box) -> Any:
        """The part of a box that unsigned offsets can express."""
        x, y, width, height = map(int, box.intersection(Box(0, 0, 2**31, 2**31)))
        return self.make(
            "sensor_msgs/msg/RegionOfInterest", x_offset=x, y_offset=y, width=width, height=height
        )

    def xyz(self, kind: str, values: Vector) -> Any:
        x, y, z = map(float, values)
        return self.make(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)

    def pose(self, placement: Placement, centre: Vector | None = None) -> Any:
        return self._pose(placement.centre if centre is None else centre, placement.orientation)

    def _pose(self, position: Vector, orientation: Quaternion) -> Any:
        x, y, z, w = map(float, orientation)
        turn = self.make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
        return self.make("geometry_msgs/msg/Pose", position=self.xyz("Point", position), orientation=turn)

    def _marker(self, **fields: Any) -> Any:
        return self.make("visualization_msgs/msg/Marker", **fields)

    def _box_and_name(self, found: Described, place: Placement, rgb: Vector, **fields: Any) -> list[Any]:
        above = vector(place.pose[:3] @ (0, 0, place.size[2] / 2 + 0.03, 1))
        box = {
            "pose": self.pose(place),
            "scale": self.xyz("Vector3", place.size),
            "color": self._colour(rgb, 0.4),
        }
        label = {"pose": self.pose(place, above), "scale": self.xyz("Vector3", (0.03, 0.03, 0.03))}
        label |= {"text": f"{found.category or 'unknown'} #{found.track}", "color": self._colour(rgb)}
        return [
            self._marker(ns="boxes", id=found.track, type=_CUBE, **box, **fields),
            self._marker(ns="names", id=found.track, type=_TEXT, **label, **fields),
        ]

    def box_2d(self, box: Box) -> Any:
        x, y = map(float, box.centre)
        centre = self.make("vision_msgs/msg/Pose2D", position=self.make("vision_msgs/msg/Point2D", x=x, y=y))
        size = {"size_x": float(box.width), "size_y": float(box.height)}
        return self.make("vision_msgs/msg/BoundingBox2D", center=centre, **size)

    def _hypothesis(self, found: Detection, **fields: Any) -> Any:
        name = found.prediction.category or ""
        score = float(found.prediction.confidence) if name else 0.0
        hypothesis = self.make("vision_msgs/msg/ObjectHypothesis", class_id=name, score=score)
        return self.make("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, **fields)

    def _colour(self, rgb: Vector, alpha: float = 1.0) -> Any:
        return self.make("std_msgs/msg/ColorRGBA", r=rgb[0], g=rgb[1], b=rgb[2], a=alpha)
