import cv2
import numpy as np
import pytest
from support.clutter import THINGS, photos, scene

from lkcat.pictures.box import Box
from lkcat.pictures.cutout import MAX_SIDE, Shown, cut_out
from lkcat.pictures.framing import bounds, object_masks
from lkcat.pictures.overlap import edges, voted
from lkcat.pictures.patches import Patches
from lkcat.pictures.pixels import ArrayPixels
from lkcat.pictures.surfaces import clutter


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("name", THINGS)
def test_the_object_is_found_in_whole_photos_and_in_tight_crops(name):
    shots = photos(name)
    boxes = [shot.truths[0].box for shot in shots]
    tight = [Box(x - 8, y - 8, width + 16, height + 16).slices for x, y, width, height in boxes]
    for parts in ([np.s_[:, :]] * len(shots), tight):
        masks = object_masks([shot.image[part] for shot, part in zip(shots, parts, strict=True)])
        truths = [shot.labels[part] > 0 for shot, part in zip(shots, parts, strict=True)]
        assert np.mean([*map(iou, masks, truths)]) > 0.7


def test_what_recurs_is_taken_from_changing_clutter():
    rng, truth = np.random.default_rng(1), photos("red cup")[0].labels > 0
    pictures = [
        np.where(truth[..., None], photos("red cup")[0].image, clutter(400, rng)[:300]) for _ in range(6)
    ]
    assert np.median([bounds(mask).iou(bounds(truth)) for mask in object_masks(pictures)]) > 0.7


def test_a_catalogue_picture_keeps_its_thin_parts_and_its_hole_and_has_no_surroundings():
    drawn = cv2.circle(np.zeros((300, 300), np.uint8), (150, 200), 95, 255, 30)
    truth = cv2.line(drawn, (150, 0), (150, 100), 255, 8) > 0
    picture = np.where(truth[..., None], np.uint8([40, 90, 200]), np.uint8(255))
    (mask,) = object_masks([picture])
    assert iou(mask, truth) > 0.85
    assert (mask[10, 150], mask[200, 150]) == (True, False)
    cutouts = cut_out([Shown(ArrayPixels(one)) for one in (picture, photos("red cup")[0].image)])
    assert [cutout.is_on_blank for cutout in cutouts] == [True, False]


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 2, 3), (40, 40, 3), (2000, 3000)])
def test_any_picture_gives_a_small_cutout_with_an_object(shape):
    for picture in (np.zeros(shape, np.uint8), np.random.default_rng(0).integers(0, 256, shape, np.uint8)):
        (cutout,) = cut_out([Shown(ArrayPixels(picture))])
        assert cutout.mask.shape == cutout.image.shape[:2]
        assert cutout.box.area
        assert max(cutout.mask.shape) <= MAX_SIDE


def test_a_given_box_is_kept_and_the_other_objects_are_painted_out():
    shot = scene(0)
    own, *others = (truth.box for truth in shot.truths)
    (cutout,) = cut_out([Shown(ArrayPixels(shot.image), box=own, others=others)])
    assert cutout.box.width / cutout.box.height == pytest.approx(own.width / own.height, rel=0.25)
    image, _ = Shown(ArrayPixels(shot.image), others=others).reduced()
    assert [len(np.unique(image[box.slices])) <= 3 for box in (own, *others)] == [False, True, True, True]


def test_a_patch_is_the_mean_of_its_area_and_the_edge_goes_on():
    stripes = np.tile(np.uint8([0, 200]), (64, 64))
    stripes[:, :16] = 50
    patch = Patches(stripes).stretched(edges(Box(-32, 0, 160, 64)), 10, 32)
    assert patch[0, :, 0].tolist() == [50] * 3 + [100] * 7


def test_boxes_near_the_best_vote_and_others_stay():
    boxes = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10.0]])
    kept, means = voted(boxes, np.array([1, 1, 0.2]), 0.5, 5, 0.05)
    assert (kept.tolist(), means[:, 0].tolist()) == ([0, 2], [1, 50])
