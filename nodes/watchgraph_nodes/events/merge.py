from dataclasses import replace

from watchgraph import Event, Events, Node


class Merge(Node):
    """Put the events of several nodes into one list.

    An event of `joining` that overlaps one of the first node's in time becomes part of it, and otherwise
    stands alone. So a term that answers late adds to an incident without holding up its alert.
    """

    def start(self, events: dict[str, Events], joining: Events | None = None) -> None:
        self._lists, self._joining = list(events.values()), joining or Events()

    def finish(self) -> Events:
        main, *others = self._lists
        items, alone = list(main), [event for events in others for event in events]
        place = 0
        for late in self._joining:
            while place < len(items) and items[place].last.time < late.first.time:
                place += 1
            if place < len(items) and items[place].first.time <= late.last.time:
                items[place] = _joined(items[place], late)
            else:
                alone.append(late)
        return replace(main, items=tuple(sorted([*items, *alone], key=lambda event: event.first.time)))


def _joined(event: Event, late: Event) -> Event:
    """It keeps the start, kind and reason with which it was first told."""
    shares = {
        term: (event.shares.get(term, 0) * event.score + late.shares.get(term, 0) * late.score)
        for term in event.shares | late.shares
    }
    total = sum(shares.values())
    return replace(
        event,
        last=max(event.last, late.last, key=lambda at: at.time),
        score=max(event.score, late.score),
        tracks=tuple(sorted({*event.tracks, *late.tracks})),
        shares={term: share / total for term, share in shares.items()},
    )
