"""The node's latency and CPU beside an echo node and MobileNetV3, and the round trip through each interface.

python benchmarks/peers.py time -p mobilenetv3s@224     # once, for the peer's weights
tools/with-ros python benchmarks/node/speed.py [PART...]
"""

import http.client
import socket
import sys
import tempfile
import time
from array import array
from pathlib import Path

import click
import cv2
import numpy as np
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from lkcat_ros.srv import Classify, ListCategories
from measuring import cpu_share, desk_model, row
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage
from support.ros_rig import Rig, header, image_message, stamp_of

from lkcat.sources import desk

PEER = [sys.executable, str(Path(__file__).with_name("peer_nodes.py"))]


def cup(size):
    table = desk.Desk([desk.Item(desk.make_thing("cup", 1001))], 1001)
    item = table.items[0]
    return desk.photograph(
        table, desk.look_at(item.thing.radius * 2.8, 35, 0, item.centre), size, noise=True
    ).image


def stream(rig, message, frames):
    """Publish at 30 Hz. Gives the milliseconds until each result, and the node's share of a core."""
    received = rig.collect(Category, "lkcat/category", lambda result: (stamp_of(result), time.perf_counter()))
    camera, sent = rig.publisher(type(message), "image"), {}
    data = bytearray(serialize_message(message))

    def play(stamps):
        start = time.perf_counter()
        for index, stamp in enumerate(stamps, 1):
            data[4:12] = np.array(
                divmod(stamp, 10**9), "<u4"
            ).tobytes()  # The header, after CDR's four bytes.
            raw = bytes(data)
            sent[stamp] = time.perf_counter()
            camera.publish(raw)
            rig.spin(start + index / 30 - time.perf_counter())

    stamps = [time.time_ns() + index * 33_333_333 for index in range(frames + 10)]
    play(stamps[:10])
    with cpu_share(rig) as cpu:
        play(stamps[10:])
    rig.spin(0.2)
    rig.node.destroy_publisher(camera)
    for subscription in list(rig.node.subscriptions):
        rig.node.destroy_subscription(subscription)
    return np.array([1000 * (when - sent[stamp]) for stamp, when in received if stamp >= stamps[10]]), cpu[0]


def milliseconds(call, times=50):
    call()
    spans = []
    for _ in range(times):
        start = time.perf_counter()
        call()
        spans.append(1000 * (time.perf_counter() - start))
    return f"{np.median(spans):.2f} ms"


def vga(folder, model, frames):
    message, runs = image_message(cup((640, 480))), {}
    for name in ("echo", "lkcat", "mobilenet"):
        with Rig(folder) as rig:
            rig.start(
                command=None if name == "lkcat" else [*PEER, name],
                environment={"HF_HUB_OFFLINE": "1"},
                model=model,
            )
            runs[name] = stream(rig, message, frames)
    for name, share, target in (("median", 50, 1.5), ("99th percentile", 99, 4)):
        echo, ours, peer = (np.percentile(latencies, share) for latencies, _ in runs.values())
        figure = f"+{ours - echo:.2f} ms ({ours:.2f} against {echo:.2f})"
        row(
            f"VGA image to category, {name}, above the echo node",
            figure,
            f"<= {target} ms; peer +{peer - echo:.2f}",
        )
    echo, ours, peer = (cpu for _, cpu in runs.values())
    figure = f"{(ours - echo) / (peer - echo):.2f} ({ours:.1f}%, {peer:.1f}%, echo {echo:.1f}%)"
    row("CPU above the echo node, against MobileNetV3-small's", figure, "<= 0.5")


def full_hd(folder, model, frames):
    bgr = cup((1920, 1080))
    yuv = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV)
    messages = {
        "raw": image_message(bgr),
        "YUV": image_message(
            np.dstack([yuv[..., 0], np.where(np.arange(1920) % 2, yuv[..., 2], yuv[..., 1])]), "yuyv"
        ),
        "JPEG": CompressedImage(format="jpeg", data=array("B", cv2.imencode(".jpg", bgr)[1].tobytes())),
    }
    with Rig(folder) as rig:
        rig.start(model=model)
        for name, message in messages.items():
            latencies, cpu = stream(rig, message, frames // 2)
            figure = f"{len(latencies)} of {frames // 2}, {np.median(latencies):.1f} ms, {cpu:.0f}% CPU"
            row(f"1080p {name} at 30 Hz: results, latency", figure, "every frame")


def idle(folder, model, frames):
    with Rig(folder) as rig:
        start = time.perf_counter()
        rig.start(model=model)
        row("Start to ready, once compiled", f"{time.perf_counter() - start:.2f} s", "<= 3 s")
        with cpu_share(rig) as cpu:
            rig.spin(frames / 40)
        row("CPU with no input", f"{cpu[0]:.1f}% of a core", "< 2%")
        rig.set("on_demand", True)
        latencies, cpu = stream(rig, image_message(cup((640, 480))), frames // 2)
        row(
            "On demand, VGA at 30 Hz, no goal", f"{len(latencies)} results, {cpu:.1f}% of a core", "0 results"
        )
        rig.set("use_sim_time", True)
        clock = rig.publisher(Clock, "/clock")
        with cpu_share(rig) as cpu:
            start = time.perf_counter()
            for tick in range(frames * 15):
                clock.publish(Clock(clock=header(tick * 10**6).stamp))
                time.sleep(max(start + tick / 1000 - time.perf_counter(), 0))
        row("CPU with /clock at 1 kHz", f"{cpu[0]:.1f}% of a core")


def calls(folder, model, frames):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Rig(folder) as rig:
        rig.start(model=model, console_port=port)
        image = image_message(cup((640, 480)))
        floor = milliseconds(lambda: rig.call(ListCategories, "list_categories"))
        row(
            "Service classify, VGA",
            milliseconds(lambda: rig.call(Classify, "classify", image=image)),
            f"floor {floor}",
        )
        row("Action fetch: goal accepted", milliseconds(lambda: rig.send(Fetch, query="a cup")), "<= 20 ms")
        row("Action fetch: result of a goal that fails at once", milliseconds(lambda: rig.fetch("a giraffe")))
        browser = http.client.HTTPConnection("127.0.0.1", port)

        def get(path):
            browser.request("GET", path)
            answer = browser.getresponse()
            assert (answer.status, bool(answer.read())) == (200, True)

        row("Console: the page", milliseconds(lambda: get("/")))


PARTS = {part.__name__: part for part in (vga, full_hd, idle, calls)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--model", type=click.Path(exists=True), help="Default: a fast one, trained on the simulated desk."
)
@click.option("--frames", default=150, help="For each node at VGA; the other parts scale with it.")
def main(parts, model, frames):
    with tempfile.TemporaryDirectory() as folder:
        model = model or desk_model(folder)
        for name in parts or PARTS:
            PARTS[name](folder, model, frames)


if __name__ == "__main__":
    main()
