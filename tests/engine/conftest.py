import uuid

import pytest
from support.bucket import object_store
from support.engine import flat_video, levels

from watchgraph.scene import RUN, Person, Scene, travel


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WATCHGRAPH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def footage(tmp_path):
    """Three videos of four seconds."""
    for seed, name in enumerate("abc"):
        flat_video(tmp_path / "footage" / f"{name}.mkv", levels(40, seed))
    return tmp_path / "footage"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    pytest.importorskip("s3fs")
    with object_store(tmp_path_factory.mktemp("store")) as proxy:
        yield proxy


@pytest.fixture
def site(store):
    """An empty place in a bucket."""
    store.reset()
    return f"s3://site/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def yard(tmp_path_factory):
    people = [
        Person(travel(0, (0.2, 0.5), (1.1, 0.5))),
        Person(travel(3, (1.1, 0.8), (-0.1, 0.8), speed=RUN)),
    ]
    path = tmp_path_factory.mktemp("yard") / "yard.mp4"
    Scene(people, seconds=8, noise=1).save(path, 160, 120, 12)
    return path
