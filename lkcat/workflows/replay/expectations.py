"""What a bag should show, read from a YAML file that people type.

The file is read as a tree of texts with line numbers, so YAML never turns `no` or `1:30` into something else.
"""

from __future__ import annotations

import difflib
import math
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from lkcat.errors import MAX_QUERY_LENGTH, InputError
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.geometry.rigid import Vector, vector
from lkcat.scene.goal import MAX_TIMEOUT
from lkcat.sources.topics import Topics

MAX_FILE_BYTES = 2**18
MAX_ENTRIES = 1_000
TOLERANCE = 0.05


@dataclass(frozen=True)
class Span:
    """Seconds from the start of the bag, ends included, and what must and must not be seen in them."""

    start: float = 0.0
    end: float = math.inf
    see: tuple[str, ...] = ()
    not_see: tuple[str, ...] = ()
    centre: bool = False
    """Only the centre crop counts, and not the objects around it."""
    share: float | None = None
    """Of the frames, in how many each statement must hold."""
    name: str = ""
    line: int = 0


@dataclass(frozen=True)
class Fetch:
    """A goal that is sent `at` some second of the bag, and how it must end."""

    query: str
    at: float = 0.0
    within: float = 0.0
    """Its timeout; 0 is the default of the settings."""
    outcome: ErrorCode = ErrorCode.FOUND
    category: str = ""
    position: Vector | None = None
    tolerance: float = TOLERANCE
    frame: str = ""
    name: str = ""
    line: int = 0


@dataclass(frozen=True)
class Expectations:
    spans: tuple[Span, ...] = ()
    fetch: tuple[Fetch, ...] = ()
    topics: Topics = field(default_factory=Topics)
    settings: Mapping[str, str] = field(default_factory=dict)
    source: str = ""


