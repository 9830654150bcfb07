"""The simulated room through the real node."""

from array import array

from lkcat_ros.msg import Category
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, Image
from support.ros_rig import LATCHED, header, stamp_of
from tf2_msgs.msg import TFMessage

from lkcat.messages.typestore import typestore
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Depth
from lkcat.sources.recording import camera_message, image_message, transforms_message


class Robot:
    """Publishes a tour's messages, each frame once the one before it is answered."""

    def __init__(self, rig):
        self._rig, self._answered = rig, rig.collect(Category, "lkcat/category", stamp_of)
        self._image, self._depth = (rig.publisher(Image, name) for name in ("image", "depth"))
        self._info = rig.publisher(CameraInfo, "camera_info", LATCHED)
        self._tf = {
            False: rig.publisher(TFMessage, "/tf", 100),
            True: rig.publisher(TFMessage, "/tf_static", LATCHED),
        }
        rig.spin(1)  # The node subscribes anew to what is latched.

    def publish_costmap(self, costmap):
        grid = OccupancyGrid(header=header(0, costmap.frame_id), data=array("b", costmap.costs.tobytes()))
        (grid.info.height, grid.info.width), grid.info.resolution = costmap.costs.shape, costmap.resolution
        grid.info.origin.position.x, grid.info.origin.position.y = costmap.origin[:2, 3].tolist()
        self._rig.node.create_publisher(OccupancyGrid, "global_costmap/costmap", LATCHED).publish(grid)
        self._rig.diagnostic("costmap", lambda status: status.message == "receiving")

    def play(self, messages, pause=0.05):
        for message in messages:
            if isinstance(message, Camera):
                _send(self._info, camera_message(message))
            elif isinstance(message, Transform):
                _send(self._tf[message.static], transforms_message([message]))
            elif isinstance(message, Depth):
                _send(self._depth, image_message(message.metres, "32FC1", message.stamp, message.frame_id))
            else:
                self._rig.spin(pause)
                _send(
                    self._image,
                    image_message(message.pixels.image(), "bgr8", message.stamp, message.frame_id),
                )
                self._rig.until(lambda stamp=message.stamp: stamp in self._answered)


def _send(publisher, message):
    publisher.publish(bytes(typestore().serialize_cdr(message, message.__msgtype__)))


def centre_of(seen):
    return seen.pose.position.x, seen.pose.position.y, seen.pose.position.z
