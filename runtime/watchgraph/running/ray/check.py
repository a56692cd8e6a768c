"""Asking every machine of a cluster, before any work, whether it can do its part."""

import uuid
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.cloudpickle import dumps
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from watchgraph.core.errors import UsageError
from watchgraph.core.fingerprint import engine_digest
from watchgraph.core.recording import SourceFile
from watchgraph.plan.keys import code_digest
from watchgraph.plan.stages import Plan
from watchgraph.store.cache import Cache
from watchgraph.store.output import OutputFolder


def check_cluster(
    plans: Iterable[Plan], files: Iterable[SourceFile], output: OutputFolder, cache: Cache
) -> Cache:
    """Returns `cache` if every machine sees it, and otherwise one inside the output folder."""
    shared = Path(cache.root) if cache.is_local else output.scratch
    shared.mkdir(exist_ok=True)
    inputs = [file.path for file in files if not file.url]
    tokens = [folder / f"seen-{uuid.uuid4().hex}" for folder in (output.scratch, shared)]
    steps = [step for plan in plans for stage in plan.stages for step in stage.steps]
    # Storage is mounted by the folder, so one input of each stands for the rest.
    needed = {str(path): f"the input {path}" for path in {path.parent: path for path in inputs}.values()}
    needed |= {str(file): f"{file}, which '{step.name}' names" for step in steps for file in step.files}
    needed[str(tokens[0])] = f"the output folder {output.path}"
    types = dumps([(step.type, code_digest(step.type)) for step in steps if not step.type.given])
    ours = version("watchgraph"), engine_digest()
    machines = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    try:
        for token in tokens:
            token.touch()
        answers = ray.get([_ask(machine, ours, types, [*needed, str(tokens[1])]) for machine in machines])
    finally:
        for token in tokens:
            token.unlink(missing_ok=True)
    for machine, (fault, unseen) in zip(machines, answers, strict=True):
        if hidden := [needed[path] for path in unseen if path in needed]:
            fault = fault or f"cannot see {hidden[0]}. Put it on storage that all machines mount at one path."
        if fault:
            raise UsageError(f"the Ray worker on {machine['NodeManagerAddress']} {fault}")
    return Cache(str(output.private / "cache"), cache.seal) if any(unseen for _, unseen in answers) else cache


def _ask(machine: dict[str, Any], ours: tuple[str, str], types: bytes, paths: Sequence[str]) -> Any:
    # Nested, so that it travels by value: the worker may have another watchgraph, or none.
    def look() -> tuple[str | None, list[str]]:
        import os
        import pickle
        from importlib.metadata import version

        unseen = [path for path in paths if not os.access(path, os.R_OK)]
        try:
            from watchgraph.core.fingerprint import engine_digest
            from watchgraph.plan.keys import code_digest

            theirs = version("watchgraph"), engine_digest()
        except ImportError:
            return f"has no watchgraph. Install {ours[0]} there.", unseen
        if theirs != ours:
            return (
                f"has another watchgraph ({theirs[0]}) than this one ({ours[0]}). Install the same.",
                unseen,
            )
        for kind, code in pickle.loads(types):
            try:
                if code_digest(kind) != code:
                    return f"has another version of the node type '{kind.use}'. Install the same.", unseen
            except Exception as error:
                return f"cannot load a node: {error}", unseen
        return None, unseen

    there = NodeAffinitySchedulingStrategy(machine["NodeID"], soft=False)
    return ray.remote(look).options(num_cpus=0, scheduling_strategy=there).remote()
