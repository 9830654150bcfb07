"""`lkcat replay` of 1080p bags against one thread that only reads and decodes them, and of RGB-D.

    python benchmarks/replay.py [--frames 1000] [--raw-frames 200]

The bags are written to a temporary folder one at a time; a raw frame takes 6 MB there.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from rosbags.highlevel import AnyReader

import lkcat
from lkcat.messages.typestore import make
from lkcat.pictures.files import encode_jpeg
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import CATEGORIES, Desk, make_thing, photograph, stream, sway, training_views
from lkcat.sources.recording import BagWriter, header, image_message, record

CONVERSIONS = {"rgb8": cv2.COLOR_RGB2BGR, "yuyv": cv2.COLOR_YUV2BGR_YUY2}


def message_of(bgr, encoding):
    if encoding == "jpeg":
        return make("sensor_msgs/msg/CompressedImage", format="jpeg", data=encode_jpeg(bgr))
    if encoding == "rgb8":
        return image_message(bgr[..., ::-1], encoding)
    y, u, v = cv2.split(cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV))
    u[:, 1::2] = v[:, ::2]
    return image_message(np.dstack([y, u]), encoding)


def write_bag(path, messages, count):
    with BagWriter(path) as writer:
        for index in range(count):
            message, stamp = messages[index % len(messages)], SECOND + index * SECOND // 30
            message.header = header(stamp, "camera")
            writer.write("/image", message, stamp)
    os.sync()
    return path


def decode_only(bag):
    started = time.perf_counter()
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if hasattr(message, "format"):
                cv2.imdecode(message.data, cv2.IMREAD_COLOR)
            else:
                cv2.cvtColor(
                    message.data.reshape(message.height, message.width, -1), CONVERSIONS[message.encoding]
                )
    return time.perf_counter() - started


def replay(model, bag, count, *options):
    """Seconds from the first line of JSON to the last, for all frames: start-up is left out."""
    command = [sys.executable, "-m", "lkcat", "replay", model, bag, "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        times = [time.perf_counter() for _ in process.stdout]
    assert process.returncode == 0 and len(times) == count
    settled = 20  # The frames that were read ahead during start-up.
    return (times[-1] - times[settled]) * count / (count - 1 - settled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000, help="of JPEG")
    parser.add_argument("--raw-frames", type=int, default=200, help="of rgb8 and of yuyv")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    desk = Desk.arrange([make_thing(category, 1) for category in CATEGORIES], 1)
    pictures = [photograph(desk, sway()(step), (1920, 1080), True, step).image for step in range(4)]
    print("| Encoding | Frames | Only decoding | replay | replay, 1 thread | Ratio (target: 1) |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "desk.lkcat")
        lkcat.train(training_views(objects=5)).save(model)
        for encoding in "jpeg", *CONVERSIONS:
            count = arguments.frames if encoding == "jpeg" else arguments.raw_frames
            with tempfile.TemporaryDirectory() as inner:
                bag = write_bag(Path(inner, "bag"), [message_of(bgr, encoding) for bgr in pictures], count)
                seconds = (
                    decode_only(bag),
                    replay(model, bag, count),
                    replay(model, bag, count, "--threads=1"),
                )
            cells = " | ".join(f"{1000 * value / count:.2f} ms" for value in seconds)
            print(f"| {encoding} | {count} | {cells} | {seconds[1] / seconds[0]:.2f} |", flush=True)
        bag = record(Path(folder, "desk"), stream(desk, 120, noise=True))
        speed = 120 / 30 / replay(model, bag, 120, "--objects", "--set", "target_frame=map")
        print(
            f"\nVGA RGB-D at 30 Hz with --objects, six in view: {speed:.1f} times real time (target: over 1)"
        )


if __name__ == "__main__":
    main()
