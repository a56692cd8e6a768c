"""What a Ray worker runs. Results go to the cache; only a status travels back."""

import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from watchgraph.core.errors import WatchgraphError, write_error
from watchgraph.core.startup import claim_process
from watchgraph.plan.jobs import Piece, Segment
from watchgraph.running.local import one_core
from watchgraph.running.outcome import Outcome, finished_outcome
from watchgraph.running.pulse import TICKS, shared_pulse
from watchgraph.running.ray.schedule import Batch
from watchgraph.running.work import Work

_FOR_GOOD = ExitStack()


@cache
def _set_worker_up() -> None:
    claim_process()
    # A one-CPU task still sees every core.
    _FOR_GOOD.enter_context(one_core())


def do(work: Work, order: Segment | Batch, pulse_file: Path) -> Outcome | WatchgraphError | None:
    """Errors come back as values: raised, Ray would wrap them in its own tracebacks."""
    _set_worker_up()
    try:
        with shared_pulse(pulse_file) as pulse:
            if isinstance(order, Segment):
                work.segment(order, pulse)
                return None

            def ready(piece: Piece) -> None:
                while not work.cache.has(piece.key):
                    pulse[TICKS] += 1
                    time.sleep(0.05)

            for piece in order.pieces:
                if isinstance(piece, Segment):
                    work.segment(piece, pulse)
                else:
                    work.later(order.job, piece, pulse, ready)
            for piece in order.follows:
                ready(piece)
            return finished_outcome(work, order.job) if order.is_last else None
    except WatchgraphError as error:
        return error
    except OSError as error:
        return write_error(error)
