"""What is built from the published files and kept, so that later starts need neither them nor the hub."""

from __future__ import annotations

import hashlib
import logging
import os
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from lkcat.errors import SetupError
from lkcat.networks.weights import Published

# Unless it is told so before it loads, onnxruntime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_DIGEST_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)
_sessions: dict[str, Any] = {}
_locks: dict[str, threading.Lock] = {}


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SetupError(
            f"the preset accurate, the model office and the detector need the extra `learned` ({error}): "
            "pip install '.[learned]' in lkcat's source folder, or train with the preset fast"
        ) from error


def start_session(graph: bytes) -> Any:
    """Each run stays on its caller's thread, so there is no pool to spin or to outgrow a cap."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Built(NamedTuple):
    name: str
    """Raise its version whenever `build` changes: caches of earlier ones are then passed over."""
    sources: tuple[Published, ...]
    build: Callable[[], bytes]

    @property
    def path(self) -> Path:
        return platformdirs.user_cache_path("lkcat") / self.name

    def kept(self) -> bytes | None:
        """What follows its own SHA-256 in the cache's file, or None when that is missing or damaged."""
        try:
            with self.path.open("rb", buffering=0) as file:
                digest, content = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        return content if hashlib.sha256(content).digest() == digest else None

    def content(self) -> bytes:
        if (content := self.kept()) is None:
            with needing_the_extra():
                self._keep(content := self.build())
        return content

    def session(self) -> Any:
        """Of an ONNX graph, loaded once for all threads."""
        with _locks.setdefault(self.name, threading.Lock()), needing_the_extra():
            if self.name not in _sessions:
                _sessions[self.name] = start_session(self.content())
            return _sessions[self.name]

    def _keep(self, content: bytes) -> None:
        """Write beside the file and replace it, since other processes may be starting at the same time."""
        partial = self.path.with_suffix(f".{uuid.uuid4().hex}.partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(self.path)
        except OSError as error:
            _log.warning("cannot write %s (%s), so every start builds it anew", self.path, error.strerror)
        finally:
            with suppress(OSError):
                partial.unlink()
