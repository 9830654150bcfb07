"""Draw the pictures of docs/method.md and docs/finder.md from the simulated desk.

python benchmarks/method_pictures.py docs/images
"""

from __future__ import annotations

from pathlib import Path

import click
import cv2
import numpy as np

import lkcat
from lkcat.features.extract import FeatureSettings, extract
from lkcat.pictures.files import write_picture
from lkcat.sources.desk import Desk, Item, Thing, close_ups, look_at, make_thing, photograph, training_views
from lkcat.views.cutouts import cutout_sheet
from lkcat.views.explanation import captioned, draw_points, explain_picture

DETECTORS = ("multiscale_harris", "multiscale_laplace", "harris_laplace", "sift")


def whole_photos(thing: Thing) -> list[np.ndarray]:
    items = enumerate(Item(thing, yaw=70 * at) for at in range(5))
    return [
        photograph(Desk([item], 3), look_at(0.55, 25 + 4 * at, 0, item.centre)).image for at, item in items
    ]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    model = lkcat.train(training_views(("cup", "bottle", "box"), objects=10, lying=0), "classic")
    picture = close_ups(make_thing("cup", 1), views=1, lying=0, size=(256, 256))[0].image
    crop = model.crop(picture)
    tiles = [
        captioned(draw_points(crop, extract(crop, FeatureSettings(name))), name, 0.6) for name in DETECTORS
    ]
    detectors = cv2.resize(np.hstack(tiles), None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    write_picture(folder / "detectors.jpg", detectors)
    write_picture(folder / "explanation.jpg", explain_picture(model, picture))
    things = {
        "red cup": make_thing("cup", 1, colour="red"),
        "green bottle": make_thing("bottle", 2, colour="green"),
    }
    taught = lkcat.train({name: whole_photos(thing) for name, thing in things.items()})
    write_picture(folder / "taken.jpg", cutout_sheet(taught))


if __name__ == "__main__":
    main()
