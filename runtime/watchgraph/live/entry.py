"""What is kept of each file of footage, so that the whole-run nodes can be run again as the results grow."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from watchgraph.core.account import VideoStatus
from watchgraph.core.recording import Recording
from watchgraph.graph.model import Graph, Link, Step
from watchgraph.live.files import replace_file
from watchgraph.store.seal import Seal, pack

Inlet = tuple[str, str, str]
"""A whole-run node, its port, and the label there. Unlike a link, it stays when nodes are added before it."""


@dataclass
class FileEntry:
    video: Recording
    status: VideoStatus
    values: dict[Inlet, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, seal: Seal) -> "FileEntry":
        return seal.open(path.read_bytes())

    def write(self, path: Path, seal: Seal) -> None:
        replace_file(path, seal.close(pack("the results of a file", self)), durable=True)


def inlets(steps: Iterable[Step]) -> dict[Inlet, Link]:
    return {
        (step.name, port, label if step.ports.inputs[port].many else ""): link
        for step in steps
        for port, links in step.inputs.items()
        for label, link in links.items()
    }


def whole_run_steps(graph: Graph, *, appending: bool) -> list[Step]:
    steps = (step for step in graph.steps.values() if step.memory.scope == "run")
    return [step for step in steps if step.type.load().appends_files == appending]
