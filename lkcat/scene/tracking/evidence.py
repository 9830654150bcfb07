"""What the classifications of one track add up to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.scene.tracking.appearance import Appearance

_SETTLED_VIEWS = 3
"""Views that settle a track, and views in a row against it that overturn it."""
_AVERAGED_VIEWS = 5
NEAR_MISS = 0.3
"""The score from which an answer without a name still leans towards one."""

Decide = Callable[[dict[str, float]], Prediction]
Renaming = Callable[[str | None], str | None]


def renaming(earlier: Model, model: Model) -> Renaming:
    """What each name under an earlier model is now: None if it was forgotten."""
    names = dict.fromkeys(earlier.categories) | model.names_since(earlier)
    return lambda name: name and names.get(name, name)


@dataclass(frozen=True, eq=False)
class Evidence:
    prediction: Prediction | None = None
    views: int = 0
    dissent: int = 0
    """Views in a row that gave another category."""
    appearance: Appearance | None = None
    """At the last view."""
    is_background: bool = False
    """That view was like one that the user gave as background."""

    @property
    def category(self) -> str | None:
        return self.prediction.category if self.prediction else None

    @property
    def leaning(self) -> str | None:
        """The name that it nearly has, as when most views are blurred."""
        said = self.prediction
        return said.best if said and not said.category and said.confidence >= NEAR_MISS else None

    @property
    def settled(self) -> bool:
        return self.views >= _SETTLED_VIEWS and not self.dissent

    def is_outdated_by(self, appearance: Appearance) -> bool:
        return self.appearance is not None and appearance.has_changed_from(self.appearance)

    def with_view(self, view: Prediction, appearance: Appearance, decide: Decide) -> Evidence:
        """With one more view averaged in. It starts afresh when the object has plainly become another."""
        dissent = self.dissent + 1 if self.views and view.category != self.category else 0
        is_overturned = dissent >= _SETTLED_VIEWS or (dissent and self.is_outdated_by(appearance))
        if not (self.views and self.prediction) or view.best is None or is_overturned:
            return Evidence(view, 1, 0, appearance)
        share, before = 1 / min(self.views + 1, _AVERAGED_VIEWS), self.prediction.scores
        scores = {
            name: (old := before.get(name, 0)) + share * (new - old) for name, new in view.scores.items()
        }
        return Evidence(decide(scores), self.views + 1, dissent, appearance)

    def renamed(self, rename: Renaming) -> Evidence:
        """For another model, whose first view replaces it. Until then the object keeps its name."""
        if self.prediction is None or (name := rename(self.category)) is None:
            return Evidence()
        scores = {new: score for old, score in self.prediction.scores.items() if (new := rename(old))}
        return Evidence(replace(self.prediction, category=name, best=name, scores=scores))
