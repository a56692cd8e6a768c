"""Footage, results, cache and models in SeaweedFS."""

import pickle
from itertools import count

import pytest
import yaml
from support.bucket import keys_of, noisy_video, s3, tables_in, upload, using
from support.engine import command, graph, levels, probe, tables, three_files, written

import watchgraph
from watchgraph import InputError, OutputError, Results, UsageError
from watchgraph.core.places import listing_of, local_copy
from watchgraph.media import scan
from watchgraph.store.bucket import OutputBucket

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("bucket")]

PEAKS = {"peak": probe("Highest", "level"), "peaks": probe("Peaks", "peak"), "out": probe("Write", "level")}


@pytest.fixture
def stored(footage, site):
    return upload(footage, f"{site}/footage")


@pytest.fixture
def cache_in_bucket(site, monkeypatch, tmp_path):
    monkeypatch.setenv("WATCHGRAPH_CACHE", f"{site}/cache")
    monkeypatch.setenv("WATCHGRAPH_SECRET", "s" * 32)


@pytest.mark.usefixtures("cache_in_bucket")
def test_a_run_gives_the_tables_of_one_from_disk_and_they_can_be_asked(store, site, yard, out):
    here = watchgraph.run("anomaly", yard.parent, out, workers=1, cache=False)
    there = watchgraph.run("anomaly", upload(yard.parent, f"{site}/in"), f"{site}/out", workers=1)
    assert tables_in(f"{site}/out") == tables(out)
    assert there.find()["track"].tolist() == here.find()["track"].tolist() != []
    assert there.scores()["score"].tolist() == here.scores()["score"].tolist()
    assert command("count", f"{site}/out", "--csv").stdout == command("count", out, "--csv").stdout != ""
    store.reset()
    again = watchgraph.run("anomaly", f"{site}/in", f"{site}/out", set={"sensitivity": 0.5, "clips": False})
    assert (again.status.segments_cached, store.fetched("/in/")) == (1, 0)
    with pytest.raises(UsageError, match="a later run has replaced"):
        there.scores()


def test_the_review_shows_pictures_and_footage_and_keeps_marks_in_the_bucket(site, yard):
    from watchgraph.review.server import Review

    results = watchgraph.run("motion", upload(yard.parent, f"{site}/in"), f"{site}/out", workers=1)
    review = Review(f"{site}/out")
    card = review.snapshot.findings.cards[0]
    assert review.page().status_code == 200
    with open(review.file(card.thumbnail).path, "rb") as picture:
        assert picture.read() == (results.folder / card.thumbnail).read_bytes()
    assert review.frame("yard.mp4", 1.0).body[:2] == b"\xff\xd8"
    review.mark(card.id, "confirmed", "seen")
    assert [mark["note"] for mark in Review(f"{site}/out").marks()["marks"]] == ["seen"]
    assert command("eval", "events", f"{site}/out").returncode == 0


@pytest.mark.usefixtures("cache_in_bucket")
def test_the_store_copies_the_results_and_a_second_run_leaves_nothing_stale(store, site, stored):
    first = watchgraph.run(graph(**PEAKS), stored, f"{site}/out")
    assert [r.copies for r in store.requests if r.method == "PUT" and "/out/a_mkv/" in r.path] == [True]
    assert store.fetched("out.txt") == 0
    (first.folder_of("b.mkv") / "notes.txt").write_text("mine")
    watchgraph.run(graph(), f"{stored}/a.mkv", f"{site}/out")
    assert set(tables_in(f"{site}/out")) == {"a_mkv/out.txt", "b_mkv/notes.txt"}
    (first.folder_of("a.mkv") / "out.txt").write_text("with my remarks")
    with pytest.raises(OutputError, match=r"out\.txt was written or changed by someone else"):
        watchgraph.run(graph(), stored, f"{site}/out")


def test_results_may_go_beside_the_footage(stored):
    for _ in range(2):
        results = watchgraph.run(graph(), stored, stored, save=["gray"])
        assert [video.name for video in results.videos] == ["a.mkv", "b.mkv", "c.mkv"]


