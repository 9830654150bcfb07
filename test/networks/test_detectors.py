"""The graphs, on drawings. benchmarks/parity.py holds them to the published networks."""

import numpy as np
import pytest
from support.scenes import shot

from lkcat.networks.byte_pairs import END, START, encode
from lkcat.networks.open_vocabulary import GRID, TOKENS, grid_for, name_vector, tokens
from lkcat.pictures.overlap import rounded
from lkcat.scene.detection.learned.passes import CLOSER, QUICK, run_pass
from lkcat.scene.detection.learned.search import Search
from lkcat.scene.detection.learned.things import thing_called, thing_vectors
from lkcat.scene.detection.learned.words import Word

pytestmark = pytest.mark.usefixtures("weights")


def test_tokens_are_those_of_clip():
    assert tokens("A photo of a Cat.") == [START, 320, 1125, 539, 320, 2368, 269, END]
    assert encode("caf\u00e9") == encode("cafe\u0301") == [15304]
    assert len(tokens("very " * 100)) == TOKENS


def test_the_shipped_vectors_are_the_encoders():
    for name in ("coin", "stapler", "office"):  # The first, the last and one between.
        assert thing_vectors()[thing_called(name).number] @ name_vector(name) > 0.999


@pytest.mark.parametrize("effort", [QUICK, CLOSER], ids=["quick", "mirrored"])
def test_both_networks_put_the_cup_where_it_is(effort):
    search, truth = Search([run_pass(shot().image, effort)]), shot().truths[0].box
    evidence = search.evidence(Word.of("cup"))
    for logits in (evidence.own, evidence.common):
        assert rounded(search.boxes[logits.argmax()] * (2 * shot().image.shape[1::-1])).iou(truth) > 0.6


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3000, 3), (700, 20), (64, 64)])
def test_any_shape_of_picture_gives_finite_evidence(shape):
    assert max(grid_for(*shape[1::-1], 576)) <= GRID
    search = Search([run_pass(np.zeros(shape, np.uint8), QUICK)])
    assert np.isfinite(search.evidence(Word.of("cup"))).all()
