"""The part `wide` of speed.py: the CPU time of every graph and command, on inputs of several shapes."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
from busy import busy
from common import WATCHGRAPH, cost_of, decoding_cost, detector, run_cost

from watchgraph import Results
from watchgraph.graph.document import Document, shipped_graphs

WALKER = 250 / 768, 220 / 576, 35 / 768, 90 / 576
"""The box of someone in the first frame of the busy footage, in fractions of the frame."""
LEARNING_SECONDS = 15
"""`learn` refuses shorter footage."""

FROM_ARRAYS = """
import sys, av, watchgraph
frames = (frame.to_ndarray(format="bgr24") for frame in av.open(sys.argv[1]).decode(video=0))
watchgraph.run("anomaly", frames, sys.argv[2], set={"clips": False}, workers=1).find()
"""
FROM_PATH = """
import sys, watchgraph
watchgraph.run("anomaly", sys.argv[1], sys.argv[2], set={"clips": False}, workers=1, cache=False).find()
"""


def wide(quick: bool) -> list[dict]:
    with TemporaryDirectory() as folder:
        tiny = busy(2, 320, 240)
        inputs = {"2 s of 320x240": tiny}
        if not quick:
            inputs |= {
                "30 s of 768x576": busy(30),
                "4 s of 1080p": busy(4, 1920, 1080),
                "20 files of 2 s": copies(tiny, 20, Path(folder, "files")),
                "250 JPEGs": images(busy(10, 320, 240), Path(folder, "images")),
            }
        list(costs(tiny, Path(folder, "compiling")))
        columns = {title: dict(costs(footage, Path(folder, title))) for title, footage in inputs.items()}
    return [
        {"CPU s": job} | {title: f"{column[job]:.1f}" for title, column in columns.items() if job in column}
        for job in max(columns.values(), key=len)
    ]


def costs(footage: Path, folder: Path) -> Iterator[tuple[str, float]]:
    """Each job's title and CPU seconds. The commands that ask about results are given those of `anomaly`."""
    results = folder / "anomaly"
    if footage.is_file():
        yield "decoding alone", decoding_cost(footage).cpu
    yield "`anomaly` with clips", run_cost("anomaly", footage, output=results).cpu
    video = Results(results).videos[0]
    box = ",".join(
        str(round(share * side)) for share, side in zip(WALKER, [video.width, video.height] * 2, strict=True)
    )
    for graph, path in shipped_graphs().items():
        if graph.startswith("parts/") or (graph == "learn" and video.duration_s < LEARNING_SECONDS):
            continue
        params = Document.read(path).params
        settings = [f"{name}={value}" for name, value in (("clips", "false"), ("box", box)) if name in params]
        yield f"`{graph}`", run_cost(graph, footage, *settings).cpu
        if "detector" in params:
            yield (
                f"`{graph}` with a detector",
                run_cost(graph, footage, *settings, f"detector={detector()}").cpu,
            )
    yield "`find`", cost_of(WATCHGRAPH, "find", results, "--in=0,0,0.5,1", "--csv").cpu
    yield "`count`", cost_of(WATCHGRAPH, "count", results, "--cross=0.5,1,0.5,0", "--csv").cpu
    whole = f"--camera={video.name}", "--from=0", f"--to={video.duration_s}"
    yield "`export`", cost_of(WATCHGRAPH, "export", results, *whole, "-o", folder / "export").cpu
    yield "`anomaly` from Python", cost_of(sys.executable, "-c", FROM_PATH, footage, folder / "path").cpu
    if footage.is_file():
        yield "the same on arrays", cost_of(sys.executable, "-c", FROM_ARRAYS, footage, folder / "arrays").cpu


def copies(video: Path, count: int, folder: Path) -> Path:
    """Their names hold no number, so that they are not joined into one recording."""
    folder.mkdir()
    for number in range(count):
        (folder / f"{chr(ord('a') + number)}.mp4").write_bytes(video.read_bytes())
    return folder


def images(video: Path, folder: Path) -> Path:
    folder.mkdir()
    with av.open(video) as source:
        for number, frame in enumerate(source.decode(video=0)):
            cv2.imwrite(str(folder / f"{number:06d}.jpg"), frame.to_ndarray(format="bgr24"))
    return folder
