"""Giving files to cameras: by the site's patterns, or else under the names that their paths suggest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from pathlib import PurePath

from watchgraph.catalog.walk import Found
from watchgraph.core.filters import folded
from watchgraph.core.moments import sort_key
from watchgraph.core.site import Site

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def by_patterns(found: Sequence[Found], site: Site) -> list[str | None]:
    """The first of the site's cameras whose `files` fit. A camera without any has the folder of its name.

    If none fits any file of an input, that may lie within a camera's folder, so its own folders count too.
    """
    cameras: list[str | None] = [None] * len(found)
    for top, places in by_input(found).items() if site.cameras else ():
        for depth in range(len(top.parts), 0, -1):
            for place in places:
                name = "/".join(found[place].first_file.parts[depth:])
                cameras[place] = camera_for(name, site, "" if depth == len(top.parts) else "/")
            if any(cameras[place] for place in places):
                break
    return cameras


def camera_for(name: str, site: Site, holding: str = "") -> str | None:
    """The first camera with a pattern that fits `name`. Only patterns that contain `holding` count."""
    for camera, own in site.cameras.items():
        patterns = [pattern for pattern in own.files or [f"{camera}/"] if holding in pattern]
        if any(_compiled(pattern).fullmatch(folded(name)) for pattern in patterns):
            return camera
    return None


def by_input(found: Sequence[Found]) -> dict[PurePath, list[int]]:
    places: dict[PurePath, list[int]] = defaultdict(list)
    for place, item in enumerate(found):
        places[item.home].append(place)
    return places


def told_apart(
    cameras: Sequence[str], tops: Sequence[PurePath], times: Sequence[datetime | None]
) -> list[str]:
    """One name in several inputs is one camera, unless they cover the same time or have no clock.

    Then the first keeps the name, and the others get their input folders as a prefix. Videos with no camera
    name always get one, if there are several inputs.
    """
    starts: dict[str, dict[PurePath, list[float]]] = defaultdict(lambda: defaultdict(list))
    for camera, top, time in zip(cameras, tops, times, strict=True):
        starts[camera][top] += [sort_key(time)] if time else []
    names = {}
    for camera, inputs in starts.items():
        shared = len(_common(list(inputs)).parts)
        kept: list[tuple[float, float] | None] = []
        for top, own in inputs.items():
            span = (min(own), max(own)) if own else None
            if (camera and not any(_coincide(span, other) for other in kept)) or len(inputs) == 1:
                kept.append(span)
            else:
                folders = top.parts[shared:] or top.parts[-1:] * bool(camera)
                names[camera, top] = "/".join((*folders, camera) if camera not in ("", *folders) else folders)
    return [names.get(pair, pair[0]) for pair in zip(cameras, tops, strict=True)]


def _coincide(one: tuple[float, float] | None, other: tuple[float, float] | None) -> bool:
    """Two exports of one camera may share a few files at their ends."""
    if not one or not other:
        return True
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return shared >= min(one[1] - one[0], other[1] - other[0]) / 2


def _common(folders: Sequence[PurePath]) -> PurePath:
    chain = (folders[0], *folders[0].parents)
    return next((top for top in chain if all(folder.is_relative_to(top) for folder in folders)), PurePath())


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """With no folder in it, a pattern fits at any depth. One that fits a folder fits all that is below."""
    text = re.sub(r"^\.?/|/(\*\*)?$", "", folded(pattern))
    pieces = re.split(r"(\*\*/|\*\*|\*|\?|\[\w(?:[\w-]*\w)?\])", re.sub(r"\*{3,}", "**", text))
    # Brackets may be a choice of characters, or part of a recorder's names.
    expression = "".join(
        _WILDCARDS.get(piece, f"(?:{re.escape(piece)}|{_choice(piece)})") if place % 2 else re.escape(piece)
        for place, piece in enumerate(pieces)
    )
    return re.compile(f"{'' if '/' in pattern else '(?:.*/)?'}{expression}(?:/.*)?", re.DOTALL)


def _choice(brackets: str) -> str:
    try:
        return re.compile(brackets).pattern
    except re.error:
        return "(?!)"
