"""What `run` and `demo` show: progress, then the summary."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from watchgraph.api import run
from watchgraph.cli.summary import summarise
from watchgraph.cli.terminal import clock, complain, plain
from watchgraph.running.progress import Progress
from watchgraph.store.cache import Cache


def run_demo(output: Path) -> int:
    from watchgraph.demo import render_demo

    # The report links to the footage, so it must outlast the command; the output folder is for results.
    cache = Cache.of_user()
    cache.create()
    footage = cache.root / "demo.mp4"
    with TemporaryDirectory(dir=footage.parent) as folder:
        render_demo(Path(folder, footage.name))
        Path(folder, footage.name).replace(footage)
    return run_and_summarise("anomaly", [footage], output, workers=1, cache=False)


def run_and_summarise(graph: str, inputs: Sequence[Path], output: Path, **options: Any) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress = Progress(complain)
    try:
        with _shown(progress):
            results = run(graph, inputs, output, progress=progress, **options)
    except KeyboardInterrupt:
        kept = "The same command continues from here" if options["cache"] else "Only whole videos are kept"
        complain(f"Interrupted. {kept}.")
        return 130
    summarise(results, output)
    return 0 if results.complete else 1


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
            left = clock((total - done) / speed)
            text = f"{clock(done)} of {clock(total)}, {speed:.0f} times real time, {left} left"
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(total if 0 < done < total else None, done, width=24), Text(text))
        return grid

    console = Console(stderr=True)
    progress.say = lambda message: console.print(Text(plain(message)))
    with Live(
        get_renderable=line, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    ):
        yield
