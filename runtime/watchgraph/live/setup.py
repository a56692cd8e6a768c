"""What all cameras of a live run share. On Ray it travels to each actor."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from watchgraph.core.filters import folded
from watchgraph.core.site import Site
from watchgraph.live.limits import Limits
from watchgraph.live.plan import LivePlan
from watchgraph.live.receivers import Receiver
from watchgraph.store.seal import Seal


@dataclass(frozen=True)
class Setup:
    output: Path
    site: Site
    plans: dict[str, LivePlan]
    """By the camera's folded name, and under "" for any other."""
    receivers: Sequence[Receiver]
    limits: Limits
    created: float
    """When the results folder was made, by `time.time`."""
    seal: Seal

    def plan_for(self, camera: str) -> LivePlan:
        return self.plans.get(folded(camera)) or self.plans[""]
