"""What one view of a camera usually looks like, and whether a picture still shows it."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from watchgraph_nodes.types.sight import PictureSample

MEMORY_SECONDS = 60.0
"""Dusk and fog take longer, so they are learnt as they come."""
FAINTEST, LOUDEST_NOISE = 0.35, 3.0
"""In gray levels of the thumbnail. What changes by more than the second is no noise."""
LEAST_RANGE = 5
"""Gray levels from the darkest to the brightest. The steps between fewer are lines, but show nothing."""
SURE_MATCH, LEAST_MATCH = 0.6, 0.22
NUDGE = 3
"""Pixels of the thumbnail, a twentieth of the picture, by which a camera may shift and keep its view."""
SMEARED = 0.45
"""The part of their sharpness that edges keep, at most."""
SOFT_EDGE = 4.0
LEFT_SHOWING = 0.3
PLAIN_THING = 2.0
"""The contrast in a block that noise does not reach."""
DARKEST, BRIGHTEST = 32, 235
"""Gray levels. A camera exposes a plain surface to between these, unless it is covered or dazzled."""
SAME_GRAY = 8


class Look:
    """One sample, and what is worked out from it."""

    def __init__(self, sample: PictureSample) -> None:
        self.sample, self.level = sample, cv2.mean(sample.thumbnail)[0] + 1
        floor = math.hypot(FAINTEST, 1.6 * min(sample.noise, LOUDEST_NOISE))
        darkest, brightest, *_ = cv2.minMaxLoc(sample.thumbnail)
        blocks = np.count_nonzero(sample.contrast > floor) if brightest - darkest >= LEAST_RANGE else 0
        self.showing = float(blocks / sample.contrast.size)
        """The share of the picture in which anything can be made out."""

    @cached_property
    def bare_level(self) -> float | None:
        """The gray of the ground, if most of the picture is nothing else."""
        return float(np.median(self.sample.thumbnail)) if self.showing < LEFT_SHOWING else None

    @property
    def is_featureless(self) -> bool:
        """Whether it shows nothing but is well exposed, as a plain wall is, and some covers are."""
        return not self.showing and self.is_faint

    @property
    def is_faint(self) -> bool:
        """Whether it is well exposed, and shows so little that it may be noise."""
        return DARKEST < self.level < BRIGHTEST and self.showing < LEFT_SHOWING and not self.shows_a_thing

    def has_ground(self, level: float | None) -> bool:
        return level is not None and self.bare_level is not None and abs(self.bare_level - level) <= SAME_GRAY

    @property
    def shows_a_thing(self) -> bool:
        return bool(self.showing and self.sample.contrast.max() > PLAIN_THING)

    @cached_property
    def shapes(self) -> float:
        """The usual contrast of the large shapes, which a smear leaves."""
        levels = self.sample.thumbnail.astype(np.float32)
        return (
            cv2.norm(cv2.blur(levels, (5, 5)), cv2.blur(levels, (15, 15)), cv2.NORM_L1) / levels.size + 0.01
        )

    @cached_property
    def lines(self) -> NDArray[np.complex64]:
        """The direction of the lines at each pixel, doubled so that light and dark may change places."""
        pairs = cv2.merge(cv2.spatialGradient(self.sample.thumbnail)).astype(np.float32)
        # A pool of light slopes evenly over a wide area.
        slopes = (pairs - cv2.blur(pairs, (7, 7))).view(np.complex64)[..., 0]
        strengths = np.abs(slopes)
        usual = np.sort(strengths, axis=None)[strengths.size // 2]
        lines = slopes * slopes * (1 / (strengths * strengths + (0.7 * usual + 1) ** 2))
        return np.asarray(lines - lines.mean(), np.complex64)


class KnownView:
    """A running mean of the samples that showed one view."""

    def __init__(self, look: Look, time: float) -> None:
        self.first = self.last = time
        self.lines, self.showing = look.lines, look.showing
        self.shapes, self.level = look.shapes, look.level
        self.edge = self.last_edge = look.sample.edge
        self.bare_level, self.count = look.bare_level, 1

    @property
    def age(self) -> float:
        return self.last - self.first

    def learn(self, look: Look, time: float) -> None:
        self.count += 1
        rate = max(1 - math.exp(-min(time - self.last, 10) / MEMORY_SECONDS), 1 / self.count)
        self.lines = self.lines + rate * (look.lines - self.lines)
        self.showing += rate * (look.showing - self.showing)
        self.shapes += rate * (look.shapes - self.shapes)
        self.level += rate * (look.level - self.level)
        # The edges of snow and traffic come and go, and must not be missed once they have gone.
        lasting = np.minimum(look.sample.edge, self.last_edge)
        self.edge = lasting if self.count == 2 else self.edge + rate * (lasting - self.edge)
        self.last, self.last_edge, self.bare_level = time, look.sample.edge, look.bare_level

    def is_shown_by(self, look: Look) -> bool:
        """Whether enough of its lines are in their places, and fit nowhere else better."""
        scale = math.sqrt(np.vdot(self.lines, self.lines).real * np.vdot(look.lines, look.lines).real) + 1e-6
        is_sure = bool(np.vdot(self.lines, look.lines).real > SURE_MATCH * scale)
        if is_sure or not look.showing:
            # In the grain of a dark night, a faint view comes and goes though the light stays.
            return is_sure and bool(look.showing or look.level > 0.7 * self.level)
        matches = np.fft.ifft2(np.fft.fft2(self.lines).conj() * np.fft.fft2(look.lines)).real / scale
        near = np.roll(matches, (NUDGE, NUDGE), (0, 1))[: 2 * NUDGE + 1, : 2 * NUDGE + 1].max()
        return bool(near > max(LEAST_MATCH, 0.9 * matches.max()))

    def is_emptied_in(self, look: Look) -> bool:
        """Whether the picture is this view's plain ground: what stood on it left, or the light changed."""
        return look.is_featureless and (not self.showing or look.has_ground(self.bare_level))

    def is_blanked_in(self, look: Look) -> bool:
        """For a picture that does not show this view. A caption such as "no signal" may be left."""
        return look.showing < LEFT_SHOWING * self.showing

    def is_smeared_in(self, look: Look, is_shown: bool) -> bool:
        """Less light weakens edges and shapes alike, whereas a smear takes the edges first."""
        edge = _sharpest(look.sample.edge)
        if self.count < 2 or edge > (limit := SMEARED * _sharpest(self.edge)):
            return False
        # Even the smoothest blocks show the sensor's noise.
        above_noise = math.sqrt(edge**2 - float(np.quantile(look.sample.edge, 0.25)) ** 2)
        light = max(look.shapes / self.shapes, 0.7 * min(look.level / self.level, 1))
        return bool(above_noise < (0.7 * limit * light if is_shown else SOFT_EDGE))


def _sharpest(edge: NDArray[np.float32]) -> float:
    """The level that an eighth of the blocks reach. One caption or passer-by fills fewer."""
    return float(np.sort(edge, axis=None)[-edge.size // 8])
