"""What a lens, unaligned depth, a cloud and a rolled camera add to the time of a VGA frame.

python benchmarks/cameras.py DATA

A frame is decoded and goes through the pipeline with `fast`, in turns with the same scene from a pinhole.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scene import show
from support.cameras import START, VARIANTS, decoded
from support.tabletop import capture

import lkcat
from lkcat.compute.memory import reuse_large_blocks
from lkcat.compute.threads import cap_threads
from lkcat.pictures.files import read_picture
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import to_metres
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk

FRAMES, SETTLING = 40, 10


def milliseconds(model, captures, objects):
    """The median for each capture."""
    pipelines, times = [Pipeline(model) for _ in captures], []
    for index in range(FRAMES):
        for one, pipeline in zip(captures, pipelines, strict=True):
            topics = one.topics(START + index * SECOND // 30)
            began = time.thread_time()
            *others, frame = decoded(topics)
            for message in others:
                pipeline.add(message)
            pipeline.process(frame, objects)
            times.append(time.thread_time() - began)
    return 1000 * np.median(np.reshape(times, (FRAMES, -1))[SETTLING:], axis=0)


if __name__ == "__main__":
    cap_threads(1)
    reuse_large_blocks()
    data, model = Path(sys.argv[1]), lkcat.train(desk.training_views(), background=desk.background_views())
    table = capture(data, "test32")  # Its depth ends at the table's edge, and that of the other does not.
    colour, depth = (min(data.glob(f"desk-video/{kind}/*")) for kind in ("color", "depth"))
    metres = to_metres(cv2.imread(str(depth), cv2.IMREAD_UNCHANGED))
    scenes = [table, replace(table, image=read_picture(colour), depth=metres)]
    for name, vary in VARIANTS.items():
        pairs = [(scene, vary(scene)) for scene in scenes]
        centre, whole = (
            np.mean([milliseconds(model, p, objects) for p in pairs], 0) for objects in (False, True)
        )
        added = f"{whole[1] - whole[0]:+.2f} on {whole[0]:.1f} ms"
        added += f"; centre {centre[1] - centre[0]:+.2f} on {centre[0]:.1f}"
        show(name, added, "3 ms")
