"""The plain OpenCV peer of the main job: what a competent user would write, on one thread.

`python benchmarks/baseline.py VIDEO` runs it; `--decode` only decodes, with PyAV, as the floor of any tool.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

BINS, WINDOW, MIN_AREA = 12, 10, 50


def scores(path: Path | str) -> dict[str, np.ndarray]:
    """Per frame: the mean speed of the foreground, and the highest direction entropy of any region."""
    cv2.setNumThreads(1)
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    subtractor = cv2.createBackgroundSubtractorMOG2()
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    square = np.ones((3, 3), np.uint8)
    rows, previous = [], None
    while (frame := capture.read()[1]) is not None:
        if frame.shape[1] > 640:
            frame = cv2.resize(
                frame, (640, round(frame.shape[0] * 640 / frame.shape[1])), interpolation=cv2.INTER_AREA
            )
        mask = cv2.threshold(subtractor.apply(frame), 200, 255, cv2.THRESH_BINARY)[1]
        mask = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, square), cv2.MORPH_CLOSE, square)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        gray = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        if previous is None or count == 1:
            rows.append((0.0, 0.0))
        else:
            moving = mask > 0
            rows.append(_measure(optical_flow.calc(previous, gray, None)[moving], labels[moving], stats))
        previous = gray
    average = np.ones(WINDOW) / WINDOW
    speed, entropy = (np.convolve(column, average)[: len(rows)] for column in np.array(rows).T)
    return {"speed": speed, "entropy": entropy}


def _measure(flow: np.ndarray, regions: np.ndarray, stats: np.ndarray) -> tuple[float, float]:
    speed = np.hypot(*flow.T)
    direction = (np.arctan2(flow[:, 1], flow[:, 0]) % (2 * np.pi) * BINS / (2 * np.pi)).astype(int) % BINS
    weights = np.bincount(regions * BINS + direction, speed, len(stats) * BINS).reshape(-1, BINS)
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    entropy = -(shares * np.log(np.maximum(shares, 1e-9))).sum(axis=1) / np.log(BINS)
    return float(speed.mean()), float(entropy[stats[:, cv2.CC_STAT_AREA] >= MIN_AREA].max(initial=0))


def decode(path: str) -> None:
    import av

    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


if __name__ == "__main__":
    (decode if "--decode" in sys.argv else scores)(sys.argv[1])
