import cv2
import numpy as np
import pytest

from lkcat.errors import InputError
from lkcat.sources.video import video_frames


def test_a_file_gives_its_frames_in_order_with_their_times(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 20, (64, 48))
    for level in range(5):
        writer.write(np.full((48, 64, 3), (200, 40 * level, 10), np.uint8))
    writer.release()
    frames = list(video_frames(tmp_path / "clip.avi"))
    assert [frame.stamp for frame in frames] == [index * 50_000_000 for index in range(5)]
    colours = [frame.pixels.image()[24, 32] for frame in frames]
    np.testing.assert_allclose(colours, [(200, 40 * level, 10) for level in range(5)], atol=5)


def test_what_cannot_be_opened_is_refused_at_once(tmp_path):
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 100)
    with pytest.raises(InputError, match="cannot open the video"):
        video_frames(tmp_path / "junk.mp4")
    with pytest.raises(InputError, match="there is no video at"):
        video_frames(tmp_path / "lost.mp4")
    with pytest.raises(InputError, match="cannot open the webcam 97"):
        video_frames(97)
