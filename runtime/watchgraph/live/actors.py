"""Hosts as Ray actors, which Ray spreads over the machines and makes anew when one is lost."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

import ray
from ray.exceptions import RayError

from watchgraph.core.startup import claim_process
from watchgraph.live.alerts import Alerts
from watchgraph.live.files import CameraFolders, folders_of
from watchgraph.live.host import Host
from watchgraph.live.setup import Setup
from watchgraph.live.sources import Folder, Stream
from watchgraph.running.local import one_core

_CPUS = 0.25
"""Less than a host needs, so that the machines that are left can take on those of a lost one."""
_AWAY = 90.0
"""Seconds without an answer from a host after which that is an alert."""


class _OneCoreHost(Host):
    def __init__(self, setup: Setup, sources: Sequence[Stream | Folder]) -> None:
        claim_process()
        self._held = ExitStack()
        self._held.enter_context(one_core())
        super().__init__(setup, sources)


class RemoteHost:
    """Stands in for a `Host` that runs in an actor, and raises an alert if that stays away."""

    def __init__(self, setup: Setup, sources: Sequence[Stream | Folder]) -> None:
        self._setup, self._names = setup, ", ".join(source.name for source in sources)
        needs = {name: n for plan in setup.plans.values() for name, n in plan.stream.resources.items()}
        actor_class: Any = ray.remote(_OneCoreHost)
        self._actor = actor_class.options(
            num_cpus=needs.pop("CPU", _CPUS),
            num_gpus=needs.pop("GPU", 0),
            resources=needs,
            max_restarts=-1,
            scheduling_strategy="SPREAD",
        ).remote(setup, sources)
        self._asked, self._heard = self._actor.news.remote(), time.monotonic()
        self._lines: list[str] = []
        self._is_lost, self._fault = False, ""
        folders = CameraFolders(setup.output, f".host-{folders_of(setup.output, sources[0].name).name}")
        self._alerts = Alerts(self._names, folders, setup.receivers, self._say)

    def news(self) -> list[str]:
        now = datetime.now(UTC).astimezone(self._setup.site.tzinfo)
        if ray.wait([self._asked], timeout=0)[0]:
            try:
                self._lines += ray.get(self._asked)
                self._heard, self._is_lost = time.monotonic(), False
            except RayError:
                if not self._is_lost:
                    self._say("their process or machine was lost. Ray starts them again.")
                self._is_lost = True
            self._asked = self._actor.news.remote()
        is_away = time.monotonic() - self._heard > _AWAY
        if is_away and not self._fault:
            self._fault = self._alerts.start_fault("failed", "No machine of the cluster runs them.", now)
        elif self._fault and not is_away:
            self._alerts.end_fault(self._fault, "They run again.", now)
            self._fault = ""
        lines, self._lines = self._lines, []
        return lines

    def stop(self) -> list[str]:
        is_there = time.monotonic() - self._heard < _AWAY
        try:
            asked = [self._asked, self._actor.stop.remote()]
            for lines in ray.get(asked, timeout=2 * self._setup.limits.hang if is_there else 1):
                self._lines += lines
        except RayError:
            self._say("they did not stop in order. The next start finishes their results.")
        ray.kill(self._actor)
        self._alerts.close()
        return self._lines

    def _say(self, text: str) -> None:
        self._lines.append(f"{self._names}: {text}")