class _Mistake(Exception):
    def __init__(self, node: Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def read_expectations(path: str | PathLike[str]) -> Expectations:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; `lkcat draft` writes such a file") from None
    return parse_expectations(data, str(path))


def parse_expectations(data: bytes, source: str) -> Expectations:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_FILE_BYTES >> 10} kB")
    try:
        text = data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
        text = text.replace("\t", "  ").replace("\u00a0", " ")  # YAML takes neither for a space.
        documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value]
        if len(documents) > 1:
            raise _Mistake(documents[1], "a second document begins; join the two")
        found = _fields(documents[0], _FILE) if documents else {}
    except _Mistake as mistake:
        raise InputError(f"{source}, {mistake}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "check the indentation, and quote a text that holds ':' or '#'"
        raise InputError(f"{source}, line {line}: not YAML ({error.problem}); {advice}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(f"{source} is not text in UTF-8; save it again as that") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply") from None
    if not (found.get("spans") or found.get("fetch")):
        raise InputError(f"{source} expects nothing; give it `spans` or `fetch`, or run `lkcat draft`")
    topics = Topics(*(found.pop(f"{name}topic", "") for name in ("", "depth_", "camera_info_", "boxes_")))
    found.pop("description", None)
    return Expectations(**found, topics=topics, source=source)


def _key(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", text.strip().lower())


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise _Mistake(node, "expected one value here, not a list or a block of keys")
    if len(node.value) > MAX_QUERY_LENGTH:
        raise _Mistake(node, f"a value is over the limit of {MAX_QUERY_LENGTH} characters")
    return " ".join(node.value.split())


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.value.strip().lower() in ("", "~", "null")


def _items(node: Node) -> list[Node]:
    """A list, for which a single item may stand."""
    items = node.value if isinstance(node, SequenceNode) else [node]
    if len(items) > MAX_ENTRIES:
        raise _Mistake(node, f"a list is over the limit of {MAX_ENTRIES} entries")
    return [item for item in items if not _is_empty(item)]


def _pairs(node: Node) -> list[tuple[Node, Node]]:
    if not isinstance(node, MappingNode):
        raise _Mistake(node, "expected `key: value` lines here, with a space after the colon")
    if len(node.value) > MAX_ENTRIES:
        raise _Mistake(node, f"a block is over the limit of {MAX_ENTRIES} keys")
    return list(node.value)


def _fields(node: Node, keys: Mapping[str, Callable[[Node], Any]], merged: bool = False) -> dict[str, Any]:
    """The values of a block by the first of the `|`-separated spellings of each of the `keys`."""
    spellings = {spelling: names for names in keys for spelling in names.split("|")}
    inherited: dict[str, Any] = {}
    found: dict[str, Any] = {}
    for key, value in _pairs(node):
        typed = _text(key)
        if typed == "<<" and not merged and not inherited:
            inherited = _fields(value, keys, merged=True)
            continue
        if (names := spellings.get(_key(typed))) is None:
            close = difflib.get_close_matches(_key(typed), spellings, 1)
            known = ", ".join(names.split("|")[0] for names in keys)
            advice = f"did you mean {close[0]!r}?" if close else f"the keys here are {known}"
            raise _Mistake(key, f"unknown key {typed!r}; {advice}")
        name = names.split("|")[0]
        if name in found:
            raise _Mistake(key, f"{name!r} is given twice; a new entry begins with '- '")
        found[name] = None if _is_empty(value) else keys[names](value)
    return inherited | {name: value for name, value in found.items() if value is not None}


def _quantity(node: Node, units: Mapping[str, float], example: str, text: str = "") -> float:
    text = text or _text(node)
    found = re.fullmatch(
        r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?(\D*)", text.lower().replace("\u2212", "-")
    )
    if not found or found[2] not in units or not math.isfinite(number := float(found[1].replace(",", "."))):
        raise _Mistake(node, f"cannot read {text!r}; write it like {example}")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", found[1]):
        raise _Mistake(node, f"the comma in {text!r} could be a decimal point or not; write it without")
    return number * units[found[2]]


def _units(*scales: tuple[str, float]) -> dict[str, float]:
    return {name: scale for names, scale in scales for name in names.split("|")}


_SECONDS = _units(("|s|sec|secs|second|seconds", 1), ("ms", 0.001), ("min|minute|minutes", 60))
_METRES = _units(("|m|metre|metres|meter|meters", 1), ("cm", 0.01), ("mm", 0.001))


def _time(node: Node) -> float:
    text = _text(node).lower()
    if text in ("start", "end"):
        return 0.0 if text == "start" else math.inf
    if clock := re.fullmatch(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    seconds = _quantity(node, _SECONDS, "2.5, 2.5 s, 500 ms or 1:30")
    if not 0 <= seconds < 1e7:
        raise _Mistake(node, f"{text} is no time in a bag; count seconds from its start")
    return seconds


def _length(node: Node, text: str = "") -> float:
    return _quantity(node, _METRES, "0.05, 0.05 m or 5 cm", text)


def _share(node: Node) -> float:
    share = _quantity(node, {"": 1, "%": 0.01}, "90% or 0.9")
    if not 0 < share <= 1:
        raise _Mistake(node, f"a share must be over 0 and at most 1, or like 90%, not {_text(node)}")
    return share


def _position(node: Node) -> Vector:
    if isinstance(node, MappingNode):
        axes = _fields(node, dict.fromkeys("xyz", _length))
        numbers = [axes[axis] for axis in "xyz" if axis in axes]
    elif isinstance(node, SequenceNode):
        numbers = [_length(item) for item in _items(node)]
    else:
        text = _text(node).strip("() ")
        parts = re.split(r" ?; ?" if ";" in text else r" ?, ?| (?![a-z])", text)
        numbers = [_length(node, part) for part in parts]
    if len(numbers) != 3:
        raise _Mistake(node, f"a position is [x, y, z] with decimal points, not {len(numbers)} numbers")
    return vector(numbers)


def _names(node: Node) -> tuple[str, ...]:
    def listed(text: str) -> Iterator[str]:
        whole = isinstance(node, SequenceNode) or " or " in text.lower()
        return filter(None, map(str.strip, [text] if whole else re.split("[,;]", text)))

    return tuple(name for item in _items(node) for name in listed(_text(item)))


def _choice(choices: Mapping[str, Any], shown: int) -> Callable[[Node], Any]:
    def read(node: Node) -> Any:
        if _key(_text(node)) not in choices:
            raise _Mistake(node, f"{_text(node)!r} is not one of {', '.join(list(choices)[:shown])}")
        return choices[_key(_text(node))]

    return read


_PLACES = {"anywhere": False, "centre": True, "center": True}
_OUTCOMES = {
    **{code.name.lower(): code for code in ErrorCode if code <= ErrorCode.NO_TRANSFORM},
    **dict.fromkeys(("success", "yes", "true"), ErrorCode.FOUND),
    **dict.fromkeys(("not_found", "timeout", "no", "false"), ErrorCode.NOT_SEEN),
}
_SPAN = {
    "from|start": _time,
    "to|end|until": _time,
    "see|seen|must_see|category": _names,
    "not_see|not_seen|must_not_see|never": _names,
    "where": _choice(_PLACES, 2),
    "share": _share,
    "name": _text,
}
_FETCH = {
    "query": _text,
    "at|from|start": _time,
    "within|deadline|timeout": _time,
    "outcome|result|found": _choice(_OUTCOMES, 7),
    "category": _text,
    "position": _position,
    "tolerance": _length,
    "frame|target_frame|frame_id": _text,
    "name": _text,
}


def _span(node: Node) -> Span:
    found = _fields(node, _SPAN)
    start, end, centre = found.pop("from", 0.0), found.pop("to", math.inf), found.pop("where", False)
    span = Span(start, end, centre=centre, line=node.start_mark.line + 1, **found)
    if not (span.see or span.not_see):
        raise _Mistake(node, "a span needs `see` or `not_see`")
    if start > end or start == math.inf:
        raise _Mistake(node, f"the span ends at {end:g} s, which is not after its start at {start:g} s")
    return span


def _fetch(node: Node) -> Fetch:
    found: dict[str, Any] = {"query": _text(node)} if isinstance(node, ScalarNode) else _fields(node, _FETCH)
    if "query" not in found:
        raise _Mistake(node, "a fetch needs a `query`")
    fetch = Fetch(line=node.start_mark.line + 1, **found)
    if fetch.at == math.inf or not 0 < found.get("within", 1) <= MAX_TIMEOUT:
        raise _Mistake(node, f"`at` must be a time, and `within` over 0 and at most {MAX_TIMEOUT:g} s")
    if fetch.outcome is not ErrorCode.FOUND and (fetch.position or fetch.category):
        raise _Mistake(node, "only the outcome `found` has a position or a category")
    if "tolerance" in found and (fetch.position is None or fetch.tolerance <= 0):
        raise _Mistake(node, "a tolerance must be over 0, and needs a `position`")
    return fetch


def _settings(node: Node) -> dict[str, str]:
    settings = {}
    for key, value in _pairs(node):
        nested = isinstance(value, MappingNode)
        for inner, text in _pairs(value) if nested else [(key, value)]:
            name = f"{_text(key)}.{_text(inner)}" if nested else _text(key)
            if name in settings:
                raise _Mistake(inner, f"{name!r} is given twice")
            settings[name] = _text(text)
    return settings


def _spans(node: Node) -> tuple[Span, ...]:
    spans, statements = [], 0
    for item in _items(node):
        spans.append(span := _span(item))
        statements += len(span.see) + len(span.not_see)
        if statements > 10 * MAX_ENTRIES:
            raise _Mistake(item, f"the spans are over the limit of {10 * MAX_ENTRIES:,} categories in all")
    return tuple(spans)


_FILE: dict[str, Callable[[Node], Any]] = {
    "spans|span": _spans,
    "fetch|fetches": lambda node: tuple(map(_fetch, _items(node))),
    "topic|image_topic": _text,
    "depth_topic": _text,
    "camera_info_topic": _text,
    "boxes_topic": _text,
    "settings": _settings,
    "description": lambda node: "",
}
