"""The public weights of DINOv2-small, from the hub or from a folder that the user names."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path

from lkcat.errors import SetupError
from lkcat.paths import expanded

REPOSITORY = "facebook/dinov2-small"
FILE_NAME = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
FOLDER_VARIABLE = "LKCAT_WEIGHTS"
PATCH = 14
"""The side in pixels of the patch that becomes one token."""

_log = logging.getLogger(__name__)


def read_weights() -> bytes:
    """The safetensors file, checked against its hash. A named folder rules out any download."""
    folder = os.environ.get(FOLDER_VARIABLE)
    path = _in_folder(expanded(folder)) if folder else _from_hub()
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise SetupError(
            f"{path} is damaged or is not {FILE_NAME} of {REPOSITORY} (its SHA-256 differs): "
            "remove it and fetch it again"
        )
    return content


def _in_folder(folder: Path) -> Path:
    path = folder if folder.is_file() else folder / FILE_NAME
    if not path.is_file():
        raise SetupError(
            f"{FOLDER_VARIABLE} names {folder}, which has no {FILE_NAME}: "
            f"put the one from https://huggingface.co/{REPOSITORY} there"
        )
    return path


def _from_hub() -> Path:
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

    if isinstance(cached := hub.try_to_load_from_cache(REPOSITORY, FILE_NAME), str):
        return Path(cached)
    try:
        # Without a network this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILE_NAME), timeout=HF_HUB_ETAG_TIMEOUT)
        _log.info("downloading %s (88 MB, once)", REPOSITORY)
        return Path(hub.hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # The hub passes on the errors of whichever HTTP client its version uses.
        raise SetupError(
            f"cannot download the weights of {REPOSITORY} ({type(error).__name__}): run `lkcat prepare` "
            f"once with a network, or set {FOLDER_VARIABLE} to a folder that holds its {FILE_NAME}"
        ) from error
