"""One bag through the engine, with its goals, its checks and its bag of results."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.pictures.files import encode_jpeg
from lkcat.pictures.resize import resize
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame, Message
from lkcat.scene.sensors.view import View
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import Bag
from lkcat.sources.playback import Playback
from lkcat.sources.topics import choose_topics
from lkcat.workflows.player import OnEnd, Player
from lkcat.workflows.replay.checks import FetchCheck, SpanCheck
from lkcat.workflows.replay.job import Answer, Job, Summary
from lkcat.workflows.replay.result_bag import ResultBag
from lkcat.workflows.replay.timeline import Timeline

if TYPE_CHECKING:
    from lkcat.workflows.replay.expectations import Expectations

_THUMBNAIL_WIDTH, _THUMBNAIL_QUALITY, _MAX_THUMBNAILS = 480, 80, 200


def frame_json(result: Result) -> dict[str, Any]:
    frame = result.frame
    line = {"stamp": frame.stamp, "frame_id": frame.frame_id, "time": round(frame.arrived, 6)}
    line |= result.prediction.as_json()
    if result.attention:
        line |= {"pose_frame": result.pose_frame, "no_pose": result.no_pose and result.no_pose.message}
        line["objects"] = [found.as_json() for found in result.detections]
    return line


class Replay:
    """Iterate over `results`, and then ask for the `summary`."""

    def __init__(self, model: Model, job: Job, bag: Bag) -> None:
        self._model, self._job, self._bag = model, job, bag
        self.topics = choose_topics(bag, job.topics)
        self._timeline = Timeline((bag.end - bag.start) / SECOND, job.start, job.end)
        self._player = Player(model, job.settings, job.frame_time)
        self._checks: list[SpanCheck] = []
        self._answers: dict[int, Answer] = {}
        self._fetch_checks: list[FetchCheck] = []
        for number, request in enumerate(job.fetch):
            self._plan(job.start, request, functools.partial(self._answer, number))
        if job.expect:
            self._expect(job.expect)
        self._objects = job.objects or bool(job.output) or any(not c.span.centre for c in self._checks)
        self._centre_only = not (self._objects or job.fetch or self._fetch_checks)
        read = self.topics.for_the_picture if self._centre_only else self.topics
        self._playback = Playback(bag, read, job.settings.scene, job.start, job.end, self._count_unreadable)
        self._thumbnails = 0

    def results(self) -> Iterator[Result]:
        """The result of each frame that is processed."""
        job, player = self._job, self._player
        storage = job.storage or self._bag.storage
        with ResultBag(job.output, storage, job.draw) if job.output else contextlib.nullcontext() as output:
            played = player.play(self._messages(output), self._playback.drop_frame, self._objects)
            for result in self._centres() if self._centre_only else played:
                self._timeline.observe(result)
                photograph = functools.cache(functools.partial(self._thumbnail, result))
                for check in self._checks:
                    check.observe(result, photograph)
                for fetch_check in self._fetch_checks:
                    fetch_check.observe(result)
                if output:
                    output.add(result, self._bag.start + round(player.now * SECOND))
                yield result
            self._playback.finish(self._timeline.frames + self._timeline.repeats)
            player.finish(min(job.end, self._timeline.length))

    def summary(self) -> Summary:
        checks: list[SpanCheck | FetchCheck] = [*self._checks, *self._fetch_checks]
        return Summary(
            self._job.bag,
            topics=self.topics,
            timeline=self._timeline,
            skipped=self._player.skipped,
            dropped=self._playback.dropped[self.topics.image],
            damage=tuple(self._bag.damage),
            answers=tuple(answer for _, answer in sorted(self._answers.items())),
            verdicts=tuple(check.verdict(self._timeline, self._bag.has_lost_data) for check in checks),
        )

    def _expect(self, expect: Expectations) -> None:
        line, read = 0, functools.partial(self._job.understand, self._model)
        try:
            for span in expect.spans:
                line = span.line
                for text, wanted in [(t, True) for t in span.see] + [(t, False) for t in span.not_see]:
                    self._checks.append(
                        SpanCheck(span, text, wanted, read, self._model.categories, self._timeline.length)
                    )
            for fetch in expect.fetch:
                line = fetch.line
                self._fetch_checks.append(check := FetchCheck(fetch, read, self._job.settings.fetch.frames))
                request = FetchRequest(fetch.query, fetch.within, fetch.frame)
                self._plan(fetch.at, request, functools.partial(check.conclude, photograph=self._thumbnail))
        except InputError as error:
            raise InputError(f"{expect.source}, line {line}: {error}") from None

    def _plan(self, at: float, request: FetchRequest, on_end: OnEnd) -> None:
        """The recorder's clock stands for the node's."""
        self._player.plan(at, replace(request, stamp=self._bag.start + round(at * SECOND)), on_end)

    def _answer(self, number: int, goal: FetchGoal) -> None:
        self._answers[number] = Answer(goal.request, goal.ended_at, goal.outcome.result().as_json())

    def _count_unreadable(self, seconds: float) -> None:
        for check in self._checks:
            check.miss(seconds, "the frame is malformed")

    def _messages(self, output: ResultBag | None) -> Iterator[Message]:
        for message in self._playback:
            if output and isinstance(message, Transform):
                output.add_transform(message)
            elif isinstance(message, Frame):
                active = [check for check in self._checks if check.covers(message.arrived)]
                self._player.engine.ruled_out = frozenset().union(*(check.ruled_out for check in active))
                self._player.engine.sought = frozenset().union(*(check.sought for check in active))
                self._player.engine.needs_surfaces = any(check.needs_surface for check in active)
            yield message

    def _centres(self) -> Iterator[Result]:
        """Without objects and goals the frames are independent, and are spread over the cores."""

        pipeline = self._player.engine.pipeline

        def frames() -> Iterator[tuple[Frame, View, bool]]:
            for message in self._player.timed(self._playback):
                if not isinstance(message, Frame):
                    pipeline.add(message)
                    continue
                try:
                    repeated = pipeline.stream.is_repeat(message)
                    yield message, pipeline.stream.skip(message, pipeline.settings), repeated
                except InputError as error:
                    self._playback.drop_frame(message, error)

        def classify(job: tuple[Frame, View, bool]) -> tuple[Frame, Result | InputError]:
            try:
                return job[0], pipeline.centre_only(*job)
            except InputError as error:
                return job[0], error

        for frame, result in parallel_map(classify, frames()):
            if isinstance(result, InputError):
                self._playback.drop_frame(frame, result)
            else:
                yield result

    def _thumbnail(self, result: Result) -> bytes:
        if not self._job.draw or self._thumbnails >= _MAX_THUMBNAILS:
            return b""
        self._thumbnails += 1
        picture = self._job.draw(result)
        scale = min(_THUMBNAIL_WIDTH / picture.shape[1], 1)
        size = (math.ceil(side * scale) for side in picture.shape[1::-1])
        return encode_jpeg(resize(picture, *size), _THUMBNAIL_QUALITY)


def replay(model: Model, job: Job, on_result: Callable[[Result], object] | None = None) -> Summary:
    """Run a whole job. A bag or an expectation that cannot be used raises `InputError`."""
    with Bag(job.bag) as bag:
        run = Replay(model, job, bag)
        for result in run.results():
            if on_result:
                on_result(result)
        return run.summary()
