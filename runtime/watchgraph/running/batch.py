"""One run, from a plan and footage to a full output folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import chain, repeat
from secrets import token_bytes
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from watchgraph.catalog.discover import Footage
from watchgraph.core.errors import InputError, OutputError, WatchgraphError
from watchgraph.core.node import Node
from watchgraph.core.places import PathText
from watchgraph.core.recording import Recording, SourceFile
from watchgraph.media.blocks import Sharing
from watchgraph.plan.jobs import Job, Segment, make_jobs, on_the_clock
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Plan
from watchgraph.running.local import Here, one_core
from watchgraph.running.placement import check_resources_here, choose_workers
from watchgraph.running.progress import Progress
from watchgraph.running.publish import Publisher
from watchgraph.running.ray.start import has_ray, private_ray
from watchgraph.running.schedule import Schedule
from watchgraph.running.work import Work, cached_scan, scan_partition
from watchgraph.store.bucket import open_output
from watchgraph.store.cache import Cache, UnsharedCacheError
from watchgraph.store.output import Output
from watchgraph.store.seal import DamagedError, Seal
from watchgraph.store.upkeep import Lease, leased

_BYTES_A_SECOND_WITH_PAUSES = 16_000
"""A file that is smaller than this may be mostly pauses, and is quickly read through to see."""


@dataclass(frozen=True)
class Options:
    output: PathText
    workers: int | None
    cluster: str | None
    """The address of the cluster that has been joined, if any."""
    cache: Cache | None
    """With none, work is kept in the output folder until the run ends."""
    timeout: float
    command: str
    sharing: Sharing
    """How processes share what they fetch of footage in a bucket."""
    careful: bool = False
    """The cache has proved damaged, so every entry is checked before it is used."""
    cache_in_output: bool = False
    """A machine of the cluster has proved not to see the user's cache."""


class Executor(Protocol):
    def step(self) -> None:
        """Get on with the schedule, and return soon after a task has ended."""


def execute(plans: Mapping[str, Plan], footage: Footage, options: Options, progress: Progress) -> None:
    """`plans` has one for each camera. The first is the one that `run.json` and the report show."""
    for plan in _distinct(plans):
        _check_footage(plan, plans, footage.recordings)
        if not options.cluster:
            check_resources_here(plan, options.workers)
    while True:
        try:
            return _execute(plans, footage, options, progress)
        except DamagedError:
            if options.careful:
                raise
            progress.say("Some cached work is damaged, and is done again.")
            options = replace(options, careful=True)
        except UnsharedCacheError:
            if options.cache_in_output or not (options.cache and options.cache.is_local):
                raise
            options = replace(options, cache_in_output=True)


def _distinct(plans: Mapping[str, Plan]) -> list[Plan]:
    return list({id(plan): plan for plan in plans.values()}.values())


def _check_footage(plan: Plan, plans: Mapping[str, Plan], videos: Sequence[Recording]) -> None:
    """A node sees the videos of every camera for which it has the same settings."""
    for name, step in plan.graph.steps.items():
        if step.type.load().check_footage is not Node.check_footage:
            twins = {camera: other.graph.steps.get(name) for camera, other in plans.items()}
            alike = {camera for camera, twin in twins.items() if twin and twin.resolved == step.resolved}
            step.create().check_footage([video for video in videos if video.camera in alike])


