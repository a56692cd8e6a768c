"""Run the demo and every shipped graph from an installed watchgraph, outside the checkout."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import watchgraph
from watchgraph.demo import STAGED
from watchgraph.graph.document import Document, shipped_graphs

assert "site-packages" in watchgraph.__file__
assert files("watchgraph").joinpath("py.typed").is_file()
subprocess.run([Path(sys.executable).with_name("watchgraph"), "demo", "-o", "demo"], check=True)
demo = watchgraph.Results("demo")
assert len(demo.events) == len(STAGED)

for name, path in shipped_graphs().items():
    graph = Document.read(path)
    if not graph.inputs:
        settings = {"box": "280,200,40,90"} if "box" in graph.params else {}
        # Learning needs all the footage that there is; the others show in two seconds that they run.
        results = watchgraph.run(
            name, demo.videos[0].path, name, set=settings, workers=1, end=None if name == "learn" else "2"
        )
        assert results.complete, (name, results.status.error, results.videos[0].error)
        print(name, "runs")
