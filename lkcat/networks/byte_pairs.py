"""CLIP's byte-pair encoding. The `tokenizers` for Python 3.10 would hold back the hub's client."""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata

from lkcat.networks.built import Built
from lkcat.networks.weights import OWLVIT_MERGES

START, END = 49406, 49407
MERGES = Built("owlvit-merges-v1.bin", (OWLVIT_MERGES,), lambda: OWLVIT_MERGES.path().read_bytes())

_LAST = "</w>"
_WORD = re.compile(r"'s|'t|'re|'ve|'m|'ll|'d|[^\W\d_]+|\d|(?:[^\s\w]|_)+")
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_LETTERS = {byte: chr(byte) for byte in _PRINTABLE} | {
    byte: chr(256 + number) for number, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


@functools.cache
def _tables() -> tuple[dict[tuple[str, ...], int], dict[str, int]]:
    """The rank of each pair, and the id of each piece."""
    pairs = [tuple(line.split()) for line in MERGES.content().decode().splitlines()[1:]]
    pieces = [*_LETTERS.values(), *(letter + _LAST for letter in _LETTERS.values()), *map("".join, pairs)]
    return dict(zip(pairs, itertools.count())), dict(zip(pieces, itertools.count()))


def encode(text: str) -> list[int]:
    ranks, ids = _tables()
    encoded = []
    for word in _WORD.findall(unicodedata.normalize("NFC", text).lower()):
        pieces = [_LETTERS[byte] for byte in word.encode(errors="replace")]
        pieces[-1] += _LAST
        while known := [
            (ranks[pair], at) for at, pair in enumerate(itertools.pairwise(pieces)) if pair in ranks
        ]:
            at = min(known)[1]
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
        encoded += [ids[piece] for piece in pieces]
    return encoded