def _execute(plans: Mapping[str, Plan], footage: Footage, options: Options, progress: Progress) -> None:
    distinct = _distinct(plans)
    graph = distinct[0].graph.resolved()
    status = footage.status(watchgraph=version("watchgraph"), command=options.command, graph=graph)
    files = [file for video in footage.recordings for file in video.files]
    named = [file for plan in distinct for step in plan.graph.steps.values() for file in step.files]
    with ExitStack() as stack:
        inputs: list[PathText] = [*(file.address for file in files), *named]
        output = stack.enter_context(open_output(options.output, inputs).claimed())
        stack.enter_context(one_core())
        cache, admission = _choose_cache(options, output), None
        cache = replace(cache, careful=options.careful)
        stack.callback(cache.flush)
        if options.cluster:
            from watchgraph.running.ray.check import Admission

            is_inside = cache.root.startswith(str(output.private))
            name = f"the output folder {output.path}" if is_inside else f"the cache {cache.root}"
            admission = Admission(distinct, files, cache, name)
            admission.check_newcomers()
        publisher = Publisher(distinct, output, status, progress)
        cameras, jobs = _make_jobs(plans, footage.recordings, cache)
        partitions = {piece.partition for _, job in jobs for piece in job.pieces}
        lease = Lease({*partitions, *map(scan_partition, files), *cache.memos}, cache.bytes_written)
        stack.enter_context(leased(cache, lease))
        cache.look_up(partitions)
        schedule = Schedule(cameras)
        stack.callback(_settle, lease, schedule, cache)
        missing = [piece for piece in schedule.missing if isinstance(piece, Segment)]
        undecoded = [segment for segment in missing if not schedule.held[segment]]
        status.segments = sum(len(job.segments) for _, job in jobs)
        status.segments_cached = status.segments - len(missing)
        progress.expect(missing)
        workers = options.workers or choose_workers(undecoded)
        executor: Executor = Here(schedule, progress)
        if workers > 1 and not has_ray():
            progress.say("Ray is not installed on this system, so the run takes one core.")
        elif admission or (workers > 1 and schedule.missing):
            if not admission:
                stack.enter_context(private_ray(workers))
            from watchgraph.running.ray.run import OnRay

            on_ray = OnRay(schedule, progress, options.workers, options.timeout, options.sharing, admission)
            executor = stack.enter_context(closing(on_ray))
        _gather(publisher, jobs, schedule, executor)


def _choose_cache(options: Options, output: Output) -> Cache:
    if options.cache is None:
        scratch = output.private / "scratch" if options.cluster else output.scratch
        return Cache(str(scratch / "cache"), Seal(token_bytes()))
    inside = output.private / "cache"
    if options.cluster and options.cache.is_local and (options.cache_in_output or inside.exists()):
        return Cache(str(inside), options.cache.seal)
    return options.cache


def _make_jobs(
    plans: Mapping[str, Plan], videos: Sequence[Recording], cache: Cache
) -> tuple[list[tuple[Work, list[Job]]], list[tuple[Work, Job]]]:
    """The jobs by camera, and in the order of `videos`."""

    def frame_times(file: SourceFile) -> NDArray[np.float64] | None:
        if (file.size or 0) < _BYTES_A_SECOND_WITH_PAUSES * file.duration:
            with suppress(InputError):
                return cached_scan(cache, file).times
        return None

    works = {id(plan): Work(plan, Keys.of(plan), cache) for plan in _distinct(plans)}
    by_camera: dict[str, list[Recording]] = {}
    for video in videos:
        by_camera.setdefault(video.camera, []).append(on_the_clock(video))
    cameras = {}
    for camera, own in by_camera.items():
        work = works[id(plans[camera])]
        cameras[camera] = (
            work,
            make_jobs(work.plan, work.keys.nodes[work.plan.graph.source], own, frame_times),
        )
    coming = {camera: zip(repeat(work), jobs) for camera, (work, jobs) in cameras.items()}
    return list(cameras.values()), [next(coming[video.camera]) for video in videos]


def _settle(lease: Lease, schedule: Schedule, cache: Cache) -> None:
    """Tell the lease what the run added and used, and drop the entries that have no manifest."""
    new = [entries[0] for entries in map(schedule.held.__getitem__, schedule.missing) if entries]
    lease.bytes_added += sum(entry.note.bytes_added for entry in new)
    for entry in chain(*schedule.held.values()):
        lease.partitions |= entry.note.borrows_from
        if entry.provisional:
            cache.discard(entry)


def _gather(
    publisher: Publisher, jobs: Sequence[tuple[Work, Job]], schedule: Schedule, executor: Executor
) -> None:
    gathered = 0
    try:
        for work, job in jobs:
            while not schedule.is_done(job):
                executor.step()
            if job in schedule.failed:
                publisher.add_failed(job, schedule.failed[job])
            else:
                publisher.add(work.playback(job, schedule.held))
            gathered += 1
    except (KeyboardInterrupt, WatchgraphError, OSError) as error:
        # A part never takes the place of earlier results. A full disk may refuse the tables too.
        starts_again = isinstance(error, DamagedError | UnsharedCacheError)
        if gathered and not publisher.output.has_results and not starts_again:
            publisher.status.error = f"the run stopped early: {str(error) or 'it was interrupted'}"
            with suppress(OutputError, OSError):
                for _, job in jobs[gathered:]:
                    publisher.add_failed(job, "not analysed: the run stopped early")
                publisher.finish()
        raise
    publisher.finish()
