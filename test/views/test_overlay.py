from dataclasses import replace

import numpy as np
from support.scenes import depth, frame, one_result, shot, the

from lkcat.views.overlay import draw, draw_result


def test_boxes_are_drawn_on_a_copy_and_the_chosen_one_differs():
    result, original = one_result(depth(), frame()), shot().image.copy()
    cup = the("cup", result)
    edge = cup.box.y + cup.box.height - 1, int(cup.box.centre[0])
    colours = {
        tuple(picture[edge]) for picture in (original, draw_result(result), draw_result(result, cup.track))
    }
    assert len(colours) == 3
    assert np.array_equal(shot().image, original)


def test_any_name_fits_a_tiny_grey_picture():
    prediction = replace(one_result(frame()).prediction, category="Küche 杯子")
    picture = draw(np.zeros((9, 9), np.uint8), prediction)
    assert picture.shape == (9, 9, 3)
    assert picture.any()
