"""The everyday things that lkcat knows by name, with their usual sizes and their vectors for OWL-ViT."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.pictures.folders import name_key

VECTORS = Path(__file__).with_name("things.npy")


class Thing(NamedTuple):
    number: int
    names: tuple[str, ...]
    prompts: tuple[str, ...]
    """Those of the names that describe it well."""
    size: float
    """The usual longest side, in metres."""


@functools.cache
def things() -> tuple[Thing, ...]:
    text = re.sub(r"#.*", "", VECTORS.with_suffix(".txt").read_text("utf-8"))
    listed: list[Thing] = []
    for size, group in re.findall(r"\[(.*)\]([^[]*)", text):
        for entry in group.split(","):
            names = entry.strip().split("/")
            prompts = tuple(name for name in names if name[0] != "~")
            listed.append(Thing(len(listed), tuple(name.lstrip("~") for name in names), prompts, float(size)))
    return tuple(listed)


@functools.cache
def _by_name() -> dict[str, Thing]:
    return {name: thing for thing in things() for name in thing.names}


def thing_called(name: str) -> Thing | None:
    """Also by a plural, as folders are often named."""
    key, known = name_key(name), _by_name()
    return known.get(key) or known.get(key.removesuffix("s")) or known.get(key.removesuffix("es"))


@functools.cache
def thing_vectors() -> Floats:
    """A unit vector for each of `things`."""
    vectors = np.load(VECTORS).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
