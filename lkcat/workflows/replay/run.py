"""A bag through the pipeline, on the bag's own clock, so that every run gives the same answers."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.pictures.files import encode_jpeg
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize
from lkcat.scene.fetch import FetchGoal, FetchOutcome, FetchRequest, FetchSettings
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Focus, Pipeline, PipelineSettings
from lkcat.scene.result import Result
from lkcat.scene.stamps import SECOND
from lkcat.settings import Settings
from lkcat.sources.bag import Bag
from lkcat.sources.playback import Playback, Played
from lkcat.sources.topics import Topics, choose_topics
from lkcat.workflows.replay.checks import SpanCheck, Timeline, Verdict, check_fetch, fetch_verdict
from lkcat.workflows.replay.expectations import Expectations, Fetch
from lkcat.workflows.replay.result_bag import ResultBag

if TYPE_CHECKING:
    from lkcat.model.model import Model

THUMBNAIL_WIDTH = 480
MAX_THUMBNAILS = 200


@dataclass(frozen=True)
class ReplaySettings(Settings):
    """The node's settings that bear on a replay, under the same names."""

    scene: PipelineSettings = field(default_factory=PipelineSettings)
    fetch: FetchSettings = field(default_factory=FetchSettings)


@dataclass(frozen=True)
class Job:
    """What to do with one bag. Times are seconds from its start."""

    bag: Path
    topics: Topics = field(default_factory=Topics)
    settings: ReplaySettings = field(default_factory=ReplaySettings)
    start: float = 0.0
    end: float = math.inf
    objects: bool = False
    """Look for objects in every frame, and not only where goals and expectations need them."""
    fetch: tuple[Fetch, ...] = ()
    """Goals whose outcome is reported and not judged."""
    expect: Expectations = field(default_factory=Expectations)
    frame_time: float = 0.0
    """Imitate a robot that needs this many seconds for a frame; with 0 no frame is skipped."""
    output: Path | None = None
    draw: Callable[[Result], Image] | None = None
    """Makes the pictures of failing frames and the debug images of `output`."""


@dataclass(frozen=True)
class Answer:
    """How a goal of `Job.fetch` ended."""

    fetch: Fetch
    seconds: float
    outcome: dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """What a replay found. It holds no frames, so it is small enough to come back from a cluster."""

    bag: Path
    error: str = ""
    """Why the bag could not be replayed."""
    topics: Topics = field(default_factory=Topics)
    timeline: Timeline = field(default_factory=lambda: Timeline(0.0))
    skipped: int = 0
    dropped: int = 0
    damage: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.error and all(verdict.passed for verdict in self.verdicts)

    @property
    def counts(self) -> str:
        counts = {"skipped": self.skipped, "dropped as malformed": self.dropped}
        others = "".join(f", {count} {what}" for what, count in counts.items() if count)
        return f"{self.timeline.frames} frames of {self.topics.image}{others}"


def frame_json(seconds: float, result: Result) -> dict[str, Any]:
    line = {"stamp": result.frame.stamp, "frame_id": result.frame.frame_id, "time": round(seconds, 6)}
    line |= result.prediction.as_json()
    if result.attention:
        line |= {"pose_frame": result.pose_frame, "no_pose": result.no_pose and result.no_pose.message}
        line["objects"] = [found.as_json() for found in result.detections]
    return line


class _Goals:
    """Fetch goals that start and time out on the bag's clock. Unlike on the node, they may overlap."""

    def __init__(self, fetches: Iterable[Fetch], pipeline: Pipeline, settings: FetchSettings) -> None:
        self._pipeline, self._settings = pipeline, settings
        self._waiting = sorted(fetches, key=lambda fetch: fetch.at, reverse=True)
        self._running: list[tuple[Fetch, FetchGoal]] = []
        self._now = 0.0
        self.focus: Focus | None = None
        self.ended: dict[Fetch, tuple[float, FetchOutcome]] = {}

    @property
    def open(self) -> bool:
        return bool(self._waiting or self._running)

    def advance(self, seconds: float) -> None:
        """Start the goals that are due, and end those whose time is up."""
        while self._waiting and self._waiting[-1].at <= seconds:
            fetch = self._waiting.pop()
            self._now = fetch.at
            request = FetchRequest(fetch.query, fetch.within, fetch.frame)
            self._running.append(
                (fetch, FetchGoal(request, self._pipeline, self._settings, lambda: self._now))
            )
            self.focus = None
            self._collect()
        for fetch, goal in self._running:
            if (deadline := fetch.at + (fetch.within or self._settings.timeout)) < seconds:
                self._now = deadline
                goal.expire()
                self._collect()
        self._now = seconds

    def observe(self, result: Result, arrived: float) -> None:
        for _, goal in self._running:
            goal.observe(result, arrived)
        self._collect()

    def finish(self, seconds: float) -> None:
        """The bag has ended. A goal that was never due ends for lack of a camera."""
        self.advance(seconds)
        for _, goal in self._running:
            goal.expire()
        self._collect()
        self.advance(math.inf)

    def _collect(self) -> None:
        done = {f: (self._now, goal.outcome.result()) for f, goal in self._running if goal.outcome.done()}
        self._running = [(fetch, goal) for fetch, goal in self._running if not goal.outcome.done()]
        self.ended |= done
        if done or self.focus is None:
            wanted = frozenset().union(*(goal.focus.categories for _, goal in self._running))
            self.focus = Focus(wanted) if self._running else None


