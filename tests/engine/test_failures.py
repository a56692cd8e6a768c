"""A node or a file that fails costs no more than it must, and is named."""

import numpy as np
import pytest
from support.engine import graph, levels, probe, three_files, written

import watchgraph
from watchgraph import Gray, Mask, Node, UsageError


def test_a_failing_node_fails_its_video_only(footage, out):
    results = watchgraph.run(graph(trouble=probe("Trouble", "level")), footage, out)
    assert [video.status for video in results.videos] == ["complete", "failed", "complete"]
    assert "'trouble'" in results.videos[1].error
    assert "at frame 25 of b.mkv: ZeroDivisionError" in results.videos[1].error
    assert "probes.py, line" in results.videos[1].error
    assert not results.complete
    assert not results.folder_of("b.mkv").exists()


def test_an_unreadable_input_fails_and_the_rest_are_done(footage, out):
    (footage / "b.mkv").write_text("not a video")
    results = watchgraph.run(graph(), footage, out)
    assert {v.name: v.status for v in results.videos} == {
        "a.mkv": "complete",
        "b.mkv": "failed",
        "c.mkv": "complete",
    }
    assert written(results, "c.mkv") == levels(40, 2)


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (lambda image: image > 128, "a bool array"),
        (lambda image: (image < 100).astype(np.uint8), "holds the value 1"),
        (lambda image: image.fill(0), "read-only"),
    ],
)
def test_a_wrong_answer_is_blamed_on_the_node_that_gave_it(footage, out, answer, says):
    class Wrong(Node):
        def process(self, image: Gray) -> Mask:
            return answer(image)

    nodes = {"wrong": {"use": Wrong, "from": "gray"}, "area": probe("Area", "wrong")}
    error = watchgraph.run(graph(**nodes), footage / "a.mkv", out).videos[0].error
    assert "'wrong'" in error
    assert says in error


@pytest.mark.parametrize("reader", ["Below", "Peaks"])
def test_a_failing_merge_fails_its_video(footage, out, reader):
    source = {"value": "level", "peak": "heap"} if reader == "Below" else "heap"
    nodes = {"heap": probe("Unmergeable", "level"), "reader": probe(reader, source)}
    description = graph(**nodes) if reader == "Below" else graph(**nodes, out=probe("Write", "level"))
    results = watchgraph.run(description, footage / "a.mkv", out)
    assert results.videos[0].status == "failed"
    assert "'heap'" in results.videos[0].error


def test_state_that_videos_would_share_is_refused():
    class Hoarder(Node):
        def __init__(self):
            self.seen = []

    with pytest.raises(UsageError, match="set state up in `start`"):
        watchgraph.load_graph(graph(out={"use": Hoarder}))


def test_a_node_failing_in_one_file_costs_the_recording_only_that_segment(tmp_path, out):
    names = three_files(tmp_path / "in")
    description = graph(
        trouble=probe("Trouble", "level", name=names[1], frame=15, once=str(tmp_path / "once"))
    )
    results = watchgraph.run(description, tmp_path / "in", out)
    assert [video.status for video in results.videos] == ["complete", "partial", "complete"]
    [(start, end, cause)] = results.videos[1].gaps
    assert (start, end) == (1, 2)
    assert "'trouble'" in cause
    assert written(results, names[2]) == levels(30)
    again = watchgraph.run(description, tmp_path / "in", out)
    assert (again.complete, again.status.segments_cached) == (True, 8)
    assert written(again, names[1]) == levels(30)


def test_blind_stretches_are_kept_by_file_across_segments(tmp_path, out):
    names = three_files(tmp_path / "in")
    for _ in range(2):
        results = watchgraph.run(graph(dark=probe("Dark", "level", name=names[1])), tmp_path / "in", out)
        assert [video.blind for video in results.videos] == [[], [(0.5, 2.5, "it is dark")], []]
