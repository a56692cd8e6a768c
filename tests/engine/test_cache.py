import json
import os
import shutil
import stat
import sys

import pytest
from support.engine import command, flat_video, graph, levels, probe, tables, three_files, written

import watchgraph
from watchgraph.catalog.discover import find_footage
from watchgraph.media.container import open_video
from watchgraph.plan.jobs import make_job
from watchgraph.plan.stages import make_plan
from watchgraph.store.cache import ONCE, Cache


@pytest.fixture
def decoded(tmp_path):
    """Runs a graph, and says which videos were decoded."""
    log = tmp_path / "log"

    def run(footage, **nodes):
        log.write_text("")
        run.results = watchgraph.run(graph(log=log, **nodes), footage, tmp_path / "out")
        return {line.split()[0] for line in log.read_text().splitlines()} - {"load"}

    return run


def test_a_late_setting_decodes_nothing(decoded, footage):
    total = probe("Total", "level")
    assert decoded(footage, total=total, plus=probe("Plus", "total")) == {"a.mkv", "b.mkv", "c.mkv"}
    assert decoded(footage, total=total, plus=probe("Plus", "total", amount=5)) == set()
    assert written(decoded.results, "a.mkv")[0] == levels(1)[0] + 5
    assert decoded.results.status.segments_cached == 12


