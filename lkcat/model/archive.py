"""The container of a model file: a zip of a JSON manifest and plain arrays."""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.stored import Arrays
from lkcat.errors import MAX_MODEL_BYTES, LkcatError, ModelError

Manifest = dict[str, Any]

FORMAT = 3
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
    LkcatError,
)
"""What reading a damaged file may raise."""

_MANIFEST = "manifest.json"
_ARRAYS_SHARE = 0.98  # Of the limit on a file. The rest is room for the manifest.


def write(path: Path, manifest: Manifest, arrays: Arrays) -> None:
    """A new file, which is on the disk when this returns."""
    if sum(array.nbytes for array in arrays.values()) > _ARRAYS_SHARE * MAX_MODEL_BYTES:
        raise ModelError(f"the model is over the limit of {MAX_MODEL_BYTES >> 20} MB: set keep_crops=false")
    with path.open("wb") as file:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps({"format": FORMAT, **manifest}))
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())


class ListedView(NamedTuple):
    id: str
    category: str
    object: str


def listed_views(path: Path) -> list[ListedView]:
    """The user's views, from the manifest alone; none of a file that is no model."""
    try:
        with _opened(path) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
        names = dict(enumerate(manifest["categories"])) | {-1: "the background"}
        return [
            ListedView(str(key), str(names[at]), str(shown))
            for key, at, shown, *_ in manifest["views"]
            if at in names
        ]
    except DAMAGE:
        return []


def _opened(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        archive.close()
        raise ModelError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model")
    return archive


def _read_array(data: bytes) -> NDArray[Any]:
    """Unlike `numpy.load`, this allocates no more than the file holds, whatever its header claims."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(stream)
    if (
        by_columns
        or dtype not in (np.uint8, np.int8, np.int64, np.float16, np.float32)
        or min(shape, default=0) < 0
    ):
        raise ValueError(f"an array of {dtype} is not allowed")
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()


def _from_format_1(manifest: Manifest, arrays: Arrays) -> None:
    manifest["prompts"], arrays["variations"] = {}, arrays.pop("kinds")
    if manifest["settings"]["cues.jets"] == "papers":  # New crops must get points like the stored ones.
        manifest["settings"]["features.halved_harris"] = True


def _from_format_2(manifest: Manifest) -> None:
    manifest["lessons"], manifest["views"] = [], [[*view, 0, 0] for view in manifest["views"]]
    manifest["settings"]["train.covered"] = 0
    if manifest["settings"]["cues.jets"] == "papers":
        manifest["settings"]["train.scenes"] = 0


def read(path: Path) -> tuple[Manifest, Arrays]:
    """The contents of a file in the present format, not yet checked."""
    with _opened(path) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] not in (1, 2, FORMAT):
            raise ModelError(f"{path} has format {manifest['format']!r}, not {FORMAT}: upgrade lkcat")
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        arrays = {member.removesuffix(".npy"): _read_array(archive.read(member)) for member in members}
    if manifest["format"] == 1:
        _from_format_1(manifest, arrays)
    if manifest["format"] < FORMAT:
        _from_format_2(manifest)
    return manifest, arrays