class Replay:
    """Iterate over `results`, and then ask for the `summary`."""

    def __init__(self, model: Model, job: Job, bag: Bag) -> None:
        self._model, self._job = model, job
        self.topics = choose_topics(bag, job.topics)
        self._timeline = Timeline((bag.end - bag.start) / SECOND)
        self._checks = self._read_checks()
        self._pipeline = Pipeline(model, job.settings.scene)
        self._goals = _Goals((*job.fetch, *job.expect.fetch), self._pipeline, job.settings.fetch)
        self._objects = job.objects or bool(job.output) or any(not c.span.centre for c in self._checks)
        self._centre_only = not (self._objects or self._goals.open)
        read = Topics(self.topics.image) if self._centre_only else self.topics
        self._playback = Playback(bag, read, job.settings.scene, job.start, job.end)
        self._skipped = self._thumbnails = 0
        self._last_seconds = job.start
        self._goal_pictures: dict[Fetch, bytes] = {}

    def results(self) -> Iterator[tuple[float, Result]]:
        """Each processed frame's time in the bag, and its result."""
        job, goals = self._job, self._goals
        with ResultBag(job.output, job.draw) if job.output else contextlib.nullcontext() as output:
            photograph: Callable[[], bytes] = bytes
            done = job.start
            for played, done, result in self._process(output):
                if isinstance(result, InputError):
                    self._playback.drop(self.topics.image, played.seconds, result)
                    continue
                self._photograph_goals(photograph)  # These timed out before this frame.
                photograph = functools.cache(functools.partial(self._thumbnail, result))
                goals.observe(result, played.seconds)
                self._photograph_goals(photograph)
                self._timeline.observe(played.seconds, result)
                for check in self._checks:
                    check.observe(played.seconds, result, photograph)
                if output:
                    output.add(result, self._playback.bag.start + round(done * SECOND))
                self._last_seconds = played.seconds
                yield played.seconds, result
            self._playback.finish(self._timeline.frames)
            goals.finish(max(done, min(job.end, self._timeline.length)))
            self._photograph_goals(photograph)

    def summary(self) -> Summary:
        job, playback, ended = self._job, self._playback, self._goals.ended
        lost_from = self._last_seconds + 0.5 if playback.bag.damage else math.inf
        verdicts = [check.verdict(lost_from) for check in self._checks]
        for fetch in job.expect.fetch:
            seconds, outcome = ended[fetch]
            verdicts.append(fetch_verdict(fetch, outcome, seconds, self._model, self._goal_pictures[fetch]))
        return Summary(
            job.bag,
            topics=self.topics,
            timeline=self._timeline,
            skipped=self._skipped,
            dropped=playback.dropped[self.topics.image],
            damage=tuple(playback.bag.damage),
            answers=tuple(Answer(f, ended[f][0], ended[f][1].as_json()) for f in job.fetch),
            verdicts=tuple(verdicts),
        )

    def _read_checks(self) -> list[SpanCheck]:
        expect, checks, line = self._job.expect, [], 0
        try:
            for span in expect.spans:
                line = span.line
                for text, wanted in [(t, True) for t in span.see] + [(t, False) for t in span.not_see]:
                    checks.append(SpanCheck(span, text, wanted, self._model, self._timeline.length))
            for fetch in expect.fetch:
                line = fetch.line
                check_fetch(fetch, self._model)
        except InputError as error:
            raise InputError(f"{expect.source}, line {line}: {error}") from None
        return checks

    def _process(self, output: ResultBag | None) -> Iterator[tuple[Played, float, Result | InputError]]:
        """Each frame that is taken, when its result is ready, and the result."""
        taken = self._take(output)
        if self._centre_only:  # Frames are then independent, and nothing else is read.
            yield from parallel_map(self._classify, taken)
            return
        for played, done in taken:
            self._goals.advance(done)
            objects = self._objects or self._goals.open
            try:
                yield played, done, self._pipeline.process(played.frame, objects, self._goals.focus)
            except InputError as error:
                yield played, done, error

    def _classify(self, taken: tuple[Played, float]) -> tuple[Played, float, Result | InputError]:
        frame = taken[0].frame
        try:
            return *taken, Result(frame, self._model.classify(frame.pixels))
        except InputError as error:
            return *taken, error

    def _take(self, output: ResultBag | None) -> Iterator[tuple[Played, float]]:
        """Feed the pipeline. A robot that is still busy keeps only the newest frame, as the node does."""
        cost, free, newest = self._job.frame_time, 0.0, None
        for event in self._playback:
            if not isinstance(event, Played):
                self._pipeline.add(event)
                if output and isinstance(event, Transform):
                    output.add_transform(event)
                continue
            if newest and free < event.seconds:
                free += cost
                yield newest, free
            elif newest:
                self._skipped += 1
            newest = event
            if free <= event.seconds or not cost:
                free, newest = event.seconds + cost, None
                yield event, free
        if newest:
            yield newest, free + cost

    def _thumbnail(self, result: Result) -> bytes:
        if not self._job.draw or self._thumbnails >= MAX_THUMBNAILS:
            return b""
        self._thumbnails += 1
        picture = self._job.draw(result)
        scale = min(THUMBNAIL_WIDTH / picture.shape[1], 1)
        return encode_jpeg(resize(picture, *(math.ceil(side * scale) for side in picture.shape[1::-1])), 80)

    def _photograph_goals(self, photograph: Callable[[], bytes]) -> None:
        for fetch in self._goals.ended.keys() - self._goal_pictures.keys():
            self._goal_pictures[fetch] = photograph() if fetch in self._job.expect.fetch else b""


def replay(model: Model, job: Job, on_result: Callable[[float, Result], object] | None = None) -> Summary:
    """Run a whole job. A bag or an expectation that cannot be used raises `InputError`."""
    with Bag(job.bag) as bag:
        run = Replay(model, job, bag)
        for seconds, result in run.results():
            if on_result:
                on_result(seconds, result)
        return run.summary()
