"""Keeps a built graph, so that later starts need neither the weights nor a network."""

from __future__ import annotations

import hashlib
import logging
import uuid
from contextlib import suppress
from pathlib import Path

import platformdirs

RECIPE = 1
"""Raise this whenever the graph changes: caches of earlier ones are then passed over."""

_DIGEST_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)


def graph_path(size: int) -> Path:
    return platformdirs.user_cache_path("lkcat") / f"dinov2-small-{size}px-v{RECIPE}.graph"


def read_graph(path: Path) -> bytes | None:
    """The ONNX graph that follows its own SHA-256 in the file, or None when it is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, graph = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    return graph if hashlib.sha256(graph).digest() == digest else None


def write_graph(path: Path, graph: bytes) -> None:
    """Write beside the file and replace it, since other processes may be starting at the same time."""
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(graph).digest() + graph)
        partial.replace(path)
    except OSError as error:
        _log.warning("cannot write %s (%s), so every start builds it anew", path, error.strerror)
    finally:
        with suppress(OSError):
            partial.unlink()
