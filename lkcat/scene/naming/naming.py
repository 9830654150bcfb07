"""The model's answers for the centre crop and for the tracks that are due."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from lkcat.compute.threads import parallel_map
from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Pixels
from lkcat.scene.detection.detector import WORTH_A_TRACK
from lkcat.scene.naming.isolation import Isolated
from lkcat.scene.naming.schedule import Due
from lkcat.scene.naming.verdict import verdict
from lkcat.scene.tracking.track import Track

_WORTH_A_THREAD_MS = 10.0
_SAME_AS_BACKGROUND = 0.42
"""The kernel value from which a view that was taught as background takes the detector's names away."""


class Named(NamedTuple):
    centre: Prediction
    tracks: list[Track]
    """With their evidence brought up to date, and their verdicts."""
    views: dict[int, Prediction]
    """This frame's classifications, by track."""


def at_least(prediction: Prediction, confidence: float) -> Prediction:
    return prediction if prediction.confidence >= confidence else replace(prediction, category=None)


def name_tracks(
    pixels: Pixels, tracks: Sequence[Track], due: Due, model: Model, least: float, asked: Collection[str] = ()
) -> Named:
    """Classify, and weigh each view. A name needs the confidence `least`, unless a detector gave it."""
    candidates, chosen = [track.candidate for track in tracks], list(due)
    jobs: list[tuple[Pixels, Box | None]] = [(pixels, None)]
    jobs += [(Isolated(pixels, track.candidate, candidates), track.box) for track in chosen]
    each = parallel_map if chosen and model.cost >= _WORTH_A_THREAD_MS else map
    centre, *answers = each(lambda job: model.classify(*job), jobs)
    views = {track.id: at_least(answer, least) for track, answer in zip(chosen, answers, strict=True)}
    views |= {track.id: track.candidate.prediction for track in tracks if track.candidate.prediction}

    def weighed(track: Track) -> Track:
        if (view := views.get(track.id)) is None:
            return track
        # What a goal merely ruled out is left as it is, so that a goal does not change other objects' names.
        if (sought := due.get(track)) and not sought & {view.category, track.evidence.category}:
            return track

        def decide(scores: dict[str, float]) -> Prediction:
            return track.candidate.prediction or at_least(model.decide(scores, track.box), least)

        evidence = track.evidence.with_view(view, track.appearance, decide)
        if track.candidate.likeliest >= WORTH_A_TRACK and not view.category and model.has_own_background:
            likeness = model.likeness_to_background(pixels, track.box)
            evidence = replace(evidence, is_background=likeness >= _SAME_AS_BACKGROUND)
        return replace(track, evidence=evidence)

    named, fresh = [], {}
    for track in map(weighed, tracks):
        if track.evidence.is_background:
            track = replace(track, candidate=replace(track.candidate, chances={}, recognised={}))
        said = verdict(track.candidate, track.evidence.prediction, model, asked, least)
        named.append(replace(track, verdict=said))
        if view := views.get(track.id):
            fresh[track.id] = verdict(track.candidate, view, model, asked, least) or view
        elif said and (said.category in track.candidate.accepted or (said.category and said.basis == "name")):
            fresh[track.id] = said  # The box was checked against this frame as it was carried.
    return Named(centre, named, fresh)
