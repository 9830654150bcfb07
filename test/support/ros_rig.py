"""Drives the installed node from another process: for the tests, the demo and the benchmarks."""

import itertools
import os
import signal
import subprocess
import threading
import time
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
import yaml
from ament_index_python.packages import get_package_prefix
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from lkcat_ros.action import Fetch, Teach
from lkcat_ros.msg import Category
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from lkcat.scene.geometry.rigid import quaternion
from lkcat.sources.desk import OPTICAL_FRAME, WORLD_FRAME

PATIENCE = float(os.environ.get("LKCAT_TEST_PATIENCE", 120))
"""Seconds after which waiting counts as a hang. It covers compiling on a loaded machine."""
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ANSWERS = QoSProfile(depth=1_000)
"""The rig reads answers only while it waits, so it must keep those that come meanwhile."""

_numbers = itertools.count()


def executable(name):
    return str(Path(get_package_prefix("lkcat_ros"), "lib", "lkcat_ros", name))


def header(stamp, frame_id=OPTICAL_FRAME):
    return Header(stamp=Time(nanoseconds=stamp).to_msg(), frame_id=frame_id)


def stamp_of(message):
    return Time.from_msg(message.header.stamp).nanoseconds


def image_message(pixels, encoding="bgr8", stamp=0):
    data, (height, width) = array("B", pixels.tobytes()), pixels.shape[:2]
    layout = {"height": height, "width": width, "step": len(data) // height}
    return Image(header=header(stamp), encoding=encoding, data=data, **layout)


def transform_message(stamp, parent, child, matrix):
    link = TransformStamped(header=header(stamp, parent), child_frame_id=child)
    link.transform.translation = Vector3(**dict(zip("xyz", map(float, matrix[:3, 3]), strict=True)))
    link.transform.rotation = Quaternion(**dict(zip("xyzw", map(float, quaternion(matrix)), strict=True)))
    return TFMessage(transforms=[link])


class Goal(NamedTuple):
    handle: object
    answer: object
    feedback: list


class Rig:
    """A namespace with a client node in it, which spins only while it waits. Use it in a `with` block."""

    def __init__(self, folder, own_tree=True):
        if not rclpy.ok():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self.namespace = f"/rig_{os.getpid()}_{next(_numbers)}"
        own = ["clock", "diagnostics", "map", *["tf", "tf_static"] * own_tree]
        rules = [*(f"/{name}:={name}" for name in own), f"__ns:={self.namespace}"]
        self.ros_arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
        self.node = rclpy.create_node("rig", cli_args=self.ros_arguments, start_parameter_services=False)
        self.process = None
        self._log = Path(folder, f"{self.namespace[1:]}.log")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._clients, self._read, self._changed = {}, 0, {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process and self.process.poll() is None:
            try:
                self.stop()
            finally:
                self.process.kill()
        for client in self._clients.values():
            if isinstance(client, ActionClient):
                client.destroy()
        self._executor.shutdown()
        self.node.destroy_node()

    def start(self, *arguments, command=None, environment=None, ready="ready", **parameters):
        """Start the node, with `a__b` for the parameter `a.b`, and wait until it logs `ready`."""
        file = self._log.with_suffix(".yaml")
        values = {name.replace("__", "."): value for name, value in parameters.items()}
        values = {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"use_sim_time": False, **values}}}))
        command = [*(command or [executable("categorizer")]), *self.ros_arguments, "--params-file", file]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *arguments], stdout=log, stderr=log, env={**os.environ, **(environment or {})}
            )
        self.until(lambda: ready in self.log, alive=ready == "ready")
        return self

    def reset(self):
        """Drop the rig's topics and the log so far, and configure the node anew with its first parameters."""
        for subscription in list(self.node.subscriptions):
            self.node.destroy_subscription(subscription)
        for publisher in list(self.node.publishers):
            self.node.destroy_publisher(publisher)
        assert self.transition(
            *{"active": ("deactivate", "cleanup"), "inactive": ("cleanup",)}.get(self.state, ())
        )
        while self._changed:
            name, value = self._changed.popitem()
            self._set(ParameterMessage(name=name, value=value))
        self._read += len(self.log)
        assert self.transition("configure", "activate")

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def program(self, name, *arguments, **options):
        """Another of the package's executables, in this namespace."""
        return subprocess.Popen([executable(name), *map(str, arguments), *self.ros_arguments], **options)

    @property
    def log(self):
        """The node's output, less Fast DDS's own complaint about a port that a killed process still held."""
        text = self._log.read_text()[self._read :] if self._log.exists() else ""
        return "".join(line for line in text.splitlines(keepends=True) if "RTPS_TRANSPORT_SHM" not in line)

    def until(self, condition, timeout=PATIENCE, alive=True):
        """Spin until the condition gives something true, and return that."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited in vain; the node's log:\n{self.log}"
            assert not (alive and self.process and self.process.poll() is not None), f"it died:\n{self.log}"
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def spin(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def collect(self, kind, topic, keep=lambda message: message):
        """A list that fills with the topic's messages. Both ends know of the subscription on return."""
        messages = []
        subscription = self.node.create_subscription(kind, topic, lambda m: messages.append(keep(m)), 100)
        self.until(lambda: self.node.count_publishers(subscription.topic_name))
        self.spin(0.2)
        return messages

    def publisher(self, kind, topic, qos=5):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def ask(self, kind, name, **fields):
        """The future of a call to one of the node's services."""
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"lkcat/{name}", qos_profile=ANSWERS)
            self._connect(self._clients[name].service_is_ready)
        return self._clients[name].call_async(kind.Request(**fields))

    def _connect(self, is_ready):
        """Fast DDS drops the answer to a client that the server has not yet discovered.

        Clients are discovered in order, so an answer to a later one shows that this one is known.
        """
        self.until(is_ready)
        later, asked = self.node.create_client(GetState, "lkcat/get_state"), []

        def answered():
            asked.append(later.call_async(GetState.Request()))
            self.spin(0.02)
            return any(future.done() for future in asked)

        self.until(answered)
        self.node.destroy_client(later)

    def call(self, kind, name, **fields):
        return self.outcome(self.ask(kind, name, **fields))

    def outcome(self, future):
        self.until(future.done)
        return future.result()

    def send(self, action, **fields):
        """A goal whose acceptance or rejection is known."""
        if action not in self._clients:
            self._clients[action] = ActionClient(
                self.node,
                action,
                f"lkcat/{action.__name__.lower()}",
                goal_service_qos_profile=ANSWERS,
                result_service_qos_profile=ANSWERS,
            )
            self._connect(self._clients[action].server_is_ready)
        feedback = []
        sent = self._clients[action].send_goal_async(
            action.Goal(**fields), lambda m: feedback.append(m.feedback)
        )
        handle = self.outcome(sent)
        return Goal(handle, handle.get_result_async() if handle.accepted else None, feedback)

    def burst(self, action, count, **fields):
        """The futures of many goals, sent without a pause."""
        return [self._clients[action].send_goal_async(action.Goal(**fields)) for _ in range(count)]

    def fetch(self, query, timeout=PATIENCE / 3, **fields):
        return self.outcome(self.send(Fetch, query=query, timeout=float(timeout), **fields).answer).result

    def receives(self, camera):
        """Wait until the node works on the camera's present frames, as a goal that is to time out needs."""
        results, sent = self.collect(Category, "lkcat/category", stamp_of), len(camera.stamps)
        self.until(lambda: len(set(results) & set(camera.stamps[sent:])) >= 3)

    def teach(self, category, **fields):
        return self.outcome(self.send(Teach, category=category, **fields).answer).result

    def set(self, name, value):
        self._changed.setdefault(name, self.call(GetParameters, "get_parameters", names=[name]).values[0])
        return self._set(Parameter(name, value=value).to_parameter_msg())

    def _set(self, parameter):
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def diagnostic(self, name, accept=lambda status: True):
        """The next status of this name that is acceptable."""
        reports = self.collect(DiagnosticArray, "diagnostics")

        def first():
            named = (s for report in reports for s in report.status if s.name.endswith(f"lkcat: {name}"))
            return next(filter(accept, named), None)

        return self.until(first)

    def result_of(self, publisher, message, results):
        """Publish a frame again and again until it is answered, since a new connection may lose some."""
        stamps = []

        def answer():
            if not stamps or time.time_ns() - stamps[-1] > 250_000_000:
                stamps.append(time.time_ns())
                message.header.stamp = header(stamps[-1]).stamp
                publisher.publish(message)
            return next((result for result in results if stamp_of(result) in stamps), None)

        return self.until(answer)

    def transition(self, *names):
        """Whether all of these lifecycle transitions succeed, asked for by id as `ros2 lifecycle` does."""
        ids = [getattr(Transition, f"TRANSITION_{name.upper()}") for name in names]
        return all(self.call(ChangeState, "change_state", transition=Transition(id=id)).success for id in ids)

    @property
    def state(self):
        return self.call(GetState, "get_state").current_state.label


