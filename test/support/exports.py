"""Labelled scenes, laid out as labelling tools export them."""

import json

from support.clutter import THINGS, scene

from lkcat.pictures.files import write_picture

NAMES = list(THINGS)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, int):
        write_picture(path, scene(content).image)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def boxes(seed):
    return [truth.box for truth in scene(seed).truths[: len(NAMES)]]


def coco(seeds, prefix="", zoom=1):
    pairs = [(seed, label, box) for seed in seeds for label, box in enumerate(boxes(seed), 1)]
    return json.dumps(
        {
            "categories": [{"id": at, "name": name} for at, name in enumerate(["things", *NAMES])],
            "images": [
                {"id": s, "file_name": f"{prefix}{s}.jpg", "width": 640 * zoom, "height": 480 * zoom}
                for s in seeds
            ],
            "annotations": [
                {
                    "image_id": seed,
                    "category_id": label,
                    "bbox": [zoom * value for value in box],
                    "iscrowd": 0,
                }
                for seed, label, box in pairs
            ],
        }
    )


def yolo(seed, polygon=False):
    lines = []
    for label, (x, y, width, height) in enumerate(boxes(seed)):
        points = [(x + width / 2, y + height / 2), (width, height)]
        if polygon:
            points = [(x, y), (x + width, y + height / 2), (x, y + height)]
        lines.append(f"{label} " + " ".join(f"{u / 640:.6f} {v / 480:.6f}" for u, v in points))
    return "\n".join(lines) + "\n"


def export(folder, tool, splits):
    """`splits` gives the seeds of each split. Tools without splits get them all."""
    everything = [seed for seeds in splits.values() for seed in seeds]
    files, names = {}, "\n".join(NAMES)
    for split, seeds in splits.items():
        files |= {
            "roboflow coco": {f"{split}/_annotations.coco.json": coco(seeds)}
            | {f"{split}/{s}.jpg": s for s in seeds},
            "cvat coco": {f"annotations/instances_{split}.json": coco(seeds, zoom=2)}
            | {f"images/{split}/{s}.jpg": s for s in seeds},
            "label studio": {"result.json": coco(everything, "C:\\data\\upload\\")}
            | {f"images/{s}.jpg": s for s in seeds},
            "ultralytics": {"data.yaml": f"path: /elsewhere\nnames:\n  0: {NAMES[0]}\n  1: {NAMES[1]}\n"}
            | {f"images/{split}/{s}.jpg": s for s in seeds}
            | {f"labels/{split}/{s}.txt": yolo(s) for s in seeds},
            "roboflow yolo": {"data.yaml": f"nc: 2\nnames: {NAMES}\n", "README.roboflow.txt": "Exported"}
            | {f"{split}/images/{s}.JPG": s for s in seeds}
            | {f"{split}/labels/{s}.txt": yolo(s, polygon=True) for s in seeds},
            "cvat yolo": {"obj.names": names, "train.txt": "data/obj_train_data/0.jpg"}
            | {f"obj_{split}_data/{s}.jpg": s for s in seeds}
            | {f"obj_{split}_data/{s}.txt": yolo(s) for s in seeds},
            "labelimg": {"classes.txt": "\ufeff" + names.replace("\n", "\r\n") + "\r\n\r\n"}
            | {f"{s}.jpg": s for s in seeds}
            | {f"{s}.txt": yolo(s).replace("\n", "\r\n").replace(" ", "\t") for s in seeds},
        }[tool]
    for name, content in files.items():
        put(folder / name, content)
    return folder
