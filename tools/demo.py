"""`make demo`: train a model, start the real node, play it a bag and ask for a cup."""

import sys
import tempfile
from pathlib import Path

import cv2
from lkcat_ros.action import Fetch
from sensor_msgs.msg import Image
from support.ros_rig import Rig, stamp_of

from lkcat.compute.threads import cap_threads
from lkcat.messages.decode import decode_frame
from lkcat.pictures.files import write_picture
from lkcat.sources import desk
from lkcat.sources.recording import record
from lkcat.workflows import demo


def main(output: Path) -> None:
    cap_threads()
    print(demo.NOTICE, "Training; the first run also compiles.", sep="\n", flush=True)
    output.mkdir(exist_ok=True)
    model = demo.train_demo_model(progress=True)
    model.save(output / "desk.lkcat")
    print(f"Learned {', '.join(model.categories)}. Starting the node.", flush=True)
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        bag = record(Path(folder, "bag"), desk.stream(demo.demo_desk(), 60, rate=15, noise=True))
        rig.start(model=output.resolve() / "desk.lkcat")
        pictures = rig.collect(Image, "lkcat/debug_image")
        player = rig.program("play_bag", bag, "--loop")
        try:
            rig.until(lambda: pictures)
            print(f'Playing a bag. Goal: "{demo.QUERY}"', flush=True)
            found = rig.fetch(demo.QUERY, timeout=15, target_frame=desk.WORLD_FRAME)
            rig.spin(0.3)
        finally:
            player.terminate()
            player.wait()
    if found.error_code != Fetch.Result.FOUND:
        sys.exit(f"Error {found.error_code}: {found.message}")
    shown = min(reversed(pictures), key=lambda picture: abs(stamp_of(picture) - stamp_of(found.pose)))
    picture, box = decode_frame(shown).pixels.image().copy(), found.box
    cv2.rectangle(
        picture, (box.x_offset - 22, box.y_offset - 22, box.width + 44, box.height + 44), (0, 255, 255), 3
    )
    write_picture(output / "fetch.png", picture)
    centre = found.pose.pose.position
    print(f"Answer: {found.message}, confidence {found.confidence:.0%}")
    print(
        f"Its centre is at ({centre.x:.2f}, {centre.y:.2f}, {centre.z:.2f}) m in {found.pose.header.frame_id}"
    )
    print(f"Picture: {output.resolve() / 'fetch.png'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
