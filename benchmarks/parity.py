"""lkcat's graphs of OWL-ViT and DETR against the published networks. It needs torch and transformers.

python benchmarks/parity.py PICTURE...
"""

import sys

import numpy as np
import torch
import transformers

from lkcat.networks import common_objects, open_vocabulary
from lkcat.networks.built import start_session
from lkcat.networks.owlvit import OwlVision
from lkcat.networks.runtime import standardised
from lkcat.networks.weights import DETR, OWLVIT
from lkcat.pictures.files import read_picture
from lkcat.pictures.resize import resize
from lkcat.scene.detection.learned.things import things

TEXTS = ["a photo of a cup", "a computer keyboard", "hole punch", "Crème brûlée, 2 of them.", "a child's toy"]
LIMITS = {"tokens": 0, "text vector": 1e-3, "float box": 1e-3, "float logit": 1e-2, "8-bit box": 0.02}
LIMITS |= {"8-bit logit": 0.3, "DETR box": 1e-3, "DETR probability": 1e-3}
"""The largest difference; in 8 bits the mean one, over the ten likeliest boxes of each picture."""


def owlvit(pictures):
    published = transformers.OwlViTForObjectDetection.from_pretrained(OWLVIT.repository).eval()
    processor = transformers.OwlViTProcessor.from_pretrained(OWLVIT.repository)
    for text in [*TEXTS, *(name for thing in things() for name in thing.prompts)]:
        yield "tokens", open_vocabulary.tokens(text) != processor.tokenizer(text).input_ids
    exact = OwlVision(OWLVIT.tensors())
    sessions = {"float": start_session(exact.serialise(*exact.outputs())), "8-bit": None}
    texts, grid = np.array([*map(open_vocabulary.text_vector, TEXTS)]), open_vocabulary.GRID
    for picture in pictures:
        square = resize(picture, *[grid * open_vocabulary.PATCH] * 2)
        truth = published(**processor(text=[TEXTS], images=square[..., ::-1].copy(), return_tensors="pt"))
        yield "text vector", np.abs(texts - truth.text_embeds[0].numpy()).max()
        logits, boxes = truth.logits[0].numpy(), truth.pred_boxes[0].numpy()
        for name, session in sessions.items():
            found, vectors = open_vocabulary.boxes_and_vectors(square, grid, grid, session)
            rows, summary = (np.s_[:], np.max) if session else (logits.max(axis=1).argsort()[-10:], np.mean)
            yield f"{name} box", summary(np.abs(found - boxes)[rows])
            yield f"{name} logit", summary(np.abs(vectors[:, :-1] @ texts.T + vectors[:, -1:] - logits)[rows])


def detr(pictures):
    config = transformers.DetrConfig.from_pretrained(DETR.repository)
    published = transformers.DetrForObjectDetection.from_pretrained(DETR.repository).eval()
    columns = [config.label2id[name] for name in common_objects.CLASSES]
    for picture in pictures:
        size = common_objects.size_for(*picture.shape[1::-1], 640 * 480)
        truth = published(pixel_values=torch.from_numpy(standardised(resize(picture, *size), *size)))
        boxes, chances = common_objects.boxes_and_chances(picture, *size)
        yield "DETR box", np.abs(boxes - truth.pred_boxes[0].numpy()).max()
        yield "DETR probability", np.abs(chances - truth.logits[0].softmax(-1).numpy()[:, columns]).max()


def main(paths):
    pictures, worst = [*map(read_picture, paths)], dict.fromkeys(LIMITS, -1.0)
    with torch.no_grad():
        for name, difference in (*owlvit(pictures), *detr(pictures)):
            worst[name] = max(worst[name], float(difference))
    for name, limit in LIMITS.items():
        print(f"{name:20} {worst[name]:10.2g}   at most {limit:g}")
    sys.exit(not all(0 <= worst[name] <= limit for name, limit in LIMITS.items()))


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
