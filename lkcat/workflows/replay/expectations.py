"""The schema of an expectations file. Each field's last annotation lists its keys, the usual one first."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationInfo
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from lkcat.errors import InputError
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.goal import MAX_TIMEOUT
from lkcat.sources.topics import Topics
from lkcat.workflows.replay import quantities, yaml_nodes
from lkcat.workflows.replay.yaml_nodes import LineError, block, choice, items, parsed, text

MAX_CHECKS = 10_000  # categories in all spans together
TOLERANCE = 0.05  # metres
_PLACES = {"anywhere": False, "centre|center": True}
_SYNONYMS = {"FOUND": "|success|yes|true", "NOT_SEEN": "|not_found|timeout|no|false"}
_OUTCOMES = {c.name.lower() + _SYNONYMS.get(c.name, ""): c for c in ErrorCode if c <= ErrorCode.NO_TRANSFORM}


def _names(node: Node) -> list[str]:
    texts = [text(item) for item in items(node)]
    if isinstance(node, ScalarNode) and " or " not in texts[0].lower():
        texts = re.split("[,;]", texts[0])
    return [name.strip() for name in texts if name.strip()]


def _position(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        axes = [value for _, value in sorted(yaml_nodes.fields(node, {axis: axis for axis in "xyz"}).items())]
    elif isinstance(node, SequenceNode):
        axes = items(node)
    else:
        parts = re.split(r" ?; ?" if ";" in node.value else r" ?, ?| (?![a-z])", text(node).strip("() "))
        axes = [ScalarNode(node.tag, part, node.start_mark) for part in parts]
    if len(axes) != 3:
        raise ValueError(f"a position is [x, y, z] with decimal points, not {len(axes)} numbers")
    return axes


def _settings(node: Node) -> dict[str, Node]:
    settings = {}
    for key, value in yaml_nodes.pairs(node):
        nested = isinstance(value, MappingNode)
        for inner, typed in value.value if nested else [(key, value)]:
            if (name := f"{text(key)}.{text(inner)}" if nested else text(key)) in settings:
                raise LineError(inner, f"{name!r} is given twice")
            settings[name] = typed
    return settings


def _tolerance(metres: float, info: ValidationInfo) -> float:
    if metres <= 0 or not info.data.get("position"):
        raise ValueError("a tolerance must be over 0, and needs a `position`")
    return metres


_LIST = BeforeValidator(items)
Text = Annotated[str, BeforeValidator(text)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Time = Annotated[float, parsed(quantities.seconds)]
Length = Annotated[float, parsed(quantities.metres)]
Position = Annotated[tuple[Length, Length, Length], BeforeValidator(_position)]


@dataclass(frozen=True)
class Span:
    """Seconds from the start of the bag, ends included, and what must and must not be seen in them."""

    start: Annotated[Time, "from|start"] = 0.0
    end: Annotated[Time, "to|end|until"] = math.inf
    see: Annotated[Names, "see|seen|must_see|category"] = ()
    not_see: Annotated[Names, "not_see|not_seen|must_not_see|never"] = ()
    centre: Annotated[bool, choice(_PLACES), "where"] = False  # only the centre crop counts, and no object
    share: Annotated[float | None, parsed(quantities.share), "share"] = None  # of the frames, for each check
    name: Annotated[Text, "name"] = ""
    line: int = 0

    def __post_init__(self) -> None:
        if not (self.see or self.not_see):
            raise ValueError("a span needs `see` or `not_see`")
        if self.start > self.end or self.start == math.inf:
            raise ValueError(f"the span ends at {self.end:g} s, not after its start at {self.start:g} s")


@dataclass(frozen=True)
class Fetch:
    """A goal that is sent `at` a second of the bag, and how it must end. `within` 0 is `fetch.timeout`."""

    query: Annotated[Text, "query"]
    at: Annotated[Time, Field(allow_inf_nan=False), "at|from|start"] = 0.0
    within: Annotated[Time, Field(gt=0, le=MAX_TIMEOUT), "within|deadline|timeout"] = 0.0
    outcome: Annotated[ErrorCode, choice(_OUTCOMES), "outcome|result|found"] = ErrorCode.FOUND
    category: Annotated[Text, "category"] = ""
    position: Annotated[Position | None, "position"] = None
    tolerance: Annotated[Length, AfterValidator(_tolerance), "tolerance"] = TOLERANCE
    frame: Annotated[Text, "frame|target_frame|frame_id"] = ""
    name: Annotated[Text, "name"] = ""
    line: int = 0

    def __post_init__(self) -> None:
        if self.outcome is not ErrorCode.FOUND and (self.position or self.category):
            raise ValueError("only the outcome `found` has a position or a category")


@dataclass(frozen=True)
class _File:
    spans: Annotated[tuple[Annotated[Span, block(Span)], ...], _LIST, "spans|span"] = ()
    fetch: Annotated[tuple[Annotated[Fetch, block(Fetch, "query")], ...], _LIST, "fetch|fetches"] = ()
    topic: Annotated[Text, "topic|image_topic"] = ""
    depth_topic: Annotated[Text, "depth_topic"] = ""
    camera_info_topic: Annotated[Text, "camera_info_topic"] = ""
    depth_camera_info_topic: Annotated[Text, "depth_camera_info_topic"] = ""
    boxes_topic: Annotated[Text, "boxes_topic"] = ""
    settings: Annotated[dict[str, Text], BeforeValidator(_settings), "settings"] = field(default_factory=dict)
    description: Annotated[Any, "description"] = None

    def __post_init__(self) -> None:
        if sum(len(span.see + span.not_see) for span in self.spans) > MAX_CHECKS:
            raise ValueError(f"the spans are over the limit of {MAX_CHECKS:,} categories in all")


@dataclass(frozen=True)
class Expectations:
    spans: tuple[Span, ...] = ()
    fetch: tuple[Fetch, ...] = ()
    topics: Topics = field(default_factory=Topics)
    settings: Mapping[str, str] = field(default_factory=dict)
    source: str = ""


_SCHEMA: TypeAdapter[_File] = TypeAdapter(Annotated[_File, block(_File)])


def read_expectations(path: str | PathLike[str]) -> Expectations:
    try:
        with Path(path).open("rb") as file:
            return parse_expectations(file.read(yaml_nodes.MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; `lkcat draft` writes such a file") from None


def parse_expectations(data: bytes, source: str) -> Expectations:
    file = yaml_nodes.load(data, source, _SCHEMA)
    if not (file and (file.spans or file.fetch)):
        raise InputError(f"{source} expects nothing; give it `spans` or `fetch`, or run `lkcat draft`")
    named = file.topic, file.depth_topic, file.camera_info_topic, file.boxes_topic
    topics = Topics(*named, depth_camera_info=file.depth_camera_info_topic)
    return Expectations(file.spans, file.fetch, topics, file.settings, source)
