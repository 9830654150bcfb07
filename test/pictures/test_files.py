import shutil
import unicodedata
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.shapes import shape

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.pictures.files import decode_picture, encode_jpeg, open_picture, read_picture, write_picture
from lkcat.pictures.folders import labelled_pictures


@pytest.mark.parametrize("ending", ["jpg", "png", "webp"])
def test_exif_turns_a_picture_upright(tmp_path, ending):
    picture, exif = Image.new("RGB", (40, 20)), Image.Exif()
    picture.paste((255, 0, 0), (0, 0, 20, 20))
    exif[0x0112] = 6
    picture.save(path := tmp_path / f"phone.{ending}", exif=exif.tobytes())
    pixels = open_picture(path)
    assert (pixels.width, pixels.height) == (20, 40)
    np.testing.assert_allclose(pixels.image()[[5, 35], 10], [[0, 0, 255], [0, 0, 0]], atol=12)


@pytest.mark.parametrize("size", [(8, 8), (8, 8, 3)])
def test_sixteen_bit_mid_grey_stays_mid_grey(tmp_path, size):
    cv2.imwrite(str(path := tmp_path / "deep.png"), np.full(size, 32768, np.uint16))
    assert (read_picture(path) == 128).all()


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize(("ending", "channels"), [("png", 1), ("png", 3), ("png", 4), ("tif", 1), ("tif", 3)])
def test_a_picture_of_fewer_bits_in_a_16_bit_file_keeps_its_contrast(tmp_path, bits, ending, channels):
    picture = shape("square", 0)[..., 0 if channels == 1 else slice(None)]
    deep = picture.astype(np.uint16) << bits - 8
    opaque = np.full((128, 128, channels // 4), 65535, np.uint16)
    cv2.imwrite(str(path := tmp_path / f"deep.{ending}"), np.dstack([deep, opaque]))
    np.testing.assert_array_equal(read_picture(path), picture)


@pytest.mark.parametrize("ending", ["HEIC", "heif", "HIF"])
def test_a_phones_photo_is_found_and_read_upright(tmp_path, ending):
    """The file is stored on its side with a rotation, as phones do it. Older encoders cannot write that."""
    (tmp_path / "cup").mkdir()
    shutil.copy(Path(__file__).with_name("turned.heic"), tmp_path / f"cup/IMG_1.{ending}")
    (path,) = labelled_pictures(tmp_path)["cup"]
    np.testing.assert_allclose(read_picture(path)[[20, 108], 32], [[0, 0, 255], [0, 0, 0]], atol=12)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"\Acannot read .*IMG_1.*\Z"):
        read_picture(path)


@pytest.mark.parametrize(
    "options", [[], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1], [cv2.IMWRITE_JPEG_RST_INTERVAL, 2]]
)
def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(options):
    noise = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    data = cv2.imencode(".jpg", noise, options)[1].tobytes()
    for lost in (1, 2):
        np.testing.assert_array_equal(decode_picture(data[:-lost]).image(), decode_picture(data).image())
    for lost in (30, 300, len(data) // 2):
        with pytest.raises(InputError, match="cut off"):
            decode_picture(data[:-lost])


def test_folders_nested_past_the_limit_are_refused(tmp_path):
    tmp_path.joinpath(*"a" * 30).mkdir(parents=True)
    with pytest.raises(InputError, match="limit of 20 levels"):
        labelled_pictures(tmp_path)


def test_transparency_is_white_whatever_hides_behind_it(tmp_path):
    Image.new("RGBA", (8, 8), (200, 0, 0, 0)).save(path := tmp_path / "clear.png")
    assert (read_picture(path) == 255).all()


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "not a picture"), (encode_jpeg(shape("square", 0))[:-400], "cut off")]
)
def test_an_unreadable_file_is_named_with_its_cause(tmp_path, data, cause):
    (path := tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(InputError, match=f"bad.jpg.*{cause}"):
        read_picture(path)


@pytest.mark.parametrize("kind", [np.float32, np.int32])
def test_pixels_without_a_range_are_refused_and_not_read_as_black(tmp_path, kind):
    Image.fromarray(np.ones((8, 8), kind)).save(path := tmp_path / "science.tif")
    with pytest.raises(InputError, match="8 or 16 bits"):
        read_picture(path)


def test_a_picture_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot write .*x\.png: No such file"):
        write_picture(tmp_path / "none" / "x.png", shape("square", 0))


@pytest.mark.parametrize("side", [12_000, 20_000])
def test_a_picture_over_the_limit_is_refused_by_its_header(side):
    data = bytearray(encode_jpeg(shape("square", 0)))
    at = data.index(b"\xff\xc0") + 5
    data[at : at + 4] = side.to_bytes(2, "big") * 2
    with pytest.raises(InputError, match="over the limit"):
        decode_picture(bytes(data))


def test_a_large_jpeg_is_decoded_no_larger_than_needed():
    pixels = decode_picture(encode_jpeg(cv2.resize(shape("square", 0), (1920, 1080))))
    assert pixels.region(Box(420, 0, 1080, 1080), 128).shape == (135, 135, 3)


def test_folders_as_users_have_them(tmp_path):
    kitchen = unicodedata.normalize("NFD", "Küche")
    files = ["Cup/10.JPG", "Cup/9.png", "cup/more/1.jpeg", f"{kitchen}/a.jpg"]
    strays = ["Cup/._9.png", "Cup/Thumbs.db", "notes.txt", "__MACOSX/Cup/1.jpg", ".git/x.png", "empty/a.txt"]
    for name in files + strays:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Cup" / "loop").symlink_to(tmp_path / "Cup")
    found = {name: [path.name for path in paths] for name, paths in labelled_pictures(tmp_path).items()}
    assert found == {"Cup": ["9.png", "10.JPG", "1.jpeg"], "Küche": ["a.jpg"]}
