"""A folder of images as one video, or as a video for each camera whose snapshots are named by their times."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from itertools import groupby, pairwise
from typing import NamedTuple

from watchgraph.catalog.cameras import cameras_of
from watchgraph.catalog.clock import Clock, clock_of
from watchgraph.catalog.header import version_of_images
from watchgraph.catalog.serials import confirmed
from watchgraph.catalog.timezone import placed
from watchgraph.catalog.walk import Found
from watchgraph.core.moments import seconds_between, sort_key
from watchgraph.media.files import Entry

_LONGEST = 3600
"""Snapshots in one video. More are cut at each hour."""
_FRAME_NUMBER = re.compile(r"\0[-_.]?(?:\d{3,}|(?<=-)\d\d)$")
_STRAYS = 10
"""Fewer images than this with no time, as `latest.jpg`, are no footage among snapshots."""


class Series(NamedTuple):
    found: Found
    clock: Clock | None = None
    """Of its first image, if the names of the images tell."""


def series_in(folder: Found, pattern: str | None, zone: tzinfo | None) -> Iterator[Series]:
    paths = [(folder.file.path / image.name).with_suffix("") for image in folder.images]
    # Unlike a clip, a snapshot lasts until the next, unless the first minute of a day is frames 0 to 59.
    clocks = [clock_of(path, pattern) for path in paths]
    is_counted = all(not clock or not clock.time or clock.time.hour == 0 for clock in clocks)
    clocks = confirmed(paths, clocks, lambda _: 1e6 if is_counted and len(paths) <= 60 else 0.0)
    clocks = [clock and replace(clock, rest=_FRAME_NUMBER.sub("\0", clock.rest)) for clock in clocks]
    timed = [place for place, clock in enumerate(clocks) if clock and clock.time]
    if len({clock.time for clock in clocks if clock and clock.time}) < min(2, len(paths)):
        yield Series(_of(folder, folder.images), clocks[0] if len(timed) in (0, len(paths)) else None)
        return
    cameras = cameras_of(paths, clocks, folder.file.path, lambda _: 0.0)
    if 2 * len({cameras[place] for place in timed}) > len(timed):
        cameras = [""] * len(paths)
    shots: dict[str, list[tuple[datetime, Entry, Clock]]] = defaultdict(list)
    strays = []
    for image, clock, camera in zip(folder.images, clocks, cameras, strict=True):
        if clock and clock.time:
            shots[camera].append((placed(clock, zone, image.modified), image, clock))
        else:
            strays.append(image)
    for camera, own in shots.items():
        own.sort(key=lambda shot: sort_key(shot[0]))
        is_long = len(own) > _LONGEST
        for hour, group in groupby(own, lambda shot: f"#{shot[0]:%Y-%m-%d %H%z}" if is_long else ""):  # noqa: B023
            times, images, (clock, *_) = zip(*group, strict=True)
            part = f"#{camera.replace('/', ' ')}" * (len(shots) > 1) + hour
            rest = f"{clock.rest.rpartition('/')[0]}/{camera}\0"
            yield Series(_of(folder, images, _offsets(times), part), replace(clock, time=times[0], rest=rest))
    if len(strays) >= min(_STRAYS, len(timed)):
        yield Series(
            _of(
                folder, strays, [number / (folder.file.fps or 25) for number in range(len(strays))], "#others"
            )
        )


def _of(folder: Found, images: Sequence[Entry], offsets: Sequence[float] = (), part: str = "") -> Found:
    snapshots = tuple(zip((image.name for image in images), offsets, strict=False))
    file = replace(folder.file, snapshots=snapshots, version=version_of_images(images, tuple(offsets)))
    return replace(folder, file=file, images=images, part=part, modified=images[0].modified)


def _offsets(times: Sequence[datetime]) -> list[float]:
    """Images that share a name's second, or its minute, are spread over it."""
    counts = Counter(seconds_between(times[0], time) for time in times)
    tick = 60.0 if not any(time.second for time in times) else 1.0
    return [
        round(start + min(tick, end - start) * nth / counts[start], 6)
        for start, end in pairwise([*counts, float("inf")])
        for nth in range(counts[start])
    ]
