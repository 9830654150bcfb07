"""The model file: a zip of a JSON manifest and plain arrays, as docs/model-format.md describes."""

from __future__ import annotations

import functools
import io
import json
import math
import os
import shutil
import uuid
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.errors import MAX_MODEL_BYTES, LkcatError, ModelError
from lkcat.kernels.words import Vocabulary
from lkcat.learning.calibration import Calibration
from lkcat.learning.least_squares import Machines
from lkcat.learning.regions import RegionSvm
from lkcat.learning.svm import Svm
from lkcat.model.checks import check
from lkcat.model.cues import Cues
from lkcat.model.examples import Examples, View
from lkcat.model.model import Model
from lkcat.model.presets import ModelSettings
from lkcat.model.trainer import Fitted, Validation

FORMAT = 1
SHIPPED = Path(__file__).parent / "shipped"

_MANIFEST = "manifest.json"
_DAMAGE = (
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


def _expanded(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  pathlib's raises on a typo such as ~models/x.


def flush(path: Path) -> None:
    """Wait until a file, or the list of names in a folder, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def locate(name: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or a path made absolute."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.lkcat")}
    return shipped.get(str(name)) or _expanded(name).absolute()


def _arrays_of(prefix: str, holder: Any) -> dict[str, NDArray[Any]]:
    return {
        f"{prefix}/{name}": value for name, value in vars(holder).items() if isinstance(value, np.ndarray)
    }


def _contents(model: Model) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    examples, fitted = model.examples, model.fitted
    manifest = {
        "format": FORMAT,
        "preset": model.preset,
        "base": model.base,
        "categories": model.categories,
        "synonyms": dict(model.synonyms),
        "kinds": dict(model.kinds),
        "settings": model.settings.as_dict(),
        "vocabulary_views": model.vocabulary_views,
        "views": [
            [view.id, view.label, view.object, len(view.jpeg), len(view.mask)] for view in examples.views
        ],
    }
    arrays: dict[str, NDArray[Any]] = {f"rows/{cue}": rows for cue, rows in examples.rows.items()}
    arrays.update(owners=examples.owners, kinds=examples.kinds)
    arrays["pictures"] = np.frombuffer(b"".join(view.jpeg + view.mask for view in examples.views), np.uint8)
    if model.cues.vocabulary:
        arrays.update(_arrays_of("vocabulary", model.cues.vocabulary))
    if fitted:
        arrays.update(_arrays_of("head", fitted.head), colour=fitted.colour)
        manifest.update(coloured=fitted.coloured, unmirrored=fitted.unmirrored)
        manifest.update(calibration=asdict(fitted.calibration), validation=asdict(fitted.validation))
    return manifest, arrays


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write beside the file and then replace it, so that a crash leaves the old model or the new one."""
    target = _expanded(path).resolve()
    manifest, arrays = _contents(model)
    if sum(array.nbytes for array in arrays.values()) > 0.98 * MAX_MODEL_BYTES:
        raise ModelError(f"the model is over the limit of {MAX_MODEL_BYTES >> 20} MB: set keep_crops=false")
    partial = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest))
                for name, array in arrays.items():
                    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                        np.lib.format.write_array(
                            member, np.ascontiguousarray(array), (1, 0), allow_pickle=False
                        )
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
        flush(target.parent)
    except OSError as error:
        raise ModelError(f"cannot write {target}: {error.strerror or error}") from None
    finally:
        if partial.exists():
            partial.unlink()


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


def _model(manifest: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Model:
    def group(prefix: str) -> dict[str, Any]:
        return {
            name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")
        }

    settings = ModelSettings().override(manifest["settings"])
    pictures = io.BytesIO(arrays["pictures"].tobytes())
    views = [
        View(key, label, shown, pictures.read(jpeg), pictures.read(mask))
        for key, label, shown, jpeg, mask in manifest["views"]
    ]
    fitted = None
    if parts := group("head"):
        heads: dict[str, Any] = {
            "least_squares": Machines,
            "hinge": functools.partial(Svm, settings.svm.scheme),
            "windows": functools.partial(RegionSvm, settings.regions),
        }
        fitted = Fitted(
            heads[settings.train.solver](**parts),
            arrays["colour"],
            tuple(manifest["coloured"]),
            tuple(manifest["unmirrored"]),
            Calibration(**manifest["calibration"]),
            Validation(**manifest["validation"]),
        )
    return Model(
        str(manifest["preset"]),
        Cues(settings, Vocabulary(**parts) if (parts := group("vocabulary")) else None),
        tuple(manifest["categories"]),
        Examples(tuple(views), group("rows"), arrays["owners"], arrays["kinds"]),
        fitted,
        dict(manifest["synonyms"]),
        dict(manifest["kinds"]),
        str(manifest["base"]),
        int(manifest["vocabulary_views"]),
    )


def load(name: str | os.PathLike[str]) -> Model:
    """Open a model file, or a shipped model by its name, such as `office`."""
    if not str(name).strip():
        raise ModelError("no model is named: give the path of a .lkcat file, or office")
    path = locate(name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ModelError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ModelError(f"{path} has format {manifest['format']!r}, not {FORMAT}: upgrade lkcat")
            members = [member for member in archive.namelist() if member.endswith(".npy")]
            model = _model(manifest, {member[:-4]: _read_array(archive.read(member)) for member in members})
        check(model)
    except FileNotFoundError:
        raise ModelError(
            f"there is no model at {path}: check the path, or make one with `lkcat train`"
        ) from None
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from None
    except ModelError:
        raise
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        raise ModelError(
            f"{path} is cut off, damaged or no model ({cause}): copy or train it again"
        ) from None
    return model
