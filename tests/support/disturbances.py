"""What makes a picture change though nothing worth watching moves. Each takes a picture and its time."""

import cv2
import numpy as np

from watchgraph.scene import mottled


def yard():
    """A ground with hard edges, as light and shake need to show."""
    ground, random = mottled((125, 130, 133), contrast=7), np.random.default_rng(1)
    for x, y, width, height, shade in random.integers((0, 0, 15, 15, -45), (640, 480, 110, 70, 60), (40, 5)):
        patch = ground[y : y + height, x : x + width]
        patch[:] = np.clip(patch + shade, 0, 255)
    return ground


def _random(time):
    return np.random.default_rng(round(time * 1000))


def _lit(picture, light):
    return cv2.convertScaleAbs(picture * np.atleast_3d(np.float32(light)))


def _spot(picture, x, y, radius):
    rows, columns = np.ogrid[0 : 1 : picture.shape[0] * 1j, 0 : 1 : picture.shape[1] * 1j]
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / radius**2)


def lights(picture, time):
    return _lit(picture, 0.25 + 0.3 * _spot(picture, 0.2, 0.2, 0.5)) if 4 <= time < 13 else picture


def lamp(picture, time):
    return _lit(picture, 1 + 0.7 * _spot(picture, 0.6, 0.5, 0.25)) if 6 <= time < 14 else picture


def clouds(picture, time):
    shade = np.clip(1.6 * _spot(picture, time / 6 - 0.8, 0.4, 0.45), 0, 1)
    return _lit(picture, 1 - 0.45 * shade)


def exposure(picture, time):
    return _lit(picture, np.interp(time, [3, 3.6, 7, 9, 12, 12.3, 13], [1, 1.5, 1.5, 0.6, 0.6, 1.2, 1]))


def infrared(picture, time):
    """Materials change places in brightness, the lamp lights the middle, and the colour goes."""
    if time < 7:
        return picture
    levels = np.interp(np.arange(256), [0, 100, 130, 160, 255], [20, 150, 70, 170, 120]).astype(np.uint8)
    gray = cv2.cvtColor(levels[cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)], cv2.COLOR_GRAY2BGR)
    settling = np.interp(time, [7, 7.2, 8], [0.2, 1.4, 1])
    return _noisy(_lit(gray, settling * (0.4 + 0.8 * _spot(picture, 0.5, 0.6, 0.5))), time, 4)


def _noisy(picture, time, sigma):
    height, width = picture.shape[:2]
    grain = _random(time).standard_normal((height // 2, width // 2), np.float32) * 1.5 * sigma
    return np.clip(picture + cv2.resize(grain, (width, height))[..., None], 0, 255).astype(np.uint8)


def night(picture, time):
    return _noisy(_lit(picture, 0.45), time, 9)


def rain(picture, time):
    if time < 5:
        return picture
    streaks, (height, width) = np.zeros_like(picture), picture.shape[:2]
    for x, y, length, level in (
        _random(time).integers((0, 0, 6, 30), (width, height, 26, 90), (120, 4)).tolist()
    ):
        cv2.line(streaks, (x, y), (x + length // 5, y + length), (level,) * 3, 1, cv2.LINE_AA)
    return cv2.add(picture, streaks)


def leaves(picture, time):
    """A tree in the top corner, in a wind that comes in gusts."""
    picture, (height, width) = picture.copy(), picture.shape[:2]
    wind = 0.012 * width * (0.6 + 0.4 * np.sin(0.5 * time))
    for x, y, phase, green in np.random.default_rng(2).random((160, 4)).tolist():
        sway = wind * (np.sin(4 * time + 3 * x) + 0.5 * np.sin(9 * time + 6 * phase))
        centre = round(16 * (0.35 * x * width + sway)), round(16 * (0.35 * y * height + 0.3 * sway))
        cv2.circle(picture, centre, round(0.2 * width), (20, 50 + 130 * green, 30), -1, cv2.LINE_AA, 4)
    return picture


def shake(picture, time):
    if time < 5:
        return picture
    height, width = picture.shape[:2]
    right, down, turn = _random(time).uniform(-1, 1, 3)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 0.25 * turn, 1)
    matrix[:, 2] += 0.015 * width * right, 0.015 * width * down
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def clock(picture, time):
    picture, seconds = picture.copy(), 23 * 3600 + 59 * 60 + 48 + int(time)
    text = (
        f"2027-01-0{5 + seconds // 86400} {seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    )
    for ink, thickness in ((0, 0, 0), 3), ((255, 255, 255), 1):
        cv2.putText(picture, text, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, picture.shape[1] / 520, ink, thickness)
    return picture


def pulsing(picture, time):
    """Every second a keyframe restores the detail and the level that the frames between let drift."""
    drift = time % 1
    return cv2.addWeighted(picture, 1 - drift, cv2.blur(picture, (4, 4)), drift, -6 * drift)


DISTURBANCES = lights, lamp, clouds, exposure, infrared, night, rain, leaves, shake, clock, pulsing


def hard_lamp(box=(0, 0.45, 0.5, 1), gain=2.2, since=4.0, until=99.0, fade=0.0):
    """Light that ends at a wall or a roof. The box is its left, top, right and bottom."""

    def lit(picture, time):
        level = np.clip(min(time - since + 1e-6, until - time) / (fade or 1e-9), 0, 1)
        picture, area = picture.copy(), _area(picture, box)
        picture[area] = cv2.convertScaleAbs(picture[area], alpha=1 + (gain - 1) * level)
        return picture

    return lit


def infrared_tile(box=(0, 0.5, 0.5, 1), since=4.0):
    """One camera of a recorder's grid switches."""

    def switched(picture, time):
        picture, area = picture.copy(), _area(picture, box)
        picture[area] = infrared(np.ascontiguousarray(picture[area]), time - since + 7)
        return picture

    return switched


def _area(picture, box):
    left, top, right, bottom = np.multiply(box, picture.shape[1::-1] * 2).astype(int)
    return np.s_[top:bottom, left:right]


def snow(flakes=2.0, speed=0.6, size=0.005, wind=0.1, seed=0):
    """So many lit flakes a second. The usual speed and radius are in heights of the picture."""
    births, places, scales, phases = np.random.default_rng(seed).random((4, round(100 * flakes)))
    births, scales = 100 * births - 10, 0.5 + scales

    def falling(picture, time):
        picture, (height, width) = picture.copy(), picture.shape[:2]
        falls = (time - births) * speed * scales
        for i in np.flatnonzero((falls > 0) & (falls < 1)):
            x = (places[i] + wind * (falls[i] - 0.5) + 0.01 * np.sin(3 * time + 6 * phases[i])) * width
            ends = [(round(16 * x), round(16 * height * (falls[i] - back))) for back in (0, speed / 50)]
            cv2.line(picture, *ends, (235,) * 3, max(round(2 * size * scales[i] * height), 1), cv2.LINE_AA, 4)
        return picture

    return falling
