"""Requests to the node with `office`, on the hand-held `desk-video` bag played in a loop.

tools/with-ros python benchmarks/node/desk_video.py DATA [-o SHEET.png]

The sheet shows each answer's frame and box, since the video has no labels.
"""

import sys
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np
from lkcat_ros.msg import Category
from measuring import row
from support.ros_rig import Rig, stamp_of

sys.path.append(str(Path(__file__).parents[1]))
from scene import video_messages

from lkcat.scene.sensors.frame import Frame
from lkcat.sources.recording import record

REQUESTS, ROUNDS, TIMEOUT = ("a cup", "the keyboard", "a monitor", "the mouse"), 3, 10


def tile(answer, frames):
    if answer.error_code:
        return np.zeros((240, 320, 3), np.uint8)
    picture, box = frames[stamp_of(answer.pose)].pixels.image().copy(), answer.box
    cv2.rectangle(picture, (box.x_offset, box.y_offset, box.width, box.height), (0, 200, 0), 4)
    return cv2.resize(picture, (320, 240))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output")
def main(data, output):
    messages, tiles = list(video_messages(data / "desk-video")), []
    frames = {message.stamp: message for message in messages if isinstance(message, Frame)}
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        rig.start(model="office")
        results = rig.collect(Category, "lkcat/category")
        player = rig.program("play_bag", record(Path(folder, "bag"), messages), "--loop")
        try:
            rig.until(lambda: results)
            began = time.monotonic()
            for query in REQUESTS * ROUNDS:
                start, answer = time.monotonic(), rig.fetch(query, TIMEOUT)
                row(query, f"code {answer.error_code} after {time.monotonic() - start:.1f} s", answer.message)
                tiles.append(tile(answer, frames))
            row(
                "Categories published meanwhile",
                f"{len(results) / (time.monotonic() - began):.1f} Hz",
                "27 Hz come",
            )
        finally:
            player.terminate()
            player.wait()
    if output:
        cv2.imwrite(output, np.vstack([np.hstack(each) for each in np.split(np.array(tiles), ROUNDS)]))


if __name__ == "__main__":
    main()
