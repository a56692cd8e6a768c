"""A head without cores, workers that come late, and no folder that two of them share."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.bucket import noisy_video, s3, tables_in, upload
from support.cluster import add_node_apart, ray_cluster
from support.engine import graph, levels, probe, tables, written
from support.servers import wait_until

import watchgraph
from watchgraph import Node, Stamp, UsageError
from watchgraph.running.progress import Progress

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ray")]


@pytest.fixture(scope="module")
def head(store):
    with ray_cluster(head_cores=0) as nodes:
        yield nodes


@pytest.fixture
def add_workers(head, tmp_path_factory):
    def add():
        while len(head.worker_nodes) < 2:
            add_node_apart(head, tmp_path_factory.getbasetemp())

    return add


def test_workers_that_come_late_do_the_work_and_write_the_results(store, site, add_workers, yard, out):
    said, settings = [], {"video.segment": 2}
    upload(yard.parent, f"{site}/in")
    with ThreadPoolExecutor() as pool:
        words = "tracks", f"{site}/in", f"{site}/out"
        running = pool.submit(watchgraph.run, *words, set=settings, progress=Progress(said.append))
        wait_until(lambda: said or running.done())
        add_workers()
        assert running.result(timeout=400).complete
    assert said == ["Waiting for a machine with 1 CPU to join the cluster."]
    assert [r.copies for r in store.requests if r.method == "PUT" and "/out/yard_mp4/tracks" in r.path] == [
        True
    ]
    assert store.fetched("tracks.txt") == 0
    watchgraph.run("tracks", yard.parent, out, set=settings, workers=1, cache=False)
    assert tables_in(f"{site}/out") == tables(out)
    assert watchgraph.run(*words, set=settings).status.segments_cached == 4


def test_both_workers_share_one_fetch_of_a_video_and_each_has_the_model(store, site, add_workers, tmp_path):
    class Machine(Node):
        memory = watchgraph.STATELESS

        def process(self, value: int, at: Stamp) -> str:
            import time

            import ray

            time.sleep(0.01)
            return f"on-{ray.get_runtime_context().get_node_id()}"

    add_workers()
    video = noisy_video(tmp_path / "in" / "noise.mkv", 400)
    s3().pipe_file(f"{site}/weights", b"1")
    nodes = {
        "plus": probe("Plus", "level", file=f"{site}/weights"),
        "where": {"use": Machine, "from": "plus"},
    }
    results = watchgraph.run(
        graph(4, **nodes), upload(video.parent, f"{site}/in"), f"{site}/out", cache=False
    )
    assert len(set(written(results))) == 2
    assert 1 <= store.fetched("noise.mkv") / video.stat().st_size < 1.1
    assert s3().ls(f"{site}/out/.watchgraph/", detail=False)
    # SeaweedFS keeps the emptied folder itself for a while.
    assert [name for name in s3().find(f"{site}/out/.watchgraph") if "/scratch/" in name] == []


def test_a_cache_in_the_bucket_serves_an_output_that_only_the_driver_sees(
    site, add_workers, footage, out, monkeypatch
):
    add_workers()
    with pytest.raises(UsageError, match="cannot see the input"):
        watchgraph.run(graph(), footage, f"{site}/out")
    with pytest.raises(UsageError, match="cannot see the output folder"):
        watchgraph.run(graph(), upload(footage, f"{site}/in"), out)
    monkeypatch.setenv("WATCHGRAPH_CACHE", f"{site}/cache")
    assert written(watchgraph.run(graph(), f"{site}/in", out), "c.mkv") == levels(40, 2)


def test_a_machine_that_died_just_before_the_run_is_passed_over(head, site, add_workers, footage):
    add_workers()
    upload(footage, f"{site}/in")
    next(iter(head.worker_nodes)).kill_raylet()
    assert watchgraph.run(graph(), f"{site}/in", f"{site}/out").complete
