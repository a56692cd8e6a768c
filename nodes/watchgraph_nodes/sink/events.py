"""The run's tables of events and of movement."""

from watchgraph import WHOLE_RUN, Event, Events, Node, clock_at, write_table
from watchgraph_nodes.sink._growing_table import GrowingTable
from watchgraph_nodes.sink._movement import MovementTally
from watchgraph_nodes.sink.clips import Clips

_WHEN = ["video", "start_s", "end_s", "first_frame", "last_frame"]
_CLOCK = ["camera", "start_time"]
_EVENT = [*_WHEN, "kind", "score", *_CLOCK, "reason", *"xywh", "tracks"]
_MOST_NEAR_MISSES = 20
_MOVEMENT = [*_WHEN, *_CLOCK, *"xywh"]


class WriteEvents(Node):
    """Write `events.csv`. If `movement` is wired, write `movement.csv` too, and say so in the summary.

    The highest moments that raised no event go to `near_misses.csv`. An event is listed under the file in
    which it starts, and counted from that file's start to its end.
    """

    memory = WHOLE_RUN

    def start(self) -> None:
        self._path = self.output_path("events.csv")
        self._events: list[tuple[list[object], dict[str, float], str]] = []
        self._near_misses: list[tuple[float, list[object]]] = []
        self._movement: GrowingTable | None = None
        self._tally = MovementTally()

    def process(self, events: Events, clips: Clips | None = None, movement: Events | None = None) -> None:
        for index, event in enumerate(events):
            self._events.append((self._row(event), event.shares, clips.items[index].path if clips else ""))
        self._near_misses += [(event.score, self._row(event)) for event in events.near_misses]
        self._near_misses = sorted(self._near_misses, key=lambda entry: -entry[0])[:_MOST_NEAR_MISSES]
        if movement is not None:
            self._movement = self._movement or GrowingTable(self.output_path("movement.csv"), _MOVEMENT)
            for event in movement:
                cells = *self._when(event), *_clock(event), *_place(event)
                self._movement.add(dict(zip(_MOVEMENT, cells, strict=True)))
            self._tally.add(movement)

    def finish(self) -> None:
        terms = sorted({term for _, shares, _ in self._events for term in shares})
        rows = (
            [*row, *(round(float(shares.get(term, 0)), 3) for term in terms), clip]
            for row, shares, clip in self._events
        )
        write_table(self._path, [*_EVENT, *(f"share_{t}" for t in terms), "clip"], rows)
        if self._near_misses:
            rows = ([*row, ""] for _, row in self._near_misses)
            write_table(self.output_path("near_misses.csv"), [*_EVENT, "clip"], rows)
        if self._movement:
            self._movement.close()
            self.run.notes.append(self._tally.sentence())

    def _row(self, event: Event) -> list[object]:
        what = [event.kind, round(float(event.score), 4), *_clock(event), event.reason]
        return [*self._when(event), *what, *_place(event), " ".join(map(str, event.tracks))]

    def _when(self, event: Event) -> list[object]:
        first, last, file = event.first, event.last, event.first.file
        last_frame = last.frame
        if last.file != file:
            last_frame += first.frame + round((last.file.offset - first.time) * self.video.rate)
        times = (round(at.time - file.offset, 3) for at in (first, last))
        return [file.name, *times, first.frame, last_frame]


def _clock(event: Event) -> list[object]:
    clock = clock_at(event.first.file, event.first.time)
    return [event.first.file.camera, clock and clock.isoformat(timespec="milliseconds")]


def _place(event: Event) -> list[int | None]:
    return [round(float(side)) for side in event.box] if event.box else [None] * 4
