import errno
import json
import os
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from support.engine import flat_video, graph, levels, probe, tables, written

import watchgraph
from watchgraph import WHOLE_RUN, Node, OutputError, Results, UsageError
from watchgraph.store.cache import Cache
from watchgraph.store.output import Output

PEAK = probe("Highest", "level")


def test_a_second_run_leaves_nothing_stale_and_nothing_of_the_users_is_touched(footage, out):
    first = watchgraph.run(
        graph(peak=PEAK, peaks=probe("Peaks", "peak"), out=probe("Write", "level")), footage, out
    )
    mine = first.folder_of("b.mkv") / "notes.txt"
    mine.write_text("mine")
    second = watchgraph.run(graph(), footage / "a.mkv", out)
    assert set(tables(out)) == {f"{second.videos[0].folder}/out.txt", mine.relative_to(out).as_posix()}
    assert not first.folder_of("c.mkv").exists()


@pytest.mark.parametrize("name", ["run.json", "peaks.txt"])
def test_a_file_of_the_users_is_not_overwritten(footage, out, name):
    out.mkdir()
    (out / name).write_text("mine")
    with pytest.raises(OutputError, match=name):
        watchgraph.run(graph(peak=PEAK, out=probe("Peaks", "peak")), footage, out)
    assert (out / name).read_text() == "mine"


def test_a_file_of_the_users_is_noticed_before_any_work_and_earlier_results_stay(footage, out, tmp_path):
    watchgraph.run(graph(), footage, out)
    (out / "peaks.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"peaks\.txt"):
        watchgraph.run(graph(log=tmp_path / "log", peak=PEAK, out=probe("Peaks", "peak")), footage, out)
    assert not (tmp_path / "log").exists()
    assert written(Results(out), "a.mkv") == levels(40)


def test_a_whole_run_node_may_fill_a_folder_run_after_run(footage, out):
    class Plots(Node):
        memory = WHOLE_RUN

        def start(self):
            self.output_path("plots").mkdir()
            (self.output_path("plots") / "a.txt").write_text("a")

    for _ in range(2):
        assert watchgraph.run(graph(plots={"use": Plots}, out=probe("Write", "level")), footage, out).complete


def test_a_result_that_the_user_edited_is_theirs(footage, out):
    table = watchgraph.run(graph(), footage / "a.mkv", out).folder_of() / "out.txt"
    table.write_text("with my remarks")
    with pytest.raises(OutputError, match=r"out\.txt was written or changed by someone else"):
        watchgraph.run(graph(), footage / "a.mkv", out)
    assert table.read_text() == "with my remarks"
    assert Results(out).complete


def test_a_lasting_file_outlives_other_runs_until_it_is_written_again(footage, out):
    learning = graph(peak=PEAK, out=probe("Peaks", "peak", lasting=True))
    watchgraph.run(learning, footage, out)
    watchgraph.run(graph(), footage, out)
    assert len((out / "peaks.txt").read_text().splitlines()) == 3
    watchgraph.run(learning, footage / "a.mkv", out)
    assert (out / "peaks.txt").read_text() == f"a.mkv {max(levels(40))}\n"


def test_an_earlier_result_that_is_now_an_input_stays(footage, out):
    video = watchgraph.run(graph(), footage / "a.mkv", out, save=["gray"]).folder_of() / "gray-gray.mp4"
    content = video.read_bytes()
    assert watchgraph.run(graph(), video, out).complete
    assert video.read_bytes() == content


def test_results_may_go_beside_the_footage(footage):
    for _ in range(2):
        results = watchgraph.run(graph(), footage, footage, save=["gray"])
        assert [video.name for video in results.videos] == ["a.mkv", "b.mkv", "c.mkv"]


def test_two_runs_into_one_folder_do_not_mix(footage, out):
    with Output(out, ()).claimed(), pytest.raises(OutputError, match="another run"):
        watchgraph.run(graph(), footage, out)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(("how", "error"), [("interrupt", KeyboardInterrupt), ("fill", OutputError)])
def test_stopping_early_keeps_what_was_finished_and_owns_up_to_the_rest(footage, out, cache, how, error):
    with pytest.raises(error):
        watchgraph.run(graph(trouble=probe("Trouble", "level", how=how)), footage, out, cache=cache)
    results = Results(out)
    assert [video.status for video in results.videos] == ["complete", "failed", "failed"]
    assert written(results, "a.mkv") == levels(40)


@pytest.mark.parametrize(("how", "error"), [("interrupt", KeyboardInterrupt), ("fill", OutputError)])
def test_a_run_that_stops_leaves_the_earlier_results(footage, out, how, error):
    watchgraph.run(graph(total=probe("Total", "level")), footage, out)
    before = tables(out)
    with pytest.raises(error):
        watchgraph.run(graph(trouble=probe("Trouble", "level", how=how)), footage, out)
    assert (tables(out), Results(out).complete) == (before, True)


def test_a_disk_that_fills_at_any_write_leaves_the_earlier_results(footage, out, monkeypatch):
    watchgraph.run(graph(total=probe("Total", "level")), footage, out)
    before, opened = tables(out), open
    for room in count():
        writes = count()

        def open_unless_full(path, mode="r", *rest, room=room, writes=writes, **options):
            if mode[0] in "wa" and str(path).startswith(str(out)) and next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            return opened(path, mode, *rest, **options)

        with monkeypatch.context() as patch, suppress(OutputError):
            patch.setattr("builtins.open", open_unless_full)
            patch.setattr("io.open", open_unless_full)
            watchgraph.run(graph(), footage, out)
            break
        assert (tables(out), Results(out).complete) == (before, True)
    assert room > 3
    assert written(Results(out), "c.mkv") == levels(40, 2)


def test_a_table_that_is_open_in_a_program_on_windows_leaves_the_earlier_results(footage, out, monkeypatch):
    watchgraph.run(graph(total=probe("Total", "level")), footage, out)
    before, replace = tables(out), os.replace

    def replace_unless_open(source, target):
        if out / "b_mkv" / "out.txt" in map(Path, (source, target)):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_unless_open)
        with pytest.raises(OutputError, match=r"b_mkv/out\.txt.*close it"):
            watchgraph.run(graph(), footage, out)
    assert (tables(out), Results(out).complete) == (before, True)
    assert written(watchgraph.run(graph(), footage, out), "b.mkv") == levels(40, 1)


