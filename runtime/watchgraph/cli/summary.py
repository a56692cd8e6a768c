"""The lines that close a run."""

from collections.abc import Callable
from pathlib import Path

from watchgraph.cli.terminal import clock, complain, counted, say, table
from watchgraph.results.folder import Results

_MOST_LINES = 15


def summarise(results: Results, output: Path) -> None:
    status = results.status
    read = [video for video in results.videos if video.status != "failed"]
    seconds = sum(video.read_s for video in read)
    if read:
        cached = f", {status.segments_cached} of {counted(status.segments, 'segment')} from the cache"
        took = f"{status.wall_seconds:.1f} s{cached * bool(status.segments_cached)}"
        say(f"Analysed {clock(seconds)} of {counted(len(read), 'video')} in {took}.")
        if "events.csv" in status.files:
            _print_events(results)
        for note in status.notes:
            say(note)
    absent = [f"{gap.camera} from {gap.start_time} to {gap.end_time}".strip() for gap in status.not_recorded]
    absent += [f"{v.name} from {clock(gap.start_s)} to {clock(gap.end_s)}" for v in read for gap in v.pauses]
    _first_lines([f"Not recorded: {stretch}" for stretch in absent], say)
    problems = []
    for video in results.videos:
        if video.status == "failed":
            problems.append(f"failed: {video.name}: {video.error}")
        elif video.status == "partial":
            gaps = [f"{clock(gap.start_s)} to {clock(gap.end_s)} ({gap.cause})" for gap in video.gaps]
            more = f", and {len(gaps) - 3} more" * (len(gaps) > 3)
            problems.append(f"partial: {video.name}: not read from {', '.join(gaps[:3])}{more}")
    _first_lines(problems, complain)
    if status.error:
        complain(f"error: {status.error}")
    say(f"Results: {output}")
    if "report.html" in status.files:
        say(f"Report:  {output / 'report.html'}")


def _print_events(results: Results) -> None:
    events = results.events
    if not events:
        say("No events." if results.complete else "No events in the footage that could be read.")
        return
    best = set(sorted(range(len(events)), key=lambda row: -events[row].score)[:_MOST_LINES])
    part = f", of which the {len(best)} that score highest" if len(best) < len(events) else ""
    say(f"{counted(len(events), 'event')}{part}:")
    rows = [
        (
            e.video,
            e.start_time[:19].replace("T", " ") or clock(e.start_s),
            f"{e.end_s - e.start_s:.1f} s",
            e.kind,
            f"{e.score:.2f}",
            e.reason,
        )
        for row, e in enumerate(events)
        if row in best
    ]
    table([("video", "start", "lasts", "kind", "score", "reason"), *rows], indent="  ")


def _first_lines(lines: list[str], show: Callable[[str], None]) -> None:
    for line in lines[:_MOST_LINES]:
        show(line)
    if len(lines) > _MOST_LINES:
        show(f"... and {len(lines) - _MOST_LINES:,} more, all in run.json")
