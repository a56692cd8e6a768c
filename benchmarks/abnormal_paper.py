"""`papers/abnormal_behaviour`: its kinds on rendered scenes, and its accuracy and speed on real ones."""

import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import data, print_table, run_cost, scratch

from watchgraph import Results
from watchgraph.evaluate.events import evaluate

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.encounters import KINDS, encounter

SEEDS = range(10, 18)


def run(footage, output, *settings):
    cost = run_cost("papers/abnormal_behaviour", footage, "clips=false", *settings, output=output)
    results = Results(output)
    return results, round(sum(video.duration_s for video in results.videos) / cost.cpu)


def without_dictionary(results):
    found = re.search(r"did not run on (\d+)", " ".join(results.status.notes))
    return f"{found[1] if found else 0} of {len(results.videos)}"


def traffic(output):
    """A road in which nothing abnormal happens, with every vehicle taken for a pedestrian."""
    results, _ = run(data("calm", "a13"), output, "people.min_aspect=0")
    residuals = np.concatenate([results.scores(video)["residual"] for video in results.videos])
    yield {
        "videos without a dictionary": without_dictionary(results),
        "frames with a residual past the gate": float(np.mean(residuals > 0.5)),
        "false events": len(results.events),
        "minutes": sum(video.read_s for video in results.videos) / 60,
    }


def rendered(output):
    folder = scratch("encounters")
    folder.mkdir(exist_ok=True)
    for kind in KINDS:
        for seed in SEEDS:
            if not (path := folder / f"{kind}_{seed}.mp4").exists():
                encounter(kind, seed).save(path)
    results, _ = run(folder, output)
    strongest = {event.video: event.kind for event in sorted(results.events, key=lambda event: event.score)}
    for kind in KINDS:
        found = Counter(strongest.get(f"{kind}_{seed}.mp4", "no event") for seed in SEEDS)
        yield {"staged": kind} | {
            name: found[name] for name in ("fight", "robbery", "unusual_motion", "no event")
        }


def real(output):
    for name, settings in [
        ("umn", []),
        ("ped2", []),
        ("caviar", []),
        ("fights", []),
        ("fights", ["people.min_aspect=0"]),
    ]:
        results, speed = run(data("behaviour", name, "videos"), output / f"{name}{len(settings)}", *settings)
        tables = evaluate(results, data("behaviour", name, "labels.csv")).tables
        overall = tables["Events"][-1]
        aucs = {
            row["score"]: row["clip AUC" if name == "fights" else "frame AUC"] for row in tables["Scores"]
        }
        yield {
            "set": " ".join([name, *settings]),
            "videos without a dictionary": without_dictionary(results),
            "AUC": aucs["score"],
            "residual alone": aucs["residual"],
            "entropy alone": aucs["entropy"],
            **{column: overall[column] for column in ("precision", "false-alarm rate", "false events")},
            "caught": f"{overall['caught']} of {overall['incidents']}",
            "times real time": speed,
        }


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        print_table(list(rendered(Path(temporary, "rendered"))))
        print_table(list(real(Path(temporary))))
        print_table(list(traffic(Path(temporary, "traffic"))))
