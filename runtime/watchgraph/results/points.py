"""Paths read back as boxes, to draw or to plot."""

from collections.abc import Callable
from typing import Any

import numpy as np

from watchgraph.results._parquet import joined
from watchgraph.results.find import locate
from watchgraph.results.index import IndexPart, Stored
from watchgraph.results.rows import Columns, iso_times


def paths_of(parts: list[IndexPart], track: int | str | None) -> Columns:
    if track is None:
        return joined([_boxes(part, lambda _: slice(None)) for part in parts])
    number, part, _ = locate(parts, track)
    return _boxes(part, lambda paths: paths["track"] == number)


def boxes_in(parts: list[IndexPart], video: str, start_s: float, end_s: float) -> Columns:
    """The points between these times, and those just outside that a box moves from or to."""

    def needed(paths: Stored) -> Any:
        own, time = paths["video"].among([video]), paths["time_s"]
        goes_on = own & np.roll(own, -1) & (np.diff(paths["track"], append=-1) == 0)
        overlaps = own & (time <= end_s) & (np.where(goes_on, np.roll(time, -1), time) >= start_s)
        return overlaps | np.roll(overlaps & goes_on, 1)

    holding = [part for part in parts if video in part.videos()]
    return joined([_boxes(part, needed) for part in holding or parts[:1]])


def _boxes(part: IndexPart, choose: Callable[[Stored], Any]) -> Columns:
    tracks = part.tracks("camera", "label", "start_time", "utc_offset_s", "points")
    paths = part.paths(tracks["points"])
    chosen = choose(paths)
    rows = np.repeat(np.arange(len(tracks["points"])), tracks["points"])[chosen]
    x, y, w, h = (paths[name][chosen].astype(float) for name in ("feet_x", "feet_y", "w", "h"))
    clock = tracks["start_time"][rows] / 1000 + paths["age_s"][chosen]
    return {
        "track": paths["track"][chosen],
        "label": tracks["label"][rows].texts(),
        "camera": tracks["camera"][rows].texts(),
        "video": paths["video"][chosen].texts(),
        "time_s": paths["time_s"][chosen],
        "time": iso_times(clock, tracks["utc_offset_s"][rows]),
        "x": x - w / 2,
        "y": y - h,
        "w": w,
        "h": h,
    }
