"""One rule, judged a piece of each track at a time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from watchgraph import Box, Event, EventLog, Judge, Origins, Paths, Stamp, length_text


class Sighting(NamedTuple):
    at: Stamp
    box: Box
    feet_x: float
    feet_y: float


class Attributes(NamedTuple):
    label: str = "unknown"
    class_name: str = ""
    color: str = ""
    lower_color: str = ""


@dataclass
class _Progress:
    """How far one track has come towards meeting the rule."""

    tail: list[Sighting] = field(default_factory=list)
    attributes: Attributes = field(default_factory=Attributes)
    stayed: bool = False
    seconds: float = 0.0
    forward: int = 0
    backward: int = 0
    first: Sighting | None = None
    last: Sighting | None = None
    event: Event | None = None


class RuleWatch:
    def __init__(self, name: str, judge: Judge, log: EventLog) -> None:
        self._name, self._judge, self._log = name, judge, log
        self._tracks: dict[int, _Progress] = {}

    def advance(
        self,
        sightings: Mapping[int, list[Sighting]],
        attributes: Mapping[int, Attributes],
        over: Collection[int],
    ) -> None:
        """Take in what was seen since the last call. The tracks that are `over` are then forgotten."""
        tracks = [
            *sightings,
            *(track for track in sorted(over) if track in self._tracks and track not in sightings),
        ]
        if not tracks:
            return
        states = [self._tracks.setdefault(track, _Progress()) for track in tracks]
        self._measure(states, [sightings.get(track, []) for track in tracks], [t in over for t in tracks])
        for track, state in zip(tracks, states, strict=True):
            state.attributes = attributes.get(track, state.attributes)
            self._tell(track, state)
            if track in over:
                self._log.close((self._name, track))
                del self._tracks[track]

    def _measure(self, states: list[_Progress], news: list[list[Sighting]], ended: list[bool]) -> None:
        pieces = [state.tail + new for state, new in zip(states, news, strict=True)]
        now = pieces[0][-1].at
        points = [(s.at.time - now.time, s.feet_x, s.feet_y, s.box[3]) for piece in pieces for s in piece]
        paths = Paths(np.array([len(piece) for piece in pieces]), *np.array(points).T)
        since = np.array([state.tail[-1].at.time - now.time if state.tail else -np.inf for state in states])
        origins = Origins.at([now.file], [now.time]).of(np.zeros(len(states), int))
        found = self._judge.measure(paths, origins, ended=np.array(ended), since=since)
        for row, forward in zip(
            found.crossings.track.tolist(), found.crossings.forward.tolist(), strict=True
        ):
            states[row].forward += forward
            states[row].backward += not forward
        needed = self._judge.still_needed(paths).tolist()
        columns = (paths.firsts, found.stayed, found.seconds, found.first + now.time, found.last + now.time)
        for state, piece, start, stayed, seconds, first, last in zip(
            states, pieces, *(column.tolist() for column in columns), strict=True
        ):
            state.tail = list(compress(piece, needed[start : start + len(piece)]))
            if stayed:
                state.stayed, state.seconds = True, state.seconds + seconds
            if not np.isnan(first):
                state.first, state.last = state.first or _nearest(piece, first), _nearest(piece, last)

    def _tell(self, track: int, state: _Progress) -> None:
        if state.first is None or state.last is None:
            return
        if state.event:
            peak, box = state.event.peak, state.event.box
        elif self._is_met(state):
            peak, box = state.last.at, state.last.box
        else:
            return
        event = Event(
            state.first.at, state.last.at, peak, self._name, 1.0, self._reason(state), box, (track,)
        )
        if event != state.event:
            state.event = event
            self._log.report((self._name, track), event)

    def _is_met(self, state: _Progress) -> bool:
        suits = self._judge.wanted.suits(
            lambda name, values: getattr(state.attributes, name).casefold() in values
        )
        return suits and self._judge.is_met(state.stayed, state.seconds, state.forward + state.backward > 0)

    def _reason(self, state: _Progress) -> str:
        rule, (label, class_name, *colors) = self._judge.wanted, state.attributes
        noun = class_name if class_name.casefold() in rule.labels else label
        who = "Something" if noun == "unknown" else f"{'An' if noun[0] in 'aeiou' else 'A'} {noun}"
        who += next((f" in {color}" for color in colors if color in rule.colors), "")
        deeds = []
        if rule.zone or rule.seconds or not rule.line:
            where = (
                f"'{rule.zone.name}'" if rule.zone and rule.zone.name else "the zone" if rule.zone else "view"
            )
            deeds.append(f"was in {where} for {length_text(state.seconds)}")
        if rule.line:
            ways = {"forward": state.forward, "backward": state.backward}
            times = [way + f" {count} times" * (count > 1) for way, count in ways.items() if count]
            line = f"'{rule.line.name}'" if rule.line.name else "the line"
            deeds.append(f"crossed {line} {' and '.join(times)}")
        return f"{who} {', and '.join(deeds)}."


def _nearest(piece: list[Sighting], time: float) -> Sighting:
    return min(piece, key=lambda sighting: abs(sighting.at.time - time))
