"""What a Ray worker runs. It writes its results to the cache, and only their manifests travel back."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from watchgraph.core.errors import WatchgraphError, write_error
from watchgraph.core.recording import SourceFile
from watchgraph.core.startup import claim_process
from watchgraph.media.blocks import Sharing, shared
from watchgraph.plan.jobs import Piece
from watchgraph.running.local import one_core
from watchgraph.running.pulse import Pulse, Reading, waiting
from watchgraph.running.ray.heartbeat import beating, stoppable
from watchgraph.running.schedule import Entries, Order
from watchgraph.running.work import Work, cached_scan
from watchgraph.store.cache import CacheEntry

_FOR_GOOD = ExitStack()


class NotNowError(WatchgraphError):
    """Work that it awaited has failed, or the machine is new. The driver hands the task out again."""


class Setting(NamedTuple):
    """What every task is told of the run."""

    monitor: Any
    sharing: Sharing
    admitted: frozenset[str] | None
    """The machines that have been checked. On a private Ray none needs to be."""

    def admits_this_machine(self) -> bool:
        return self.admitted is None or ray.get_runtime_context().get_node_id() in self.admitted


class _Awaiting(Entries):
    """Entries, some of which other tasks are still making. Ray lends the core out while it waits."""

    def __init__(self, held: Entries, coming: dict[Piece, Any], pulse: Pulse) -> None:
        super().__init__({piece: entries for piece, entries in held.items() if piece not in coming})
        self._coming, self._pulse = coming, pulse

    def __missing__(self, piece: Piece) -> list[CacheEntry]:
        with waiting(self._pulse), suppress(RayError):
            if isinstance(entries := ray.get(self._coming[piece]), dict):
                self.update(entries)
                return entries[piece]
        raise NotNowError


@cache
def _set_worker_up() -> None:
    claim_process()
    # A one-CPU task still sees every core.
    _FOR_GOOD.enter_context(one_core())


def scan(setting: Setting, work: Work, file: SourceFile) -> None:
    """The segments of a long file start together, and one reading of it is enough. They report any error."""
    if setting.admits_this_machine():
        with suppress(WatchgraphError, OSError), shared(setting.sharing):
            cached_scan(work.cache, file)
            work.cache.flush()


def do(
    setting: Setting,
    work: Work,
    order: Order,
    pieces: Sequence[Piece],
    coming: dict[Piece, Any],
    watch: tuple[int, Reading | None],
    _scanned: None,
) -> Entries | WatchgraphError:
    """Errors come back as values: raised, Ray would wrap them in its own tracebacks."""
    with stoppable(setting.monitor, watch[0]):
        if not setting.admits_this_machine():
            return NotNowError()
        _set_worker_up()
        try:
            with beating(setting.monitor, *watch) as pulse, shared(setting.sharing):
                order = replace(order, held=_Awaiting(order.held, coming, pulse))
                entries = order.carry_out(work, pieces, pulse)
                with waiting(pulse):
                    work.cache.flush()
                return entries
        except WatchgraphError as error:
            return error
        except OSError as error:
            return write_error(error)


def follow(*args: Any) -> Entries | WatchgraphError:
    """Ray queues each function's tasks apart, so this one starts beside those that it waits for."""
    return do(*args)