def test_only_new_and_changed_videos_are_analysed(decoded, footage):
    decoded(footage)
    flat_video(footage / "d.mkv", levels(40, 3))
    assert decoded(footage) == {"d.mkv"}
    before = (footage / "a.mkv").stat()
    (footage / "a.mkv").write_bytes((footage / "b.mkv").read_bytes())
    os.utime(footage / "a.mkv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert decoded(footage) == {"a.mkv"}
    assert written(decoded.results, "a.mkv") == levels(40, 1)


def test_a_grown_recording_analyses_only_its_new_file(decoded, tmp_path):
    names = [f"cam_20270105_22000{3 * part}.mkv" for part in range(3)]
    for name in names:
        flat_video(tmp_path / "in" / name, levels(30))
        assert decoded(tmp_path / "in") == {name}
    assert {video.recording for video in decoded.results.videos} == {names[0]}


def test_a_changed_setting_or_named_file_is_never_stale(decoded, footage, tmp_path):
    weights = tmp_path / "weights"
    for amount, content in [(1, 1), (2, 1), (2, 7)]:
        weights.write_text(str(content))
        decoded(footage / "a.mkv", plus=probe("Plus", "level", amount=amount, file=str(weights)))
        assert written(decoded.results)[0] == levels(1)[0] + amount + content


def test_a_changed_node_file_or_neighbour_is_never_stale(decoded, footage, tmp_path):
    source = (
        "from watchgraph import Node, STATELESS\nimport my_numbers\n"
        "class Mine(Node):\n    memory = STATELESS\n"
        "    def process(self, value: int) -> int: return my_numbers.N + {}\n"
    )
    for own, neighbours in [(1, 10), (2, 10), (2, 20)]:
        (tmp_path / "mine.py").write_text(source.format(own))
        (tmp_path / "my_numbers.py").write_text(f"N = {neighbours}")
        decoded(footage / "a.mkv", mine={"use": f"{tmp_path}/mine.py:Mine", "from": "level"})
        assert written(decoded.results)[0] == own + neighbours


def test_no_cache_neither_reads_nor_keeps(footage, out):
    watchgraph.run(graph(), footage, out, cache=False)
    assert not Cache.of_user().root.exists()
    first = tables(out)
    watchgraph.run(graph(), footage, out)
    assert watchgraph.run(graph(), footage, out, cache=False).status.segments_cached == 0
    assert tables(out) == first


@pytest.mark.skipif(sys.platform == "win32", reason="no modes")
def test_the_cache_is_private(footage, out):
    watchgraph.run(graph(), footage, out)
    assert stat.S_IMODE(Cache.of_user().root.stat().st_mode) == 0o700


def test_eviction_spares_an_unfinished_run(footage, out, tmp_path, monkeypatch):
    monkeypatch.setenv("WATCHGRAPH_CACHE_GB", "0")
    stopping = graph(trouble=probe("Trouble", "level", how="interrupt", once=str(tmp_path / "once")))
    with pytest.raises(KeyboardInterrupt):
        watchgraph.run(stopping, footage, out)
    kept = Cache.of_user().usage()
    watchgraph.run(graph(), flat_video(tmp_path / "other.mkv", levels(40)), tmp_path / "elsewhere")
    assert Cache.of_user().usage() == kept
    assert watchgraph.run(stopping, footage, out).status.segments_cached == 6
    assert Cache.of_user().usage() == (0, 0, 0)


def test_the_oldest_work_is_evicted_first(decoded, footage, monkeypatch):
    decoded(footage / "a.mkv")
    monkeypatch.setenv("WATCHGRAPH_CACHE_GB", str(Cache.of_user().usage()[1] * 2.2e-9))
    for name in "bac":
        decoded(footage / f"{name}.mkv")
    assert [bool(decoded(footage / f"{name}.mkv")) for name in "acb"] == [False, False, True]


def test_clearing_spares_a_running_command():
    cache = Cache.of_user()
    with cache.lease(["needed"]) as scratch:
        for key in ("needed", "spare"):
            with cache.writing(key, scratch) as folder:
                (folder / "result").write_text(key)
        cache.clear()
        assert (cache.has("needed"), cache.has("spare")) == (True, False)
    cache.clear()
    assert not cache.has("needed")


@pytest.mark.parametrize("name", ["records", "result", "out.txt"])
def test_a_damaged_entry_is_made_again(footage, out, name):
    watchgraph.run(graph(), footage, out)
    for file in Cache.of_user().root.rglob(name):
        file.write_bytes(b"")
    assert written(watchgraph.run(graph(), footage, out), "a.mkv") == levels(40)


def test_passes_do_not_outlast_a_segment_that_comes_back_with_a_gap(tmp_path, out):
    names = three_files(tmp_path / "in")
    spared = tmp_path / "spared"
    nodes = {
        "trouble": probe("Trouble", "level", name=names[1], frame=15, once=str(spared)),
        "total": probe("Total", "trouble"),
        "peak": probe("Highest", "total"),
        "below": probe("Below", {"value": "total", "peak": "peak"}),
    }
    spared.touch()
    watchgraph.run(graph(**nodes), tmp_path / "in", out)
    plan = make_plan(watchgraph.load_graph(graph(**nodes)))
    job = make_job(plan, *find_footage([tmp_path / "in"]).recordings)
    shutil.rmtree(Cache.of_user().entry(job.segments[4].key))
    for folder, cache in ((out, True), (tmp_path / "fresh", False)):
        spared.unlink()
        assert not watchgraph.run(graph(**nodes), tmp_path / "in", folder, cache=cache).complete
    assert tables(out) == tables(tmp_path / "fresh")


def test_a_run_keeps_its_gap_while_another_starts():
    cache = Cache.of_user()
    with cache.lease(["gap"]) as scratch:
        with cache.writing("gap", scratch) as folder:
            (folder / ONCE).touch()
        with cache.lease(["gap"]):
            assert cache.has("gap")
    with cache.lease(["gap"]):
        assert not cache.has("gap")


@pytest.mark.slow
def test_a_kernel_follows_edits_to_what_it_takes_from_other_files(footage, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "fast.py").write_text(
        "from watchgraph import kernel\nfrom . import conf\n@kernel\ndef far(): return conf.K\n"
    )
    (tmp_path / "mine.py").write_text(
        "from watchgraph import Node, kernel\nfrom lib.fast import far\n@kernel\ndef near(): return far()\n"
        "class Mine(Node):\n    def process(self, value: int) -> int: return near() + far()\n"
    )
    description = graph(mine={"use": f"{tmp_path}/mine.py:Mine", "from": "level"})
    (tmp_path / "graph.yaml").write_text(json.dumps(description))
    for constant in (1, 2):
        (tmp_path / "lib" / "conf.py").write_text(f"K = {constant}")
        assert (
            command("run", tmp_path / "graph.yaml", footage / "a.mkv", "-o", tmp_path / "out").returncode == 0
        )
        assert written(watchgraph.Results(tmp_path / "out"))[0] == 2 * constant


def test_node_files_share_the_types_of_a_neighbour(footage, out, tmp_path):
    top = "from watchgraph import Node, STATELESS\nfrom my_kinds import Kind\nclass N(Node):\n"
    (tmp_path / "my_kinds.py").write_text("class Kind(int): ...")
    (tmp_path / "a.py").write_text(
        top + "    memory = STATELESS\n    def process(self, v: int) -> Kind: return Kind(v)"
    )
    (tmp_path / "b.py").write_text(top + "    def process(self, v: Kind) -> int: return int(v)")
    nodes = {
        name: {"use": f"{tmp_path}/{name}.py:N", "from": source}
        for name, source in [("a", "level"), ("b", "a")]
    }
    assert written(watchgraph.run(graph(**nodes), footage / "a.mkv", out)) == levels(40)


@pytest.mark.parametrize("reading", ["scan", "decode"])
def test_a_file_that_was_away_for_a_moment_is_read_by_the_next_run(tmp_path, out, monkeypatch, reading):
    names = three_files(tmp_path / "in")

    def away(path, *rest, **options):
        if path.name == names[1]:
            raise watchgraph.InputError("cannot be read: the share is down")
        return open_video(path, *rest, **options)

    with monkeypatch.context() as patch:
        patch.setattr(f"watchgraph.media.{reading}.open_video", away)
        first = watchgraph.run(graph(), tmp_path / "in", out)
    assert [video.status for video in first.videos] == ["complete", "failed", "complete"]
    assert written(watchgraph.run(graph(), tmp_path / "in", out), names[1]) == levels(30)
