"""`watchgraph live`."""

import signal
import threading
from pathlib import Path
from typing import Annotated, Any

import typer


def live(
    graph: Annotated[str, typer.Argument(metavar="GRAPH", help="A YAML file, or a shipped name.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="rtsp:// or http:// addresses, perhaps as NAME=ADDRESS, or folders that a recorder fills.",
        ),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results and the footage go.")
    ] = Path("watchgraph-live"),
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Cameras, zones, rules and whom to notify.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A webhook, mqtt://BROKER/TOPIC, or an Apprise address."),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE", help="Of footage, such as 500GB. Default: 20GB, or half the free space."
        ),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a param, or NODE.SETTING.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Processes for the cameras. 1 is this one alone; the default chooses."
        ),
    ] = None,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="Run on this Ray cluster.")] = None,
) -> None:
    """Watch cameras until stopped: save their streams, add to the results, and send alerts."""
    from watchgraph.core.yamlfile import parse_overrides

    options = {"site": site, "notify": notify or (), "keep": keep, "workers": workers, "address": address}
    watch_until(
        stop_on_signal(), graph, sources or [], output, set=parse_overrides(overrides or []), **options
    )


def stop_on_signal() -> threading.Event:
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        # A second one ends the process at once. The next start finishes what is left.
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    return stop


def watch_until(stop: threading.Event, graph: str, sources: list[str], output: Path, **options: Any) -> None:
    import shlex

    from watchgraph.cli.terminal import plain
    from watchgraph.core.errors import UsageError
    from watchgraph.core.startup import importing

    if "://" in graph:
        raise UsageError("name the graph before the address, as in `watchgraph live anomaly rtsp://...`.")
    with importing():
        from watchgraph.live.service import watch

    watch(graph, sources, output, stop=stop, say=lambda line: print(plain(line), flush=True), **options)
    print(plain(f"Stopped. To see what happened: watchgraph review {shlex.quote(str(output))}"))
