import numpy as np

from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.naming.isolation import Isolated
from lkcat.scene.naming.naming import at_least

BOOK, CUP = Box(20, 60, 100, 20), Box(60, 30, 30, 30)


def test_a_neighbour_is_painted_out_and_the_object_is_not():
    image = np.full((120, 160, 3), 90, np.uint8)
    image[BOOK.slices], image[CUP.slices] = 200, 10
    book, cup = Candidate(BOOK, np.ones((10, 50), bool)), Candidate(CUP, np.ones((15, 15), bool))
    square = Box(10, 10, 120, 110)
    seen = Isolated(ArrayPixels(image), book, [book, cup]).region(square, 64)
    assert (seen == 200).sum() == 3 * BOOK.area
    assert not (seen[:49] == 10).any()
    assert (image[CUP.slices] == 10).all()
    unmasked = Candidate(BOOK)
    assert (
        Isolated(ArrayPixels(image), unmasked, [unmasked, cup]).region(square, 64) == image[square.slices]
    ).all()


def test_an_unsure_name_is_withheld():
    unsure = Prediction("cup", "cup", 0.55, {"cup": 0.55}, CUP)
    assert (at_least(unsure, 0.6).category, at_least(unsure, 0.5).category) == (None, "cup")
