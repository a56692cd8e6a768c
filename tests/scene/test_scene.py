import cv2
import numpy as np

from watchgraph import PEDESTRIAN, VEHICLE
from watchgraph.scene import RUN, WALK, Car, Person, Scene, travel

ACTORS = [
    Person(travel(0.5, (0.1, 0.3), (0.9, 0.3))),
    Person(travel(0, (1.1, 0.6), (-0.1, 0.6), speed=RUN)),
    Car(travel(0, (-0.3, 0.95), (1.3, 0.95), speed=3)),
]


def test_the_truth_is_what_was_drawn():
    empty = next(Scene([], 1).shots()).color
    for shot in Scene(ACTORS, 4).shots(rate=5):
        changed = cv2.absdiff(shot.color, empty).max(axis=2)
        boxed = np.zeros_like(shot.mask)
        for x, y, width, height in shot.tracks.boxes.astype(int):
            boxed[y : y + height, x : x + width] = 1
        assert boxed[shot.mask > 0].all()
        assert changed[shot.mask > 0].all()
        assert not changed[cv2.dilate(shot.mask, np.ones((7, 7))) == 0].any()


def test_actors_have_their_shape_class_and_pace():
    first, _, early, _, late = (shot.tracks for shot in Scene(ACTORS, 2.5).shots(rate=2))
    assert not len(first)
    assert late.ids.tolist() == [1, 2, 3]
    assert late.classes.tolist() == [PEDESTRIAN, PEDESTRIAN, VEHICLE]
    assert np.allclose((late.centres - early.centres)[:2, 0] / 48, [WALK, -RUN], atol=0.15)
    walker, _, car = late.boxes[:, 3] / late.boxes[:, 2]
    assert car < 0.5 < 1.5 < walker


def test_the_scene_is_the_same_at_every_size_and_rate():
    small, large = (
        list(Scene(ACTORS, 2).shots(320, 240, 10))[15],
        list(Scene(ACTORS, 2).shots(640, 480, 2))[3],
    )
    assert np.allclose(2 * small.tracks.boxes, large.tracks.boxes, atol=2)
    assert (
        cv2.absdiff(small.color, cv2.resize(large.color, (320, 240), interpolation=cv2.INTER_AREA)).mean()
        < 0.5
    )


def test_noise_is_seeded_and_as_strong_as_asked():
    first, second = (shot.gray.astype(float) for shot in Scene([], 2, noise=3).shots(rate=1))
    assert 2.8 < np.std(first - second) / 2**0.5 < 3.2
    assert np.array_equal(first, next(Scene([], 2, noise=3).shots()).gray)


def test_a_standing_person_moves_only_in_a_scuffle():
    pictures = [
        shot.color
        for shot in Scene([Person([(0, 0.5, 0.5), (3, 0.5, 0.5)], scuffle=(1, 2))], 3).shots(rate=2)
    ]
    assert [np.array_equal(picture, pictures[0]) for picture in pictures] == [
        True,
        True,
        True,
        False,
        True,
        True,
    ]
