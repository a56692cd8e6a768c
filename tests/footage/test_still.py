"""Passing over still frames saves work and misses nothing."""

import cv2
import numpy as np
import pytest
from support.videos import RATE, contents, gaps_of, in_pieces, packets_of, reader_of, write_video

import watchgraph
from watchgraph.media.decode import Cursor

WIDTH, HEIGHT, SECONDS = 640, 352, 16
QUICK = {"rate": 10, "size": 160, "exact": False, "skip_still": True}
YARD = cv2.resize(np.random.default_rng(0).integers(110, 190, (12, 20, 3), np.uint8), (WIDTH, HEIGHT))

# From when to when a figure of 6x14 pixels is in view, its pixels a second, and whether a clock ticks by it.
# A keyframe comes every 2 s.
FIGURES = {
    "slow": (5.2, 11.2, 3, False),
    "between keyframes": (8.5, 9.1, 40, False),
    "just before a keyframe": (9.5, 10, 40, False),
    "slow, by a clock": (5.2, 11.2, 3, True),
    "brief, by a clock": (8.5, 9.1, 40, True),
}
STREAMS = {
    "clean": (0, {}),
    "no B-frames": (0, {"bf": "0"}),
    "faint noise": (1, {}),
    "noise": (4, {"preset": "superfast"}),
    "noise, no B-frames": (2, {"bf": "0"}),
    "constant rate": (0, {"b": "400k", "maxrate": "400k", "bufsize": "400k", "nal-hrd": "cbr"}),
}
CASES = [
    pytest.param(stream, figure, marks=[pytest.mark.slow] * (stream != "clean"))
    for stream in STREAMS
    for figure in FIGURES
]


def yard(path, start=0, end=0, speed=0, clock=False, noise=0, options=None):
    grain = np.random.default_rng(1).normal(0, noise, (HEIGHT + 97, WIDTH + 89, 3)).round().astype(np.int8)

    def draw(number):
        picture = YARD.copy()
        if start <= number / RATE < end:
            x = round(300 + speed * (number / RATE - start))
            picture[100:114, x : x + 6] = 50
        if noise:
            picture += grain[number * 31 % 97 :, number * 17 % 89 :][:HEIGHT, :WIDTH].view(np.uint8)
        if clock:
            cv2.putText(picture, f"22:00:{(number + 13) // RATE:02}", (230, 92), 0, 0.6, (255, 255, 255), 2)
        return picture

    return write_video(path, range(SECONDS * RATE), draw=draw, options={"g": "40"} | (options or {}))


def sightings(frames):
    pictures = [(at.time, frame.gray()) for at, frame in frames]
    return [time for time, gray in pictures if cv2.absdiff(gray, pictures[0][1]).max() > 20]


def count_packets(monkeypatch):
    packets, read = [], Cursor.read
    monkeypatch.setattr(Cursor, "read", lambda *args: (packets.append(p) or p for p in read(*args)))
    return packets


@pytest.mark.parametrize(("stream", "figure"), CASES)
def test_a_small_figure_gives_the_event_of_a_full_read(tmp_path, stream, figure):
    start, end, *_ = FIGURES[figure]
    path = yard(tmp_path / "v.ts", *FIGURES[figure], *STREAMS[stream])

    def events(name, settings):
        settings |= {"clips": False}
        found = watchgraph.run("motion", path, tmp_path / name, set=settings, workers=1).events
        return [time for event in found for time in (event.start_s, event.end_s)]

    expected = events("full", {"video.skip_still": False, "video.exact": True})
    assert len(expected) == 2
    assert events("quick", {}) == pytest.approx(expected, abs=0.5)

    reader = reader_of(path)
    frames = list(reader.frames(**QUICK))
    times = [at.time for at, _ in frames]
    every = [at.time for at, _ in reader.frames(**QUICK | {"skip_still": False})]
    assert {time for time in every if start <= time < end} <= set(times)
    assert np.diff(times).max() < 1.3
    assert len(frames) < 0.75 * len(every)
    passed_over = sum(count for *_, count in reader.log.passed_over["v.ts"])
    assert passed_over == pytest.approx(2 * (len(every) - len(frames)), rel=0.1)
    assert contents(in_pieces(reader, 3.3, SECONDS, **QUICK)) == contents(frames)


