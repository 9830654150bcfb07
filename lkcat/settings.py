"""Settings are frozen dataclasses, declared once; flags, ROS parameters and docs follow from them."""

from __future__ import annotations

import dataclasses
import difflib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from lkcat.errors import SettingError

T = TypeVar("T", bool, int, float, str)
S = TypeVar("S", bound="Settings")

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Spec:
    """What one setting means and allows. Its type is that of its default."""

    default: Any
    doc: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        bounded = math.isfinite(self.low) or math.isfinite(self.high)
        return kind[type(self.default)] + (f" from {self.low:g} to {self.high:g}" if bounded else "")

    def convert(self, name: str, value: Any) -> Any:
        """The value in this setting's type, from that type or from the text that a user typed."""
        kind = type(self.default)
        try:
            if kind is bool:
                return _TRUTH[str(value).strip().lower()]
            if kind is str:
                if self.choices and isinstance(value, int | float) and f"{value:g}" in self.choices:
                    return f"{value:g}"  # YAML reads a choice such as 90 as a number.
                if isinstance(value, str) and (not self.choices or value.lower() in self.choices):
                    return value.lower() if self.choices else value
            elif not isinstance(value, bool):
                number = float(value)
                if math.isfinite(number) and self.low <= number <= self.high and kind(number) == number:
                    return kind(number)
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise SettingError(f"{name} must be {self.allowed}, not {value!r}")


def setting(
    default: T, doc: str, low: float = -math.inf, high: float = math.inf, choices: tuple[str, ...] = ()
) -> T:
    """Declare a field of a `Settings` dataclass."""
    return dataclasses.field(default=default, metadata={"spec": Spec(default, doc, low, high, choices)})


@dataclass(frozen=True)
class Settings:
    """Base of all settings. A field is a `setting(...)` or a group, which is another `Settings`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if spec := field.metadata.get("spec"):
                object.__setattr__(self, field.name, spec.convert(field.name, getattr(self, field.name)))

    def walk(self) -> Iterator[tuple[str, Any, Spec]]:
        """The dotted name, value and description of each setting."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Settings):
                yield from ((f"{field.name}.{name}", inner, spec) for name, inner, spec in value.walk())
            else:
                yield field.name, value, field.metadata["spec"]

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value, _ in self.walk()}

    def override(self: S, changes: Mapping[str, Any]) -> S:
        """A copy with some values changed, such as `{"kernel.gamma": "2"}`.

        Letter case does not matter, and the last part of a name is enough where it is unique.
        """
        specs = {name: spec for name, _, spec in self.walk()}
        own: dict[str, Any] = {}
        groups: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            name = full_name(key, list(specs))
            group, dot, rest = name.partition(".")
            target = groups.setdefault(group, {}) if dot else own
            target[rest or name] = specs[name].convert(name, value)
        nested = {group: getattr(self, group).override(inner) for group, inner in groups.items()}
        return dataclasses.replace(self, **own, **nested)


def full_name(key: str, names: list[str]) -> str:
    typed = key.strip().lower().replace("-", "_")
    found = [name for name in names if name.lower() == typed] or [
        name for name in names if name.lower().endswith(f".{typed}")
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise SettingError(f"the setting {key!r} is ambiguous: write {' or '.join(found)}")
    close = difflib.get_close_matches(typed, names, cutoff=0.5) or names
    raise SettingError(f"there is no setting {key!r}; try {', '.join(close)}")
