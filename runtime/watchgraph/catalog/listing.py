"""A run's files with their names, cameras and clock times. Few are opened: where something is in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

from watchgraph.catalog.assign import by_input, by_patterns, told_apart
from watchgraph.catalog.cameras import cameras_of
from watchgraph.catalog.clock import BY_PATTERN, Clock, clock_of
from watchgraph.catalog.header import read_header
from watchgraph.catalog.memo import Memo
from watchgraph.catalog.names import named
from watchgraph.catalog.patterns import NO_CLOCK
from watchgraph.catalog.recognise import stem_of
from watchgraph.catalog.serials import Duration, confirmed
from watchgraph.catalog.snapshots import series_in
from watchgraph.catalog.timezone import place_all
from watchgraph.catalog.walk import Found, Walk, find_all
from watchgraph.core.errors import InputError, UsageError
from watchgraph.core.filters import folded
from watchgraph.core.moments import sort_key
from watchgraph.core.places import PathText
from watchgraph.core.recording import SourceFile
from watchgraph.core.site import Site


@dataclass
class Listing:
    walk: Walk
    files: list[SourceFile] = field(default_factory=list)
    failed: list[tuple[SourceFile, str]] = field(default_factory=list)
    ambiguous: list[tuple[SourceFile, str]] = field(default_factory=list)
    """Files that have no clock because their date, given as written, can be read in several ways."""
    in_repeated_hour: list[SourceFile] = field(default_factory=list)
    """Files that may be from either occurrence of the hour in which clocks went back."""


@dataclass
class _Item:
    found: Found
    camera: str | None
    """The name that the site file gives it, if any."""
    pattern: str | None
    clock: Clock | None
    guess: str = ""
    """The camera that its path suggests."""
    start: datetime | None = None


def list_files(
    inputs: Sequence[PathText],
    site: Site | None = None,
    *,
    fps: float | None = None,
    time_pattern: str | None = None,
    memo: Memo = None,
) -> Listing:
    site = site or Site()
    listing = Listing(find_all(inputs, memo))
    found = [replace(item, file=replace(item.file, fps=fps)) for item in listing.walk.found]
    items = [
        item
        for each, camera in zip(found, by_patterns(found, site), strict=True)
        for item in _items(each, camera, site, time_pattern)
    ]
    # A folder of snapshots may have turned out to hold several cameras.
    for item, camera in zip(items, by_patterns([item.found for item in items], site), strict=True):
        item.camera = camera or item.camera
    _check_patterns(items, site)
    files = named([item.found for item in items])

    @cache
    def duration(place: int) -> float:
        try:
            return read_header(files[place], memo).file.duration
        except InputError:
            return 0.0

    for places in by_input([item.found for item in items]).values():
        _read_together([items[place] for place in places], _among(places, duration))
    cameras = _cameras(items, site)
    doubtful = _set_starts(items, cameras, site, duration)
    for place, (item, file, camera) in enumerate(zip(items, files, cameras, strict=True)):
        source = item.clock.source if item.clock and item.start else ""
        file = replace(file, camera=camera, start_time=item.start, start_time_from=source)
        if item.found.error:
            listing.failed.append((file, item.found.error))
            continue
        listing.files.append(file)
        if item.clock and item.clock.is_ambiguous:
            listing.ambiguous.append((file, item.clock.date))
        if place in doubtful:
            listing.in_repeated_hour.append(file)
    return listing


def _among(places: Sequence[int], duration: Duration) -> Duration:
    return lambda nth: duration(places[nth])


def _items(found: Found, camera: str | None, site: Site, typed: str | None) -> list[_Item]:
    camera = camera or _camera_with_pattern(found, site)
    pattern = typed if typed == NO_CLOCK else site.camera(camera or "").time_pattern or typed
    if not found.file.is_images:
        return [_Item(found, camera, pattern, clock_of(stem_of(found.file), pattern))]
    return [
        _Item(series.found, camera, pattern, series.clock or clock_of(found.file.path, pattern))
        for series in series_in(found, pattern, site.tzinfo)
    ]


def _camera_with_pattern(found: Found, site: Site) -> str | None:
    """A camera that lists no `files` has those whose paths give its name once its time is taken out."""
    path = stem_of(SourceFile(found.first_file))
    for name, camera in site.cameras.items():
        if camera.time_pattern and not camera.files:
            (guess,) = cameras_of([path], [clock_of(path, camera.time_pattern)], found.home, lambda _: 0.0)
            if folded(guess) == folded(name):
                return name
    return None


def _check_patterns(items: Sequence[_Item], site: Site) -> None:
    fitting = {item.pattern for item in items if item.clock and item.clock.source.startswith(BY_PATTERN)}
    for item in items:
        if item.pattern and item.pattern != NO_CLOCK and item.pattern not in fitting:
            message = f"The time pattern '{item.pattern}' fits no path, such as {item.found.file.address}."
            if item.camera and site.camera(item.camera).time_pattern:
                raise site.error(message, "cameras", item.camera, "time_pattern")
            raise UsageError(message)


def _read_together(items: Sequence[_Item], duration: Duration) -> None:
    """Only the files of one input bear on each other, so adding another input changes nothing."""
    paths = [stem_of(item.found.file) for item in items]
    # Snapshots have been confirmed among themselves.
    clocks = [
        item.clock and replace(item.clock, serial_step=0) if item.found.file.snapshots else item.clock
        for item in items
    ]
    clocks = confirmed(paths, clocks, duration)
    for item, clock, guess in zip(
        items, clocks, cameras_of(paths, clocks, items[0].found.home, duration), strict=True
    ):
        item.clock, item.guess = clock, guess


def _cameras(items: Sequence[_Item], site: Site) -> list[str]:
    free = [item for item in items if not item.camera]
    tops, times = (
        [item.found.home for item in free],
        [item.clock.time if item.clock else None for item in free],
    )
    guesses = iter(told_apart([item.guess for item in free], tops, times))
    spelt = {folded(name): name for name in site.cameras}
    return [spelt.get(folded(name := item.camera or next(guesses)), name) for item in items]


def _set_starts(items: Sequence[_Item], cameras: Sequence[str], site: Site, duration: Duration) -> set[int]:
    timed: dict[str, list[tuple[float, int, int, Clock]]] = defaultdict(list)
    for place, (item, camera) in enumerate(zip(items, cameras, strict=True)):
        if item.clock and item.clock.time:
            timed[camera].append(
                (sort_key(item.clock.time), len(item.found.file.path.name), place, item.clock)
            )
    doubtful = set()
    for files in timed.values():
        _, _, places, clocks = zip(*sorted(files), strict=True)
        modified = [items[place].found.modified for place in places]
        starts, unsure = place_all(clocks, site.tzinfo, modified, _among(places, duration))
        for place, start in zip(places, starts, strict=True):
            items[place].start = start
        doubtful |= {places[nth] for nth in unsure}
    return doubtful