@pytest.mark.parametrize("rate", [0, 10])
@pytest.mark.parametrize("group", [1, 15, 40, 1000])
def test_whatever_stays_for_a_probe_is_seen_in_full(tmp_path, group, rate):
    """Visits of 0.4 s, at every phase of the probes and up to the file's end."""
    shown = {number + step for number in range(85, 900, 81) for step in range(8)}

    def draw(number):
        picture = YARD[:96, :160].copy()
        picture[40:46, 50 + number % 81 :][:, :3] //= 4 if number in shown else 1
        return picture

    options = {"g": str(group), "bf": "0"}
    reader = reader_of(write_video(tmp_path / "v.mp4", range(max(shown) + 1), draw=draw, options=options))
    every, some = (
        {at.frame for at, _ in reader.frames(rate=rate, skip_still=skip)} for skip in (False, True)
    )
    assert every & shown <= some
    assert len(some) < 0.65 * len(every)


def test_a_clock_is_analysed_at_each_tick_and_the_end_of_a_group_is_not_decoded(tmp_path, monkeypatch):
    reader = reader_of(yard(tmp_path / "v.mp4", clock=True, noise=2, options={"bf": "0"}))
    packets = count_packets(monkeypatch)
    times = np.array([at.time for at, _ in reader.frames(**QUICK)])
    assert np.count_nonzero(times > 2) <= 2.5 * (SECONDS - 2) + 1
    assert all(((times >= tick) & (times < tick + 0.4)).any() for tick in np.arange(0.35, SECONDS))
    assert len(packets) < 0.9 * SECONDS * RATE


def test_the_frames_do_not_depend_on_when_skimming_began(tmp_path):
    def draw(number):
        picture = YARD.copy()
        for left, first in ((100, 172), (400, 180), (406, 188)):
            picture[100:109, left : left + 6] //= 4 if number >= first else 1
        return picture

    reader = reader_of(write_video(tmp_path / "v.mp4", range(240), draw=draw, options={"g": "40", "bf": "0"}))
    whole = contents(reader.frames(**QUICK))
    assert {180, 182, 186} <= {frame for frame, *_ in whole}
    assert contents(in_pieces(reader, 8.5, 12, **QUICK)) == whole


def test_busy_footage_is_decoded_once(tmp_path, monkeypatch):
    reader = reader_of(yard(tmp_path / "v.mp4", 0, SECONDS, 10, options={"bf": "0"}))
    packets = count_packets(monkeypatch)
    assert len(list(reader.frames(**QUICK))) == SECONDS * 10
    assert len(packets) <= SECONDS * RATE


@pytest.mark.parametrize(
    ("stream", "is_spared"), [("clean", True), pytest.param("constant rate", False, marks=pytest.mark.slow)]
)
def test_only_groups_that_repeat_a_still_one_are_not_decoded(tmp_path, monkeypatch, stream, is_spared):
    reader = reader_of(yard(tmp_path / "v.ts", options=STREAMS[stream][1]))
    packets = count_packets(monkeypatch)
    assert not sightings(reader.frames(**QUICK))
    assert (len(packets) < 0.5 * SECONDS * RATE) == is_spared


@pytest.mark.slow
def test_inexact_decoding_does_not_drift_in_long_noisy_groups(tmp_path):
    reader = reader_of(yard(tmp_path / "v.mp4", noise=6, options={"g": "300", "bf": "0", "crf": "21"}))
    exact, quick = (reader.frames(rate=10, size=160, exact=exact) for exact in (True, False))
    assert max(cv2.absdiff(a.gray(), b.gray()).max() for (_, a), (_, b) in zip(exact, quick, strict=True)) < 8


def test_what_happens_in_every_group_alike_is_still_seen(tmp_path):
    def draw(number):
        picture = YARD.copy()
        picture[100:109, 300:304] = 70 if 20 <= number % 40 < 30 else picture[100:109, 300:304]
        return picture

    reader = reader_of(write_video(tmp_path / "v.mp4", range(280), draw=draw, options={"g": "40"}))
    assert {time // 2 for time in sightings(reader.frames(**QUICK))} == set(range(7))


@pytest.mark.parametrize("damaged", [170, 305], ids=["midway", "in the last group"])
def test_damage_in_still_footage_is_a_gap_and_not_passed_over(tmp_path, damaged):
    path = yard(tmp_path / "v.mp4", noise=3, options={"bf": "0", "crf": "18"})
    data, packet = bytearray(path.read_bytes()), packets_of(path)[damaged]
    data[packet.pos : packet.pos + 4] = b"\xff" * 4
    path.write_bytes(data)
    reader, resumes = reader_of(path), (damaged // 40 + 1) * 40
    stamps = [at for at, _ in reader.frames(**QUICK)]
    assert [gap[:2] for gap in gaps_of(reader)] == [pytest.approx((damaged / RATE, resumes / RATE))]
    assert [at.frame for at in stamps if at.after_break] == [resumes] * (resumes < SECONDS * RATE)
    assert not any(
        first < resumes / RATE and last > damaged / RATE for first, last, _ in reader.log.passed_over["v.mp4"]
    )
    assert len(stamps) < 5 * SECONDS
