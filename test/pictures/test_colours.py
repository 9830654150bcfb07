import numpy as np
import pytest

from lkcat.pictures.colours import NAMES, colour_names, colour_shares
from lkcat.sources.desk import close_ups, make_thing


@pytest.mark.parametrize("colour", NAMES)
def test_a_shaded_printed_cup_has_its_colour(colour):
    (shot,) = close_ups(make_thing("cup", 2, colour=colour), 1, size=(64, 64), lying=0)
    assert colour_names(colour_shares(shot.image[shot.labels > 0]))[0] == colour


def test_a_second_colour_must_cover_much():
    pixels = np.array([(200, 60, 20)] * 6 + [(250, 250, 250)] * 3 + [(0, 0, 255)], np.uint8)
    assert colour_names(colour_shares(pixels)) == ("blue", "white")
