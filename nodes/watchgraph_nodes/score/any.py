from collections import Counter

from pydantic import Field

from watchgraph import Box, Node, Score, Tracks, label_of
from watchgraph_nodes.common.scale import WORTH_EXPLAINING

OF_PEOPLE = {"running": "running", "fall": "falling", "fight": "fighting", "panic": "rushing"}
OF_ANYTHING = {"unusual_motion": "moving unusually", "unusual_route": "on an unusual route"}


class Any(Node):
    """Fuse calibrated terms by taking the highest, so that any one of them can raise an event.

    The kind, place and reason are that term's. If tracks are wired, those at the place are named.
    `fused` takes the answer of another such node, to add further terms to it.
    """

    prefer: list[str] = Field(
        [],
        description="Terms that explain the frame whenever they reach 0.5 and claim a kind, though "
        "another is higher. The first has precedence: a panic is also running.",
    )
    joining: list[str] = Field(
        [], description="Terms that answer late and join events afterwards. They are listed here as 0."
    )

    def process(self, terms: dict[str, Score], tracks: Tracks | None, fused: Score | None) -> Score:
        values, highest = {}, None
        for name, score in terms.items():
            values[name] = score.value
            if highest is None or score.value > highest.value:
                highest = score
        assert highest is not None
        listed = fused.terms | values if fused else values
        for name in self.joining:
            listed.setdefault(name, 0.0)
        if fused and fused.value >= highest.value:
            return Score(fused.value, fused.box, fused.tracks, fused.kind, fused.reason, listed)
        telling = highest
        if highest.value >= 0.5:
            preferred = (terms[name] for name in self.prefer if name in terms)
            telling = next((score for score in preferred if score.value >= 0.5 and score.kind), highest)
        ids, reason = telling.tracks, telling.reason
        if not ids and telling.box and highest.value >= WORTH_EXPLAINING and tracks:
            ids = _at(telling.box, tracks)
        if ids and tracks:
            reason = _subject(telling.kind or "unusual_motion", ids, tracks) + reason
        return Score(highest.value, telling.box, ids, telling.kind, reason, listed)


def _subject(kind: str, ids: tuple[int, ...], tracks: Tracks) -> str:
    """Such as "A person running. ", if a detector has recognised any of them."""
    pairs = zip(tracks.ids.tolist(), tracks.class_names.tolist(), strict=True)
    names = [name for track, name in pairs if name and track in ids]
    if kind in OF_PEOPLE:
        names = ["person" for name in names if label_of(name) == "person"]
    if not names:
        return ""
    subject = " and ".join(_counted(name, count) for name, count in Counter(names).most_common(2))
    if kind in ("fight", "panic") and len(names) == 1:
        subject += " and others"
    return f"{subject[0].upper()}{subject[1:]} {OF_PEOPLE.get(kind) or OF_ANYTHING.get(kind, 'seen')}. "


def _counted(name: str, count: int) -> str:
    if count == 1:
        return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
    return f"{count} {'people' if name == 'person' else name + 'e' * name.endswith('s') + 's'}"


def _at(place: Box, tracks: Tracks) -> tuple[int, ...]:
    """The tracks that share half of the smaller box with `place`."""
    left, top, width, height = place
    ids = []
    for track, (x, y, w, h) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
        across, down = min(x + w, left + width) - max(x, left), min(y + h, top + height) - max(y, top)
        if across > 0 and across * down > min(w * h, width * height) / 2:
            ids.append(track)
    return tuple(ids)
