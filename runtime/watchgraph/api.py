"""Running a graph from Python. The command line comes through here too."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph.catalog.discover import Footage, find_footage
from watchgraph.catalog.site_file import SiteLike, load_site
from watchgraph.core.errors import UsageError, write_error
from watchgraph.core.fingerprint import digest, platform_digest
from watchgraph.core.pictures import Color, Gray
from watchgraph.core.places import PathText, request, scratch_folder, url_of
from watchgraph.core.ports import Port
from watchgraph.graph.build import GraphLike
from watchgraph.graph.document import find_graph, shipped_graphs
from watchgraph.graph.model import Graph
from watchgraph.media.blocks import InFolder, Sharing, shared, unshared
from watchgraph.media.writer import VideoWriter
from watchgraph.results.folder import Results
from watchgraph.running.batch import Options, execute
from watchgraph.running.cameras import CameraPlans, override_words
from watchgraph.running.placement import cluster_to_join
from watchgraph.running.progress import Progress
from watchgraph.running.ray.start import joined_ray
from watchgraph.store.cache import Cache


def run(
    graph: GraphLike | Graph,
    inputs: PathText | Iterable[PathText] | Iterable[NDArray[np.uint8]],
    output: PathText = "watchgraph-results",
    *,
    set: Mapping[str, Any] | None = None,
    site: SiteLike = None,
    save: Sequence[str] = (),
    workers: int | None = None,
    address: str | None = None,
    fps: float | None = None,
    start: str | float | datetime | None = None,
    end: str | float | datetime | None = None,
    time_pattern: str | None = None,
    cache: bool = True,
    timeout: float = 300.0,
    progress: Progress | None = None,
) -> Results:
    """Do what `watchgraph run` does, and return the results.

    `inputs` are paths, or the frames of one video as gray or BGR arrays. `site` is a site file or the mapping
    that one holds. `start` and `end` are `--from` and `--to`. A wrong graph or argument raises `UsageError`;
    a video that fails shows in `Results.videos`.
    """
    if isinstance(graph, Graph) and (set or save):
        raise UsageError("give `set` and `save` to load_graph: this graph is already built")
    if workers is not None and workers < 1:
        raise UsageError("--workers must be 1 or more")
    if fps is not None and not 0 < fps < float("inf"):
        raise UsageError("--fps must be a number above 0")
    save = [save] if isinstance(save, str) else save
    start, end = (None if time is None else str(time) for time in (start, end))
    place = load_site(site)
    plans = CameraPlans(graph, place, set or {}, save)
    folder = _absolute(_address(output))
    if "://" in folder and not url_of(folder):
        raise UsageError(f"-o takes a folder or a place in a bucket, as in s3://site/results, not {folder}")
    with ExitStack() as stack:
        is_one = isinstance(inputs, str | PathLike) or not isinstance(inputs, Iterable)
        given: Iterator[Any] = iter([inputs] if is_one else inputs)  # type: ignore[arg-type, list-item]
        first = next(given, None)
        if first is None:
            raise UsageError("there is no input")
        if isinstance(first, np.ndarray):
            paths = [f"{stack.enter_context(TemporaryDirectory(prefix='watchgraph-'))}/frames.mkv"]
            _write_frames(Path(paths[0]), chain([first], given), fps or 25.0)
            command, cache, fps = "", False, None
        else:
            paths = [_address(path) for path in chain([first], given)]
            flags = {"site": place.path, "fps": fps, "from": start, "to": end, "time-pattern": time_pattern}
            command = _command(graph, paths, folder, set or {}, save, flags)
        stack.enter_context(_writing())
        if cluster := cluster_to_join(address, workers):
            stack.enter_context(joined_ray(cluster))
        sharing = _sharing(cluster, stack) if any(map(url_of, paths)) else unshared
        stack.enter_context(shared(sharing))
        partition = digest("headers", platform_digest(), [*map(_absolute, paths)])
        store = Cache.of_user(beside=url_of(folder) if cluster else "") if cache else None
        with store.memo(partition) if store else nullcontext(None) as memo:
            footage = find_footage(
                paths, fps=fps, start=start, end=end, time_pattern=time_pattern, site=place, memo=memo
            )
        _check_rights(footage)
        cameras = [video.camera for video in footage.recordings] or [next(iter(place.cameras), "")]
        footage.notes += plans.check({*cameras, *(file.camera for file, _ in footage.failed)})
        options = Options(folder, workers, cluster, store, timeout, command, sharing)
        execute(
            {camera: plans.of(camera) for camera in dict.fromkeys(cameras)},
            footage,
            options,
            progress or Progress(),
        )
    results = Results(folder)
    if "events.csv" in results.status.files:
        results.events  # noqa: B018 (read now, they outlast a later run into the same folder)
    return results


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise write_error(error) from error


def _sharing(cluster: str | None, stack: ExitStack) -> Sharing:
    if not cluster:
        return InFolder(stack.enter_context(scratch_folder()))
    from watchgraph.running.ray.exchange import InCluster

    return stack.enter_context(closing(InCluster()))


def _check_rights(footage: Footage) -> None:
    """A key that may list a bucket but read nothing is one fault, and not one of each video."""
    if not footage.recordings and (url := next((file.url for file, _ in footage.failed if file.url), "")):
        try:
            request("cat_file", url, start=0, end=1)
        except OSError as error:
            if isinstance(error, PermissionError):
                raise UsageError(f"{url} cannot be read: {error.strerror}") from None


def _address(path: PathText) -> str:
    return url_of(path) or (str(path) if "://" in str(path) else str(Path(path).expanduser()))


def _absolute(address: str) -> str:
    return address if "://" in address else str(Path(address).resolve())


def _write_frames(path: Path, frames: Iterator[Any], fps: float) -> None:
    """Without loss. As a file, frames can be sought in and split like any other video."""
    with ExitStack() as stack:
        shape, writer = None, None
        for number, frame in enumerate(frames):
            if Port("frame", (Gray, Color)).fault_in(frame):
                raise UsageError(f"frame {number} is no gray or BGR picture of uint8")
            if writer is None:
                shape = frame.shape
                writer = stack.enter_context(VideoWriter(path, shape[1], shape[0], fps, lossless=True))
            if frame.shape != shape:
                raise UsageError(f"frame {number} has the shape {frame.shape}, and the first had {shape}")
            writer.write(frame, number / fps)


def _command(
    graph: GraphLike | Graph,
    paths: list[str],
    output: str,
    overrides: Mapping[str, Any],
    save: Sequence[str],
    flags: Mapping[str, object],
) -> str:
    if not isinstance(graph, str | Path):
        return ""
    name = graph if graph in shipped_graphs() else find_graph(graph).resolve()
    words = [
        "watchgraph",
        "run",
        name,
        *map(_absolute, paths),
        "-o",
        output,
    ]
    words += override_words(overrides)
    for node in save:
        words += ["--save", node]
    words += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    return shlex.join(map(str, words))
