import pytest
from support.engine import flat_video, levels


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
