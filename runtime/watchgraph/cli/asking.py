"""`find` and `count`."""

import csv
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

from watchgraph.cli.terminal import complain, counted, say, table, timecode
from watchgraph.core.startup import importing

if TYPE_CHECKING:
    from watchgraph.results.folder import Results

_SHOWN = 50
_COUNTS_SHOWN = 400

ResultsName = Annotated[str, typer.Argument(metavar="RESULTS", help="The output folder of a run.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print every row and column, as CSV.")]
_FILTERS = {
    "camera": ("NAME", "Only this camera. Repeat it for several."),
    "label": ("LABEL", "person, vehicle, bicycle, animal, bag, unknown, or the detector's own name."),
    "color": ("COLOR", "Its main colour; for a person, above or below the waist."),
    "in_": ("ZONE", "Its feet were in this zone: a name from the site file, or numbers as for watch."),
    "for_": ("SECONDS", "It was in the zone, or else in view, at least this long in all."),
    "cross": ("LINE", "Its feet crossed this line: a name from the site file, or x1,y1,x2,y2."),
    "direction": (
        "forward|backward",
        "Forward is from the line's left to its right, seen from its first point.",
    ),
    "hours": ("22:00-06:00", "Only at these times of each day."),
    "from_": ("TIME", "A clock time, or an offset in a single video."),
    "to": ("TIME", "As --from."),
    "site": ("FILE", "Take the names of zones and lines from this site file, not the run's."),
}
_SEVERAL = ("camera", "label", "color")


def _filtered(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each filter. It takes them as `**words`."""

    @wraps(command)
    def with_filters(**options: Any) -> None:
        for word in _FILTERS.keys() - _SEVERAL:
            if len(options[word] or ()) > 1:
                raise typer.BadParameter(f"give --{word.rstrip('_')} only once.")
            options[word] = options[word][0] if options[word] else None
        try:
            command(**options)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has all that it wants
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    filters = [
        Parameter(
            word,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                list[str] | None, typer.Option(f"--{word.rstrip('_')}", metavar=form, help=text)
            ],
        )
        for word, (form, text) in _FILTERS.items()
    ]
    first, *others, _ = signature(command).parameters.values()
    with_filters.__signature__ = signature(command).replace(parameters=[first, *filters, *others])  # type: ignore[attr-defined]
    return with_filters


@_filtered
def find(
    results: ResultsName,
    *,
    like: Annotated[
        str | None, typer.Option(metavar="TRACK", help="Rank the others by how much they look like this one.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help=f"At most N rows. Without --csv, {_SHOWN} are shown."),
    ] = None,
    as_csv: AsCsv = False,
    **words: Any,
) -> None:
    """List the objects that meet the filters, with a picture of each and where to play it."""
    with importing():
        from watchgraph.results.count import unseen
        from watchgraph.results.find import Matches

    question = _opened(results).question(**words)
    matches = Matches(question, like)
    if as_csv:
        _print_csv(matches.columns, matches.batches(limit))
    else:
        _print_matches(matches.table(_SHOWN if limit is None else limit), len(matches), results)
    if like is not None:
        complain("This ranks by looks alone. It does not say that any two are the same.")
    for sentence in unseen(question):
        complain(sentence)


@_filtered
def count(
    results: ResultsName,
    *,
    per: Annotated[str | None, typer.Option(metavar="minute|hour|day", help="A row for each period.")] = None,
    as_csv: AsCsv = False,
    **words: Any,
) -> None:
    """Count the objects that meet the filters, or with --cross the crossings."""
    with importing():
        from watchgraph.results import count as counting

    question = _opened(results).question(**words)
    counts: dict[str, Any] = counting.count(question, per)
    del counts["analysed"]
    if not any(counts["note"]):
        del counts["note"]
    for name in counts.keys() & {"count", "forward", "backward"}:
        counts[name] = [
            (None if as_csv else "?") if math.isnan(number) else int(number)
            for number in counts[name].tolist()
        ]
    if as_csv:
        _print_csv(list(counts), [counts])
    else:
        _print_counts(counts)
    for sentence in counting.color_note(question):
        complain(sentence)


def _opened(folder: str) -> "Results":
    with importing():
        from watchgraph.results.folder import Results

    results = Results(folder)
    if results.status.coverage.watching:
        complain("These are the results of a live run, and lack the last minutes of its footage.")
    if (since := results.status.coverage.since) and (results.folder / "earlier").is_dir():
        complain(f"The results from before {since[:19]} are in the folders of {results.folder / 'earlier'}.")
    return results


def _print_csv(header: Sequence[str], batches: Iterable[Mapping[str, Any]]) -> None:
    from watchgraph.core.tables import guarded

    def cells(column: Any) -> list[Any]:
        values = column if isinstance(column, list) else column.tolist()
        if values and isinstance(values[0], str):
            safe = {text: guarded(text) for text in set(values)}
            return [safe[text] for text in values]
        return [None if value != value else value for value in values]

    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    for batch in batches:
        writer.writerows(zip(*(cells(batch[name]) for name in header), strict=True))


def _print_matches(found: Mapping[str, Any], total: int, results: str) -> None:
    if not total:
        say("Nothing matches.")
        return
    colors = zip(found["color"], found["lower_color"], strict=True)
    shown = {
        "track": found["track"],
        "similarity": ["" if math.isnan(value) else f"{value:.2f}" for value in found.get("similarity", ())],
        "camera": found["camera"],
        "time": [time[:19].replace("T", " ") for time in found["start_time"]],
        "label": found["label"],
        "color": ["/".join(filter(None, pair)) for pair in colors],
        "for": [f"{seconds:.1f} s" for seconds in found["seconds"]],
        **{way: list(map(str, found.get(way, ()))) for way in ("forward", "backward")},
        "play": [
            f"{video} at {timecode(at)}" for video, at in zip(found["video"], found["start_s"], strict=True)
        ],
        "picture": [name and f"{results.rstrip('/')}/{name}" for name in found["picture"]],
    }
    _print_table(shown)
    rest = total - len(found["track"])
    say(f"{counted(total, 'object')}." + f" The other {rest:,} come with --limit or --csv." * (rest > 0))


def _print_counts(counts: Mapping[str, Any]) -> None:
    _print_table({name: column[:_COUNTS_SHOWN] for name, column in counts.items()})
    if (rest := len(counts["count"]) - _COUNTS_SHOWN) > 0:
        total = sum(number for number in counts["count"] if number != "?")
        partial = sum(map(bool, counts.get("note", ())[_COUNTS_SHOWN:]))
        unseen = f", {partial:,} not fully analysed" * (partial > 0)
        say(f"{counted(rest, 'more row')}{unseen}: narrow it, or use --csv. All add up to {total:,}.")


def _print_table(columns: Mapping[str, Any]) -> None:
    filled = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    if filled:
        table([list(filled), *zip(*filled.values(), strict=True)])
