"""A live run: hosts for the cameras, and the upkeep of the results folder."""

import math
import os
import shlex
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

from watchgraph.catalog.site_file import SiteLike, load_site
from watchgraph.core.errors import UsageError, describe, write_error
from watchgraph.core.filters import folded, parse_rule
from watchgraph.core.site import Site
from watchgraph.graph.build import GraphLike
from watchgraph.live.host import Host
from watchgraph.live.keep import prune, saved_bytes
from watchgraph.live.limits import Limits, default_keep, parse_size
from watchgraph.live.plan import for_stream, make_live_plan
from watchgraph.live.publish import LiveFolder
from watchgraph.live.receivers import Receiver, receiver_at
from watchgraph.live.secret import live_seal
from watchgraph.live.setup import Setup
from watchgraph.live.sources import Folder, Stream, find_sources
from watchgraph.media.address import Address, is_address
from watchgraph.running.cameras import CameraPlans, override_words
from watchgraph.running.local import one_core

SOURCES_A_HOST = 4
_FILES_A_CAMERA = 8
"""At least so many files of each camera fit into `--keep`, since the newest cannot be removed."""
_SHARE_OF_A_CORE = 0.05
"""That each job of upkeep may take: as the results grow it is done less often, up to the longest rest."""
_SHORTEST_REST, _LONGEST_REST = 0.5, 45.0


class _Host(Protocol):
    def news(self) -> list[str]: ...

    def stop(self) -> list[str]: ...


def watch(
    graph: GraphLike,
    sources: Sequence[str | PathLike[str]] = (),
    output: str | PathLike[str] = "watchgraph-live",
    *,
    stop: threading.Event,
    site: SiteLike = None,
    notify: Sequence[str] = (),
    keep: str | None = None,
    set: Mapping[str, Any] | None = None,
    workers: int | None = None,
    address: str | None = None,
    limits: Limits = Limits(),  # noqa: B008
    say: Callable[[str], None] = print,
) -> None:
    """Do what `watchgraph live` does, until `stop` is set. A wrong argument raises at once."""
    if workers is not None and workers < 1:
        raise UsageError("--workers must be 1 or more")
    if is_address(os.fspath(output).replace(":/", "://", 1)):
        raise UsageError("a live run writes to a folder on a disk, not to an address.")
    folder, site = Path(output).expanduser().resolve(), load_site(site)
    found = find_sources([os.fspath(source) for source in sources], site, folder)
    receivers, most = _receivers(notify, site), parse_size(keep) if keep else None
    streams = [source.name for source in found if isinstance(source, Stream)]
    made = CameraPlans(graph, site, set or {})
    # A folder's cameras are not known yet, and a rule may be the only thing that names one.
    ruled = [name for words in site.rules.values() for name in parse_rule(words, site).cameras]
    notes = made.check(streams if len(streams) == len(found) else [*streams, *ruled, ""])
    plans = {folded(name): made.of(name) for name in ("", *ruled, *streams, *site.cameras)}
    live_plans = {name: make_live_plan(plan.graph) for name, plan in plans.items()}
    live_plans |= {name: make_live_plan(for_stream(plans[name].graph)) for name in map(folded, streams)}
    command, seal = _command(graph, found, folder, site, keep, set), live_seal()
    results = LiveFolder(folder, site, plans, streams, command, seal, say)
    with ExitStack() as stack:
        stack.enter_context(results.claimed())
        stack.enter_context(one_core())
        most = most or default_keep(folder, saved_bytes(folder))
        limits = replace(limits, file_bytes=most / _FILES_A_CAMERA / max(1, len(streams)))
        setup = Setup(folder, site, live_plans, receivers, limits, results.created, seal)
        hosts = _hosts(setup, found, workers, address, stack)
        kept = f" The newest {most / 1e9:,.4g} GB of footage are kept." * bool(streams)
        say(f"The results grow in {folder}.{kept}" + " No --notify is given." * (not receivers))
        for note in notes:
            say(note)
        jobs = (lambda: results.update(limits.most_files), lambda: prune(folder, most))
        try:
            _serve(hosts, jobs, stop, say)
        finally:
            with ThreadPoolExecutor(len(hosts)) as stopping:
                for line in chain.from_iterable(stopping.map(lambda host: host.stop(), hosts)):
                    say(line)
        results.publish(is_last=True)
        prune(folder, most)


def _receivers(typed: Sequence[str], site: Site) -> list[Receiver]:
    try:
        receivers = [receiver_at(Address(text)) for text in site.notify]
    except UsageError as error:
        raise site.error(str(error), "notify") from None
    receivers += [receiver_at(Address(text)) for text in typed]
    return list({receiver.address.reveal(): receiver for receiver in receivers}.values())


def _hosts(
    setup: Setup, sources: list[Stream | Folder], workers: int | None, address: str | None, stack: ExitStack
) -> list[_Host]:
    count = math.ceil(len(sources) / SOURCES_A_HOST)
    count = min(len(sources), workers or (count if address else min(count, os.cpu_count() or 1)))
    if count == 1 and not address:
        return [Host(setup, sources)]
    from watchgraph.running.ray.start import joined_ray, private_ray

    stack.enter_context(joined_ray(address) if address else private_ray(count))
    from watchgraph.live.actors import RemoteHost

    return [RemoteHost(setup, sources[first::count]) for first in range(count)]


def _serve(
    hosts: list[_Host], jobs: Sequence[Callable[[], None]], stop: threading.Event, say: Callable[[str], None]
) -> None:
    """Pass on what the hosts have to say, while each job of upkeep is repeated in a thread of its own."""
    with ThreadPoolExecutor(len(jobs)) as upkeep:
        try:
            for job in jobs:
                upkeep.submit(_repeat, job, stop, say)
            while not stop.wait(0.1):
                for line in chain.from_iterable(host.news() for host in hosts):
                    say(line)
        finally:
            stop.set()


def _repeat(job: Callable[[], None], stop: threading.Event, say: Callable[[str], None]) -> None:
    spent, complaint = 0.0, ""
    while not stop.wait(min(max(spent / _SHARE_OF_A_CORE, _SHORTEST_REST), _LONGEST_REST)):
        began, before, complaint = time.thread_time(), complaint, ""
        try:
            job()
        except Exception as error:
            complaint = describe(write_error(error) if isinstance(error, OSError) else error)
        if complaint and complaint != before:
            say(f"{complaint.rstrip('.')}. The cameras are still watched.")
        spent = time.thread_time() - began


def _command(
    graph: GraphLike,
    sources: list[Stream | Folder],
    output: Path,
    site: Site,
    keep: str | None,
    overrides: Mapping[str, Any] | None,
) -> str:
    """Without the secrets, and so without --notify."""
    if isinstance(graph, Mapping):
        return ""
    typed = [source for source in sources if not site.camera(source.name).stream]
    words = ["watchgraph", "live", graph, *typed, "-o", output]
    words += ["--site", site.path] if site.path else []
    words += ["--keep", keep] if keep else []
    return shlex.join(map(str, [*words, *override_words(overrides or {})]))
