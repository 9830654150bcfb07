"""Rebuild the detector's shipped vectors, and print the threshold for words that only OWL-ViT knows.

python benchmarks/detector_model.py DATA

It uses `coco-train`, `office-amazon` and nothing that scores the detector.
"""

import sys
from pathlib import Path

import numpy as np

from lkcat.compute.threads import cap_threads, parallel_map
from lkcat.networks.open_vocabulary import name_vector
from lkcat.pictures.files import open_picture
from lkcat.scene.detection.learned import calibration
from lkcat.scene.detection.learned.passes import QUICK, kept_picture, run_pass
from lkcat.scene.detection.learned.search import text_logits
from lkcat.scene.detection.learned.searches import search
from lkcat.scene.detection.learned.things import VECTORS, thing_vectors, things
from lkcat.scene.detection.learned.words import Word

REFERENCE_OBJECTS, CATALOGUE_PHOTOS, ABSENT_CLAIMED = 10, 4, 0.02


def likeliest_objects(path):
    vectors = run_pass(kept_picture(open_picture(path)), QUICK).vectors
    return vectors[text_logits(vectors, thing_vectors()).max(axis=1).argsort()[-REFERENCE_OBJECTS:]]


def absent_merits(path, names):
    found = search(kept_picture(open_picture(path)))
    absent = {word: found.evidence(word) for word in map(Word.of, {*names} - {path.parent.name})}
    return [calibration.merit(word, seen).max() for word, seen in absent.items() if seen.common is None]


def main(data):
    cap_threads()
    vectors = parallel_map(lambda thing: np.mean([*map(name_vector, thing.prompts)], axis=0), things())
    np.save(VECTORS, np.array([*vectors], np.float16))
    rooms = sorted((data / "coco-train").glob("*.jpg"))
    np.save(calibration.REFERENCE, np.vstack([*parallel_map(likeliest_objects, rooms)]).astype(np.float16))
    folders = sorted((data / "office-amazon").iterdir())
    photos = [path for folder in folders for path in sorted(folder.glob("*.jpg"))[:CATALOGUE_PHOTOS]]
    merits = [*parallel_map(lambda path: absent_merits(path, [folder.name for folder in folders]), photos)]
    threshold = np.quantile(np.concatenate(merits), 1 - ABSENT_CLAIMED)
    print(f"THRESHOLD should be {threshold:.2f}; it is {calibration.THRESHOLD}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
