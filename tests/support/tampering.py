"""What is done to a camera, and what only looks like it. Each takes a gray picture and the seconds since."""

import cv2
import numpy as np
from support.disturbances import _lit, _noisy, _spot


def _captioned(picture, text="CAM 1  2027-01-05 22:00", place=(0.03, 0.09)):
    origin = round(place[0] * picture.shape[1]), round(place[1] * picture.shape[0])
    return cv2.putText(picture.copy(), text, origin, cv2.FONT_HERSHEY_SIMPLEX, picture.shape[1] / 700, 255)


def _grainy(picture, time, sigma):
    return _noisy(np.atleast_3d(picture), time, sigma)[..., 0]


def black(picture, time):
    return _captioned(np.full_like(picture, 4))


def bagged(picture, time):
    """Light glows through, and the camera turns its gain up."""
    return _grainy(30 + 70 * _spot(picture, 0.3, 0.4, 0.7), time, 5)


def dazzled(picture, time):
    return np.full_like(picture, 252)


def no_signal(picture, time):
    return _captioned(np.full_like(picture, 60), "NO SIGNAL", (0.39, 0.5))


def defocused(picture, time):
    return _grainy(cv2.GaussianBlur(picture, (0, 0), 0.01 * picture.shape[1]), time, 0.7)


def sprayed(picture, time):
    smear = cv2.GaussianBlur(picture, (0, 0), 0.035 * picture.shape[1])
    return _captioned(_grainy(0.7 * smear + 40, time, 1))


def _panned(picture, right, down):
    return np.roll(picture, (round(down * picture.shape[0]), round(right * picture.shape[1])), (0, 1))


def nudged_aside(picture, time):
    return _panned(picture, 0.12, 0)


def swung(picture, time):
    return _panned(picture, *np.multiply((0.45, 0.3), min(time + 0.3, 1)))


def upside_down(picture, time):
    return picture[::-1, ::-1].copy()


def dimmed(picture, time):
    return _grainy(0.2 * picture, time, 1.5)


def floodlit(picture, time):
    return _lit(np.atleast_3d(picture), 1 + 1.2 * _spot(picture, 0.5, 0.6, 0.4)).reshape(picture.shape)


def dusk(picture, time):
    return _grainy(picture * max(1 - time / 15, 0.15), time, min(time / 5, 3))


def in_infrared(picture, time):
    levels = np.interp(picture, [0, 100, 130, 160, 255], [20, 150, 70, 170, 120]).astype(np.float32)
    return _grainy(
        cv2.GaussianBlur(levels, (0, 0), 0.6) * (0.3 + 0.8 * _spot(picture, 0.5, 0.6, 0.5)), time, 3
    )


def lorry(picture, time):
    """Its flat side hides all of the view for some seconds."""
    picture, front = picture.copy(), time * picture.shape[1] / 2
    picture[:, max(round(front - 4 * picture.shape[1]), 0) : round(front)] = 200
    return picture


def parked_van(picture, time):
    picture = picture.copy()
    picture[len(picture) // 4 :, : round(min(time / 2, 0.65) * picture.shape[1])] = 220
    return picture


def knocked(picture, time):
    return _panned(picture, 0.02, -0.02)


BLANKINGS = black, bagged, dazzled, no_signal
SMEARINGS = defocused, sprayed
TURNINGS = nudged_aside, swung, upside_down
HARMLESS = dimmed, floodlit, dusk, in_infrared, lorry, parked_van, knocked
