"""OpenCV's CSRT on one sequence, run by follow.py in an environment with opencv-contrib 4.

Arguments: the footage, its first frame, the number of frames, the first box, and the .npz file to write.
"""

import itertools
import sys
import time
from pathlib import Path

import cv2
import numpy as np


def pictures(path):
    if path.is_dir():
        yield from (cv2.imread(str(file)) for file in sorted(path.iterdir()))
        return
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while (picture := capture.read()[1]) is not None:
        yield picture


def main(footage, first, count, box, output):
    cv2.setNumThreads(1)
    tracker, boxes, seconds = cv2.TrackerCSRT.create(), [], 0.0
    for picture in itertools.islice(pictures(Path(footage)), int(first), int(first) + int(count)):
        started = time.process_time()
        if boxes:
            seen, found = tracker.update(picture)
            boxes.append(found if seen else [np.nan] * 4)
        else:
            boxes.append([float(value) for value in box.split(",")])
            tracker.init(picture, [round(value) for value in boxes[0]])
        seconds += time.process_time() - started
    np.savez(output, boxes=boxes, seconds=seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
