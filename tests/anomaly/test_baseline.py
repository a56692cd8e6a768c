"""Surveys add up by view: over a video, its pieces, and a camera's clips."""

import numpy as np
import pytest
from support.disturbances import yard

from watchgraph import Context, Recording, SourceFile, Stamp
from watchgraph.scene import mottled
from watchgraph.testing import run_node
from watchgraph_nodes.model.baseline import PoolBaseline
from watchgraph_nodes.model.survey import TakeSurvey
from watchgraph_nodes.model.usual import Calibrate
from watchgraph_nodes.types.baseline import Survey
from watchgraph_nodes.types.motion import Movers
from watchgraph_nodes.types.sight import ViewChange
from watchgraph_nodes.types.view import SAME_VIEW, likeness, view_of

YARD, STREET = yard()[..., 0], mottled((140,) * 3, 5, 12)[..., 0]
SLOW, FAST = 0.05, 0.2


def video(name="a"):
    return Recording(320, 240, 10, (SourceFile(name=name),))


def survey(*stretches, start=0.0):
    """Each stretch is a picture, the speed of its movers and its seconds. A turn is told 10 s late."""
    views, movers, changes = [], [], {}
    for number, (picture, speed, seconds) in enumerate(stretches):
        if number:
            changes[len(views) + 100] = ViewChange(number, start + len(views) / 10)
        row = (0.5, 0.5, speed, 0, speed, 9, 1, 0.47, 0.4, 0.06, 0.2)
        views += [view_of(picture)] * 10 * seconds
        movers += [Movers(np.array([row], np.float32))] * 10 * seconds
    stamps = [Stamp(frame, start + frame / 10) for frame in range(len(views))]
    change = [changes.get(at.frame) for at in stamps]
    return run_node(
        TakeSurvey(), video=video(), stamps=stamps, movers=movers, view=views, change=change
    ).result


def speed_in(usual):
    return pytest.approx(usual.at(0.5, 0.5).speed, rel=0.1)


def test_a_turned_camera_has_a_baseline_for_each_view():
    seen = survey((YARD, SLOW, 120), (STREET, FAST, 30), (YARD, SLOW, 20))
    assert [view.busy_seconds for view in seen.views] == pytest.approx([140, 30], abs=0.2)
    usual = run_node(Calibrate(), video=video(), survey=seen).result.usual
    assert [speed_in(usual.during(time)) for time in (119, 121, 151)] == [SLOW, FAST, SLOW]


def test_pieces_add_up_to_the_whole_and_stay_small():
    pieces = [survey((YARD, SLOW, 5), start=5 * piece) for piece in range(6)]
    total = TakeSurvey().merge_pieces([survey(), *pieces, survey((STREET, FAST, 5), start=30)])
    assert total.turns == [(0, 0), (30, 1)]
    np.testing.assert_allclose(total.views[0].speeds, 6 * pieces[0].views[0].speeds)


def test_nothing_seen_yet_gives_the_priors():
    usual = run_node(Calibrate(), video=video(), survey=Survey()).result.usual
    assert not usual.established
    assert usual.at(0.5, 0.5).trust < 1e-6


def test_clips_of_one_view_share_a_baseline_and_others_do_not():
    clips = {
        "calm": survey((YARD, SLOW, 20)),
        "elsewhere": survey((STREET, FAST, 2)),
        "rush": survey((YARD // 2, FAST, 2)),
    }
    pool = PoolBaseline()
    pool.start()
    for name, seen in clips.items():
        pool.attach(Context(video(name)))
        pool.process(seen, None)
    baseline = pool.finish()
    rush, elsewhere = (
        run_node(Calibrate(), video=video(name), survey=clips[name], baseline=baseline).result.usual
        for name in ("rush", "elsewhere")
    )
    assert (speed_in(rush), rush.established) == (SLOW, True)
    assert (speed_in(elsewhere), elsewhere.established) == (FAST, False)


def test_the_same_black_surround_does_not_make_two_views_alike():
    one, other = (view_of(np.pad(picture, 300)).edges for picture in (YARD, STREET))
    assert likeness(one, other) < SAME_VIEW < likeness(one, one)
