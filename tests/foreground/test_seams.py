"""A background that is restarted in the middle of a video, against the one that has run all along."""

import cv2
import numpy as np
import pytest
from support.disturbances import infrared, yard
from support.foreground import f_measure, masks_after_seam, masks_of

from watchgraph.scene import Person, Scene
from watchgraph_nodes.background._shake import shifted
from watchgraph_nodes.background.adaptive import Adaptive

RATE = 4
DARK = (60, 40, 25)


def film(*actors, seconds):
    return list(Scene(actors, seconds, noise=2, ground=yard()).shots(200, 150, RATE))


def agreement(pictures, seam, keyframe_seconds):
    whole = masks_of(Adaptive(), pictures, RATE)[seam * RATE :]
    return f_measure(masks_after_seam(pictures, RATE, seam, keyframe_seconds), whole)


@pytest.fixture(scope="module")
def stander():
    return film(Person([(12, 0.1, 0.8), (15, 0.5, 0.8), (50, 0.5, 0.8)], 0.4, color=DARK), seconds=50)


def test_light_that_drifts_between_keyframes_hides_no_faint_figure():
    faint = Person([(48, 0.1, 0.5), (52, 0.9, 0.5)], 0.2, color=(105, 105, 105))
    patches = np.random.default_rng(0).uniform(-0.3, 0.3, (6, 8))
    light = cv2.resize(patches, (200, 150), interpolation=cv2.INTER_CUBIC)
    pictures = [
        cv2.convertScaleAbs(shot.gray * (1 + np.sin(min(shot.time, 38) / 5) * light))
        for shot in Scene([faint], 52, noise=2).shots(200, 150, RATE)
    ]
    assert agreement(pictures, 48, 10) > 0.96


@pytest.mark.parametrize("picture", ["gray", "color"])
@pytest.mark.parametrize("keyframe_seconds", [1, 10])
def test_someone_who_stands_across_a_seam_stays_foreground(stander, picture, keyframe_seconds):
    assert agreement([getattr(shot, picture) for shot in stander], 36, keyframe_seconds) > 0.9


def test_the_camera_may_have_been_knocked_since_the_keyframes(stander):
    pictures = [shifted(shot.color, 4, -2) if shot.time > 31 else shot.color for shot in stander]
    assert agreement(pictures, 36, 5) > 0.9


def test_the_time_that_a_thing_has_stayed_carries_over(stander):
    masks = masks_after_seam([shot.gray for shot in stander], RATE, 33, 2, hold=25)
    assert masks[4 * RATE].any()
    assert not masks[11 * RATE].any()


def test_keyframes_from_before_a_switch_of_light_are_forgotten():
    pictures = [infrared(shot.color, shot.time) for shot in film(seconds=20)]
    assert not np.any(masks_after_seam(pictures, RATE, 12, 5))
