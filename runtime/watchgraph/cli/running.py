"""What `run` shows: progress, then the summary."""

import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from watchgraph.api import run
from watchgraph.cli.summary import summarise
from watchgraph.cli.terminal import complain, counted, plain, say, table, timecode
from watchgraph.results.folder import Results
from watchgraph.running.progress import Progress
from watchgraph.running.tally import NodeLog, PortLog


def run_and_summarise(graph: str, inputs: Sequence[Path | str], output: Path | str, **options: Any) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress, verbose = Progress(complain), options.pop("verbose", False)
    try:
        with _shown(progress):
            results = run(graph, inputs, output, progress=progress, **options)
    except KeyboardInterrupt:
        kept = "The same command continues from here" if options["cache"] else "Only whole videos are kept"
        complain(f"Interrupted. {kept}.")
        return 130
    if verbose:
        _print_traffic(results, progress.logs)
    return summarise(results, output)


def _print_traffic(results: Results, logs: Mapping[str, NodeLog]) -> None:
    rows = [("node", "CPU", "took", "gave")]
    for name, log in logs.items():
        gave = "; ".join(f"{port}: {_in_words(tally)}" for port, tally in log.outputs.items())
        seconds = f"{results.status.node_seconds[name]:.2f} s"
        rows.append((name, seconds, f"{log.calls:,}" if log.calls else "", gave))
    table(rows)
    say("A node takes frames, or whole videos if it sees a camera or the run. Cached work counts.")


def _in_words(tally: PortLog) -> str:
    if not tally.filled:
        return f"{tally.values:,}, all empty" if tally.values else "nothing"
    parts = [f"{tally.values:,}"]
    parts += [f"{tally.values - tally.filled:,} empty"] * (tally.filled < tally.values)
    parts += [counted(tally.items, "item")] * bool(tally.items)
    parts += [f"highest {tally.highest:.2f}"] if tally.highest else []
    return ", ".join(parts)


@contextmanager
def _shown(progress: Progress) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    def line() -> Table:
        done, total = progress.done, progress.total
        speed = done / progress.elapsed()
        text = "starting" if not done else "finishing"
        if 0 < done < total:
            left = timecode((total - done) / speed)
            text = f"{timecode(done)} of {timecode(total)}, {speed:.0f} times real time, {left} left"
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(total if 0 < done < total else None, done, width=24), Text(text))
        return grid

    console = Console(stderr=True)
    progress.say = lambda message: console.print(Text(plain(message)))
    with Live(
        get_renderable=line, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    ):
        yield
