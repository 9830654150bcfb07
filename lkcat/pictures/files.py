"""Picture files: upright, 8 bits deep and without transparency, however they were saved."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageOps

from lkcat.errors import MAX_MESSAGE_BYTES, MAX_PICTURE_PIXELS, InputError
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import ArrayPixels, Image, Pixels, check_size, spare_bits

BEHIND_TRANSPARENCY = "white"

_ORIENTATION_TAG = 0x0112
_END, _FILLER_BYTES = b"\xff\xd9", 64
_REDUCED = {
    1: cv2.IMREAD_COLOR,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    8: cv2.IMREAD_REDUCED_COLOR_8,
}

# Pillow warns of pictures that are within our own limit, which `check_size` enforces.
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)


@contextlib.contextmanager
def opened(data: bytes) -> Iterator[Pillow.Image]:
    try:
        with Pillow.open(io.BytesIO(data)) as picture:
            check_size(*picture.size)
            yield picture
    except InputError:
        raise
    except Pillow.UnidentifiedImageError:
        raise InputError("not a picture in a known format (JPEG, HEIC, PNG, WebP, BMP, TIFF)") from None
    except Pillow.DecompressionBombError:
        raise InputError(f"the picture is over the limit of {MAX_PICTURE_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"the picture is damaged ({' '.join(str(error).split())})") from None


class JpegPixels:
    """A JPEG that is decoded on demand, at an eighth, a quarter or half of its size where that is enough."""

    def __init__(self, data: bytes) -> None:
        with opened(data) as picture:
            sideways = picture.getexif().get(_ORIENTATION_TAG) in (5, 6, 7, 8)
            self.width, self.height = picture.size[::-1] if sideways else picture.size
        if data.rfind(_END) < data.rfind(b"\xff\xda") and _END not in data[len(data) // 8 :]:
            data = _with_end_marker(data)
        self._data = np.frombuffer(data, np.uint8)
        self._decoded: dict[int, Image] = {}

    def image(self) -> Image:
        return self._at(1)

    def region(self, box: Box, min_side: int) -> Image:
        factor = max(f for f in _REDUCED if f == 1 or min(box.width, box.height) >= f * min_side)
        return self._at(factor)[Box(*(value // factor for value in box)).slices]

    def _at(self, factor: int) -> Image:
        if factor not in self._decoded:
            image = cv2.imdecode(self._data, _REDUCED[factor])
            if image is None:
                raise InputError("the picture is damaged (the JPEG cannot be decoded)")
            self._decoded[factor] = np.asarray(image, np.uint8)
        return self._decoded[factor]


def _with_end_marker(jpeg: bytes) -> bytes:
    """A JPEG that lacks only its end marker decodes to the same pixels, whatever follows its data."""
    jpeg = jpeg.removesuffix(b"\xff")
    with contextlib.suppress(InputError):
        decoded = []
        for filler in (b"\x00", b"\xfe"):
            with opened(jpeg + filler * _FILLER_BYTES + _END) as picture:
                decoded.append(picture.tobytes())
        if decoded[0] == decoded[1]:
            return jpeg + _END
    raise InputError("the picture is damaged (the JPEG is cut off)")


def _deep_colours(data: bytes, stored: Pillow.Image) -> NDArray | None:
    """The BGR of a 16-bit colour file, of which Pillow keeps only the upper 8 bits."""
    if not any(";16" in str(tile[3]) for tile in getattr(stored, "tile", ())):
        return None
    return cv2.imdecode(
        np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    )


def decode_picture(data: bytes) -> Pixels:
    """The picture in the bytes of a file."""
    if data.startswith(b"\xff\xd8"):
        return JpegPixels(data)
    if data[4:8] == b"ftyp":
        import pillow_heif  # Slow to load, and only for such files.

        pillow_heif.register_heif_opener()
    with opened(data) as stored:
        if stored.mode in ("RGB", "RGBA") and (deep := _deep_colours(data, stored)) is not None:
            bands = cv2.split((deep[..., ::-1] >> spare_bits(deep)).astype(np.uint8))
            stored.paste(Pillow.merge(stored.mode, [*map(Pillow.fromarray, bands), *stored.split()[3:]]))
        picture = ImageOps.exif_transpose(stored) or stored
        if picture.mode == "F" or (picture.mode == "I" and stored.format == "TIFF"):
            raise InputError("its float or signed pixels have no set range; save it with 8 or 16 bits")
        if picture.mode.startswith("I"):
            grey = np.asarray(picture)
            return ArrayPixels((grey >> spare_bits(grey)).astype(np.uint8))
        flat = Pillow.new("RGBA", picture.size, BEHIND_TRANSPARENCY)
        flat.alpha_composite(picture.convert("RGBA"))
    return ArrayPixels(np.asarray(cv2.cvtColor(np.asarray(flat), cv2.COLOR_RGBA2BGR), np.uint8))


def open_picture(path: str | PathLike[str]) -> Pixels:
    """The picture in a file, of which a JPEG is not decoded yet."""
    try:
        if Path(path).stat().st_size > MAX_MESSAGE_BYTES:
            raise InputError(f"the file is over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
        return decode_picture(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_picture(path: str | PathLike[str]) -> Image:
    return open_picture(path).image()


def encode_jpeg(image: Image, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def write_picture(path: str | PathLike[str], image: Image) -> None:
    """Save in the format that the file's ending names."""
    if not cv2.haveImageWriter(f"picture{Path(path).suffix}"):
        raise InputError(f"cannot write {path}: end its name with .png or .jpg")
    try:
        Path(path).write_bytes(cv2.imencode(Path(path).suffix, image)[1].tobytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
