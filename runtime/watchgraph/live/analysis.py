"""One runner over a camera's unbroken footage, for as long as that lasts."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, cast

from watchgraph.core.events import Event, EventChanges
from watchgraph.core.node import Context, Source
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Recording, SourceFile, Span, Stamp
from watchgraph.graph.model import Link
from watchgraph.live.alerts import Alerts
from watchgraph.live.baseline import LiveBaseline, values_without_frames
from watchgraph.live.feed import Feed, Part
from watchgraph.live.files import CameraFolders
from watchgraph.live.journal import STAMPS, Journal
from watchgraph.live.limits import Limits
from watchgraph.live.plan import EventNode, LivePlan
from watchgraph.media.reader import Reader
from watchgraph.running.runner import Inputs, Runner, loaded_node
from watchgraph.store.seal import Seal

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 2.0, 600.0
"""Seconds of footage between updates of the baseline."""
_MOST_EVENTS = 2000
"""An event node remembers its events for `finish`, so after this many it is started anew."""
_EARLIER_FILES = 3
_WRITE_EVERY = 1.0


def _next_update(time: float) -> float:
    """The baseline is updated once the camera has seen a quarter more. Its `time` is all that it has seen."""
    return time + min(max(time / 4, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)


class Surroundings(Protocol):
    """What an analysis needs of its camera."""

    plan: LivePlan
    seal: Seal
    limits: Limits
    folders: CameraFolders
    feed: Feed
    baseline: LiveBaseline
    alerts: Alerts

    def learn(self, job: Callable[..., Any], *arguments: Any) -> Future[None]:
        """Do it in another thread, after the jobs before it."""

    def settle(self, journal: Path) -> None:
        """Make a file's results, in another thread."""

    def saw(self, at: Stamp) -> None: ...


