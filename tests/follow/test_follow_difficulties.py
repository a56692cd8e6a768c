"""Each tracker on what it was made for, and without the part that is meant to cope."""

import cv2
import numpy as np
import pytest
from support.targets import HEIGHT, REDS, WIDTH, film, ground, held, overlaps, paste, pattern

from watchgraph import Recording
from watchgraph.testing import run_node
from watchgraph_nodes.follow._keypoints import Keypoints
from watchgraph_nodes.follow.correlation import Correlation
from watchgraph_nodes.follow.mean_shift import MeanShift
from watchgraph_nodes.follow.particles import Particles
from watchgraph_nodes.follow.stc import SpatioTemporalContext


def walking(frame):
    return 50 + 3.5 * frame, 120 + 10 * np.sin(frame / 15)


def occlusion():
    """Wholly hidden in frames 27 to 33."""

    def wall(picture, frame):
        picture[:, 120:190] = (150, 110, 90)
        picture[::12, 120:190] = 60

    return film(walking, after=wall)


def rotation():
    return film(lambda frame: (*walking(frame), 6 * frame))


def changing_light():
    def dusk(picture, frame):
        picture[:] = cv2.convertScaleAbs(picture, alpha=1 - frame / 120, beta=frame / 4)

    return film(walking, after=dusk)


def deformation():
    return film(
        lambda f: (*walking(f), 20 * np.sin(f / 2), 1 + 0.3 * np.sin(f / 3), 1 - 0.25 * np.sin(f / 3))
    )


def look_alike():
    other = pattern(seed=5)
    return film(walking, after=lambda picture, frame: paste(picture, other, 270 - 3.5 * frame, 165))


def fast_motion():
    return film(lambda frame: (160 - 110 * np.cos(frame / 6), 120 + 50 * np.sin(frame / 5)))


def growth():
    return film(lambda frame: (*walking(frame), 0, 1.011**frame, 1.011**frame))


def shrinking():
    return film(lambda frame: (*walking(frame), 0, 1.5 * 0.989**frame, 1.5 * 0.989**frame))


def clutter():
    """Plain patches of the target's own main colour lie along its way."""
    behind = ground()
    for x in range(160, WIDTH, 130):
        cv2.ellipse(behind, (x, 160), (35, 50), 0, 0, 360, REDS[0], -1)
    return film(walking, behind=cv2.GaussianBlur(behind, (0, 0), 4))


def jump():
    return film(lambda frame: (50 + frame, 60) if frame < 20 else (280 - frame, HEIGHT - 50), frames=40)


def test_stc_is_lost_behind_a_wall_and_found_after_it():
    footage = occlusion()
    overlap = overlaps(SpatioTemporalContext, footage)
    assert np.isnan(overlap[27:34]).all()
    assert held(overlap[47:]) == 1
    assert held(overlaps(SpatioTemporalContext, footage, hog=False)[47:]) == 0
    assert held(overlaps(SpatioTemporalContext, footage, kalman=False, hog=False)[47:]) == 0


def test_stc_turns_with_its_target():
    footage = rotation()
    assert held(overlaps(SpatioTemporalContext, footage), 0.9) == 1
    assert held(overlaps(SpatioTemporalContext, footage, kalman=False, hog=False), 0.9) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Particles, Correlation])
@pytest.mark.parametrize("difficulty", [changing_light, deformation, look_alike, fast_motion])
def test_holds_its_target_through(kind, difficulty):
    assert held(overlaps(kind, difficulty())) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Particles, Correlation])
@pytest.mark.parametrize("difficulty", [growth, shrinking])
def test_follows_a_change_of_scale(kind, difficulty):
    # A box of the first size would overlap by 0.3 at the end.
    assert held(overlaps(kind, difficulty())[-10:], 0.6) == 1


def test_salient_subspaces_cope_with_light_better_than_red_green_and_blue():
    def lamp(picture, frame):
        picture[:] = cv2.convertScaleAbs(picture, beta=-30 * (frame >= 20))

    footage = film(walking, frames=40, after=lamp)
    assert (
        held(overlaps(Particles, footage), 0.6) > held(overlaps(Particles, footage, salient=False), 0.6) + 0.2
    )


def test_corners_keep_mean_shift_off_clutter():
    footage = clutter()
    assert held(overlaps(MeanShift, footage, features="none", corners=True)) >= 0.95
    assert held(overlaps(MeanShift, footage, features="none", corners=False)) < 0.6


@pytest.mark.parametrize("features", ["sift", "surf"])
def test_mean_shift_finds_a_target_that_jumped(features):
    footage = jump()
    assert held(overlaps(MeanShift, footage, features=features)) == 1
    assert np.isnan(overlaps(MeanShift, footage, features="none")[20:]).all()


def test_mean_shift_searches_less_often_for_a_target_that_stays_away(monkeypatch):
    searches = []
    monkeypatch.setattr(Keypoints, "locate", lambda *_: searches.append(None))
    (there, gone), truth = film(lambda frame: None if frame else (80, 120), frames=2)
    run_node(
        MeanShift(box=truth[0].tolist()), video=Recording(WIDTH, HEIGHT, 5), frame=[there] + [gone] * 300
    )
    assert 50 < len(searches) < 70, "every 0.3 s would be 150"


@pytest.mark.parametrize(("difficulty", "since"), [(occlusion, 47), (jump, 26), (clutter, 0), (rotation, 0)])
def test_correlation_copes_with_what_the_papers_trackers_were_made_for(difficulty, since):
    overlap = overlaps(Correlation, difficulty())
    assert held(overlap[since:]) == 1
    assert not (overlap < 0.1).any()


def test_correlation_does_not_take_a_twin_for_its_hidden_target():
    twin = pattern()
    footage = film(
        lambda frame: None if 25 <= frame < 35 else (60 + 2 * frame, 90),
        after=lambda picture, frame: paste(picture, twin, 80 + 2 * frame, 150),
    )
    overlap = overlaps(Correlation, footage)
    assert np.isnan(overlap[25:35]).all()
    assert held(overlap[36:]) == 1
