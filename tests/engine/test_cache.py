import importlib
import json
import os
import pickle
import shutil
import stat
import sys
from pathlib import Path

import pytest
from support.engine import command, flat_video, graph, levels, probe, tables, three_files, written

import watchgraph
from watchgraph.core.fingerprint import content_digest, module_code
from watchgraph.graph.build import load_graph
from watchgraph.media.container import open_video
from watchgraph.plan.keys import Keys
from watchgraph.plan.stages import make_plan
from watchgraph.scene import RUN, Person, Scene, travel
from watchgraph.store.cache import Cache, user_folder
from watchgraph.store.seal import Seal
from watchgraph.store.upkeep import Lease, clear, leased, usage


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


def test_a_rolling_recording_analyses_only_its_new_file(decoded, tmp_path):
    names = [f"cam_20270105_2200{3 * part:02}.mkv" for part in range(6)]
    for name in names[:3]:
        flat_video(tmp_path / "in" / name, levels(30))
    decoded(tmp_path / "in")
    for oldest, name in zip(names, names[3:], strict=False):
        flat_video(tmp_path / "in" / name, levels(30))
        assert decoded(tmp_path / "in") == {name}
        (tmp_path / "in" / oldest).unlink()
        assert decoded(tmp_path / "in") == set()
    assert {video.recording for video in decoded.results.videos} == {names[3]}


def test_deleting_the_oldest_of_files_that_drift_from_their_names_seldom_costs_anything(decoded, tmp_path):
    files = [flat_video(tmp_path / "in" / f"cam_20270105_2200{3 * n:02}.mkv", levels(29)) for n in range(20)]
    decoded(tmp_path / "in")
    costly = 0
    for file in files[:6]:
        file.unlink()
        costly += bool(decoded(tmp_path / "in"))
    assert costly <= 1


def test_names_wrapping_and_readers_are_no_part_of_a_key(decoded, footage, tmp_path):
    decoded(footage, total=probe("Total", "level"))
    assert decoded(footage, renamed=probe("Total", "level")) == set()
    extra = {"plus": probe("Plus", "level"), "more": probe("Write", "plus"), "total": probe("Total", "level")}
    assert decoded(footage, **extra) == set()
    assert written(decoded.results, "a.mkv", "more") == [level + 1 for level in levels(40)]
    inner = graph(log=tmp_path / "log", total=probe("Total", "level"))
    (tmp_path / "inner.yaml").write_text(json.dumps(inner))
    wrapped = watchgraph.run(
        {"nodes": {"base": {"use": str(tmp_path / "inner.yaml")}}}, footage, tmp_path / "o"
    )
    assert (tmp_path / "log").read_text() == ""
    assert written(wrapped, "a.mkv", "base.out") == written(decoded.results, "a.mkv")
    assert [file.name for file in wrapped.folder_of("a.mkv").iterdir()] == ["base.out.txt"]


def test_a_nodes_code_is_what_it_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    files = {
        "__init__.py": "",
        "plain.py": "from . import (\n    near,\n)\ndef later():\n    from NAME.deep.far import X",
        "near.py": "A = 1",
        "deep/__init__.py": "",
        "deep/far.py": "X = 1",
        "page.py": "HERE = __file__",
        "page.css": "a {}",
    }

    def code(name, edited=""):
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(exist_ok=True)
            (tmp_path / name / path).write_text(text.replace("NAME", name) + "\n# edit" * (path == edited))
        importlib.invalidate_caches()
        importlib.import_module(name)
        return [
            b"".join(module_code(f"{name}.{module}")).replace(name.encode(), b"")
            for module in ("plain", "page")
        ]

    plain = code("kit_0")[0]
    assert [code(f"kit_{n}", edited)[0] == plain for n, edited in enumerate(files, 1)] == [False] * 5 + [
        True
    ] * 2
    assert len(module_code("kit_0.page")) == 3, "two sources, and the whole package"


