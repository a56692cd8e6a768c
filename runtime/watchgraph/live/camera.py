"""One camera at work: its feed, its analysis, its alerts, and what it says of its own state."""

import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from watchgraph.core.errors import describe, write_error
from watchgraph.core.recording import Stamp
from watchgraph.core.times import clock_at
from watchgraph.live.alerts import Alerts, iso
from watchgraph.live.analysis import Analysis
from watchgraph.live.baseline import LiveBaseline
from watchgraph.live.feed import Feed
from watchgraph.live.files import folders_of, names_in, replace_file
from watchgraph.live.settle import settle
from watchgraph.live.setup import Setup
from watchgraph.running.runner import loaded_node

_CALM = 30.0
"""Seconds with no frame left out after which a camera no longer counts as overloaded."""
_STATE_EVERY = 2.0
_LOADING = threading.Lock()
"""Cameras load their nodes in turn, so that they share one copy of each model."""


class Camera:
    """Call `tick` about twice a second, from `start` until `join` has returned."""

    def __init__(self, name: str, feed: Feed, setup: Setup, say: Callable[[str], None]) -> None:
        self.name, self.feed, self.plan = name, feed, setup.plan_for(name)
        self.folders = folders = folders_of(setup.output, name)
        self.limits, self.seal, self._zone = setup.limits, setup.seal, setup.site.tzinfo
        self._say = lambda text: say(f"{self._now():%H:%M:%S} {name}: {text}")
        self._last_frame = folders.read_state().get("last_frame")
        self.alerts = Alerts(name, folders, setup.receivers, self._say, self._last_frame)
        self.baseline = LiveBaseline(self.plan, folders.private / "baseline", self.seal, self._say)
        # Two threads, so that no long clip holds up the baseline.
        self._settling, self._learning = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._state, self._since, self._fault = "connecting", self._now(), ""
        self._newest: Stamp | None = None
        self._frames = self._left_out = 0
        self._failure = self._trouble = ""
        self._seen = self._failed = self._written = self._overloaded = -_CALM
        self._is_loaded = False
        self._ticking = threading.Lock()
        for journal in names_in(folders.journals):
            self.settle(folders.journals / journal)

    def start(self) -> None:
        self._seen = time.monotonic()
        self._thread.start()

    def stop(self) -> None:
        self.feed.stop()

    def join(self) -> None:
        """Until the results of all that was analysed are made, and their alerts tried."""
        self._thread.join(self.limits.hang)
        self._learning.shutdown()
        self._settling.shutdown()
        with self._ticking:
            self._enter("stopped", "The live run has stopped.")
            self.alerts.close()
            self._write_state("The live run has stopped.")

    def learn(self, job: Callable[..., Any], *arguments: Any) -> Future[None]:
        return self._watched(self._learning.submit(job, *arguments))

    def settle(self, journal: Path) -> None:
        self._watched(self._settling.submit(self._settle, journal))

    def _watched(self, future: Future[None]) -> Future[None]:
        def complain(done: Future[None]) -> None:
            if error := done.exception():
                self._fail(error)

        future.add_done_callback(complain)
        return future

    def _settle(self, journal: Path) -> None:
        status, untold = settle(self.plan, self.folders, journal, self.seal)
        for event in untold:
            self.alerts.end(self.alerts.start(event, None, 0), event)
        if status and status.error and status.error != self._failure:
            self._say(f"{status.name}: {status.error}")

    def saw(self, at: Stamp) -> None:
        self._newest, self._seen = at, time.monotonic()
        self._frames += 1

    def tick(self) -> None:
        with self._ticking:
            if self._state == "stopped":
                return
            if self.feed.trouble != self._trouble and (trouble := self.feed.trouble):
                self._say(f"{self.feed.source}: {trouble}. Trying again.")
            self._trouble, before = self.feed.trouble, self._state
            state, detail = self._judge()
            self._enter(state, detail)
            if state != before or time.monotonic() - self._written > _STATE_EVERY:
                self._write_state(detail)

    def _watch(self) -> None:
        # Before connecting, so that no frames wait for a model to load. The analysis reports any failure.
        with _LOADING, suppress(Exception, SystemExit):
            for step in self.plan.stream.steps:
                loaded_node(step)
        self.feed.heard, self._is_loaded = time.monotonic(), True
        while True:
            try:
                self.feed.resume(self.folders, self._settling.submit(lambda: None))
                return self._analyse()
            except Exception as failure:
                self._fail(failure)
            if self.feed.stopping.wait(_CALM):
                return None

    def _analyse(self) -> None:
        analysis = None
        for part in self.feed.parts():
            error = ""
            if part:
                analysis = analysis or Analysis(self, part)
                try:
                    analysis.take(part)
                    continue
                except Exception as failure:
                    error = self._fail(failure)
                # The footage is still saved, and the nodes begin anew with the next file.
                self.feed.give_up(part)
            if analysis:
                try:
                    analysis.close(error)
                except Exception as failure:
                    self._fail(failure)
                analysis = None

    def _fail(self, error: BaseException) -> str:
        self._failure = describe(write_error(error) if isinstance(error, OSError) else error)
        self._failed = time.monotonic()
        return self._failure

    def _judge(self) -> tuple[str, str]:
        now, feed = time.monotonic(), self.feed
        if feed.dropped + feed.thinned > self._left_out:
            self._left_out, self._overloaded = feed.dropped + feed.thinned, now
        if self._is_loaded and now - feed.heard > feed.silent_after:
            return "silent", f"No footage comes from {feed.source}: {feed.trouble or 'it sends nothing'}."
        if self.baseline.trouble:
            return "failed", f"The baseline does not fit: {self.baseline.trouble}"
        # A node that fails again and again is one alert.
        if self._failure and self._seen < self._failed + _CALM:
            return "failed", f"The analysis failed: {self._failure}"
        if (
            feed.offered is not None
            and now - max(self._seen, feed.offered) > self.limits.hang
            and not feed.trouble
        ):
            return "failed", f"The analysis has not moved for {self.limits.hang:g} s, though footage comes."
        if feed.trouble or not self._frames:
            return "connecting", f"{feed.trouble.capitalize()}." if feed.trouble else "Waiting for footage."
        if now - self._overloaded < _CALM:
            return "overloaded", self._losses()
        return "watching", f"Watching {feed.source}."

    def _losses(self) -> str:
        return (
            f"The machine cannot keep up: so far it has left out {self.feed.thinned:,} frames by halving the"
            f" rate, and dropped {self.feed.dropped:,}."
        )

    def _enter(self, state: str, detail: str) -> None:
        if state == self._state:
            return
        before, self._state, self._since = self._state, state, self._now()
        if self._fault:
            is_mended = state not in ("stopped", "silent", "failed")
            reason = "The camera is watched again." if is_mended else detail
            self.alerts.end_fault(self._fault, reason, self._since)
            self._fault = ""
        if before == "overloaded":
            self._say(self._losses().replace("cannot", "could not", 1))
        if state in ("silent", "failed"):
            ago = timedelta(seconds=time.monotonic() - self.feed.heard if state == "silent" else 0)
            self._fault = self.alerts.start_fault(state, detail, self._since - ago)
        elif state in ("watching", "overloaded"):
            self._say(detail)

    def _write_state(self, detail: str) -> None:
        self._written, at = time.monotonic(), self._newest
        state = {
            "camera": self.name,
            "state": self._state,
            "detail": detail,
            "since": iso(self._since),
            "updated": iso(self._now()),
            "source": self.feed.source,
            "pid": os.getpid(),
            "last_frame": iso(clock_at(at.file, at.time)) if at else self._last_frame,
            "delay_s": round(self.feed.delay, 2),
            "frames": self._frames,
            "frames_thinned": self.feed.thinned,
            "frames_dropped": self.feed.dropped,
            "alerts_waiting": self.alerts.waiting,
            "events": self.alerts.recent,
        }
        with suppress(OSError):
            replace_file(self.folders.state, json.dumps(state, indent=1).encode())

    def _now(self) -> datetime:
        return datetime.now(UTC).astimezone(self._zone)
