"""What a model knows, how well it did in validation, and what would help it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lkcat.model.model import Model
from lkcat.model.view import BACKGROUND

_ENOUGH_VIEWS = 5
_GOOD = 0.85  # Share of held-out views that are right and accepted.
_WEAK = 0.7  # A category's recall.
_LISTED = 5  # Names in a piece of advice, and confusions.


def some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _advice(model: Model, views: dict[str, int], validation: dict[str, Any]) -> list[str]:
    advice = []
    if few := [name for name, count in views.items() if count < _ENOUGH_VIEWS]:
        advice.append(f"add views of {some(few)}: {_ENOUGH_VIEWS} or more, from all sides")
    if weak := [name for name, share in validation["recall"].items() if share < _WEAK and name not in few]:
        advice.append(f"for `classify`, add close views and other objects of {some(weak)}")
    if all(view.label != BACKGROUND for view in model.examples.views):
        advice.append("give --background pictures of the room and of other things, so that they stay unknown")
    if unfindable := sorted(model.own_categories - model.findable):
        remedy = "`lkcat rebuild`" if model.settings.train.scenes else "the preset fast or accurate"
        advice.append(f"use {remedy} to find {some(unfindable)} in clutter")
    if model.settings.cues.learned:
        return advice
    labels = {view.id: view.label for view in model.examples.views}
    if general := [model.categories[labels[one.views[0]]] for one in model.lessons if one.is_general]:
        advice.append(
            f"use --preset accurate for {some([*dict.fromkeys(general)])}: from a catalogue or from other "
            f"objects of a kind, {model.preset} seldom finds one in a room"
        )
    elif (validation["accepted"] or 0) < _GOOD:
        advice.append(
            "try --preset accurate, which names more from few pictures, in other light, and partly hidden"
        )
    return advice


def _validation_lines(model: Model, validation: dict[str, Any]) -> list[str]:
    if not validation["views"] or len(model.taught) < 2:
        lines = ["not validated: that takes two categories, and several different views of each"]
    else:
        is_told = len({(view.label, view.object) for view in model.examples.views if view.label >= 0}) > len(
            model.taught
        )
        lines = [
            f"cross-validated accuracy: {validation['accuracy']:.1%} of {validation['views']} held-out "
            f"views; {validation['accepted']:.1%} right and not called unknown",
            "  that is for `classify`, on the middle of pictures like these"
            + ", which may all be of the same few objects" * (not is_told),
        ]
    return [
        *lines,
        "  it does not show what is found in a room: for that, use `find`, or `evaluate` on labelled scenes",
    ]


def summary(model: Model) -> dict[str, Any]:
    """Plain data, ready for JSON."""
    names, counts = model.categories, Counter(view.label for view in model.examples.views)
    views = {name: counts[label] for label, name in enumerate(names)}
    facts: dict[str, Any] = {
        "categories": list(names),
        "preset": model.preset,
        "base": model.base or None,
        "views": views,
        "background_views": counts[BACKGROUND],
        "synonyms": dict(model.synonyms),
        "particular": dict(model.kinds),
        "findable": [name for name in names if name in model.findable],
        "settings": model.settings.in_effect(),
    }
    if fitted := model.fitted:
        names, found, total = model.taught, fitted.validation, sum(fitted.validation.views)
        validation = {
            "views": total,
            "objects": sum(count for count in found.objects if count > 1),
            "accuracy": sum(found.right) / total if total else None,
            "accepted": sum(found.accepted) / total if total else None,
            "recall": {
                name: right / n for name, right, n in zip(names, found.right, found.views, strict=True) if n
            },
            "confusions": [[names[true], names[answer], times] for true, answer, times in found.confusions],
        }
        facts.update(thresholds={name: model.thresholds[name] for name in names})
        facts.update(coloured=[names[label] for label in fitted.coloured], validation=validation)
        facts.update(unmirrored=[names[label] for label in fitted.unmirrored])
        facts.update(support_views=len(fitted.head.support), advice=_advice(model, views, validation))
    return facts


def summary_lines(model: Model) -> list[str]:
    facts = summary(model)
    lines = [
        f"preset {model.preset}; categories: {len(model.categories)}; views: {sum(facts['views'].values())}"
    ]
    if not model.fitted:
        return lines
    validation, width = facts["validation"], max(map(len, model.categories))
    for name, count in facts["views"].items():
        is_validated = name in validation["recall"] and len(model.taught) > 1
        recall = f"  {validation['recall'][name]:4.0%} told apart" if is_validated else ""
        lines.append(f"  {name:<{width}}  {count:5} views{recall}")
    lines += _validation_lines(model, validation)
    lines += [
        f"confused: {true} taken for {answer} ({n}x)"
        for true, answer, n in validation["confusions"][:_LISTED]
    ]
    return lines + [f"would help: {advice}" for advice in facts["advice"]]
