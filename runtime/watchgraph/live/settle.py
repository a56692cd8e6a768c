"""Making a finished file's results from its journal, as `run` makes a video's from its records."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from watchgraph.core.account import VideoStatus
from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.events import Event, Events
from watchgraph.core.node import Context
from watchgraph.core.recording import Gap, Recording, SourceFile, Stamp
from watchgraph.graph.model import Graph, Link, Step
from watchgraph.live.baseline import added_up
from watchgraph.live.entry import FileEntry, inlets, whole_run_steps
from watchgraph.live.files import CameraFolders, move_all
from watchgraph.live.journal import STAMPS, Facts, Page, read_journal
from watchgraph.live.plan import LivePlan
from watchgraph.live.receipt import Receipt
from watchgraph.media.reader import Reader
from watchgraph.media.scan import FileScan, scan_file
from watchgraph.plan.stages import stage_of
from watchgraph.running.made import Made
from watchgraph.running.outcome import blind_in, file_status
from watchgraph.running.runner import Runner
from watchgraph.store.seal import DamagedError, Seal

_INTERRUPTED = "not analysed: the live run was interrupted"


def settle(
    plan: LivePlan, folders: CameraFolders, journal: Path, seal: Seal
) -> tuple[VideoStatus | None, list[Event]]:
    """Turns the journal into an entry. Also gives the file's events that have not been alerts yet."""
    try:
        facts, page = read_journal(journal, seal)
    except DamagedError:
        journal.unlink()  # It is reported once, and not at every start.
        raise
    file, stamps = facts.video.files[0], page.streams[STAMPS]
    scan = scan_file(file)
    if not stamps and not facts.error and not (len(scan.times) if facts.is_saved else facts.is_whole):
        if facts.is_saved:
            file.path.unlink(missing_ok=True)
        journal.unlink()
        return None, []
    file = replace(file, duration=scan.duration)
    if not (facts.is_saved or facts.is_whole or facts.error):
        file = replace(file, end=stamps[-1][1] + 0.5 / facts.video.rate)
    video = replace(facts.video, files=(file,))
    context = Context(video, folders.private / "scratch", _reader(facts, page, video), blind=page.blind)
    shutil.rmtree(context.folder, ignore_errors=True)
    values: dict[Link, Any] = {}
    error = facts.error
    if stamps:
        try:
            _run_nodes(plan, facts, page, context, values)
        except (InputError, UsageError) as failure:
            error = error or str(failure)
        move_all(context.folder, folders.output)
    status = _status(facts, video, scan, [time for _, time, _ in stamps], context.blind, error)
    for folder, appending in (folders.additions, True), (folders.entries, False):
        taken = inlets(whole_run_steps(plan.graph, appending=appending))
        entry = FileEntry(
            video, status, {inlet: values.get(link) for inlet, link in taken.items()}, page.seconds
        )
        if taken or not appending:
            entry.write(folder / journal.name, seal)
    Receipt.of(file, status).write(folders.receipts / journal.name)
    journal.unlink()
    events = (event for link in plan.reported for event in values.get(link) or ())
    return status, [event for event in events if facts.is_news and event.first.time not in page.told]


def _run_nodes(plan: LivePlan, facts: Facts, page: Page, context: Context, values: dict[Link, Any]) -> None:
    """A node that fails takes with it only those that need its answers. The first failure is raised."""
    graph, video = plan.graph, context.video
    values |= {link: added_up(graph.steps[link.node], video, got) for link, got in page.values.items()}
    for node in plan.event_nodes:
        events = [*page.ended[node.events], *facts.under_way.get(node.events, ())]
        events = sorted((_in(video.files[0], event) for event in events), key=lambda event: event.first.time)
        values[node.events] = Events(tuple(events), facts.thresholds.get(node.events, Events.threshold))
    stamps = [Stamp(frame, time, jumped, video.files[0]) for frame, time, jumped in page.streams[STAMPS]]
    failures = []
    for steps in _passes(plan):
        try:
            values |= _run_pass(graph, steps, context, values, stamps, page)
        except (InputError, UsageError) as failure:
            failures.append(failure)
            results = (Link(step.name, port) for step in steps for port in step.ports.results)
            values |= dict.fromkeys(results)
    if failures:
        raise failures[0]


