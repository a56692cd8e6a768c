"""Two people who meet in the middle of the frame at MEET seconds, in different ways."""

from watchgraph.scene import RUN, WALK, Person, Scene, travel

MEET = 5.0
HEIGHT = 0.25
KINDS = {
    "fight": [(-0.1, 0.46, 4, -0.1, WALK, 0.6, True), (1.1, 0.54, 4, 1.1, WALK, 0.62, True)],
    "robbery": [(-0.1, 0.46, 2, 1.1, RUN, 0.6, True), (-0.1, 0.54, 2, 1.1, WALK, 0.62, True)],
    "chat": [(-0.1, 0.46, 4, -0.1, WALK, 0.6, False), (1.1, 0.54, 4, 1.1, WALK, 0.62, False)],
    "passing": [(-0.1, 0.5, 0, 1.1, WALK, 0.6, False), (1.1, 0.5, 0, -0.1, WALK, 0.64, False)],
    "overtaking": [(-0.1, 0.5, 0, 1.1, RUN, 0.6, False), (-0.1, 0.5, 0, 1.1, WALK, 0.64, False)],
}


def _person(come_from, stop, stay, go_to, speed, y, scuffle):
    arrival = travel(0, (come_from, y), (stop, y), speed=speed, height=HEIGHT)[1][0]
    leaving = travel(MEET + stay, (stop, y), (go_to, y), speed=speed, height=HEIGHT)
    path = [(MEET - arrival, come_from, y), *[(MEET, stop, y)] * bool(stay), *leaving]
    return Person(path, HEIGHT, scuffle=(MEET, MEET + stay) if scuffle else None)


def encounter(kind, seed=0):
    """Odd seeds are mirrored."""
    people = [_person(*role) for role in KINDS[kind]]
    if seed % 2:
        for person in people:
            person.path = [(time, 1 - x, y) for time, x, y in person.path]
    return Scene(people, 13, seed=seed, noise=1.5)
