"""The lines that close a run."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from os import PathLike

from watchgraph.cli.terminal import complain, counted, say, table, timecode
from watchgraph.core.account import State, Stretch, totals
from watchgraph.core.times import length_text
from watchgraph.results.folder import EventRow, Results

_MOST_LINES = 15
_NEAR_MISSES = 3
_GAPS_OF_A_FILE = 3


def summarise(results: Results, output: str | PathLike[str]) -> int:
    """Print the summary, and return the exit status: 1 if some footage was not read, or not judged."""
    status = results.status
    seconds = totals(status.account)
    events = results.events if "events.csv" in status.files else None
    if read := [video for video in results.videos if video.status != "failed"]:
        cached = f", {status.segments_cached} of {counted(status.segments, 'segment')} from the cache"
        took = f"{status.wall_seconds:.1f} s{cached * bool(status.segments_cached)}"
        say(f"Analysed {timecode(seconds['analysed'])} of {counted(len(read), 'video')} in {took}.")
        if events:
            _print_events(events)
        elif events is not None:
            say(_no_events(results, seconds))
        if events is not None and len(events) < _NEAR_MISSES:
            _print_near_misses(results.near_misses[:_NEAR_MISSES])
    for note in status.notes:
        say(note)
    absent, blind = (_joined(status.account, state) for state in ("not recorded", "blind"))
    _first_lines([f"Not recorded: {_where(stretch)}" for stretch in absent], say)
    _first_lines([f"Blind: {_where(stretch)}: {stretch.cause}" for stretch in blind], say)
    _first_lines([*_unread(results)], complain)
    if status.error:
        complain(f"error: {status.error}")
    say(f"Results: {output}")
    if "report.html" in status.files:
        say(f"Report:  {str(output).rstrip('/')}/report.html")
    return 0 if results.complete and _is_alarmed(events or (), blind) else 1


def _is_alarmed(events: Sequence[EventRow], blind: Sequence[Stretch]) -> bool:
    """Whether each blind camera has a `tamper` event. A video of no camera needs one of its own."""
    alarmed = {event.camera or event.video for event in events if event.kind == "tamper"}
    return all((stretch.camera or stretch.video) in alarmed for stretch in blind)


def _no_events(results: Results, seconds: dict[State, float]) -> str:
    if not results.complete:
        return "No events in the footage that could be read."
    if seconds["blind"]:
        return f"No events in the footage that could be judged. {length_text(seconds['blind'])} could not."
    return "No events in the footage that was recorded." if seconds["not recorded"] else "No events."


def _print_events(events: Sequence[EventRow]) -> None:
    best = sorted(sorted(range(len(events)), key=lambda row: -events[row].score)[:_MOST_LINES])
    part = f", of which the {len(best)} that score highest" if len(best) < len(events) else ""
    say(f"{counted(len(events), 'event')}{part}:")
    _print_rows([events[row] for row in best])


def _print_near_misses(misses: Sequence[EventRow]) -> None:
    if misses:
        say("Nearest to an event, but below the threshold:")
        _print_rows(misses)


def _print_rows(events: Sequence[EventRow]) -> None:
    rows = [
        (
            event.video,
            _to_the_second(event.start_time) or timecode(event.start_s),
            f"{event.end_s - event.start_s:.1f} s",
            event.kind,
            f"{event.score:.2f}",
            event.reason,
        )
        for event in events
    ]
    table([("video", "start", "lasts", "kind", "score", "reason"), *rows], indent="  ")


def _joined(account: Sequence[Stretch], state: State) -> list[Stretch]:
    """The stretches in a state, with those that go on through several files made one."""
    joined: list[Stretch] = []
    before = None
    for stretch in account:
        goes_on = (
            before
            and before.state == state
            and (before.camera, before.cause) == (stretch.camera, stretch.cause)
        )
        if stretch.state == state and goes_on and stretch.start_time and joined[-1].end_time:
            joined[-1] = replace(joined[-1], end_time=stretch.end_time)
        elif stretch.state == state:
            joined.append(stretch)
        before = stretch
    return joined


def _unread(results: Results) -> Iterator[str]:
    lost: dict[str, list[Stretch]] = defaultdict(list)
    for stretch in results.status.account:
        if stretch.state == "unreadable":
            lost[stretch.video].append(stretch)
    for video in results.videos:
        own = lost[video.name]
        if video.status == "failed":
            when = (
                f" ({_where(own[0], with_file=False)})"
                if own and own[0].start_time and own[0].seconds
                else ""
            )
            yield f"failed: {video.name}: {video.error}{when}"
        elif video.status == "partial":
            gaps = [f"{_when(stretch)} ({stretch.cause})" for stretch in own]
            gaps = gaps or [
                f"{timecode(gap.start_s)} to {timecode(gap.end_s)} ({gap.cause})" for gap in video.gaps
            ]
            more = f", and {len(gaps) - _GAPS_OF_A_FILE} more" * (len(gaps) > _GAPS_OF_A_FILE)
            yield f"partial: {video.name}: not read from {', '.join(gaps[:_GAPS_OF_A_FILE])}{more}"


def _where(stretch: Stretch, *, with_file: bool = True) -> str:
    if not stretch.start_time:
        return f"{stretch.video} from {_when(stretch)}"
    file = f", in {stretch.video}" * bool(with_file and stretch.video)
    return f"{stretch.camera} from {_when(stretch)}{file}".strip()


def _when(stretch: Stretch) -> str:
    if not stretch.start_time or not stretch.end_time:
        return f"{timecode(stretch.start_s)} to {timecode(stretch.end_s)}"
    return f"{_to_the_second(stretch.start_time)} to {_to_the_second(stretch.end_time)}"


def _to_the_second(time: str) -> str:
    return time[:19].replace("T", " ")


def _first_lines(lines: list[str], show: Callable[[str], None]) -> None:
    for line in lines[:_MOST_LINES]:
        show(line)
    if len(lines) > _MOST_LINES:
        show(f"... and {len(lines) - _MOST_LINES:,} more, all in run.json")
