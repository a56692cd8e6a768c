"""Scores, and the events that are raised from them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from watchgraph.core.objects import Box
from watchgraph.core.recording import Stamp


@dataclass(slots=True)
class Score:
    """How much one frame is worth watching, and why."""

    value: float
    box: Box | None = None
    tracks: tuple[int, ...] = ()
    kind: str = ""
    reason: str = ""
    terms: dict[str, float] = field(default_factory=dict)
    """The scores that a fuser made this one from."""


@dataclass(frozen=True)
class Event:
    """One incident, from its first frame to its last, without padding."""

    first: Stamp
    last: Stamp
    peak: Stamp
    kind: str
    score: float
    reason: str
    box: Box | None = None
    """The place, at the peak."""
    tracks: tuple[int, ...] = ()
    shares: dict[str, float] = field(default_factory=dict)
    """Each term's part in the score; they add up to 1."""


class EventChange(NamedTuple):
    state: Literal["start", "update", "end"]
    key: int
    """The same through one event's life, and unlike that of the node's other events in the video."""
    event: Event
    """As far as it is known."""


@dataclass(frozen=True)
class EventChanges:
    """The events that open, grow or close at one frame. Those still open at the last frame end with it."""

    items: tuple[EventChange, ...] = ()

    def __iter__(self) -> Iterator[EventChange]:
        return iter(self.items)


@dataclass(frozen=True)
class Events:
    """The events of one video in order of time, and the score that raises one."""

    items: tuple[Event, ...] = ()
    threshold: float = 0.5
    near_misses: tuple[Event, ...] = ()
    """The few highest moments that raised no event, highest first."""

    def __iter__(self) -> Iterator[Event]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


class EventLog:
    """A node's events as they open, grow and close: `changes` for `process`, and `events` for `finish`.

    Open an event only once it is certain, since an alert cannot be taken back.
    """

    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[int, Event]] = {}
        self._closed: list[Event] = []
        self._changes: list[EventChange] = []
        self._opened = 0

    def report(self, subject: Hashable, event: Event) -> None:
        """Open an event, or update the one that is open for `subject`: a track's id, say, or `None`."""
        is_new = subject not in self._open
        self._opened += is_new
        key = self._opened if is_new else self._open[subject][0]
        self._open[subject] = key, event
        self._changes.append(EventChange("start" if is_new else "update", key, event))

    def close(self, subject: Hashable) -> None:
        """End the event of `subject` as it was last reported, if one is open."""
        if subject in self._open:
            key, event = self._open.pop(subject)
            self._closed.append(event)
            self._changes.append(EventChange("end", key, event))

    def changes(self) -> EventChanges | None:
        """What has happened since the last call."""
        changes, self._changes = self._changes, []
        return EventChanges(tuple(changes)) if changes else None

    def events(self) -> tuple[Event, ...]:
        """All so far, open or closed, in order of their start."""
        every = [*self._closed, *(event for _, event in self._open.values())]
        return tuple(sorted(every, key=lambda event: event.first.time))
