"""The page that the node serves."""

import itertools
import socket
import threading
import time

import pytest
from sensor_msgs.msg import Image
from support.console_cases import ConsoleCases
from support.ros_rig import image_message
from support.shapes import shape
from support.taught import model_file


class NodeServer:
    def __init__(self, rig, path):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.path, self.pictures, self.url = path, [shape("hexagon", 0)], f"http://127.0.0.1:{self._port}/"
        self._rig, self._publisher = rig, rig.node.create_publisher(Image, "image", 5)
        self.start()

    def start(self):
        self._rig.start(model=self.path, console_port=self._port, teach__views=5, teach__timeout=60)
        self._stopped, self._camera = threading.Event(), threading.Thread(target=self._feed)
        self._camera.start()

    def stop(self):
        self._stopped.set()
        self._camera.join()
        assert self._rig.stop() == 0
        assert "Traceback" not in self._rig.log

    def _feed(self):
        for index in itertools.count():
            if self._stopped.wait(0.07):
                return
            pictures = self.pictures
            self._publisher.publish(image_message(pictures[index % len(pictures)], stamp=time.time_ns()))


class TestThePage(ConsoleCases):
    @pytest.fixture
    def server(self, new_rig, tmp_path):
        yield (server := NodeServer(new_rig, model_file(tmp_path)))
        server.stop()
