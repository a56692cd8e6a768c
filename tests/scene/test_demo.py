import pytest

import watchgraph
from watchgraph.demo import STAGED, demo_scene, render_demo


def assert_staged(video, output):
    events = watchgraph.run("anomaly", [video], output=output, set={"clips": False}, workers=1).events
    assert [event.kind for event in events] == [staged.kind for staged in STAGED]
    for event, staged in zip(events, STAGED, strict=True):
        assert (event.start_s, event.end_s) == pytest.approx((staged.start, staged.end), abs=1)


@pytest.mark.slow
def test_the_demo_finds_exactly_the_staged_events(tmp_path):
    render_demo(tmp_path / "demo.mp4")
    assert_staged(tmp_path / "demo.mp4", tmp_path / "out")


@pytest.mark.slow
def test_they_are_found_at_half_the_size_and_rate_too(tmp_path):
    assert_staged(demo_scene().save(tmp_path / "demo.mp4", 320, 240, 12.5), tmp_path / "out")
