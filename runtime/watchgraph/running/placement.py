"""Choosing between this process and a private Ray."""

import os
from collections.abc import Sequence

from watchgraph.core.errors import UsageError
from watchgraph.plan.jobs import Segment
from watchgraph.plan.stages import Plan

# Starting and stopping Ray, and loading the kernels in each worker, takes about a third of this.
_SECONDS_WORTH_RAY = 20.0
_SECONDS_PER_FRAME, _SECONDS_PER_PIXEL = 5e-4, 1.5e-9


def cores_here() -> int:
    # Ray itself ignores the affinity that a user or a container sets.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def choose_workers(missing: Sequence[Segment]) -> int:
    def estimate(segment: Segment) -> float:
        video = segment.video
        return (
            segment.seconds
            * video.rate
            * (_SECONDS_PER_FRAME + _SECONDS_PER_PIXEL * video.width * video.height)
        )

    return min(cores_here(), len(missing)) if sum(map(estimate, missing)) > _SECONDS_WORTH_RAY else 1


def check_resources_here(plan: Plan, workers: int | None) -> None:
    """A machine does not grow, so a request that it cannot meet would wait for ever."""
    for stage in plan.stages:
        for name, amount in stage.resources.items():
            if name == "GPU":
                from watchgraph.running.ray.start import gpus_here

                available = gpus_here()
            else:
                available = (workers or cores_here()) if name == "CPU" else 0
            if amount > available:
                askers = " and ".join(
                    f"'{step.name}'" for step in stage.steps if name in step.create().resources
                )
                raise UsageError(
                    f"{amount:g} {name} is needed for {askers}, and this machine offers {available}."
                    " Run on a cluster that has it, with --address."
                )