class DeskCamera:
    """Publishes shots of the simulated desk forth and back from a thread, stamped by `clock`."""

    def __init__(self, rig, shots, rate=15.0, qos=5, depth=True, transforms=True):
        self.depth, self.transforms, self.paused, self.clock = depth, transforms, False, time.time_ns
        self.spoil = lambda image: image
        self.stamps = []
        self._period, self._stopped = 1 / rate, threading.Event()
        self._image = rig.node.create_publisher(Image, "image", qos)
        self._depth = rig.node.create_publisher(Image, "depth", qos) if depth else None
        self._info = rig.node.create_publisher(CameraInfo, "camera_info", qos) if depth else None
        self._tf = rig.node.create_publisher(TFMessage, "/tf", 100) if depth else None
        self._node = rig.node
        self.show(shots)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._stopped.set()
        self._thread.join()
        for publisher in filter(None, (self._image, self._depth, self._info, self._tf)):
            self._node.destroy_publisher(publisher)

    def show(self, shots):
        def messages(shot):
            camera, millimetres = shot.camera, np.nan_to_num(shot.depth * 1000).round().astype(np.uint16)
            info = CameraInfo(width=camera.width, height=camera.height, k=camera.matrix.ravel().astype(float))
            pose = transform_message(0, WORLD_FRAME, OPTICAL_FRAME, shot.pose)
            return image_message(shot.image), image_message(millimetres, "16UC1"), info, pose

        prepared = list(map(messages, shots))
        self._shots = itertools.cycle(prepared + prepared[-2:0:-1])

    def _run(self):
        due = time.monotonic()
        while not self._stopped.wait(max(due - time.monotonic(), 0)):
            due = max(due + self._period, time.monotonic() + self._period / 2)
            if self.paused:
                continue
            (image, depth, info, pose), stamp = next(self._shots), self.clock()
            image.header = depth.header = info.header = header(stamp)
            pose.transforms[0].header.stamp = image.header.stamp
            if self.transforms and self._tf:
                self._tf.publish(pose)
            if self.depth:
                self._info.publish(info)
                self._depth.publish(depth)
            self.stamps.append(stamp)
            self._image.publish(self.spoil(image))
