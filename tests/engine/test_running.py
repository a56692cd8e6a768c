import json
import math
import pickle
import shutil
import tracemalloc
from collections import Counter

import av
import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import flat_video, graph, levels, probe, tables, three_files, written
from support.generated import build, recipes

import watchgraph
from watchgraph import STATELESS, WHOLE_RUN, Frame, Gray, Mask, Node, Results, Stamp, UsageError, warm_up
from watchgraph.graph.model import Link
from watchgraph.plan.delays import delays
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import Kind, make_plan
from watchgraph.scene import RUN, Person, Scene, travel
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


@pytest.mark.parametrize("reader", ["Below", "Peaks"])
def test_a_failing_merge_fails_its_video(footage, out, reader):
    source = {"value": "level", "peak": "heap"} if reader == "Below" else "heap"
    nodes = {"heap": probe("Unmergeable", "level"), "reader": probe(reader, source)}
    description = graph(**nodes) if reader == "Below" else graph(**nodes, out=probe("Write", "level"))
    results = watchgraph.run(description, footage / "a.mkv", out)
    assert results.videos[0].status == "failed"
    assert "'heap'" in results.videos[0].error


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


def test_a_sink_that_cannot_merge_pieces_sees_the_whole_video(footage, out):
    description = graph(peak=probe("Highest", "level"), out=probe("Summary", "peak"))
    results = watchgraph.run(description, footage / "a.mkv", out)
    assert (results.folder_of() / "summary.txt").read_text() == f"{max(levels(40))} True"


def test_state_that_videos_would_share_is_refused():
    class Hoarder(Node):
        def __init__(self):
            self.seen = []

    with pytest.raises(UsageError, match="set state up in `start`"):
        watchgraph.load_graph(graph(out={"use": Hoarder}))


def test_an_empty_scene_has_empty_tracks(out):
    results = watchgraph.run("tracks", np.zeros((10, 48, 64), np.uint8), out)
    assert pandas.DataFrame(results.tracks()).shape == (0, 8)


def test_arrays_are_a_video_too(out):
    frames = (np.full((24, 32), value, np.uint8) for value in levels(30))
    results = watchgraph.run(graph(), frames, out, fps=10)
    assert written(results) == levels(30)
    assert results.videos[0].duration_s == 3
    with pytest.raises(UsageError, match="frame 1 has the shape"):
        watchgraph.run(graph(), [np.zeros((24, 32), np.uint8), np.zeros((20, 32), np.uint8)], out)


def test_the_resolved_graph_in_run_json_repeats_the_run(footage, out, tmp_path):
    nodes = {"copies": probe("Plus", "level", each="1,2", amount="${item}"), "sum": probe("Sum", "copies")}
    first = watchgraph.run(graph(**nodes), footage, out)
    assert written(first, "a.mkv")[0] == f"1={levels(1)[0] + 1} 2={levels(1)[0] + 2}"
    watchgraph.run(
        json.loads((out / "run.json").read_text())["graph"], footage, tmp_path / "again", cache=False
    )
    assert tables(tmp_path / "again") == tables(out)


def test_results_open_again_and_go_into_pandas(footage, out):
    watchgraph.run(graph(), footage, out)
    assert pandas.DataFrame(Results(out).videos)["frames"].tolist() == [40, 40, 40]
    content = json.loads((out / "run.json").read_text())
    (out / "run.json").write_text(json.dumps(content | {"format": 99}))
    with pytest.raises(UsageError, match="newer watchgraph"):
        Results(out)


def test_any_output_can_be_saved_without_editing_the_graph(footage, out):
    description = graph(mask=probe("Threshold", "gray"), area=probe("Area", "mask"))
    results = watchgraph.run(description, footage / "a.mkv", out, save=["mask", "level"])
    assert (results.folder_of() / "mask-mask.mp4").stat().st_size > 0
    assert pandas.read_csv(results.folder_of() / "level-int.csv").iloc[:, -1].tolist() == levels(40)


def test_a_request_that_this_machine_cannot_meet_fails_at_once(footage, out):
    with pytest.raises(UsageError, match=r"0\.5 lens is needed for 'picky'"):
        watchgraph.run(graph(picky=probe("Picky", "level")), footage, out, workers=2)
    assert not out.exists()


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


