"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import atexit
import gc
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from watchgraph.cli import asking, live, reviewing
from watchgraph.core.errors import UsageError, WatchgraphError, without_secrets
from watchgraph.core.startup import claim_process, importing


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """The parser's own errors repeat what was typed too."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := vars(error).get("message"), str):
                vars(error)["message"] = without_secrets(message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="Find the few moments worth watching in fixed-camera footage. Start with `watchgraph demo`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

GraphName = Annotated[
    str,
    typer.Argument(metavar="GRAPH", help="A YAML file, or a shipped name: `watchgraph show` lists them."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a param, or NODE.SETTING.")
]
Output = Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")]


class Drawing(StrEnum):
    yaml = "yaml"
    mermaid = "mermaid"
    svg = "svg"


class Measure(StrEnum):
    masks = "masks"
    follow = "follow"
    tracks = "tracks"
    events = "events"


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"watchgraph {version('watchgraph')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")
    ] = None,
    as_camera: Annotated[
        bool, typer.Option("--live", help="Play the scene as a camera, and watch it live.")
    ] = False,
) -> None:
    """Render a short scene, find its incidents and objects, and offer questions to ask of it."""
    from watchgraph.cli.demo import demo_live, run_demo

    if as_camera:
        raise typer.Exit(demo_live(output or Path("watchgraph-demo-live")))
    raise typer.Exit(run_demo(output or Path("watchgraph-demo")))


@app.command()
def run(
    graph: GraphName,
    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT...", help="Videos, folders of videos, or folders of images."),
    ],
    output: Output = "watchgraph-results",
    overrides: Overrides = None,
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A site file: cameras, time zone, zones and rules.")
    ] = None,
    save: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE", help="Also save this node's output, as video or a table."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Cores to use. 1 is this process alone; the default chooses."),
    ] = None,
    address: Annotated[str | None, typer.Option(metavar="RAY", help="Run on this Ray cluster.")] = None,
    fps: Annotated[
        float | None,
        typer.Option(metavar="F", help="Frames a second of images and of streams without times."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="A clock time, or an offset in a single video."),
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="As --from.")] = None,
    time_pattern: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="How paths spell a file's start, as in %d-%m-%Y_%H%M%S."),
    ] = None,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="On Ray, fail a video when one call of a node takes so long."),
    ] = 300.0,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither reuse finished work nor keep it.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Show what went into and came out of each node.")
    ] = False,
) -> None:
    """Run a graph on footage. Exits with 1 if some of it could not be read."""
    with importing():
        from watchgraph.cli.running import run_and_summarise

    options = {"workers": workers, "address": address, "timeout": timeout, "cache": not no_cache}
    selection = {"fps": fps, "start": start, "end": end, "time_pattern": time_pattern}
    settings = {"set": _parsed(overrides), "site": site, "save": save or (), "verbose": verbose}
    raise typer.Exit(run_and_summarise(graph, inputs, output, **options, **selection, **settings))


app.command()(live.live)
app.command()(asking.find)
app.command()(asking.count)
app.command()(reviewing.review)
app.command()(reviewing.export)


@app.command("eval")
def evaluate(
    measure: Annotated[Measure, typer.Argument(help="What the run made.")],
    results: Annotated[str, typer.Argument(metavar="RUN_DIR", help="The run's output folder.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The ground truth. For events, the marks by default.")
    ] = None,
) -> None:
    """Score a finished run against ground truth."""
    from watchgraph.cli.evaluating import print_evaluation

    print_evaluation(measure.value, results, truth)


@app.command()
def check(graph: GraphName, overrides: Overrides = None) -> None:
    """Check a graph without reading footage, and say where each node would run."""
    from watchgraph.cli.inspecting import print_check

    print_check(graph, _parsed(overrides))


@app.command()
def show(
    graph: Annotated[
        str | None, typer.Argument(metavar="[GRAPH]", help="Without one, list the shipped.")
    ] = None,
    drawing: Annotated[
        Drawing, typer.Option("--format", help="The file itself, or a picture.")
    ] = Drawing.yaml,
    overrides: Overrides = None,
) -> None:
    """Print a graph's YAML to start from, or draw it with its types and stages."""
    from watchgraph.cli.inspecting import print_graph, print_shipped

    if graph is None:
        print_shipped()
    else:
        print_graph(graph, drawing.value, _parsed(overrides))


@app.command()
def nodes(
    kind: Annotated[
        str | None, typer.Argument(metavar="[TYPE]", help="A type, a family or FILE.py:Class.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the whole reference page.")] = False,
) -> None:
    """List the node types, or describe one."""
    from watchgraph.cli.inspecting import print_nodes

    print_nodes(kind, markdown)


@app.command()
def schema() -> None:
    """Print a JSON Schema with which an editor completes graphs."""
    from watchgraph.cli.inspecting import print_schema

    print_schema()


@app.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Remove all that no running command needs.")] = False,
) -> None:
    """Show where finished work is kept and how much there is, or clear it."""
    from watchgraph.cli.inspecting import print_cache

    print_cache(clear)


def _parsed(overrides: list[str] | None) -> dict[str, Any]:
    from watchgraph.core.yamlfile import parse_overrides

    return parse_overrides(overrides or [])


def main() -> None:
    # A worker is one core. Said before numpy loads, this also saves starting a thread per core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # The process is about to end: a last search for garbage would only make the user wait.
    atexit.register(gc.freeze)
    claim_process()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except KeyboardInterrupt:
        sys.exit(130)
    except (WatchgraphError, OSError) as error:
        from watchgraph.cli.terminal import complain

        complain(f"error: {without_secrets(str(error))}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
