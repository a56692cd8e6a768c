"""Run by tracks.py in the peers' own environment: NAME DETECTIONS FRAMES RATE OUTPUT. Prints CPU seconds."""

import sys
import time

import norfair
import numpy as np
import supervision


def bytetrack(frames, rate):
    tracker = supervision.ByteTrack(frame_rate=round(rate))
    for corners, scores in frames:
        found = tracker.update_with_detections(supervision.Detections(corners, confidence=scores))
        yield zip(found.tracker_id, found.xyxy, strict=True)


def norfair_iou(frames, rate):
    tracker = norfair.Tracker("iou", 0.7, hit_counter_max=round(rate), initialization_delay=2)
    for corners, _ in frames:
        found = tracker.update([norfair.Detection(box.reshape(2, 2)) for box in corners])
        yield [(track.id, track.estimate.ravel()) for track in found]


if __name__ == "__main__":
    name, source, count, rate, output = sys.argv[1:]
    rows = np.loadtxt(source, delimiter=",")
    rows[:, 4:6] += rows[:, 2:4]
    frames = [(part[:, 2:6], part[:, 6]) for part in (rows[rows[:, 0] == n + 1] for n in range(int(count)))]
    started = time.process_time()
    tracks = [
        list(found) for found in {"ByteTrack": bytetrack, "Norfair": norfair_iou}[name](frames, float(rate))
    ]
    print(time.process_time() - started)
    table = [
        (n, k, *box[:2], *abs(box[2:] - box[:2])) for n, found in enumerate(tracks, 1) for k, box in found
    ]
    np.savetxt(output, table, "%g", ",")
