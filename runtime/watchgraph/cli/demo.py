"""`watchgraph demo`: a rendered scene, analysed as a recording or watched as a camera."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from watchgraph.cli.terminal import say, table
from watchgraph.demo import CAMERA, FOOTAGE_NAME, SITE, STAGED, render_demo


def run_demo(output: Path) -> int:
    from watchgraph.cli.running import run_and_summarise
    from watchgraph.results.folder import Results
    from watchgraph.store.cache import user_folder

    # The report links to the footage, so it must outlast the command; the output folder is for results.
    footage = user_folder() / FOOTAGE_NAME
    with TemporaryDirectory(dir=footage.parent) as folder:
        render_demo(Path(folder, footage.name))
        Path(folder, footage.name).replace(footage)
    site = _site_in(output)
    if status := run_and_summarise("anomaly", [footage], output, site=site, workers=1, cache=False):
        return status
    objects, results = len(Results(output).find()["track"]), shlex.quote(str(output))
    say(f"Site:    {site}, which names a zone, a line and the rule for loitering")
    say(f"Objects: {objects} were tracked, each with its picture and colours. Try these next:")
    commands = [
        (f"watchgraph find {results} --color green", "who wore green"),
        (f"watchgraph find {results} --in bench --for 3", "who stayed at the bench"),
        (f"watchgraph count {results} --cross gate", "how many crossed the line, each way"),
        (f"watchgraph review {results}", "play any moment, search, and draw a zone of your own"),
    ]
    table([(command, f"# {answer}") for command, answer in commands], indent="  ")
    return 0


def demo_live(output: Path) -> int:
    """The scene is played once in real time, by a camera on this machine."""
    from watchgraph.cli.live import stop_on_signal, watch_until
    from watchgraph.live.demo_camera import demo_camera

    stop = stop_on_signal()
    staged = ", ".join(f"{incident.kind} after {incident.start:.0f} s" for incident in STAGED)
    say(f"A made-up camera shows a square for half a minute: {staged}.")
    with demo_camera(when_over=stop.set) as address:
        watch_until(stop, "anomaly", [f"{CAMERA}={address}"], output, site=_site_in(output))
    return 0


def _site_in(output: Path) -> Path:
    """One that is there already stays, since `review` saves the user's own zones in it."""
    site = output.expanduser() / "demo-site.yaml"
    if not site.exists():
        site.parent.mkdir(parents=True, exist_ok=True)
        site.write_text(SITE)
    return site
