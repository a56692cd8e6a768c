"""The commands `review` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

ResultsFolder = Annotated[str, typer.Argument(metavar="RESULTS", help="A run's output folder.")]


def review(
    results: ResultsFolder,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any that is free.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    site: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where zones, lines and rules are saved, if not in the run's site file."
        ),
    ] = None,
) -> None:
    """Open the report with all that needs a program: play any moment, search, draw zones, mark and export."""
    import webbrowser
    from contextlib import suppress
    from threading import Thread

    from watchgraph.review.answers import Review
    from watchgraph.review.server import Server

    opened = Review(results, site)
    opened.page()
    server = Server(opened, port)
    print(f"Open {server.address}\nPress Ctrl-C to stop.", flush=True)
    if not no_browser:
        # Some browsers do not return until they are closed.
        Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()


def export(
    results: ResultsFolder,
    camera: Annotated[str, typer.Option(metavar="NAME", help="A camera, or a file that has no clock.")],
    start: Annotated[
        str, typer.Option("--from", metavar="TIME", help="A clock time, or an offset in that file.")
    ],
    end: Annotated[str, typer.Option("--to", metavar="TIME", help="As --from.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where the files go.")] = Path(
        "watchgraph-export"
    ),
) -> None:
    """Cut a camera's stretch without re-encoding, with a note. Exits with 1 if some was unreadable."""
    from watchgraph.cli.terminal import say
    from watchgraph.results.folder import Results
    from watchgraph.review.export import export as export_stretch

    done = export_stretch(Results(results).status, camera, start, end, output)
    for video in done.videos:
        say(f"Footage: {video}")
    say(f"Note:    {done.note}")
    for hole in done.holes:
        say(f"Hole:    {hole}")
    raise typer.Exit(0 if done.is_whole else 1)
