"""Rebuild the clutter that every finder learns as background, from pictures that score nothing.

python benchmarks/finder_clutter.py DATA

The vocabulary is learned only where its file is missing, since saved models rest on it.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from lkcat.compute.stored import arrays_of
from lkcat.compute.threads import cap_threads, parallel_map
from lkcat.learning.scanning import window
from lkcat.learning.vocabulary import VocabularySettings, learn_vocabulary
from lkcat.model.finder import clutter, description
from lkcat.pictures.composites import Freedom, backdrops, composite, random_boxes
from lkcat.pictures.cutout import Shown, cut_out
from lkcat.pictures.files import open_picture, read_picture
from lkcat.pictures.folders import pictures_in
from lkcat.pictures.patches import Patches
from lkcat.pictures.proposals import outline_boxes

OUTLINES, WINDOWS, PASTED, LEARNED = 26, 6, 3, 1800

cap_threads()
data, rng, boxes, windows = Path(sys.argv[1]), np.random.default_rng(0), [], []
for path in pictures_in(data / "coco-train"):
    patches = Patches(read_picture(path))
    anywhere = random_boxes(patches.width // 3, patches.height // 3, 100, rng)
    anywhere += np.tile(rng.random((100, 2)) * (patches.width, patches.height) * 2 / 3, 2)
    windows += [window(patches, box) for box in anywhere]
    outlined = rng.permutation(outline_boxes(patches.image, 150)[0])
    boxes += [(patches, box) for box in (*outlined[:OUTLINES], *anywhere[:WINDOWS])]
things = [cut_out([Shown(open_picture(path))])[0] for path in pictures_in(data / "caltech-other")]
behind = backdrops(things, rng)
boxes += [composite(one, behind, Freedom(True, 0.5, 0.3), rng)[:2] for one in things for _ in range(PASTED)]
boxes = [boxes[index] for index in rng.permutation(len(boxes))]

if not clutter.VOCABULARY.exists():
    sample = [partial(description.square_features, *box) for box in boxes]
    settings = VocabularySettings(words=256, length=description.SIGNATURE_LENGTH)
    np.savez(clutter.VOCABULARY, **arrays_of(learn_vocabulary(sample, settings, rng)))
rows = description.describe(boxes, clutter.vocabulary())
learned = np.vstack([*parallel_map(lambda box: description.embed([box]), boxes[:LEARNED])])
np.savez_compressed(clutter.CLUTTER, rows=rows, learned=learned, window=np.mean(windows, axis=0))
print(f"{clutter.CLUTTER}: {len(rows)} boxes, {clutter.CLUTTER.stat().st_size / 1e6:.1f} MB")
