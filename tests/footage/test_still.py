"""Passing over still frames saves work and misses nothing."""

import cv2
import numpy as np
import pytest
from support.videos import RATE, contents, in_pieces, reader_of, write_video

from watchgraph.footage.decode import Cursor

WIDTH, HEIGHT, SECONDS = 640, 352, 16
QUICK = {"rate": 10, "size": 160, "exact": False, "skip_still": True}
YARD = cv2.resize(np.random.default_rng(0).integers(110, 190, (12, 20, 3), np.uint8), (WIDTH, HEIGHT))

# From when to when a figure of 4x9 pixels is in view, and its pixels a second.
FIGURES = {"slow": (5.2, 11.2, 1.5), "between keyframes": (8.5, 9.1, 20)}
STREAMS = {
    "clean": (0, {}),
    "no B-frames": (0, {"bf": "0"}),
    "faint noise": (1, {}),
    "noise": (4, {"preset": "superfast"}),
    "constant rate": (0, {"b": "400k", "maxrate": "400k", "bufsize": "400k", "nal-hrd": "cbr"}),
}


def yard(path, start, end, speed, noise=0, options=None):
    grain = np.random.default_rng(1).normal(0, noise, (HEIGHT + 97, WIDTH + 89, 3)).round().astype(np.int8)

    def draw(number):
        picture = YARD.copy()
        if start <= number / RATE < end:
            x = round(300 + speed * (number / RATE - start))
            picture[100:109, x : x + 4] = 70
        if noise:
            picture += grain[number * 31 % 97 :, number * 17 % 89 :][:HEIGHT, :WIDTH].view(np.uint8)
        return picture

    options = {"g": "40"} | (options or {})
    return reader_of(write_video(path, range(SECONDS * RATE), draw=draw, options=options))


def sightings(frames):
    pictures = [(at.time, frame.gray()) for at, frame in frames]
    return [time for time, gray in pictures if cv2.absdiff(gray, pictures[0][1]).max() > 20]


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize(
    "stream", [pytest.param(name, marks=[pytest.mark.slow] * (name != "clean")) for name in STREAMS]
)
def test_a_small_figure_is_never_passed_over(tmp_path, stream, figure):
    start, end, speed = FIGURES[figure]
    reader = yard(tmp_path / "v.ts", start, end, speed, *STREAMS[stream])
    frames = list(reader.frames(**QUICK))
    seen = sightings(frames)
    assert (seen[0], seen[-1]) == pytest.approx((start, end), abs=0.45 if figure == "slow" else 0.2)
    assert np.diff([at.time for at, _ in frames]).max() < 0.7
    assert len(frames) < 0.7 * SECONDS * 10
    assert sum(count for *_, count in reader.log.passed_over["v.ts"]) > 100
    assert contents(in_pieces(reader, 3.3, SECONDS, **QUICK)) == contents(frames)


@pytest.mark.parametrize(
    ("stream", "is_spared"), [("clean", True), pytest.param("constant rate", False, marks=pytest.mark.slow)]
)
def test_only_groups_that_repeat_a_still_one_are_not_decoded(tmp_path, monkeypatch, stream, is_spared):
    reader = yard(tmp_path / "v.ts", 0, 0, 0, *STREAMS[stream])
    packets, read = [], Cursor.read
    monkeypatch.setattr(Cursor, "read", lambda *args: (packets.append(p) or p for p in read(*args)))
    assert not sightings(reader.frames(**QUICK))
    assert (len(packets) < 0.5 * SECONDS * RATE) == is_spared


@pytest.mark.slow
def test_inexact_decoding_does_not_drift_in_long_noisy_groups(tmp_path):
    reader = yard(tmp_path / "v.mp4", 0, 0, 0, 6, {"g": "300", "bf": "0", "crf": "21"})
    exact, quick = (reader.frames(rate=10, size=160, exact=exact) for exact in (True, False))
    assert max(cv2.absdiff(a.gray(), b.gray()).max() for (_, a), (_, b) in zip(exact, quick, strict=True)) < 8


def test_what_happens_in_every_group_alike_is_still_seen(tmp_path):
    def draw(number):
        picture = YARD.copy()
        picture[100:109, 300:304] = 70 if 20 <= number % 40 < 30 else picture[100:109, 300:304]
        return picture

    reader = reader_of(write_video(tmp_path / "v.mp4", range(280), draw=draw, options={"g": "40"}))
    assert {time // 2 for time in sightings(reader.frames(**QUICK))} == set(range(7))