def test_an_unchanged_clip_is_not_cut_again(tmp_path, out, monkeypatch):
    people = [Person(travel(start, (0.0, 0.5), (1.1, 0.5), speed=RUN)) for start in (3, 20)]
    Scene(people, seconds=30).save(tmp_path / "yard.mp4", 160, 120, 10)
    first = watchgraph.run("motion", tmp_path / "yard.mp4", out)
    assert len(first.events) == 2

    def pictures():
        return {name: content for name, content in tables(out).items() if name.endswith((".mp4", ".jpg"))}

    before = pictures()
    assert len(before) == 4
    monkeypatch.setattr(watchgraph.Reader, "frames", None)
    assert watchgraph.run("motion", tmp_path / "yard.mp4", out, set={"sensitivity": 1.001}).complete
    assert pictures() == before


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
    assert not os.path.exists(os.environ["WATCHGRAPH_CACHE"])
    first = tables(out)
    watchgraph.run(graph(), footage, out)
    assert watchgraph.run(graph(), footage, out, cache=False).status.segments_cached == 0
    assert tables(out) == first


@pytest.mark.skipif(sys.platform == "win32", reason="no modes")
def test_the_cache_is_private(footage, out):
    watchgraph.run(graph(), footage, out)
    assert stat.S_IMODE(user_folder().stat().st_mode) == 0o700


def test_eviction_spares_an_unfinished_run(footage, out, tmp_path, monkeypatch):
    monkeypatch.setenv("WATCHGRAPH_CACHE_GB", "0")
    stopping = graph(trouble=probe("Trouble", "level", how="interrupt", once=str(tmp_path / "once")))
    with pytest.raises(KeyboardInterrupt):
        watchgraph.run(stopping, footage, out)
    kept = usage(Cache.of_user())
    watchgraph.run(graph(), flat_video(tmp_path / "other.mkv", levels(40)), tmp_path / "elsewhere")
    assert usage(Cache.of_user()) == kept
    assert watchgraph.run(stopping, footage, out).status.segments_cached == 6
    assert usage(Cache.of_user()) == (0, 0, 0)


def test_the_oldest_work_is_evicted_first(decoded, footage, monkeypatch):
    decoded(footage / "a.mkv")
    monkeypatch.setenv("WATCHGRAPH_CACHE_GB", str(usage(Cache.of_user())[1] * 2.2e-9))
    for name in "bac":
        decoded(footage / f"{name}.mkv")
    assert [bool(decoded(footage / f"{name}.mkv")) for name in "acb"] == [False, False, True]


def test_clearing_spares_a_running_command():
    cache = Cache.of_user()
    with leased(cache, Lease({"needed"})):
        for partition in ("needed", "spare"):
            with cache.drafting(partition) as draft:
                cache.commit(draft, partition)
        clear(cache)
        assert ([entry.note for entry in cache.entries("needed")], cache.entries("spare")) == (["needed"], [])
    clear(cache)
    assert not cache.entries("needed")


@pytest.mark.parametrize("name", ["records", "*.manifest", "index", "*.peak", "out.txt"])
@pytest.mark.parametrize("damage", [lambda data: bytes(len(data)), lambda data: data[:-40], None])
def test_a_damaged_entry_is_made_again(footage, out, name, damage):
    def run(amount):
        nodes = {
            "peak": probe("Highest", "level"),
            "below": probe("Below", {"value": "level", "peak": "peak"}),
        }
        nodes["plus"] = probe("Plus", "below", amount=amount)
        return written(watchgraph.run(graph(2, **nodes), footage / "a.mkv", out))

    run(0)
    files = list(user_folder().rglob(name))
    assert files
    for file in files:
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    for amount in (0, 1):
        assert run(amount) == [max(levels(40)) - level + amount for level in levels(40)]


