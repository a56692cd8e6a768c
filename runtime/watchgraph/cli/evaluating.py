"""What `eval` shows."""

from importlib import import_module
from pathlib import Path

from watchgraph.cli.terminal import say, table
from watchgraph.core.errors import UsageError
from watchgraph.core.places import PathText
from watchgraph.evaluate import Evaluation
from watchgraph.results.folder import Results
from watchgraph.results.marks import MARKS_FILE
from watchgraph.store.bucket import open_output


def print_evaluation(measure: str, output: PathText, truth: Path | None) -> None:
    results = Results(output)
    folder = results.folder
    if truth is None:
        truth = folder / MARKS_FILE
        if measure != "events" or not truth.exists():
            raise UsageError(
                "give --truth" + ", or mark events in `watchgraph review`" * (measure == "events")
            )
    if not truth.exists():
        raise UsageError(f"--truth: there is no {truth}")
    try:
        evaluation: Evaluation = import_module(f"watchgraph.evaluate.{measure}").evaluate(results, truth)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise UsageError(
            f"`eval {measure}` needs {package}: install watchgraph with its extra `eval`."
        ) from None
    for title, rows in evaluation.tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        say(title)
        table([columns, *([row.get(column, "") for column in columns] for row in rows)], indent="  ")
        say()
    for note in evaluation.notes:
        say(note)
    if evaluation.plots:
        with open_output(folder, ()).claimed(keep_results=True) as claimed:
            for name, text in evaluation.plots.items():
                (claimed.scratch / name).write_text(text, encoding="utf-8")
            claimed.publish(claimed.scratch)
        say(f"Plots: {', '.join(str(folder / name) for name in evaluation.plots)}")
