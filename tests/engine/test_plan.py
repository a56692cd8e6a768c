"""Stages, keys and delays, as they follow from a graph."""

import math

import av
import numpy as np
import pytest
from support.engine import graph, levels, probe, three_files, written

import watchgraph
from watchgraph import STATELESS, WHOLE_RUN, Frame, Gray, Node, UsageError
from watchgraph.plan.delays import delays
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Kind, make_plan


def test_stages_follow_from_the_declarations():
    nodes = {
        "recent": probe("Recent", "level"),
        "total": probe("Total", "recent"),
        "peak": probe("Highest", "total"),
        "peaks": probe("Peaks", "peak"),
        "below": probe("Below", {"value": "level", "peak": "peak"}),
    }
    plan = make_plan(watchgraph.load_graph(graph(**nodes)))
    assert [[step.name for step in stage.steps] for stage in (*plan.stages, plan.final)] == [
        ["video", "gray", "level", "recent"],
        ["total", "peak"],
        ["below"],
        ["out"],
        ["peaks"],
    ]
    assert [stage.kind for stage in plan.stages] == [
        Kind.SEGMENTS,
        Kind.IN_ORDER,
        Kind.IN_PIECES,
        Kind.IN_ORDER,
    ]
    assert not plan.unsplit_by


def test_pixels_for_a_whole_video_node_keep_the_video_in_one_segment(footage, out):
    results = watchgraph.run(graph(brightest=probe("Brightest", "gray")), footage, out)
    assert results.status.segments == 3


def test_a_sink_that_cannot_merge_pieces_sees_the_whole_video(footage, out):
    description = graph(peak=probe("Highest", "level"), out=probe("Summary", "peak"))
    results = watchgraph.run(description, footage / "a.mkv", out)
    assert (results.folder_of() / "summary.txt").read_text() == f"{max(levels(40))} True"


def test_a_request_that_this_machine_cannot_meet_fails_at_once(footage, out):
    with pytest.raises(UsageError, match=r"0\.5 lens is needed for 'picky'"):
        watchgraph.run(graph(picky=probe("Picky", "level")), footage, out, workers=2)
    assert not out.exists()


@pytest.mark.parametrize("name", ["anomaly", "motion"])
def test_sensitivity_changes_only_the_events_and_what_is_made_of_them(name):
    before, after = (make_plan(watchgraph.load_graph(name, {"sensitivity": value})) for value in (1, 2))
    keys = Keys.of(before)
    made = {*keys.nodes.values(), *(keys.link(link) for stage in before.stages for link in stage.exports)}
    again = [stage for stage in (Keys.of(after).remainder(stage, made) for stage in after.stages) if stage]
    families = {step.type.use.partition(".")[0] for stage in again for step in stage.steps}
    assert families == {"events", "sink"}


@pytest.mark.parametrize("name", ["anomaly", "motion", "tracks", "masks", "compare", "learn"])
def test_no_shipped_delay_is_undeclared(name):
    assert [node for node, delay in delays(watchgraph.load_graph(name)).items() if math.isnan(delay)] == []


@pytest.mark.parametrize("name", ["anomaly", "motion", "tracks", "masks", "learn"])
def test_wrapping_a_shipped_graph_changes_no_key(name):
    graphs = name, {"nodes": {"base": {"use": name}}}
    plain, wrapped = (Keys.of(make_plan(watchgraph.load_graph(graph))).nodes for graph in graphs)
    assert [node for node, key in plain.items() if wrapped[f"base.{node}"] != key] == []


def test_delays_add_up_along_a_path():
    nodes = {"one": probe("Coming", "level"), "two": probe("Coming", "one")}
    found = delays(
        watchgraph.load_graph(graph(**nodes, pair=probe("Pair", {"first": "level", "second": "two"})))
    )
    assert [found[name] for name in ("level", "one", "pair")] == [0, 0.35, 0.7]


@pytest.mark.parametrize("memory", [STATELESS, watchgraph.WHOLE_VIDEO])
def test_a_node_takes_pictures_with_later_values_and_the_video_stays_split(tmp_path, out, memory):
    class Both(Node):
        def remembers(self):
            return memory

        def process(self, frame: Frame, image: Gray, total: int) -> str:
            return f"{frame.gray()[0, 0]}={image[0, 0]}:{total}"

    names = three_files(tmp_path / "in")
    both = {"use": Both, "from": {"frame": "video", "image": "gray", "total": "total"}}
    results = watchgraph.run(graph(total=probe("Total", "level"), both=both), tmp_path / "in", out)
    assert results.status.segments == 9
    expected = [
        f"{level}={level}:{total}"
        for level, total in zip(levels(30) * 3, np.cumsum(levels(30) * 3), strict=True)
    ]
    assert [line for name in names for line in written(results, name)] == expected


def test_a_days_pause_makes_no_segments(tmp_path, out):
    with av.open(tmp_path / "a.mkv", "w") as file:
        stream = file.add_stream("ffv1", 10, width=32, height=24, pix_fmt="gray")
        for number, level in enumerate(levels(40)):
            frame = av.VideoFrame.from_ndarray(np.full((24, 32), level, np.uint8), "gray")
            frame.pts = number + 864000 * (number >= 20)
            file.mux(stream.encode(frame))
    results = watchgraph.run(graph(120), tmp_path / "a.mkv", out)
    assert (results.status.segments, written(results)) == (2, levels(40))


@pytest.mark.parametrize("segment", [1e-9, 0.01])
def test_an_absurd_segment_is_refused_before_any_work(footage, out, segment):
    with pytest.raises(UsageError, match="give 10 or more"):
        watchgraph.run(graph(segment), footage, out)
    assert not out.exists()


def test_remembers_may_make_a_whole_run_node(footage, out):
    class Counter(Node):
        def remembers(self):
            return WHOLE_RUN

        def process(self, peak: object) -> None:
            self.run.notes.append(self.video.name)

    results = watchgraph.run(
        graph(peak=probe("Highest", "level"), out={"use": Counter, "from": "peak"}), footage, out
    )
    assert results.status.notes[-3:] == ["a.mkv", "b.mkv", "c.mkv"]