def test_a_pickle_that_someone_else_wrote_is_never_loaded(footage, out, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "loaded"),)

    for name in ("*.manifest", "index"):
        watchgraph.run(graph(), footage, out)
        for file in user_folder().rglob(name):
            file.write_bytes(Seal(b"another secret").close(pickle.dumps(Marker())))
        assert written(watchgraph.run(graph(), footage, out), "a.mkv") == levels(40)
    assert not (tmp_path / "loaded").exists()


def test_the_cache_may_be_on_any_storage(decoded, footage, tmp_path, monkeypatch):
    monkeypatch.setattr("watchgraph.store.cache.user_cache_path", lambda _: tmp_path / "home")
    monkeypatch.setenv("WATCHGRAPH_CACHE", f"file://{tmp_path}/elsewhere")
    assert decoded(footage)
    assert decoded(footage, total=probe("Total", "level")) == set()
    assert written(decoded.results, "a.mkv")[-1] == sum(levels(40))
    assert not (user_folder() / "entries").exists()
    clear(Cache.of_user())
    assert usage(Cache.of_user()) == (0, 0, 0)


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
    cache = Cache.of_user()
    for entry in (
        entry for partition in cache.storage.names_in("entries") for entry in cache.entries(partition)
    ):
        if names[1] in getattr(entry.note, "analysed", ()):
            cache.discard(entry)
    for folder, cached in ((out, True), (tmp_path / "fresh", False)):
        spared.unlink()
        assert not watchgraph.run(graph(**nodes), tmp_path / "in", folder, cache=cached).complete
    assert tables(out) == tables(tmp_path / "fresh")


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


def test_a_node_added_to_a_pass_needs_nothing_of_its_other_pieces(tmp_path, out):
    """An interrupted run or an eviction may have left only some of them."""
    video = flat_video(tmp_path / "a.mkv", levels(80))
    nodes = {"peak": probe("Highest", "level"), "below": probe("Below", {"value": "level", "peak": "peak"})}
    nodes |= {"recent": probe("Coming", "below"), "out": probe("Write", "below")}
    nodes |= {"kept": probe("Write", "recent")}
    first = written(watchgraph.run(graph(**nodes), video, out))
    key, cache = Keys.of(make_plan(load_graph(graph(**nodes)))).nodes["below"], Cache.of_user()
    entries = [entry for partition in cache.storage.names_in("entries") for entry in cache.entries(partition)]
    pieces = [entry for entry in entries if key in getattr(entry.note, "logs", ())]
    assert len(pieces) == 4
    for piece in pieces[1:]:
        cache.discard(piece)
    nodes |= {"plus": probe("Plus", "below"), "more": probe("Write", "plus")}
    assert written(watchgraph.run(graph(**nodes), video, out), node="more") == [value + 1 for value in first]


def test_a_lazy_package_counts_with_what_its_stub_names_and_no_more():
    import watchgraph_nodes.motion.flow

    folder = Path(watchgraph_nodes.__path__[0])
    code = module_code("watchgraph_nodes.motion.flow")
    assert (folder / "types" / "crops.py").read_bytes() in code
    assert content_digest(folder).encode() not in code


@pytest.mark.slow
def test_a_recording_that_grew_and_lost_its_oldest_file_gives_what_a_fresh_run_does(yard, tmp_path, out):
    (folder := tmp_path / "in").mkdir()
    oldest, *_ = (shutil.copy(yard, folder / f"yard_20270105_2200{8 * n:02}.mp4") for n in range(3))
    watchgraph.run("anomaly", folder, out, workers=1)
    shutil.copy(yard, folder / "yard_20270105_220024.mp4")
    assert watchgraph.run("anomaly", folder, out, workers=1).status.segments_cached >= 2
    oldest.unlink()
    assert watchgraph.run("anomaly", folder, out, workers=1).events
    watchgraph.run("anomaly", folder, tmp_path / "fresh", workers=1, cache=False)
    assert tables(out) == tables(tmp_path / "fresh")
