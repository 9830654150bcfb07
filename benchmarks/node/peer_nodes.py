"""Nodes to compare with: `echo` returns the header, and `mobilenet` is lkcat's node with that network."""

import contextlib
import signal
import sys
from pathlib import Path


def echo():
    import rclpy
    from lkcat_ros.msg import Category
    from rclpy.executors import ExternalShutdownException
    from sensor_msgs.msg import Image

    rclpy.init()
    node = rclpy.create_node("lkcat")
    results = node.create_publisher(Category, "~/category", 10)
    node.create_subscription(Image, "image", lambda image: results.publish(Category(header=image.header)), 1)
    print("ready", flush=True)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


def mobilenet():
    from lkcat_ros import process

    signal.pthread_sigmask(signal.SIG_BLOCK, {*process.STOP_SIGNALS, process.FAILED})
    sys.path.append(str(Path(__file__).parents[1]))
    import numpy as np
    from peers import embedder

    from lkcat import Model, Prediction
    from lkcat.pictures.crop import CropRule
    from lkcat.pictures.pixels import as_pixels

    embed = embedder("mobilenetv3s@224")
    head = np.random.default_rng(0).normal(size=(1000, 1024)).astype(np.float32)  # Its values cost no time.

    def classify(model, picture, box=None):
        pixels = as_pixels(picture)
        box = box or CropRule().box(pixels.width, pixels.height)
        odds = np.exp(head[: len(model.categories)] @ embed(pixels.region(box, 224)))
        scores = dict(zip(model.categories, (odds / odds.sum()).tolist(), strict=True))
        best = max(scores, key=scores.get)
        return Prediction(best, best, scores[best], scores, box)

    Model.classify = classify
    process.main()


if __name__ == "__main__":
    {"echo": echo, "mobilenet": mobilenet}[sys.argv[1]]()