def test_a_run_that_fails_while_it_publishes_passes_for_none_and_is_resumed(store, site, stored):
    watchgraph.run(graph(**PEAKS), stored, f"{site}/out")
    store.fault = lambda method, path: 403 if method == "PUT" and "/out/b_mkv" in path else None
    with pytest.raises(OutputError, match=r"cannot write s3://.*/b_mkv/out\.txt"):
        watchgraph.run(graph(total=probe("Total", "level")), stored, f"{site}/out")
    with pytest.raises(UsageError, match="holds no finished run"):
        Results(f"{site}/out")
    store.reset()
    assert written(watchgraph.run(graph(), stored, f"{site}/out"), "a.mkv") == levels(40)


def test_a_living_run_keeps_others_out_and_a_dead_one_does_not(site, stored, monkeypatch):
    monkeypatch.setattr("watchgraph.store.bucket.HEARTBEAT_SECONDS", 0.5)
    with OutputBucket(f"{site}/out", ()).claimed(), pytest.raises(OutputError, match="another run"):
        watchgraph.run(graph(), stored, f"{site}/out")
    s3().pipe_file(f"{site}/out/.watchgraph/lock", b"killed 7")
    assert watchgraph.run(graph(), stored, f"{site}/out").complete


@pytest.mark.usefixtures("cache_in_bucket")
@pytest.mark.parametrize("ending", [".manifest", "/index", "/records", "/out.txt"])
def test_what_another_wrote_into_the_cache_is_neither_loaded_nor_published(site, stored, tmp_path, ending):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "loaded"), "w")

    watchgraph.run(graph(), f"{stored}/a.mkv", f"{site}/out")
    names = [name for name in s3().find(f"{site}/cache") if name.endswith(ending)]
    s3().pipe(dict.fromkeys(names, bytes(32) + pickle.dumps(Marker())))
    more = {"total": probe("Total", "level"), "sum": probe("Write", "total"), "out": probe("Write", "level")}
    assert written(watchgraph.run(graph(**more), f"{stored}/a.mkv", f"{site}/out")) == levels(40)
    assert names
    assert not (tmp_path / "loaded").exists()


def test_a_model_is_fetched_and_a_changed_one_counts(site, stored, out):
    for amount in (3, 5):
        s3().pipe_file(f"{site}/weights", str(amount).encode())
        results = watchgraph.run(graph(plus=probe("Plus", "level", file=f"{site}/weights")), stored, out)
        assert written(results, "a.mkv") == [level + 1 + amount for level in levels(40)]
    with pytest.raises(UsageError, match=r"cannot read s3://.*/none: No such file"):
        watchgraph.run(graph(plus=probe("Plus", "level", file=f"{site}/none")), stored, out)


def test_a_folder_is_copied_whole_and_only_in_the_version_asked_for(site):
    s3().pipe({f"{site}/model/config": b"1", f"{site}/model/parts/a": b"2"})
    listing = listing_of(f"{site}/model")
    s3().pipe_file(f"{site}/model/config", b"3")
    with pytest.raises(OSError, match="changed during the run"):
        local_copy(f"{site}/model", listing)
    assert tables(local_copy(f"{site}/model")) == {"config": b"3", "parts/a": b"2"}


def test_a_video_is_fetched_once_and_not_at_all_by_a_rerun(store, site, tmp_path, out, monkeypatch):
    monkeypatch.setattr("watchgraph.media.blocks._IN_MEMORY", 2)
    video = noisy_video(tmp_path / "in" / "noise.mkv", 200)
    watchgraph.run(graph(4), upload(video.parent, site), out)
    assert store.fetched("noise.mkv") == video.stat().st_size
    store.reset()
    watchgraph.run(graph(4), site, out)
    assert not [request for request in store.requests if "noise.mkv" in request.path]


