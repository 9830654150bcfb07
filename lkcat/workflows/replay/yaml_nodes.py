"""From YAML to a pydantic schema by way of nodes, which know their line and keep `no` and `1:30` as texts."""

import difflib
import re
from collections.abc import Callable
from typing import Any, get_type_hints

import yaml
from pydantic import BeforeValidator, TypeAdapter, ValidationError, WrapValidator
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from lkcat.errors import MAX_NESTING, MAX_QUERY_LENGTH, InputError

MAX_BYTES = 2**18
MAX_ENTRIES = 1_000  # of one list or block
MAX_VALUES = 100_000  # in all, where an alias counts as what it stands for
_PROBLEMS = {
    "missing": "`{key}` is missing",
    "greater_than": "give `{key}` over {gt:,.0f}",
    "less_than_equal": "give `{key}` at most {le:,.0f}",
    "finite_number": "`{key}` must be a time before the end",
    "value_error": "{error}",
}


class LineError(Exception):
    def __init__(self, at: Any, problem: str) -> None:
        super().__init__(f"line {at.start_mark.line + 1}: {problem}")


class _LimitedLoader(yaml.BaseLoader):
    depth = count = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self.count
        self.depth += 1
        if self.depth > MAX_NESTING and isinstance(event, yaml.CollectionStartEvent):
            raise LineError(event, f"nested too deeply; the limit is {MAX_NESTING} levels")
        node: Any = super().compose_node(parent, index)
        if node.end_mark is None:
            raise LineError(event, "expected `key: value` lines or a value, not an alias of the entry itself")
        self.depth, self.count = self.depth - 1, self.count + getattr(node, "size", 1)
        node.size = self.count - before
        if self.count > MAX_VALUES:
            raise LineError(event, f"the file is over the limit of {MAX_VALUES:,} values, aliases included")
        if not isinstance(node, ScalarNode) and len(node.value) > MAX_ENTRIES:
            raise LineError(node, f"a list or block is over the limit of {MAX_ENTRIES:,} entries")
        return node


def load(data: bytes, source: str, schema: TypeAdapter) -> Any:
    """The file's one document as the schema's type, or None. Any mistake is an `InputError` of one line."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{source} is over the limit of {MAX_BYTES >> 10} kB")
    try:
        typed = yaml.reader.Reader(data).prefix(len(data)).rstrip("\0")
        typed = typed.replace("\t", "  ").replace("\u00a0", " ")  # YAML takes neither for a space.
        documents = [node for node in yaml.compose_all(typed, _LimitedLoader) if node.value]
        if len(documents) > 1:
            raise LineError(documents[1], "a second document begins; join the two")
        return schema.validate_python(documents[0]) if documents else None
    except LineError as error:
        raise InputError(f"{source}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "check the indentation, and quote a text that holds ':' or '#'"
        raise InputError(f"{source}, line {line}: not YAML ({error.problem}); {advice}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(f"{source} is not text in UTF-8; save it again as that") from None


def text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise LineError(node, "expected one value here, not a list or a block of keys")
    if len(node.value) > MAX_QUERY_LENGTH:
        raise LineError(node, f"a value is over the limit of {MAX_QUERY_LENGTH} characters")
    return " ".join(node.value.split())


def word(node: Node) -> str:
    return re.sub(r"[ _-]+", "_", text(node).lower())


def items(node: Node) -> list[Node]:
    """A list without its empty items. A single item may stand for the list."""
    return list(filter(_is_filled, node.value if isinstance(node, SequenceNode) else [node]))


def pairs(node: Node) -> list[tuple[Node, Node]]:
    if not isinstance(node, MappingNode):
        raise LineError(node, "expected `key: value` lines here, with a space after the colon")
    return node.value


def fields(node: Node, spellings: dict[str, str], merges: int = 0) -> dict[str, Node]:
    """A block's filled values by name. `spellings` has the keys that may stand for each, like "to|end"."""
    if merges > MAX_NESTING:
        raise LineError(node, f"merge keys are nested too deeply; the limit is {MAX_NESTING} levels")
    names = {key: name for name, keys in spellings.items() for key in keys.split("|")} | {"<<": "<<"}
    usual = {name: keys.split("|")[0] for name, keys in spellings.items()}
    found: dict[str, Node] = {}
    for key, value in pairs(node):
        if (name := names.get(word(key))) is None:
            close = difflib.get_close_matches(word(key), names, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(usual.values())}"
            raise LineError(key, f"unknown key {text(key)!r}; {hint}")
        if name in found:
            raise LineError(key, f"{usual.get(name, name)!r} is given twice; a new entry begins with '- '")
        found[name] = value
    found = {name: value for name, value in found.items() if _is_filled(value)}
    for merged in items(found.pop("<<")) if "<<" in found else ():
        found = fields(merged, spellings, merges + 1) | found
    return found


def block(schema: type, bare: str = "") -> WrapValidator:
    """Validates a dataclass from a block, or from a lone value for its field `bare`. Errors get a line."""
    hints = get_type_hints(schema, include_extras=True)
    spellings = {name: hint.__metadata__[-1] for name, hint in hints.items() if name != "line"}

    def validate(node: Node, handler: Callable[[Any], Any]) -> Any:
        found = {bare: node} if bare and isinstance(node, ScalarNode) else fields(node, spellings)
        try:
            return handler(found | {"line": node.start_mark.line + 1})
        except ValidationError as errors:
            error = errors.errors()[0]
            key = spellings[str(error["loc"][0])].split("|")[0] if error["loc"] else ""
            problem = _PROBLEMS.get(error["type"], "`{key}` is bad").format(key=key, **error.get("ctx", {}))
            raise LineError(error["input"] if isinstance(error["input"], Node) else node, problem) from None

    return WrapValidator(validate)


def parsed(parse: Callable[[str], Any]) -> BeforeValidator:
    return BeforeValidator(lambda node: parse(text(node)))


def choice(values: dict[str, Any]) -> BeforeValidator:
    def choose(node: Node) -> Any:
        for words, value in values.items():
            if word(node) in words.split("|"):
                return value
        raise ValueError(f"{text(node)!r} is not one of {', '.join(words.split('|')[0] for words in values)}")

    return BeforeValidator(choose)


def _is_filled(node: Node) -> bool:
    short = isinstance(node, ScalarNode) and len(node.value) <= MAX_QUERY_LENGTH
    return not (short and text(node).lower() in ("", "~", "null"))
