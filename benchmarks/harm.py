"""What teaching other things costs `office`, and what models from other pictures of cups find on a table.

python benchmarks/harm.py DATA
"""

import json
import sys
from pathlib import Path

import protocols
from scene import read_depth
from teach_then_find import taught

import lkcat
from lkcat.compute.threads import cap_threads, parallel_map
from lkcat.pictures.box import as_box
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import labelled_pictures, pictures_in
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.pipeline import find_objects

KINECT = Camera(640, 480, 525, 525, 319.5, 239.5)


def table_cups(model, folder):
    """Whether each cup of `tabletop` answers to "cup", with depth."""

    def found(scene):
        name, objects = scene
        picture, depth = open_picture(folder / f"{name}-color.jpg"), read_depth(folder / f"{name}-depth.png")
        boxes = [one.box for one in find_objects(model, picture, depth, KINECT, names=["cup"]).detections]
        return [any(as_box(one["box"]).iou(box) >= 0.5 for box in boxes) for one in objects if one.get("cup")]

    scenes = json.loads((folder / "objects.json").read_text()).items()
    with_cups = [scene for scene in scenes if any(one.get("cup") for one in scene[1])]
    return protocols.show([hit for hits in parallel_map(found, with_cups) for hit in hits])


def main(data):
    office, webcam = lkcat.load("office"), labelled_pictures(data / "office-webcam")
    mug = map(open_picture, pictures_in(min((data / "eth80/cup").iterdir()))[::2])
    models = {
        "office": office,
        "with the four of lab-drinks": taught("office", labelled_pictures(data / "lab-drinks/teach")),
        "with an ETH-80 cup as my mug": office.teach("my mug", mug, kind="cup"),
    }
    for row, model in models.items():
        given = protocols.answers(model, {name: webcam[name] for name in office.categories})
        named = [(name, name in (one.category, model.kinds.get(one.category))) for name, one in given]
        print(
            f"{row}: right and accepted {protocols.show([right for _, right in named])}, "
            f"cups {protocols.show([right for name, right in named if name == 'cup'])}, "
            f"cups on a table {table_cups(model, data / 'tabletop')}",
            flush=True,
        )
    for source in ("office-amazon", "office-webcam"):
        pictures = {name: labelled_pictures(data / source)[name] for name in ("cup", "bottle", "stapler")}
        for preset in ("fast", "accurate"):
            print(
                f"{preset} from {source}: {table_cups(lkcat.train(pictures, preset), data / 'tabletop')}",
                flush=True,
            )


if __name__ == "__main__":
    cap_threads()
    protocols.remember_embeddings()
    main(Path(sys.argv[1]))
