"""Results as messages, built through a factory so that topics and written bags carry the same."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Vector, vector
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND

if TYPE_CHECKING:
    from lkcat.model.prediction import Prediction

Factory = Callable[..., Any]
"""`make("geometry_msgs/msg/Point", x=1.0)` gives that message, with defaults in its other fields."""

_CUBE, _TEXT, _DELETE_ALL = 1, 9, 3  # visualization_msgs/Marker
_KNOWN_RGB, _UNKNOWN_RGB = (0.2, 0.8, 0.3), (0.6, 0.6, 0.6)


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

        def marker(**fields: Any) -> Any:
            return self.make("visualization_msgs/msg/Marker", header=header, lifetime=lifetime, **fields)

        markers = [marker(action=_DELETE_ALL)]
        for found in result.detections:
            if place := found.placement:
                name = found.prediction.category
                rgb = _KNOWN_RGB if name else _UNKNOWN_RGB
                above = vector(place.pose[:3] @ (0, 0, place.size[2] / 2 + 0.03, 1))
                box = {"pose": self.pose(place), "scale": self.xyz("Vector3", place.size)}
                label = {"pose": self.pose(place, above), "scale": self.xyz("Vector3", (0.03, 0.03, 0.03))}
                text = f"{name or 'unknown'} #{found.track}"
                markers += [
                    marker(ns="boxes", id=found.track, type=_CUBE, color=self._colour(rgb, 0.4), **box),
                    marker(
                        ns="names", id=found.track, type=_TEXT, color=self._colour(rgb), text=text, **label
                    ),
                ]
        return self.make("visualization_msgs/msg/MarkerArray", markers=markers)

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
        x, y, z, w = map(float, placement.orientation)
        return self.make(
            "geometry_msgs/msg/Pose",
            position=self.xyz("Point", placement.centre if centre is None else centre),
            orientation=self.make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w),
        )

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
