"""Made-up results: a week of eight cameras in files of 15 minutes, written as a run would write them."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from watchgraph import APPEARANCE_SIZE, COLORS, IndexWriter, RunStatus, TrackRecords, VideoStatus, load_site
from watchgraph.results._parquet import Coded

CAMERAS, FILES, FILE_SECONDS = 8, 7 * 96, 900
WIDTH, HEIGHT = 1920, 1080
START = datetime(2027, 1, 4, tzinfo=UTC)
CAMERA = """  cam{}:
    zones: {{step: [[0.1, 0.5], [0.6, 0.5], [0.4, 1]]}}
    lines: {{gate: [[0.5, 0], [0.55, 1]]}}
"""


def write_week(folder: Path, tracks: int, points: int) -> None:
    """Each track wanders across the picture for 5 to 40 s, through `points` points on average."""
    folder.mkdir(parents=True)
    site = folder / "site.yaml"
    site.write_text("timezone: UTC\ncameras:\n" + "".join(map(CAMERA.format, range(CAMERAS))))
    status, writer = RunStatus(site=load_site(site), graph={"nodes": {}}), IndexWriter(folder)
    rng = np.random.default_rng(0)
    for camera in (f"cam{number}" for number in range(CAMERAS)):
        names = [f"{camera}/{number:04}.mp4" for number in range(FILES)]
        for number, name in enumerate(names):
            clock = (START + timedelta(seconds=number * FILE_SECONDS)).isoformat()
            size = {"width": WIDTH, "height": HEIGHT, "duration_s": FILE_SECONDS}
            status.videos.append(VideoStatus(name, f"/{name}", name[:-4], "complete", camera, clock, **size))
        times = np.sort(rng.uniform(0, FILES * FILE_SECONDS - 40, tracks // CAMERAS))
        for own in np.array_split(times, max(1, len(times) // 1000)):
            writer.add(TrackRecords((_batch(rng, camera, names, own, points),)))
    writer.flush()
    status.draw_up_account()
    (folder / "run.json").write_text(status.to_json())


def _batch(rng, camera, names, times, points):
    count = len(times)
    lengths, seconds = rng.integers(2, 2 * points - 1, count), rng.uniform(5, 40, count)
    file, start_s = np.divmod(times, FILE_SECONDS)
    videos = Coded.of(names[number] for number in file.astype(int))
    kinds = rng.choice(3, count, p=(0.6, 0.3, 0.1)).astype(np.int32)
    clock = 1000 * (START.timestamp() + times)
    tracks = {
        "camera": Coded.of([camera] * count),
        "video": videos,
        "id": np.arange(1, count + 1),
        "label": Coded(kinds, ["person", "vehicle", "unknown"]),
        "class_name": Coded(kinds, ["person", "car", ""]),
        **{name: Coded.of(rng.choice(COLORS, count).tolist()) for name in ("color", "lower_color")},
        "detector": Coded.of(["made-up"] * count),
        "start_s": start_s,
        "end_s": start_s + seconds,
        "start_time": clock,
        "end_time": clock + 1000 * seconds,
        "utc_offset_s": np.zeros(count),
        "picture": np.array([f"{v[:-4]}/objects/{n}.jpg" for n, v in enumerate(videos.texts())], object),
        "frame_width": np.full(count, WIDTH),
        "frame_height": np.full(count, HEIGHT),
        "points": lengths,
        "appearance": rng.integers(0, 128, (count, APPEARANCE_SIZE), np.int8),
    }
    row = np.repeat(np.arange(count), lengths)
    share = (np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]) / (lengths[row] - 1)
    first, last = rng.random((2, count, 2))[:, row]
    feet = (first + share[:, None] * (last - first) + rng.normal(0, 0.01, first.shape)).clip(0.01, 0.99)
    pixels = np.column_stack([feet * (WIDTH, HEIGHT), (0.3 + feet[:, 1:]) * (60, 170)]).astype(np.int16)
    age = share * seconds[row]
    paths = {"video": videos[row], "time_s": (start_s[row] + age).round(3), "age_s": age}
    return tracks, paths | dict(zip(("feet_x", "feet_y", "w", "h"), pixels.T, strict=True))
