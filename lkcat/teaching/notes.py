"""What a user should know of a teaching that has just ended."""

from __future__ import annotations

from lkcat.model.catalogue import spelled_as
from lkcat.model.model import Model
from lkcat.model.summary import some

_HARMLESS = 0.01
"""The share of a category's held-out views that it may lose."""
_PRINTED = 0.5
"""The share of a particular object's views below which its print is called scarce."""


def _named(model: Model) -> dict[str, tuple[int, int]]:
    """For each category, its held-out views that were rightly named, and all of them."""
    if not model.fitted:
        return {}
    found = model.fitted.validation
    return dict(zip(model.taught, zip(found.accepted, found.views, strict=True), strict=True))


def _harms(before: Model, after: Model, taught: str) -> list[str]:
    then, harmed = _named(before), []
    for name, (named, views) in _named(after).items():
        named_before, views_before = then.get(name, (0, 0))
        if (
            name != taught
            and views
            and views_before
            and named_before / views_before - named / views > _HARMLESS
        ):
            harmed.append(
                (
                    named / views - named_before / views_before,
                    name,
                    named_before / views_before,
                    named / views,
                )
            )
    losses = [f"{name} ({old:.0%} before, {new:.0%} now)" for _, name, old, new in sorted(harmed)]
    return [f"fewer held-out views are now named of {some(losses)}"] * bool(losses)


def _about_its_print(model: Model, name: str) -> list[str]:
    if not (particular := model.particulars.get(name)):
        return []
    printed, views = len(particular.templates), particular.examined_views
    otherwise = (
        f"it is called {particular.kind}" if particular.kind else "it stays unknown, since it has no kind"
    )
    if not printed:
        return [f"{name} has no print that tells it from its look-alikes, so {otherwise}"]
    if printed < _PRINTED * views:
        return [
            f"only {printed} of {views} views of {name} show print that tells it from its look-alikes; "
            f"from other sides {otherwise}"
        ]
    return []


def teaching_notes(before: Model, after: Model, category: str) -> list[str]:
    """`category` is empty for background."""
    name = spelled_as(category, after.categories) or ""
    return _about_its_print(after, name) + _harms(before, after, name)
