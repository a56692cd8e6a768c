"""What splitting a video changes: each graph in short segments, against one unsplit run.

    python benchmarks/seams.py [masks] [motion] [anomaly]

Without an argument it runs all three.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data, foreground_sequences, pets, print_table

import watchgraph
from watchgraph import Results
from watchgraph.evaluate.masks import evaluate

LENGTHS = 8, 15, 30
"""Of the segments, in seconds."""


def measure(graph: str, source: Path, read: Callable[[Results], object]) -> list:
    """Unsplit, then for each length: what `read` gives, or `None` where no video is long enough to be cut."""
    found = []
    for seconds in (0, *LENGTHS):
        settings = {"video.segment": seconds} | ({} if graph == "masks" else {"clips": False})
        with TemporaryDirectory() as folder:
            results = watchgraph.run(graph, source, folder, set=settings, workers=1, cache=False)
            assert results.complete
            if seconds and results.status.segments == len(results.videos):
                break
            found.append(read(results))
    return found + [None] * (1 + len(LENGTHS) - len(found))


def by_length(cuts: Sequence, cell: Callable) -> dict[str, str]:
    return {
        f"{seconds} s": "" if cut is None else cell(cut) for seconds, cut in zip(LENGTHS, cuts, strict=True)
    }


def mask_row(name: str, source: Path) -> dict[str, object]:
    whole, *cuts = measure("masks", source, lambda run: evaluate(run, source.parent).tables["masks"][-1]["F"])
    return {"`masks`": name, "F unsplit": f"{whole:.3f}"} | by_length(cuts, lambda f: f"{f - whole:+.3f}")


def event_row(graph: str, name: str, source: Path) -> dict[str, object]:
    """A cell is the largest shift of a start or an end in seconds, if the events are otherwise the same."""
    whole, *cuts = measure(
        graph, source, lambda run: sorted((e.video, e.start_s, e.end_s, e.kind) for e in run.events)
    )

    def compare(cut: list) -> str:
        if [(e[0], e[3]) for e in cut] != [(e[0], e[3]) for e in whole]:
            return "other kinds" if len(cut) == len(whole) else f"{len(cut)} events"
        shifts = (abs(a[i] - b[i]) for a, b in zip(cut, whole, strict=True) for i in (1, 2))
        return f"{max(shifts, default=0):.1f}"

    return {f"`{graph}`": name, "events": len(whole)} | by_length(cuts, compare)


def masks() -> None:
    print_table([mask_row(*entry) for entry in foreground_sequences().items()])


def motion() -> None:
    print_table(
        [event_row("motion", *entry) for entry in (foreground_sequences() | {"PETS09-S2L1": pets()}).items()]
    )


def anomaly() -> None:
    sets = {name: data("behaviour", name, "videos") for name in ("umn", "caviar")}
    sets |= {"PETS09-S2L1": pets(), "pedestrians": foreground_sequences()["pedestrians"]}
    print_table([event_row("anomaly", *entry) for entry in sets.items()])


if __name__ == "__main__":
    parts = {"masks": masks, "motion": motion, "anomaly": anomaly}
    for part in sys.argv[1:] or parts:
        parts[part]()
