"""Teach a few photos of each object, with no box, and find those objects in other scenes.

python benchmarks/teach_then_find.py DATA [fast|accurate|office]...
"""

import sys
from pathlib import Path

from find import counted, scene_figures
from scene import show

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import labelled_pictures
from lkcat.workflows.evaluate_scenes import overall

TARGETS = {"lab-drinks": ("60", "92"), "lmo": ("45", "60")}


def taught(start, pictures):
    if start != "office":
        return lkcat.train(pictures, start)
    model = lkcat.load(start)
    for name, paths in pictures.items():
        model = model.teach(name, map(open_picture, paths))
    return model


if __name__ == "__main__":
    cap_threads()
    for start in sys.argv[2:] or ("fast", "accurate", "office"):
        for folder, targets in TARGETS.items():
            pictures = labelled_pictures(Path(sys.argv[1], folder, "teach"))
            figures, _ = scene_figures(Path(sys.argv[1], folder, "scenes"), taught(start, pictures), pictures)
            total, row = overall([*figures.values()]), f"{start}, {folder}"
            show(f"{row}: mAP50", f"{100 * total.average_precision:.1f}", targets[start != "fast"])
            show(f"{row}: objects named", counted(total.named), "75%" * (row == "accurate, lab-drinks"))
            show(f"{row}: named boxes that are right", counted(total.right), "90%")
            print(
                "   ", ", ".join(f"{name} {100 * own.average_precision:.0f}" for name, own in figures.items())
            )
