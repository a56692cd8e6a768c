"""Choosing between this process, a private Ray and a cluster."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from watchgraph.core.errors import UsageError
from watchgraph.plan.jobs import Segment
from watchgraph.plan.stages import Plan
from watchgraph.running.ray.start import gpus_here, has_ray, is_job_server

# Starting and stopping Ray, and loading the kernels in each worker, takes about a third of this.
_SECONDS_WORTH_RAY = 20.0
_SECONDS_PER_FRAME, _SECONDS_PER_PIXEL = 5e-4, 1.5e-9


def cluster_to_join(address: str | None, workers: int | None) -> str | None:
    """`ray job submit` gives the address in RAY_ADDRESS, where a shell may also hold that of a job server."""
    if sys.modules.get("ray") and sys.modules["ray"].is_initialized() and (address or workers != 1):
        return "auto"
    inherited = os.environ.get("RAY_ADDRESS", "") if workers is None else ""
    return address or (None if inherited in ("", "local") or is_job_server(inherited) else inherited)


def cores_here() -> int:
    """Within the affinity and the CPU quota that a user or a container has set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores, of this process's control groups and of those above them."""
    groups, top = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = Path(path.lstrip("/"))
        for folder in (top / controllers / above for above in (group, *group.parents)):
            with suppress(OSError, ValueError):  # No limit is `max` or -1.
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if quota > 0:
                    yield quota / period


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
                available = gpus_here() if has_ray() else amount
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
