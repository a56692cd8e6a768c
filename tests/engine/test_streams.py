"""However a video is split, nodes get the frames and values of one plain pass over it."""

import pickle
import tracemalloc
from collections import Counter
from functools import wraps
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import flat_video, graph, levels, probe, written
from support.generated import build, recipes

import watchgraph
from watchgraph import STATELESS, Gray, Node, Stamp, warm_up
from watchgraph.graph.model import Link
from watchgraph.running.tally import PortLog
from watchgraph.store.seal import pack


@settings(max_examples=40)
@given(recipe=recipes, segment=st.sampled_from([0, 0.3, 1, 1.7]), count=st.sampled_from([1, 9, 43]))
def test_any_graph_split_anyhow_gives_the_plain_answer(tmp_path_factory, recipe, segment, count):
    folder = tmp_path_factory.mktemp("generated")
    values = levels(count)
    description, expected = build(recipe, values, segment)
    results = watchgraph.run(description, flat_video(folder / "a.mkv", values), folder / "out", workers=1)
    assert {sink: written(results, node=sink) for sink in expected} == expected


LATE = [("Odd", 0, 0), ("Coming", 1, 0), ("Below", 2, 0), ("Pair", 0, 3)]


LATE_IN_PIECES = [*LATE[:2], ("Total", 2, 0), ("Below", 3, 0), ("Pair", 2, 4), ("Coming", 5, 0)]


@pytest.mark.parametrize("segment", [40, 9])
@pytest.mark.parametrize("recipe", [LATE, LATE_IN_PIECES])
def test_late_answers_line_up_across_chunks_of_records(tmp_path, out, recipe, segment):
    values = levels(700)
    description, expected = build(recipe, values, segment)
    results = watchgraph.run(description, flat_video(tmp_path / "a.mkv", values), out)
    assert {sink: written(results, node=sink) for sink in expected} == expected


PASSES_IN_PIECES = [("Total", 0, 0), ("Below", 1, 0), ("Recent", 2, 0), ("Coming", 3, 0), ("Rest", 4, 4)]


@pytest.mark.parametrize("recipe", [[("Recent", 0, 0), ("Coming", 1, 0), ("Total", 2, 0)], PASSES_IN_PIECES])
@pytest.mark.parametrize("segment", [1, 2])
def test_consecutive_files_are_one_video_to_the_nodes(tmp_path, out, recipe, segment):
    values = levels(90)
    names = [f"cam_20270105_22000{3 * part}.mkv" for part in range(3)]
    for part, name in enumerate(names):
        flat_video(tmp_path / "in" / name, values[30 * part : 30 * part + 30])
    description, expected = build(recipe, values, segment)
    results = watchgraph.run(description, tmp_path / "in", out)
    assert {
        sink: [v for name in names for v in written(results, name, sink)] for sink in expected
    } == expected


def test_a_node_feeding_several_branches_runs_once_and_loads_once(footage, out, tmp_path):
    log = tmp_path / "log"
    branches = {"a": probe("Plus", "level"), "b": probe("Total", "level")}
    watchgraph.run(
        graph(log=log, **branches, both=probe("Pair", {"first": "a", "second": "b"})), footage, out
    )
    calls = Counter(log.read_text().splitlines())
    assert len(calls) == 3 * 40 + 1
    assert set(calls.values()) == {1}


def test_a_sparse_warm_up_reaches_far_back_at_little_cost(tmp_path, out):
    class Earliest(Node):
        memory = warm_up(0.5, sparse=15)

        def start(self):
            self.times = []

        def process(self, value: int, at: Stamp) -> str:
            self.times.append(at.time)
            return f"{self.times[0]} {len(self.times)}"

    video = flat_video(tmp_path / "a.mkv", levels(400))
    results = watchgraph.run(graph(20, earliest={"use": Earliest, "from": "level"}), video, out)
    earliest, seen = written(results)[200].split()
    assert 4.5 <= float(earliest) < 10
    assert 6 < int(seen) < 25


def test_a_node_may_fill_the_same_array_for_every_frame(footage, out):
    class Thrifty(Node):
        memory = watchgraph.STATELESS

        def start(self) -> None:
            self.picture = np.zeros((24, 32), np.uint8)

        def process(self, image: Gray) -> Gray:
            self.picture[:] = image
            return self.picture

    nodes = {"same": {"use": Thrifty, "from": "gray"}, "again": probe("Level", "same")}
    assert written(watchgraph.run(graph(**nodes), footage / "a.mkv", out)) == levels(40)


def test_two_sinks_that_are_alike_write_their_file_once(footage, out):
    twin = probe("Append", "level")
    results = watchgraph.run(graph(twin=twin, out=twin), footage / "a.mkv", out)
    assert (results.folder_of() / "frames.txt").read_text().split() == list(map(str, range(40)))


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((0, 4), np.float32),
        np.array(7),
        np.arange(12).reshape(3, 4).T[::2],
        np.ones(2, ">f2"),
        np.array(["a"]),
    ],
)
def test_arrays_come_back_from_the_records_as_they_went(array):
    again = pickle.loads(pack(Link("a", "b"), array))
    np.testing.assert_array_equal(again, array, strict=True)
    assert again.flags.writeable


@pytest.mark.slow
def test_memory_does_not_grow_with_the_records_of_a_second_pass(tmp_path, out):
    class Heavy(Node):
        memory = STATELESS

        def process(self, value: int) -> bytes:
            return bytes([value]) * 20_000

    class Weigh(Node):
        def start(self, peak: object): ...

        def process(self, load: bytes) -> None: ...

    def peak(count):
        nodes = {"heavy": {"use": Heavy, "from": "level"}, "peak": probe("Highest", "level")}
        nodes["out"] = {"use": Weigh, "from": {"load": "heavy", "peak": "peak"}}
        video = flat_video(tmp_path / f"{count}.mkv", levels(count))
        tracemalloc.start()
        assert watchgraph.run(graph(0, **nodes), video, out, workers=1).complete
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(6000) < 1.25 * peak(600)


def test_parameters_arrive_by_name_in_any_order_and_through_a_decorator(footage, out):
    def logged(method):
        return wraps(method)(lambda self, **given: method(self, **given))

    class Named(Node):
        def process(self, at: Stamp, absent: str | None, *, value: int) -> int:
            return value + at.frame + bool(absent)

    class Wrapped(Node):
        process = logged(Named.process)

    for kind in (Named, Wrapped):
        results = watchgraph.run(graph(n={"use": kind, "from": {"value": "level"}}), footage / "a.mkv", out)
        assert written(results) == [level + frame for frame, level in enumerate(levels(40))]


def test_the_tally_counts_the_items_of_collections_and_of_records_that_hold_one():
    class Spots(NamedTuple):
        spots: list[int]

    log = PortLog()
    log.count([None, [], [1, 2], Spots([]), Spots([1, 2, 3]), Stamp(0, 0.0), "text"])
    assert (log.values, log.filled, log.items) == (6, 4, 5)
