"""The published files of the networks, from the hub or from a folder that the user names."""

from __future__ import annotations

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from lkcat.compute.linear import Floats
from lkcat.errors import SetupError
from lkcat.paths import expanded

FOLDER_VARIABLE = "LKCAT_WEIGHTS"
PATCH = 14
"""The side in pixels of the patch that becomes one token of DINOv2."""
OWLVIT_GRID = 24
"""The patches along a side of the pictures that OWL-ViT was trained on."""
_CHUNK_BYTES = 1 << 20

_log = logging.getLogger(__name__)


class Published(NamedTuple):
    repository: str
    name: str
    megabytes: int
    sha256: str
    subfolder: str = ""
    """Its place under `LKCAT_WEIGHTS`."""

    def path(self) -> Path:
        """The file, checked against its hash. A named folder rules out any download."""
        folder = os.environ.get(FOLDER_VARIABLE)
        path = self._in_folder(expanded(folder)) if folder else self._in_hub_cache() or self._download()
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
        if digest.hexdigest() != self.sha256:
            raise SetupError(
                f"{path} is damaged or is not {self.name} of {self.repository} (its SHA-256 differs): "
                "remove it and fetch it again"
            )
        return path

    def tensors(self) -> dict[str, Floats]:
        from safetensors.numpy import load_file

        return load_file(self.path())

    @property
    def needs_download(self) -> bool:
        return not (os.environ.get(FOLDER_VARIABLE) or self._in_hub_cache())

    def _in_folder(self, folder: Path) -> Path:
        path = folder if folder.is_file() and not self.subfolder else folder / self.subfolder / self.name
        if not path.is_file():
            raise SetupError(
                f"{FOLDER_VARIABLE} names {folder}, which has no {Path(self.subfolder, self.name)}: "
                f"put the one from https://huggingface.co/{self.repository} there"
            )
        return path

    def _in_hub_cache(self) -> Path | None:
        import huggingface_hub as hub

        cached = hub.try_to_load_from_cache(self.repository, self.name)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self) -> Path:
        import huggingface_hub as hub
        from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

        try:
            # Without a network this fails at once, where the download would retry for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(self.repository, self.name), timeout=HF_HUB_ETAG_TIMEOUT)
            _log.info("downloading %s of %s (%d MB, once)", self.name, self.repository, self.megabytes)
            return Path(hub.hf_hub_download(self.repository, self.name))
        except Exception as error:  # The hub passes on the errors of whichever HTTP client its version uses.
            raise SetupError(
                f"cannot download {self.repository} ({type(error).__name__}): run `lkcat prepare` with a "
                f"network, or set {FOLDER_VARIABLE} to a folder that holds {Path(self.subfolder, self.name)}"
            ) from error


_TENSORS, _OWLVIT = "model.safetensors", "google/owlvit-base-patch32"
DINOV2 = Published(
    "facebook/dinov2-small", _TENSORS, 88, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
)
OWLVIT = Published(
    _OWLVIT, _TENSORS, 613, "4dbe0399f0b7d7c8dddf1535a98769cc30743bebc877aea681998c8d984ce52b", "owlvit"
)
OWLVIT_MERGES = Published(
    _OWLVIT, "merges.txt", 1, "9fd691f7c8039210e0fced15865466c65820d09b63988b0174bfe25de299051a", "owlvit"
)
DETR = Published(
    "facebook/detr-resnet-50",
    _TENSORS,
    167,
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    "detr",
)