class Analysis:
    """`take` each part in turn, and then `close`, also after an error."""

    def __init__(self, camera: Surroundings, first: Part) -> None:
        self._camera, self._plan = camera, camera.plan
        self._context = Context(first.video, camera.folders.output, Reader(first.video))
        self._first_name = first.file.name
        self._runner: Runner | None = None
        self._journals: deque[Journal] = deque()
        self._earlier: deque[SourceFile] = deque(maxlen=_EARLIER_FILES)
        collected = {node.events for node in self._plan.event_nodes}
        recorded = [link for link in self._plan.recorded if link not in collected]
        self._streams = [link for link in recorded if not self._plan.graph.port(link).per_video]
        self._finished = [link for link in recorded if link not in self._streams]
        self._event_nodes = {node.changes: node for node in self._plan.event_nodes}
        self._queues: dict[Link, deque[Any]] = {
            link: deque() for link in (*self._streams, *self._event_nodes)
        }
        self._open: dict[tuple[EventNode, int], tuple[Event, str | None]] = {}
        """Each with its alert's id, if it is one."""
        self._recent: deque[Event] = deque(maxlen=64)
        self._thresholds: dict[Link, float] = {}
        self._values: dict[Link, Any] = {}
        self._newest: tuple[Stamp, Frame] | None = None
        self._update_at = _next_update(first.file.begin)
        self._ended: Counter[EventNode] = Counter()
        self._written, self._has_news = 0.0, False

    def take(self, part: Part) -> None:
        plan, journal = self._plan, Journal(self._camera.folders.journals, part, self._camera.seal)
        journal.page.facts = {"earlier": tuple(self._earlier), "first_name": self._first_name}
        try:
            self._turn_to(part.video)
        finally:
            self._journals.append(journal)
        self._earlier.append(part.file)
        runner, self._has_news = self._runner or self._start(part.video), False
        journal.page.facts["thresholds"] = self._thresholds
        source = cast(Source, loaded_node(plan.graph.steps[plan.graph.source]))
        source.attach(Context(part.video, reader=part.reader), plan.graph.source)
        source.start()
        link = Link(plan.graph.source, "frame")
        for at, frame in source.frames(Span()):
            self._newest = at, frame
            journal.frames += 1
            journal.page.streams[STAMPS].append(at[:3])
            runner.push([at], {link: [frame]})
            self._collect()
            self._keep_up(runner, at)
            self._camera.saw(at)
            if self._camera.feed.is_cut_short:
                return
        journal.page.facts["is_whole"] = True

    def close(self, error: str = "") -> None:
        """Open events end with the last frame."""
        if not self._journals:
            return
        try:
            if self._runner and not error:
                self._keep(self._runner.close())
        finally:
            self._collect()
            newest = self._journals[-1]
            newest.page.facts["error"] = error
            for node, key in list(self._open):
                self._end(node, key, newest)
            self._write(everything=True)

    def _start(self, video: Recording) -> Runner:
        plan, camera = self._plan, self._camera
        camera.learn(camera.baseline.calibrate, video).result()
        self._values = camera.baseline.values
        steps = [plan.graph.steps[node.events.node] for node in plan.event_nodes]
        empty = values_without_frames(plan.graph, steps, Context(video), self._values)
        self._thresholds = {
            n.events: empty[n.events].threshold for n in plan.event_nodes if empty[n.events] is not None
        }
        self._runner = Runner(plan.stream, self._context, self._values)
        for link, queue in self._queues.items():
            self._runner.listen(link, queue)
        return self._runner

    def _turn_to(self, video: Recording) -> None:
        """The nodes that sum a file up for later ones are finished with it, and begin anew."""
        before, self._context.video, self._context.reader = replace(self._context), video, Reader(video)
        if self._runner:
            names = {link.node for link in self._finished}
            for name in names:
                self._runner.nodes[name].node.attach(before, name, self._plan.stream.wanted[name])
            self._renew(self._runner, names)

    def _renew(self, runner: Runner, names: Iterable[str]) -> None:
        finished: dict[Link, Any] = {}
        for name in names:
            finished |= runner.renew(name, self._values)
        self._keep(finished)

    def _keep(self, finished: dict[Link, Any]) -> None:
        for link in self._finished:
            if link in finished:
                self._journals[-1].page.values[link].append(finished[link])
        learning = {step.name for step in self._plan.learning}
        if seen := {link: value for link, value in finished.items() if link.node in learning}:
            self._camera.learn(self._camera.baseline.learn, self._context.video, seen)

    def _keep_up(self, runner: Runner, at: Stamp) -> None:
        camera, plan = self._camera, self._plan
        if at.time >= self._update_at and plan.learning:
            self._update_at = _next_update(at.time)
            self._renew(runner, [step.name for step in plan.learning])
            wait([camera.learn(camera.baseline.update, self._context.video)], camera.limits.baseline_wait)
        is_busy = any(node.alerts for node, _ in self._open)
        if not is_busy and camera.baseline.values is not self._values:
            self._values = camera.baseline.values
            self._recalibrate(runner)
        for node, count in self._ended.items():
            if count >= _MOST_EVENTS and all(other != node for other, _ in self._open):
                self._ended[node] = 0
                self._renew(runner, [node.events.node])
        camera.feed.advise(has_news=self._has_news, is_busy=is_busy)
        if time.monotonic() - self._written > _WRITE_EVERY:
            self._write()

    def _recalibrate(self, runner: Runner) -> None:
        for name, running in runner.nodes.items():
            if given := Inputs.of_video(running.step, running.ports.start, self._values):
                if callable(method := getattr(running.node, "recalibrate", None)):
                    runner.call(running, partial(method, **given))
                else:
                    self._renew(runner, [name])

    def _collect(self) -> None:
        """Give each answer to the file that its frame is in. A node with a delay may be a file behind."""
        for link, queue in self._queues.items():
            for journal in self._journals:
                count = min(len(queue), journal.frames - journal.slots[link])
                journal.slots[link] += count
                answers = [queue.popleft() for _ in range(count)]
                if link in self._streams:
                    journal.page.streams[link] += answers
                if link in self._event_nodes:
                    for changes in filter(None, answers):
                        self._follow(self._event_nodes[link], changes, journal)

    def _follow(self, node: EventNode, changes: EventChanges, journal: Journal) -> None:
        for state, key, event in changes:
            if (node, key) in self._open:
                self._open[node, key] = event, self._open[node, key][1]
            else:
                self._open[node, key] = event, None
                if node.alerts and journal.part.is_news and not (node.joins and self._overlaps_alert(event)):
                    self._open[node, key] = (
                        event,
                        self._camera.alerts.start(event, self._newest, journal.part.video.width),
                    )
                    self._written = -math.inf
            if state == "end":
                self._end(node, key, journal)

    def _overlaps_alert(self, event: Event) -> bool:
        told = [*self._recent, *(other for other, alert in self._open.values() if alert)]
        return any(o.first.time <= event.last.time and event.first.time <= o.last.time for o in told)

    def _end(self, node: EventNode, key: int, journal: Journal) -> None:
        event, alert = self._open.pop((node, key))
        journal.page.ended[node.events].append(event)
        self._ended[node] += 1
        if alert:
            self._recent.append(event)
            journal.page.told.append(event.first.time)
            self._camera.alerts.end(alert, event)
            self._has_news, self._written = True, -math.inf

    def _write(self, *, everything: bool = False) -> None:
        self._written, newest = time.monotonic(), self._journals[-1]
        blind = self._context.blind.copy()
        self._context.blind.clear()
        under_way: dict[Link, list[Event]] = {}
        for (node, _), (event, _) in self._open.items():
            under_way.setdefault(node.events, []).append(event)
        told = [event.first.time for event, alert in self._open.values() if alert]
        for journal in self._journals:
            name, log = journal.part.file.name, journal.part.reader.log
            journal.page.blind += blind
            journal.page.told += told
            journal.page.facts |= {
                "under_way": under_way if journal is newest else {},
                "gaps": log.gaps.get(name, []),
                "passed_over": sum(count for *_, count in log.passed_over.get(name, ())),
            }
            if journal is newest and self._runner:
                for name, running in self._runner.nodes.items():
                    journal.page.seconds[name], running.log.seconds = running.log.seconds, 0.0
            journal.write()
        while self._journals and (everything or self._is_answered(self._journals[0])):
            self._camera.settle(self._journals.popleft().path)

    def _is_answered(self, journal: Journal) -> bool:
        is_over = journal is not self._journals[-1]
        return is_over and all(journal.slots[link] == journal.frames for link in self._queues)
