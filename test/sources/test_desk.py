import numpy as np
import pytest

from lkcat.errors import InputError
from lkcat.scene.geometry.rigid import move
from lkcat.scene.geometry.transforms import Transform, TransformBuffer
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk as sim


def test_depth_and_truth_agree_with_the_geometry():
    ball = sim.Item(sim.make_thing("ball", 1), 0.1, 0.05)
    shot = sim.photograph(sim.Desk([ball]), sim.look_at(0.6, 60, 20), (200, 150))
    rows, columns = np.indices(shot.depth.shape)
    world = move(shot.pose, shot.camera.lift(columns, rows, shot.depth))
    (truth,) = shot.truths
    assert np.linalg.norm(world[truth.mask] - ball.centre, axis=1) == pytest.approx(
        ball.size[0] / 2, abs=0.001
    )
    assert world[100:, :, 2] == pytest.approx(sim.DESK_HEIGHT, abs=1e-4)
    assert truth.mask[truth.box.slices].sum() == truth.mask.sum()


def test_a_seed_repeats_and_a_print_seed_keeps_the_shape():
    box, same, twin = (sim.make_thing("box", 1, print_seed=seed) for seed in (None, None, 7))
    assert np.array_equal(box.texture, same.texture)
    assert np.array_equal(box.mesh, twin.mesh)
    assert not np.array_equal(box.texture, twin.texture)
    assert box.size != sim.make_thing("box", 2).size
    with pytest.raises(InputError, match="cup, bottle"):
        sim.make_thing("stapler")


def test_noisy_depth_has_holes_and_stays_near_the_truth():
    shot = sim.photograph(sim.Desk(), sim.look_at(0.8, 70), (320, 240), noise=True)
    assert 0.005 < np.isnan(shot.depth).mean() < 0.1
    assert 0.001 < np.nanmedian(np.abs(shot.depth - shot.exact_depth)) < 0.005


def test_a_stream_has_late_depth_and_the_cameras_pose():
    messages = list(sim.stream(sim.Desk(), 8, size=(32, 24), rate=10, depth_every=3, depth_delay=0.2))
    assert "".join(type(m).__name__[0] for m in messages if isinstance(m, Frame | Depth)) == "FFDFFFDFFF"
    buffer = TransformBuffer()
    for transform in (m for m in messages if isinstance(m, Transform)):
        buffer.add(transform)
    assert buffer.lookup(sim.WORLD_FRAME, sim.OPTICAL_FRAME, sim.START + SECOND // 2) == pytest.approx(
        sim.sway()(0.5)
    )
