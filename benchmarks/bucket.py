"""What it costs to keep footage and results in a bucket. Needs SeaweedFS's `weed` on the PATH.

python benchmarks/bucket.py latency [--minutes 10] [--workers 1]    time and bytes against a run from disk
python benchmarks/bucket.py rerun [--objects 6000]                  what a rerun opens
"""

import argparse
import os
import shutil
import sys
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml
from busy import busy
from common import WATCHGRAPH, cost_of, print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.bucket import Proxy, object_store, s3, tables_in, upload
from support.engine import flat_video, graph, levels, tables

DELAY = 0.03
ROUNDS = 3


def latency(store: Proxy, folder: Path, minutes: int, workers: int) -> None:
    os.environ["WATCHGRAPH_SECRET"] = "benchmark" * 4
    cost_of(WATCHGRAPH, "run", "anomaly", busy(4), "-o", folder / "compiled", "--no-cache")
    rows = []
    for shape, count in {"one video": 1, "videos of 30 s": 2 * minutes}.items():
        here, there = folder / str(count), f"s3://site/{count}"
        (here / "footage").mkdir(parents=True)
        for number in range(count):
            shutil.copy(busy(60 * minutes // count), here / "footage" / f"{number}.mp4")
        size = sum(file.stat().st_size for file in (here / "footage").iterdir())
        upload(here / "footage", f"{there}/footage")
        ways = ("nothing", "footage and results", "the cache too")
        seconds, traffic = {way: [] for way in ways}, {}
        # The ways take turns, since the machine's speed drifts.
        for number, way in enumerate(ROUNDS * ways):
            top = here if way == "nothing" else there
            cache = f"{there if way == 'the cache too' else here}/cache-{number}"
            store.reset()
            store.delay, os.environ["WATCHGRAPH_CACHE"] = DELAY, cache
            words = f"{top}/footage", "-o", f"{top}/out-{number}", f"--workers={workers}"
            seconds[way].append(cost_of(WATCHGRAPH, "run", "anomaly", *words).wall)
            traffic[way] = {"requests": len(store.requests), "fetched": store.fetched("/footage/") / size}
            store.reset()
            assert top is here or tables_in(f"{top}/out-{number}") == tables(here / "out-0")
        for way, taken in seconds.items():
            times = median(taken) / median(seconds["nothing"])
            rows.append(
                {"footage": shape, "in the bucket": way, "s": median(taken), "times": times} | traffic[way]
            )
    print_table(rows)


def rerun(store: Proxy, folder: Path, objects: int) -> None:
    content = flat_video(folder / "clip.mkv", levels(10)).read_bytes()
    starts = (datetime(2027, 1, 5) + timedelta(seconds=number) for number in range(objects))
    s3().pipe({f"s3://site/footage/cam_{start:%Y%m%d_%H%M%S}.mkv": content for start in starts})
    (folder / "graph.yaml").write_text(yaml.safe_dump(graph(segment=120), sort_keys=False))
    os.environ["WATCHGRAPH_CACHE"], rows = str(folder / "cache"), []
    for run in ("first", "again"):
        store.reset()
        cost_of(WATCHGRAPH, "run", folder / "graph.yaml", "s3://site/footage", "-o", folder / "out")
        opened = {request.path for request in store.requests if request.path.endswith(".mkv")}
        rows.append({"run": run, "objects opened": len(opened), "requests": len(store.requests)})
    print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["latency", "rerun"])
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--objects", type=int, default=6000)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "store").mkdir()
        with object_store(folder / "store") as store:
            if options.measure == "rerun":
                rerun(store, folder, options.objects)
            else:
                latency(store, folder, options.minutes, options.workers)


if __name__ == "__main__":
    main()