def test_a_listing_of_several_pages_is_read_to_its_end(site, stored, out):
    s3().pipe({f"{stored}/a{number}.txt": b"" for number in range(1010)})
    assert [video.name for video in watchgraph.run(graph(), stored, out).videos] == [
        "a.mkv",
        "b.mkv",
        "c.mkv",
    ]


@pytest.mark.parametrize("fault", [503, "drop"])
def test_throttling_and_dropped_connections_are_retried(store, site, stored, fault):
    seen, turns = set(), count()

    def once_in_a_while(method, path):
        is_first = (method, path) not in seen
        seen.add((method, path))
        return fault if is_first and (path.endswith(".mkv") or next(turns) % 5 == 0) else None

    store.fault = once_in_a_while
    results = watchgraph.run(graph(), stored, f"{site}/out")
    store.reset()
    assert results.complete
    assert written(results, "b.mkv") == levels(40, 1)


@pytest.mark.parametrize(("allowed", "refusals"), [(2, 1000), (3, 1), (3, 2), (3, 1000)])
def test_what_was_not_read_is_a_gap_and_is_read_by_the_next_run(
    store, site, tmp_path, out, capfd, allowed, refusals
):
    for second in (0, 5):
        noisy_video(tmp_path / "in" / f"cam_20270105_22000{second}.mkv", 50)
    upload(tmp_path / "in", site)
    reads, refused = count(), range(allowed, allowed + refusals)
    store.fault = lambda method, path: 403 if path.endswith("5.mkv") and next(reads) in refused else None
    first, second = sorted(watchgraph.run(graph(), site, out).videos, key=lambda video: video.name)
    assert first.status == "complete"
    assert (second.status, second.frames_analysed) == ("complete", 50) or second.status != "complete"
    assert refusals < 1000 or "cannot be read" in str([second.gaps, second.error])
    assert capfd.readouterr().err == ""
    store.reset()
    assert [video.frames_analysed for video in watchgraph.run(graph(), site, out).videos] == [50, 50]


def test_a_file_that_could_be_scanned_only_later_does_not_pass_for_analysed(tmp_path, out, monkeypatch):
    names, failures, scan_video = three_files(tmp_path / "in"), [InputError("it is away")], scan._scan_video

    def away_once(file, junk_finders):
        if file.name == names[1] and failures and junk_finders:
            raise failures.pop()
        return scan_video(file, junk_finders)

    monkeypatch.setattr(scan, "_scan_video", away_once)
    monkeypatch.setattr("watchgraph.running.batch._BYTES_A_SECOND_WITH_PAUSES", 0)
    results = watchgraph.run(graph(3), tmp_path / "in", out)
    assert [video.frames_analysed for video in results.videos] == [30, 0, 30]
    assert [video.status for video in results.videos] == ["complete", "failed", "complete"]


@pytest.mark.parametrize(
    ("user", "says"),
    [("reader", "cannot write s3://"), ("lister", "cannot be read"), ("stranger", "cannot be read")],
)
def test_missing_rights_are_one_line_before_any_work(site, stored, tmp_path, user, says):
    (tmp_path / "graph.yaml").write_text(yaml.safe_dump(graph(log=tmp_path / "log")))
    done = command("run", tmp_path / "graph.yaml", stored, "-o", f"{site}/out", env=keys_of(user))
    assert (done.returncode > 0, done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert says in done.stderr
    assert not (tmp_path / "log").exists()


def test_keys_appear_in_no_message_and_no_result(site, stored):
    watchgraph.run(graph(), stored, f"{site}/out")
    said = str(s3().cat(s3().find(f"{site}/out")))
    key, secret = keys_of("owner").values()
    with pytest.raises(UsageError, match="keys do not belong") as refused:
        watchgraph.run(graph(), f"s3://{key}:{secret}@site/footage", f"{site}/out")
    with using(AWS_ACCESS_KEY_ID=f"{key}\r\n"), pytest.raises(UsageError) as mistyped:
        watchgraph.run(graph(), stored, f"{site}/out")
    said += f"{refused.value} {mistyped.value}"
    assert key not in said
    assert secret not in said
