"""Objects in view and in the map as lkcat_ros/Sighting."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from lkcat_ros.msg import Sighting
from sensor_msgs.msg import CompressedImage

from lkcat.scene.fetch_outcome import Match
from lkcat.scene.world import sighting
from lkcat.scene.world.approach import Approach
from lkcat.scene.world.query import Described
from lkcat_ros.outputs import messages

_STANCES = {None: Sighting.UNKNOWN, False: Sighting.UPRIGHT, True: Sighting.UPSIDE_DOWN}


def in_view(match: Match) -> Sighting:
    found, grasp = match.detection, match.grasp
    header = messages.header(match.stamp, match.result.pose_frame if found.placement else match.frame_id)
    fields = _common(found, match.approach)
    if grasp:
        fields |= {"points": messages.cloud(header, grasp.points), "stance": _STANCES[grasp.upside_down]}
    if grasp and grasp.handle:
        fields |= {"has_handle": True, "handle": messages.xyz("Vector3", grasp.handle)}
    return Sighting(
        header=header,
        category=match.category,
        basis=found.prediction.basis,
        box=messages.region(found.box),
        no_pose_reason=found.no_pose.message if found.no_pose else "",
        **fields,
    )


def remembered(seen: sighting.Sighting, approach: Approach | str) -> Sighting:
    header = messages.header(seen.stamp, seen.frame_id)
    picture = CompressedImage(header=header, format="jpeg", data=array("B", seen.picture))
    return Sighting(
        header=header,
        category=seen.category or "",
        basis=seen.basis,
        picture=picture,
        **_common(seen, approach),
    )


def _common(found: Described, approach: Approach | str) -> dict[str, Any]:
    fields: dict[str, Any] = {"track_id": int(found.track), "confidence": float(found.confidence)}
    fields |= {"colours": list(found.colours), "surface": found.surface}
    if isinstance(approach, str):
        fields["no_approach_reason"] = approach
    else:
        fields |= {
            "has_approach": True,
            "approach": messages.approach(approach),
            "approach_by_costmap": approach.by_costmap,
        }
    if place := found.placement:
        fields |= {
            "has_pose": True,
            "position": messages.xyz("Point", place.position),
            "pose": messages.pose(place),
            "size": messages.xyz("Vector3", place.size),
            "has_support": place.support is not None,
            "support_plane": np.array(place.support or (0, 0, 0, 0), np.float64),
        }
    return fields
