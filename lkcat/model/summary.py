"""What a model knows, how well it did in validation, and what would help it."""

from __future__ import annotations

from collections import Counter
from typing import Any

from lkcat.model.examples import BACKGROUND
from lkcat.model.model import Model

_ENOUGH_VIEWS = 15
_GOOD = 0.85  # Share of held-out views that are right and accepted.
_WEAK = 0.7  # A category's recall.
_LISTED = 5  # Names in a piece of advice, and confusions.


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _advice(model: Model, views: dict[str, int], validation: dict[str, Any]) -> list[str]:
    advice = []
    if few := [name for name, count in views.items() if count < _ENOUGH_VIEWS]:
        advice.append(f"add views of {_some(few)}: {_ENOUGH_VIEWS} or more, from all sides")
    if weak := [name for name, share in validation["recall"].items() if share < _WEAK and name not in few]:
        advice.append(f"add other objects of {_some(weak)}, and remove pictures that do not show them well")
    if all(view.label != BACKGROUND for view in model.examples.views):
        advice.append("give --background pictures of the room and of other things, so that they stay unknown")
    if (validation["accepted"] or 0) < _GOOD and not model.settings.cues.learned:
        advice.append("try --preset accurate, which knows more from few pictures")
    return advice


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
        facts.update(thresholds=dict(zip(names, fitted.calibration.thresholds, strict=True)))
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
        recall = f"  {validation['recall'][name]:4.0%} right" if name in validation["recall"] else ""
        lines.append(f"  {name:<{width}}  {count:5} views{recall}")
    if validation["views"]:
        lines.append(
            f"cross-validated accuracy: {validation['accuracy']:.1%} of {validation['views']} views of "
            f"held-out objects; {validation['accepted']:.1%} right and not called unknown"
        )
    lines += [
        f"confused: {true} taken for {answer} ({n}x)"
        for true, answer, n in validation["confusions"][:_LISTED]
    ]
    return lines + [f"would help: {advice}" for advice in facts["advice"]]
