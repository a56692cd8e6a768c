"""The page: the same whether it is written to a file or served."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from watchgraph.core.account import Stretch, VideoStatus, totals
from watchgraph.core.status import RunStatus
from watchgraph.core.times import length_text, offset_text, wall_seconds
from watchgraph.review.findings import Findings, link
from watchgraph.review.lanes import Lane, LaneKey, lane_key


class _Unjudged(NamedTuple):
    """The stretches in one state other than analysed."""

    state: str
    seconds: float
    stretches: list[Stretch]


def lane_of(video: VideoStatus) -> LaneKey:
    return lane_key(video.start_time, video.camera, video.name)


def zero_of(video: VideoStatus) -> float:
    """Where a file's first frame lies on its lane."""
    return _wall(video.start_time) if video.start_time else 0.0


def lane_text(key: LaneKey, time: float) -> str:
    return (
        f"{datetime(1970, 1, 1) + timedelta(seconds=time):%Y-%m-%d %H:%M:%S}" if key[0] else offset_text(time)
    )


def render(findings: Findings, run: RunStatus, base: str = "", version: str = "") -> bytes:
    """`base` is the path below which a server answers. Without one, the page links to files on disk."""
    lanes = _lanes(findings, run, served=bool(base))
    numbers = {key: number for number, key in enumerate(lanes)}
    shapes = Counter(video.width / video.height for video in run.videos if video.height)
    unlisted = ("lane", "reason", "thumbnail", "clip", "first_frame", "last_frame")
    events = [
        {name: value for name, value in vars(card).items() if name not in unlisted}
        | {"lane": numbers[card.lane], "id": card.id}
        for card in findings.cards
    ]
    unplaced = [
        (s.camera, s.video or s.camera) for s in run.account if s.state != "analysed" and not s.seconds
    ]
    page = _templates().get_template("report.html")
    text = page.render(
        run=run,
        base=base,
        findings=findings,
        was_read=any(video.status != "failed" for video in run.videos),
        seconds_analysed=totals(run.account)["analysed"],
        losses=list(_losses(run)),
        camera_count=len({stretch.camera for stretch in run.account} - {""}),
        notes=[note for note in run.notes if note != findings.movement],
        aspect=min(max(shapes.most_common(1)[0][0], 1.0), 2.0) if shapes else 4 / 3,
        data={"events": events, "lanes": list(lanes.values()), "version": version, "unplaced": unplaced},
    )
    return text.encode(errors="backslashreplace")


def _wall(time: str) -> float:
    return round(wall_seconds(datetime.fromisoformat(time)), 3)


def _lanes(findings: Findings, run: RunStatus, served: bool) -> dict[LaneKey, dict[str, Any]]:
    files, holes = defaultdict(list), defaultdict(list)
    shapes: dict[LaneKey, dict[tuple[int, int], int]] = defaultdict(dict)
    cameras = {video.name: video.camera for video in run.videos}
    for video in run.videos:
        if video.width:
            key, zero = lane_of(video), zero_of(video)
            shape = shapes[key].setdefault((video.width, video.height), len(shapes[key]))
            start = round(zero + video.begin_s, 3)
            source = "" if served or "://" in video.path else Path(video.path).absolute().as_uri()
            files[key].append((start, round(start + video.duration_s, 3), zero, video.name, source, shape))
    for hole in run.account:
        if hole.state != "analysed" and (hole.start_time or hole.seconds):
            start = _wall(hole.start_time) if hole.start_time else hole.start_s
            row = start, round(start + hole.seconds, 3), hole.state, hole.video, hole.video and hole.cause
            holes[lane_key(hole.start_time, hole.camera, hole.video)].append(row)
    lanes = {}
    for key in dict.fromkeys([*findings.lanes, *files, *holes, *(card.lane for card in findings.cards)]):
        has_clock, name = key
        camera = name if has_clock else cameras.get(name, "")
        lanes[key] = {
            **(findings.lanes.get(key) or Lane().content()),
            "name": name or "Camera",
            "camera": camera or name or "Camera",
            "key": key,
            "named": bool(camera),
            "clock": has_clock,
            "files": sorted(files[key]),
            "shapes": list(shapes[key]),
            "holes": holes[key],
        }
    return lanes


def _losses(run: RunStatus) -> Iterator[_Unjudged]:
    for state in ("unreadable", "blind", "not recorded"):
        if stretches := [stretch for stretch in run.account if stretch.state == state]:
            stretches.sort(key=lambda stretch: -stretch.seconds)
            yield _Unjudged(state, sum(stretch.seconds for stretch in stretches), stretches)


def _when(stretch: Stretch) -> str:
    if not (stretch.start_time and stretch.end_time):
        return f"{offset_text(stretch.start_s)} to {offset_text(stretch.end_s)}" if stretch.seconds else ""
    start, end = map(datetime.fromisoformat, (stretch.start_time, stretch.end_time))
    until = f"{end:%H:%M:%S}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M:%S}"
    return f"{start:%Y-%m-%d %H:%M:%S}" + (f" to {until}" if stretch.seconds else "")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("web")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(link=link, span=length_text, when=_when, lane_text=lane_text)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
