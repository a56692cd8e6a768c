"""YOLOX on every frame, then ByteTrack. objects.py runs it in its own environment: VIDEO MODEL OUTPUT."""

import sys

import cv2
import numpy as np
import onnxruntime
import supervision

SIDE = 416
KEPT = (0, 2, 3, 5, 7)
"""COCO's person, car, motorcycle, bus and truck."""
CELLS = np.array([(x, y, s) for s in (8, 16, 32) for y in range(SIDE // s) for x in range(SIDE // s)], "f")


def detect(session, image):
    scale = SIDE / max(image.shape)
    small = cv2.resize(image, None, fx=scale, fy=scale)
    square = np.full((SIDE, SIDE, 3), 114, np.uint8)
    square[: small.shape[0], : small.shape[1]] = small
    rows = session.run(None, {session.get_inputs()[0].name: square.transpose(2, 0, 1)[None].astype("f")})[0][
        0
    ]
    likely = rows[:, 4] > 0.1
    rows, cells = rows[likely], CELLS[likely]
    scores, classes = rows[:, 4] * rows[:, 5:].max(axis=1), rows[:, 5:].argmax(axis=1)
    centres, sides = (rows[:, :2] + cells[:, :2]) * cells[:, 2:], np.exp(rows[:, 2:4]) * cells[:, 2:]
    corners = np.hstack([centres - sides / 2, centres + sides / 2]) / scale
    found = supervision.Detections(corners, confidence=scores, class_id=classes)
    return found[(scores > 0.1) & np.isin(classes, KEPT)].with_nms(0.45, class_agnostic=True)


def main(video, model, output):
    cv2.setNumThreads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, (cv2.CAP_PROP_N_THREADS, 1))
    tracker, frame = supervision.ByteTrack(), 0
    with open(output, "w") as file:
        while (image := capture.read()[1]) is not None:
            tracks, frame = tracker.update_with_detections(detect(session, image)), frame + 1
            rows = zip(tracks.tracker_id, tracks.xyxy, tracks.class_id, strict=True)
            for identity, (left, top, right, bottom), kind in rows:
                box = f"{left + 1:.1f},{top + 1:.1f},{right - left:.1f},{bottom - top:.1f}"
                file.write(f"{frame},{identity},{box},1,{3 if kind else 1},-1,-1\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