def _passes(plan: LivePlan) -> list[list[Step]]:
    """Each node runs by itself, except that one that gives pictures runs with those that take them."""
    passes: list[list[Step]] = []
    for step in plan.per_file:
        drawers = {link.node for link in step.links if plan.graph.port(link).pixels}
        before = [steps for steps in passes if any(other.name in drawers for other in steps)]
        passes = [steps for steps in passes if steps not in before]
        passes.append([*(other for steps in before for other in steps), step])
    return passes


def _run_pass(
    graph: Graph,
    steps: list[Step],
    context: Context,
    values: Mapping[Link, Any],
    stamps: list[Stamp],
    page: Page,
) -> dict[Link, Any]:
    stage = stage_of(graph, [step.name for step in steps])
    runner = Runner(stage, context, {link: values.get(link) for link in stage.imports})
    for link in stage.exports:
        if not graph.port(link).per_video and not graph.port(link).pixels:
            runner.listen(link, page.streams[link])
    taken = [link for link in stage.imports if not graph.port(link).per_video]
    streams = {link: iter(page.streams[link] or [None] * len(stamps)) for link in taken}
    at_once = 1 if any(step.ports.draws for step in steps) else 32
    for first in range(0, len(stamps), at_once):
        arrivals = {link: list(islice(stream, at_once)) for link, stream in streams.items()}
        runner.push(stamps[first : first + at_once], arrivals)
    finished = runner.close()
    page.seconds |= {name: running.log.seconds for name, running in runner.nodes.items()}
    return finished


def _in(file: SourceFile, event: Event) -> Event:
    """The event, with stamps that know the file's length. It was still growing when the event was raised."""
    stamps = {name: getattr(event, name) for name in ("first", "last", "peak")}
    return replace(
        event, **{n: at._replace(file=file) for n, at in stamps.items() if at.file.name == file.name}
    )


def _reader(facts: Facts, page: Page, video: Recording) -> Reader:
    """It also sees the files before, in which a clip may begin."""
    events = (event for events in page.ended.values() for event in events)
    named = (at.file for event in events for at in (event.first, event.peak))
    files = {file.name: file for file in (*named, *facts.earlier, *video.files) if file.path.exists()}
    ordered = sorted(files.values(), key=lambda file: file.begin)
    ends = [*(file.begin for file in ordered[1:]), math.inf]
    bounded = (replace(file, end=min(file.end, end)) for file, end in zip(ordered, ends, strict=False))
    reader = Reader(replace(video, files=tuple(bounded) or video.files))
    reader.log.gaps[video.name] = list(facts.gaps)
    return reader


def _status(
    facts: Facts,
    video: Recording,
    scan: FileScan,
    analysed: list[float],
    blind: list[tuple[float, float, str]],
    error: str,
) -> VideoStatus:
    file, lost = video.files[0], list(facts.gaps)
    if not facts.is_whole and (facts.is_saved or facts.error):
        reached = (analysed[-1] + 1 / video.rate if analysed else file.begin) - file.offset
        lost += [Gap(reached, file.duration, facts.error or _INTERRUPTED)] * (reached < file.duration)
    read = Made(
        analysed={file.name: len(analysed)},
        passed_over={file.name: facts.passed_over},
        gaps={file.name: lost},
    )
    status = file_status(video, file, scan, [read])
    status.recording, status.blind = facts.first_name or file.name, blind_in(file, blind)
    if error:
        status.status, status.error = "partial" if analysed else "failed", error
    return status
