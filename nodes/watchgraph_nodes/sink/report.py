"""The page that a reviewer opens."""

from bisect import insort
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from watchgraph import WHOLE_RUN, Event, Events, Node, RunStatus
from watchgraph_nodes.sink._lanes import Lane, Lanes, lane_span, lane_time, link
from watchgraph_nodes.sink._movement import MovementTally
from watchgraph_nodes.sink._timeline import Timeline
from watchgraph_nodes.sink._times import length_text, moment_text, offset_text
from watchgraph_nodes.sink.clips import Clip, Clips
from watchgraph_nodes.sink.routes import RoutesPicture
from watchgraph_nodes.sink.thumbnails import Thumbnails

MOST_EVENTS = 5000


class _Card(NamedTuple):
    event: Event
    lane: Lane
    clip: Clip | None
    thumbnail: str

    def for_page(self) -> dict[str, Any]:
        event, clip = self.event, self.clip
        start, end = lane_span(event)
        return {
            "lane": self.lane.number,
            "start": start,
            "end": end,
            "kind": event.kind,
            "score": round(float(event.score), 4),
            "file": f"{event.first.file.name} at {offset_text(event.first.time - event.first.file.offset)}",
            "shares": sorted(((t, round(float(s), 3)) for t, s in event.shares.items()), key=lambda s: -s[1]),
            "clip": clip and [lane_time(event.first.file, time) for time in (clip.start, clip.end)],
        }


class WriteReport(Node):
    """Write `report.html`: what was read, the events ranked, timelines, and how the run was made.

    The page needs no network, and links to its clips and pictures by relative paths.
    """

    memory = WHOLE_RUN

    def start(self) -> None:
        self._path = self.output_path("report.html")
        self._cards: list[_Card] = []
        self._event_count = 0
        self._lanes = Lanes()
        self._tally = MovementTally()
        self._shapes = Counter({4 / 3: 0})

    def process(
        self,
        events: Events,
        clips: Clips | None = None,
        thumbnails: Thumbnails | None = None,
        scores: Timeline | None = None,
        movement: Events | None = None,
        routes: RoutesPicture | None = None,
    ) -> None:
        lane = self._lanes.add(self.video, events, scores, movement, routes.path if routes else "")
        self._tally.add(movement)
        self._shapes[self.video.width / self.video.height] += 1 + len(events)
        for index, event in enumerate(events):
            clip = clips.items[index] if clips and clips.items[index].path else None
            card = _Card(event, lane, clip, thumbnails.paths[index] if thumbnails else "")
            insort(self._cards, card, key=lambda card: -card.event.score)
            del self._cards[MOST_EVENTS:]
        self._event_count += len(events)

    def finish(self) -> None:
        run = self.run
        lanes = self._lanes.with_failed(run.videos)
        statuses = {video.name: video for video in run.videos}
        read = [video for video in run.videos if video.status != "failed"]
        holes = list(_holes(run))
        movement = self._tally.sentence() if self._tally.watched else ""
        template = _templates().get_template("report.html")
        page = template.generate(
            run=run,
            read=read,
            seconds_read=sum(video.read_s for video in read),
            damaged=[video for video in run.videos if video.status != "complete"],
            holes=holes,
            seconds_not_recorded=sum(seconds for *_, seconds in holes),
            movement=movement,
            notes=[note for note in run.notes if note != movement],
            cards=self._cards,
            aspect=min(max(self._shapes.most_common(1)[0][0], 1.0), 2.0),
            event_count=self._event_count,
            cameras=sorted({lane.camera for lane in lanes}),
            camera_count=len({video.camera for video in run.videos} - {""}),
            clocks={lane.clock for lane in lanes},
            graph=self.graph_svg(),
            event_data=(card.for_page() for card in self._cards),
            lane_data=(lane.for_page(statuses) for lane in lanes),
        )
        # Written piece by piece to keep the memory flat, so it takes its name only once it is whole.
        with TemporaryDirectory(dir=self._path.parent) as folder:
            draft = Path(folder, self._path.name)
            with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
                file.writelines(page)
            draft.replace(self._path)


def _holes(run: RunStatus) -> Iterator[tuple[str, str, float]]:
    """Where, when and for how many seconds nothing was recorded: between files, then within them."""
    for hole in run.not_recorded:
        start, end = map(datetime.fromisoformat, (hole.start_time, hole.end_time))
        until = f"{end:%H:%M:%S}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M:%S}"
        yield hole.camera, f"{start:%Y-%m-%d %H:%M:%S} to {until}", (end - start).total_seconds()
    for video in run.videos:
        for start_s, end_s, _ in video.pauses:
            yield video.name, f"{offset_text(start_s)} to {offset_text(end_s)}", end_s - start_s


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("_page")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(link=link, span=length_text, moment=moment_text, offset=offset_text)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