def camera_graph(**more):
    nodes = {"peak": probe("Highest", more.pop("source", "level")), "top": probe("CameraPeak", "peak")}
    return graph(**more, **nodes, below=probe("Below", {"value": "level", "peak": "top"}))


def test_a_cameras_recordings_share_its_value(tmp_path, out):
    clips = {"door_20270105_220000.mkv": 10, "door_20270105_230000.mkv": 90, "gate_20270105_220000.mkv": 50}
    for name, level in clips.items():
        flat_video(tmp_path / "in" / name, [level] * 20)
    results = watchgraph.run(camera_graph(), tmp_path / "in", out)
    assert [written(results, name)[0] for name in clips] == [80, 0, 0]
    flat_video(tmp_path / "in" / "door_20270105_210000.mkv", [100] * 20)
    results = watchgraph.run(camera_graph(), tmp_path / "in", out)
    assert [written(results, name)[0] for name in clips] == [90, 10, 0]


def test_a_failed_recording_is_left_out_of_its_camera_for_that_run_only(tmp_path, out):
    names = ["door_20270105_220000.mkv", "door_20270105_230000.mkv"]
    for name, level in zip(names, (10, 90), strict=True):
        flat_video(tmp_path / "in" / name, [level] * 30)
    trouble = probe("Trouble", "level", name=names[1], once=str(tmp_path / "once"))
    for expected in (0, 80):
        results = watchgraph.run(camera_graph(trouble=trouble, source="trouble"), tmp_path / "in", out)
        assert (written(results, names[0])[0], results.complete) == (expected, bool(expected))


def test_each_camera_has_its_own_settings_and_nodes(tmp_path, out):
    names = [f"{camera}_20270105_220000.mkv" for camera in ("door", "gate", "yard")]
    for name in names:
        flat_video(tmp_path / "in" / name, [10] * 5)
    nodes = {
        "plus": probe("Plus", "level", amount="${amount}"),
        "total": probe("Total", "plus", when="${summed}"),
        "peak": probe("Highest", "plus"),
        "peaks": probe("Peaks", "peak"),
        "out": probe("Write", "total or plus"),
    }
    description = {"params": {"amount": 0, "summed": False}} | graph(**nodes)
    site = {
        "set": {"amount": 1},
        "cameras": {"door": {"set": {"amount": 2}}, "gate": {"set": {"summed": True}}},
    }
    results = watchgraph.run(description, tmp_path / "in", out, site=site)
    assert [written(results, name)[-1] for name in names] == [12, 55, 11]
    assert len((out / "peaks.txt").read_text().splitlines()) == 3
    results = watchgraph.run(description, tmp_path / "in", out, site=site, set={"amount": 5})
    assert [written(results, name)[-1] for name in names] == [15, 75, 15]
    site["cameras"]["door"]["set"]["peaks.lasting"] = True
    with pytest.raises(UsageError, match="'peaks' serves the whole run"):
        watchgraph.run(description, tmp_path / "in", out, site=site)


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


def test_blind_stretches_are_kept_by_file_across_segments(tmp_path, out):
    names = three_files(tmp_path / "in")
    for _ in range(2):
        results = watchgraph.run(graph(dark=probe("Dark", "level", name=names[1])), tmp_path / "in", out)
        assert [video.blind for video in results.videos] == [[], [(0.5, 2.5, "it is dark")], []]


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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["anomaly", "motion", "tracks"])
def test_results_do_not_depend_on_how_far_into_the_year_the_clock_is(tmp_path, name):
    people = [Person(travel(1, (0, 0.5), (1.1, 0.5))), Person(travel(3, (1.1, 0.8), (-0.1, 0.8), speed=RUN))]
    video = Scene(people, seconds=8, noise=1).save(tmp_path / "yard.mp4", 160, 120, 10)
    found = []
    for start in ("0101_0000", "1230_2200"):
        (tmp_path / start).mkdir()
        for second in (0, 8):
            shutil.copy(video, tmp_path / start / f"yard_2026{start}{second:02}.mp4")
        results = watchgraph.run(name, tmp_path / start, tmp_path / f"out{start}", workers=1)
        assert results.complete
        events = [] if name == "tracks" else [(e.kind, e.start_s, e.end_s) for e in results.events]
        files = sorted(results.folder.glob("*/tracks.txt"))
        found.append([*events, *(len(file.read_text().splitlines()) for file in files)])
    assert found[0] == found[1] != []
