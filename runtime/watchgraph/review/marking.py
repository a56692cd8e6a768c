"""Which mark belongs to which event."""

from collections import defaultdict
from datetime import datetime, timedelta

from watchgraph.core.account import VideoStatus
from watchgraph.results.marks import Mark
from watchgraph.review.findings import Card
from watchgraph.review.lanes import LaneKey, lane_key

_SLACK_SECONDS = 0.25
"""Added to both ends, so that an event of one frame has a length."""
_SAME_SPAN = 0.5
"""An event of another kind takes over a mark only if they share this much of their time."""


def mark_of(card: Card, video: VideoStatus, verdict: str, note: str) -> Mark:
    clock = video.start_time and datetime.fromisoformat(video.start_time) + timedelta(seconds=card.start_s)
    when = card.start_s, round(card.start_s + card.end - card.start, 3), video.camera
    start_time = clock.isoformat(timespec="milliseconds") if clock else ""
    return Mark(card.video, card.first_frame, card.last_frame, card.kind, verdict, note, *when, start_time)


def lane_of_mark(mark: Mark) -> LaneKey:
    return lane_key(mark.start_time, mark.camera, mark.video)


def match(marks: list[Mark], cards: list[Card]) -> dict[int, Card]:
    """The card of each mark that has one, by the mark's index. Events shift a little from run to run."""
    by_lane = defaultdict(list)
    for card in cards:
        by_lane[card.lane].append(card)
    pairs = []
    for index, mark in enumerate(marks):
        start, end = mark.span
        for card in by_lane[lane_of_mark(mark)]:
            if (shared := min(end, card.end) - max(start, card.start) + 2 * _SLACK_SECONDS) > 0:
                share = shared / (max(end, card.end) - min(start, card.start) + 2 * _SLACK_SECONDS)
                if card.kind == mark.kind or share >= _SAME_SPAN:
                    pairs.append(((card.kind == mark.kind) + share, index, card))
    matched: dict[int, Card] = {}
    taken = set()
    for _, index, card in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in matched and card.id not in taken:
            matched[index] = card
            taken.add(card.id)
    return matched
