import cv2
import numpy as np
import pytest
from support.taught import two_shapes

from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import Desk, make_thing, photograph, stream, sway
from lkcat.sources.desk.showing import showing
from lkcat.teaching import foreground
from lkcat.teaching.gather import Gatherer, Refusal

WHITE_CUP = make_thing("cup", 1, colour="white", plain=True)
SIZE = (320, 240)


@pytest.mark.parametrize("depth_every", [1, 0], ids=["depth", "motion"])
def test_a_held_cup_is_cut_out_without_the_desk_and_the_hand(depth_every):
    model, (desk, path) = two_shapes(), showing(WHITE_CUP)
    pipeline, gatherer = Pipeline(model), Gatherer(model)
    for message in stream(desk, 8, path, SIZE, 2, depth_every, noise=True, start=0):
        if isinstance(message, Frame):
            assert not gatherer.offer(pipeline.process(message, bool(depth_every)), message.stamp / SECOND)
        else:
            pipeline.add(message)
    views = gatherer.views()
    labels = [photograph(desk(index / 2), path(0), SIZE).labels for index in range(8)]
    cup, hand = (np.array([model.crop((each == n) * np.uint8(255)) > 127 for each in labels]) for n in (1, 2))
    masks = np.array([view.mask for view in views[:8]])
    assert (masks & cup).sum() / (masks | cup).sum() > 0.85
    assert (masks & hand).sum() / hand.sum() < 0.25
    assert len(views) > 12
    for framed in views[8:]:
        assert max(cv2.boundingRect(framed.mask.view(np.uint8))[2:]) > 0.8 * len(framed.mask)


def test_a_track_is_gathered_with_its_outline():
    model = two_shapes()
    desk = Desk.arrange([WHITE_CUP, make_thing("box", 1)])
    results = list(Pipeline(model).feed(stream(desk, 8, sway(0.5), SIZE, rate=5)))
    cup = min(results[0].detections, key=lambda found: abs(found.box.centre[0] - 160))
    gatherer = Gatherer(model, cup.track)
    for index, result in enumerate(results):
        gatherer.offer(result, index)
    assert len(gatherer) >= 3
    for view in gatherer.views():
        assert 0.3 < view.mask.mean() < 0.7
        assert np.ptp(view.crop[view.mask].mean(axis=0)) < 15  # white


def test_no_mask_is_made_up_where_the_camera_moves_or_depth_is_flat():
    rng = np.random.default_rng(0)
    images = [cv2.resize(rng.integers(0, 256, (8, 8, 3), np.uint8), (foreground.SIDE,) * 2) for _ in range(5)]
    assert foreground.from_motion(images) == [None] * 5
    assert foreground.from_motion(images[:1] * 5) == [None] * 5
    for metres in (1.0, np.nan):
        assert foreground.from_depth(images[0], np.full((foreground.SIDE,) * 2, metres, np.float32)) is None


@pytest.mark.parametrize("smear", [(15, 1), (1, 15)])
def test_a_plain_cup_is_sharp_and_its_motion_blur_is_not(smear):
    desk, path = showing(WHITE_CUP)
    image = photograph(desk(0), path(0), (128, 128)).image
    model = two_shapes()
    pipeline, gatherer = Pipeline(model), Gatherer(model)
    refusals = [
        gatherer.offer(pipeline.process(Frame(second, "camera", ArrayPixels(picture)), False), second)
        for second, picture in enumerate([image, cv2.blur(image, smear)])
    ]
    assert refusals == [None, Refusal.BLURRED]
