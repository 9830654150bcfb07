import math
import threading

import numpy as np
import pytest

from lkcat.scene.geometry.rigid import move, quaternion
from lkcat.scene.geometry.transforms import Transform, TransformBuffer, TransformError
from lkcat.scene.stamps import SECOND

STILL = (0, 0, 0, 1)


def driving(*seconds):
    """A base at x = t, and a camera on it."""
    buffer = TransformBuffer()
    buffer.add(Transform(0, "base", "optical", (0, 0, 0), (-0.5, 0.5, -0.5, 0.5), static=True))
    for t in seconds:
        buffer.add(Transform(round(t * SECOND), "/odom", "base", (t, 0, 0), STILL))
    return buffer


def test_optical_and_body_axes():
    assert move(driving().lookup("base", "optical", 5), (0.4, 0, 2)) == pytest.approx([2, -0.4, 0])
    assert move(driving().lookup("optical", "base", 5), (2, -0.4, 0)) == pytest.approx([0.4, 0, 2])


def test_quaternions_are_normalised_or_refused():
    buffer = TransformBuffer()
    buffer.add(Transform(0, "a", "b", (0, 0, 0), (0, 0, 0.9, 0.9), static=True))
    buffer.add(Transform(0, "a", "b", (1, 0, 0), (0, 0, 0, 0), static=True))
    buffer.add(Transform(0, "a", "b", (math.nan, 0, 0), STILL, static=True))
    motion = buffer.lookup("a", "b", 0)
    assert move(motion, (1, 0, 0)) == pytest.approx([0, 1, 0])
    assert math.hypot(*quaternion(motion)) == pytest.approx(1)


def test_poses_are_interpolated_in_any_order_of_arrival():
    buffer = TransformBuffer()
    buffer.add(Transform(100, "a", "b", (2, 0, 0), (0, 0, -(0.5**0.5), -(0.5**0.5))))
    buffer.add(Transform(0, "a", "b", (0, 0, 0), STILL))
    assert move(buffer.lookup("a", "b", 50), (2**0.5, 0, 0)) == pytest.approx([2, 1, 0])


@pytest.mark.parametrize(("target", "seconds"), [("odom", 2.04), ("odom", 0.5), ("map", 1.5)])
def test_nothing_is_guessed_and_both_frames_are_named(target, seconds):
    with pytest.raises(TransformError, match=f"from 'optical' to '{target}'"):
        driving(1, 2).lookup(target, "optical", round(seconds * SECOND), wait=0.01)


def test_a_lookup_waits_without_blocking_reception():
    buffer = driving(1)
    threading.Timer(0.05, buffer.add, [Transform(2 * SECOND, "odom", "base", (2, 0, 0), STILL)]).start()
    assert buffer.lookup("odom", "base", round(1.25 * SECOND), wait=20)[0, 3] == pytest.approx(1.25)


def test_a_second_lap_replaces_the_first():
    buffer = driving(50, 60, 1, 2)
    assert buffer.lookup("odom", "optical", SECOND)[0, 3] == 1
    with pytest.raises(TransformError):
        buffer.lookup("odom", "optical", 55 * SECOND)


def test_old_poses_are_dropped_and_a_loop_in_the_tree_ends():
    buffer = driving(*np.arange(0, 30, 0.5))
    with pytest.raises(TransformError, match="starts after"):
        buffer.lookup("odom", "base", 5 * SECOND)
    buffer.add(Transform(0, "optical", "odom", (0, 0, 0), STILL, static=True))
    assert buffer.ancestors("optical") == ["optical", "base", "odom"]
