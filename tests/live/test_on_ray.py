import os
import signal
from tempfile import TemporaryDirectory

import pytest
from support.live import film, filming, walks, watching
from support.servers import mediamtx

from watchgraph.running.ray.start import private_settings

pytestmark = pytest.mark.slow
NODE = {"object_store_memory": 80 << 20, "resources": {"TPU": 0}}


@pytest.fixture
def url(tmp_path):
    with (
        mediamtx(tmp_path) as port,
        filming(url := f"rtsp://127.0.0.1:{port}/a", film(tmp_path / "a.mp4", walks(3, 0))),
    ):
        yield url


def has_frames(live, camera, other_than=None):
    """Enough that some are on disk, since a crash loses the last second."""
    state = live.state(camera)
    return state["frames"] > 25 and state["pid"] != other_than


def assert_went_on(live, camera):
    own = [video for video in live.results.videos if video.camera == camera and video.frames_analysed]
    assert len({video.recording for video in own}) > 1
    assert live.state(camera)["state"] == "stopped"


def test_an_actor_that_crashes_is_started_again_and_disturbs_no_other(tmp_path, url):
    with watching("motion", [f"door={url}", f"yard={url}"], tmp_path / "out", workers=2) as live:
        live.wait(lambda: has_frames(live, "door") and has_frames(live, "yard"))
        door, yard = live.state("door")["pid"], live.state("yard")["pid"]
        assert len({door, yard, os.getpid()}) == 3
        os.kill(door, signal.SIGKILL)
        live.wait(lambda: has_frames(live, "door", door))
    assert_went_on(live, "door")
    assert live.state("yard")["pid"] == yard


def test_the_cameras_of_a_lost_machine_move_to_another(tmp_path, url):
    with (
        private_settings(),
        TemporaryDirectory(prefix="wg-", dir="/tmp", ignore_cleanup_errors=True) as folder,
    ):
        os.environ["RAY_TMPDIR"] = folder  # undone with the private settings
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            cluster.add_node(**NODE, num_cpus=0, include_dashboard=False)
            first = cluster.add_node(**NODE, num_cpus=1)
            ray.init(address=cluster.address, log_to_driver=False)
            with watching("motion", [f"door={url}"], tmp_path / "out", address="auto") as live:
                live.wait(lambda: has_frames(live, "door"))
                before = live.state()["pid"]
                cluster.add_node(**NODE, num_cpus=1)
                cluster.remove_node(first, allow_graceful=False)
                live.wait(lambda: has_frames(live, "door", before))
        finally:
            ray.shutdown()
            cluster.shutdown()
    assert_went_on(live, "door")
