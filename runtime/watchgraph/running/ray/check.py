"""Asking each machine of a cluster whether it can do its part, before it gets any work."""

import os
import uuid
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

import ray
from ray.cloudpickle import dumps
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from watchgraph.core.errors import UsageError, describe
from watchgraph.core.fingerprint import engine_digest
from watchgraph.core.places import request, url_of
from watchgraph.core.recording import SourceFile
from watchgraph.plan.keys import code_digest
from watchgraph.plan.stages import Plan
from watchgraph.running.ray.start import uninterrupted
from watchgraph.store.cache import Cache, UnsharedCacheError

_ATTEMPTS = 3


class Admission:
    """`cache_name` is what a message calls the place of the cache."""

    def __init__(
        self, plans: Iterable[Plan], files: Iterable[SourceFile], cache: Cache, cache_name: str
    ) -> None:
        self.admitted: frozenset[str] = frozenset()
        steps = [step for plan in plans for stage in plan.stages for step in stage.steps]
        # Storage is mounted by the folder, and rights go by the bucket, so one input stands for the rest.
        inputs = {file.path.parts[1] if file.url else file.path.parent: file.address for file in files}
        self._needed = {address: f"the input {address}" for address in inputs.values()}
        for step in steps:
            named = (url_of(file) or str(file) for file in step.files)
            self._needed |= {file: f"{file}, which '{step.name}' names" for file in named}
        self._types = dumps([(step.type, code_digest(step.type)) for step in steps if not step.type.given])
        self._cache, self._cache_name = cache, cache_name
        self._unanswered: list[str] = []

    def check_newcomers(self) -> None:
        with uninterrupted():
            machines = [
                node
                for node in ray.nodes()
                if node["Alive"] and node["Resources"].get("CPU") and node["NodeID"] not in self.admitted
            ]
        if not machines:
            return
        # A name that nobody has looked up yet, since NFS remembers a failed look-up.
        name = f"seen-{uuid.uuid4().hex}"
        self._cache.ask("pipe_file", name, b"")
        try:
            token = f"{self._cache.root}/{name}"
            with uninterrupted():
                for machine, answer in [(machine, self._ask(machine, token)) for machine in machines]:
                    self._judge(machine, answer, token)
        finally:
            self._cache.remove(name)

    def _judge(self, machine: dict[str, Any], answer: Any, token: str) -> None:
        worker = f"the Ray worker on {machine['NodeManagerAddress']}"
        try:
            fault, unseen = ray.get(answer)
        except RayError as error:
            # It may have died just now. If Ray goes on listing it, it is asked again.
            self._unanswered.append(machine["NodeID"])
            if self._unanswered.count(machine["NodeID"]) < _ATTEMPTS:
                return
            fault = f"cannot work: {describe(error.cause if isinstance(error, RayTaskError) else error):.300}"
        if fault:
            raise UsageError(f"{worker} {fault}")
        # A file that this machine cannot read either is a gap, and no fault of the worker's.
        for place in sorted(unseen.keys() - {token} - unreachable(list(unseen)).keys()):
            raise UsageError(f"{worker} {_cannot_see(self._needed[place], place, unseen[place])}")
        if token in unseen:
            raise UnsharedCacheError(f"{worker} {_cannot_see(self._cache_name, token, unseen[token])}")
        self.admitted |= {machine["NodeID"]}

    def _ask(self, machine: dict[str, Any], token: str) -> Any:
        ours, types, places = (version("watchgraph"), engine_digest()), self._types, list(self._needed)

        # Nested, so that it travels by value: the worker may have another watchgraph, or none.
        def look() -> tuple[str, dict[str, str]]:
            import pickle
            from importlib.metadata import version

            try:
                from watchgraph.core.fingerprint import engine_digest
                from watchgraph.plan.keys import code_digest

                theirs = version("watchgraph"), engine_digest()
            except ImportError:
                return f"has no watchgraph. Install {ours[0]} there.", {}
            if theirs != ours:
                return (
                    f"has another watchgraph ({theirs[0]}) than this one ({ours[0]}). Install the same.",
                    {},
                )
            for kind, code in pickle.loads(types):
                try:
                    if code_digest(kind) != code:
                        return f"has another version of the node type '{kind.use}'. Install the same.", {}
                except Exception as error:
                    return f"cannot load a node: {error}", {}
            from watchgraph.running.ray.check import unreachable

            return "", unreachable(places) | unreachable([token], to_write=True)

        there = NodeAffinitySchedulingStrategy(machine["NodeID"], soft=False)
        return ray.remote(look).options(num_cpus=0, max_retries=0, scheduling_strategy=there).remote()


def unreachable(places: Sequence[str], *, to_write: bool = False) -> dict[str, str]:
    """Each that this machine cannot use, with the cause."""
    causes = {}
    for place in places:
        try:
            request("info", place)
            if to_write:
                request("pipe_file", place, b"")
            elif not url_of(place) and not os.access(place, os.R_OK):
                causes[place] = "Permission denied"
        except OSError as error:
            causes[place] = str(error.strerror)
    return causes


def _cannot_see(what: str, place: str, cause: str) -> str:
    remedy = (
        "Give every machine the keys and the endpoint of the bucket."
        if url_of(place)
        else "Put it in a bucket, or on storage that all machines mount at one path."
    )
    return f"cannot see {what}: {cause.rstrip('.')}. {remedy}"
