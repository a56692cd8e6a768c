"""What a Ray worker runs. Results go to the cache; only a status travels back."""

import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from watchgraph.errors import WatchgraphError, write_error
from watchgraph.execution.jobs import Job, Segment
from watchgraph.execution.local import one_core
from watchgraph.execution.outcome import Outcome, finished_outcome
from watchgraph.execution.pulse import TICKS, shared_pulse
from watchgraph.execution.work import Work

_FOR_GOOD = ExitStack()


@cache
def _keep_to_one_core() -> None:
    # A one-CPU task still sees every core.
    _FOR_GOOD.enter_context(one_core())


def do(work: Work, piece: Segment | Job, pulse_file: Path) -> Outcome | WatchgraphError | None:
    """Errors come back as values: raised, Ray would wrap them in its own tracebacks."""
    _keep_to_one_core()
    try:
        with shared_pulse(pulse_file) as pulse:
            if isinstance(piece, Segment):
                work.segment(piece, pulse)
                return None

            def ready(segment: Segment) -> None:
                while not work.cache.has(segment.key):
                    pulse[TICKS] += 1
                    time.sleep(0.05)

            if len(piece.segments) == 1:
                work.segment(piece.segments[0], pulse)
            work.video(piece, pulse, ready)
            return finished_outcome(work, piece)
    except WatchgraphError as error:
        return error
    except OSError as error:
        return write_error(error)