def test_a_result_that_the_driver_cannot_see_is_never_published_as_whole(footage, out, monkeypatch):
    opened = Cache.open
    monkeypatch.setattr(
        Cache, "open", lambda cache, path, **_: opened(cache, path.replace("out.txt", "gone"))
    )
    with pytest.raises(OutputError, match="stored work is gone"):
        watchgraph.run(graph(), footage, out)
    assert not (out / "run.json").exists()


def test_a_folder_that_cannot_be_made_is_one_clear_error(footage):
    with pytest.raises(OutputError, match=r"cannot write .*a\.mkv"):
        watchgraph.run(graph(), footage, footage / "a.mkv" / "out")


def test_a_name_written_twice_is_refused(footage, out):
    class Overwriter(Node):
        def process(self, value: int) -> None:
            self.output_path("mine.txt").write_text(str(value))

    with pytest.raises(UsageError, match=r"mine\.txt is written twice"):
        watchgraph.run(graph(out={"use": Overwriter, "from": "level"}), footage, out)


def test_results_know_when_a_later_run_has_replaced_them(footage, out):
    first = watchgraph.run(graph(), footage / "a.mkv", out)
    watchgraph.run(graph(), footage, out)
    with pytest.raises(UsageError, match="a later run has replaced"):
        first.tracks()


def test_a_failing_whole_run_node_costs_no_other_result(footage, out):
    class Fussy(Node):
        memory = WHOLE_RUN

        def process(self, peak: object) -> None:
            raise KeyError(self.video.name)

    nodes = {"peak": PEAK, "fussy": {"use": Fussy, "from": "peak"}, "out": probe("Write", "level")}
    results = watchgraph.run(graph(**nodes), footage, out)
    assert "'fussy'" in results.status.error
    assert not results.complete
    assert written(results, "c.mkv") == levels(40, 2)


def test_a_rerun_rewrites_only_what_changed_or_is_gone(footage, out):
    first = watchgraph.run(graph(), footage, out)
    same, changed, gone = (first.folder_of(f"{name}.mkv") / "out.txt" for name in "abc")
    os.utime(same, (0, 0))
    gone.unlink()
    flat_video(footage / "b.mkv", [7])
    watchgraph.run(graph(), footage, out)
    assert (same.stat().st_mtime, changed.read_text(), gone.exists()) == (0, "0 7\n", True)


def test_results_that_are_listed_by_their_crc_are_still_ours(footage, out):
    watchgraph.run(graph(), footage, out)
    names = ["run.json", *tables(out)]
    lines = (json.dumps([name, zlib.crc32((out / name).read_bytes()), False]) for name in names)
    (out / ".watchgraph" / "written.jsonl").write_text("\n".join(lines))
    watchgraph.run(graph(), footage / "a.mkv", out)
    assert list(tables(out)) == ["a_mkv/out.txt"]
