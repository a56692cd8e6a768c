"""Made-up tracks, and the results that a run would make of them."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from watchgraph import (
    Context,
    EndedTracks,
    IndexWriter,
    Recording,
    Results,
    RunStatus,
    Site,
    SourceFile,
    Stamp,
    Tracks,
    TrackSummary,
    VideoStatus,
    label_of,
)
from watchgraph.testing import run_node
from watchgraph_nodes.events.rules import Rules
from watchgraph_nodes.sink.objects import WriteObjects
from watchgraph_nodes.track.paths import TracePaths

WIDTH, HEIGHT, RATE = 640, 480, 10


@dataclass
class Walk:
    """Feet that go straight through points of (seconds, x, y), in fractions of the picture."""

    points: list
    name: str = "person"
    color: str = ""
    lower_color: str = ""
    look: tuple = ()
    hidden: tuple = (0, 0)

    def box_at(self, time):
        times, xs, ys = np.transpose(self.points)
        if times[0] - 1e-6 <= time <= times[-1] + 1e-6 and not self.hidden[0] < time < self.hidden[1]:
            return np.interp(time, times, xs) * WIDTH - 15, np.interp(time, times, ys) * HEIGHT - 80, 30, 80
        return None


def across(start, y=0.5, backward=False, seconds=4, **looks):
    ends = (0.9, 0.1) if backward else (0.1, 0.9)
    return Walk([(start, ends[0], y), (start + seconds, ends[1], y)], **looks)


def recording(camera="door", start="2027-01-05T22:00:00", seconds=60, files=1):
    clock, each = datetime.fromisoformat(start) if start else None, seconds / files
    sources = []
    for number in range(files):
        begin, name = number * each, f"{camera}/{(start or '')[11:13]}-{number}.mp4"
        own = clock and datetime.fromtimestamp(clock.timestamp() + begin, clock.tzinfo)
        where = {"offset": begin, "begin": begin, "end": begin + each, "duration": each}
        sources.append(SourceFile(name=name, folder=name[:-4], camera=camera, start_time=own, **where))
    return Recording(WIDTH, HEIGHT, RATE, tuple(sources))


def streams(walks, video):
    """What a tracker would give: each track ends a second after its last box."""
    last = min(video.files[-1].end, max((walk.points[-1][0] for walk in walks), default=0) + 2)
    times = np.arange(round(last * RATE)) / RATE
    files = [next(file for file in video.files if time < file.end) for time in times]
    stamps = [
        Stamp(round((t - f.offset) * RATE), float(t), False, f) for t, f in zip(times, files, strict=True)
    ]
    tracks, ended = [], [[] for _ in stamps]
    for at in stamps:
        seen = [(number, walk, box) for number, walk in enumerate(walks, 1) if (box := walk.box_at(at.time))]
        ids, own, boxes = zip(*seen, strict=True) if seen else ((), (), ())
        tracks.append(Tracks.of(boxes, ids, class_names=[walk.name for walk in own]))
        for feature in ("color", "lower_color"):
            tracks[-1].features[feature] = np.array([getattr(walk, feature) for walk in own], np.str_)
    for number, walk in enumerate(walks, 1):
        rows = [row for row, seen in enumerate(tracks) if number in seen.ids]
        look = np.resize(np.float32(walk.look), 64) if walk.look else None
        looks = label_of(walk.name), walk.name, walk.color, walk.lower_color
        summary = TrackSummary(number, stamps[rows[0]], stamps[rows[-1]], *looks, b"jpeg", appearance=look)
        ended[min(rows[-1] + RATE, len(stamps) - 1)].append(summary)
    return {
        "stamps": stamps,
        "tracks": tracks,
        "ended": [EndedTracks(tuple(e)) if e else None for e in ended],
    }


def records_of(walks, video, **settings):
    given = streams(walks, video)
    paths = run_node(TracePaths(), video=video, **given).answers
    return run_node(WriteObjects(**settings), video=video, stamps=given["stamps"], paths=paths)


def results_of(folder, *filmed, site=None, change=None):
    """`filmed` are pairs of a recording and its walks. `change` may alter the videos' statuses."""
    writer, status = IndexWriter(folder), RunStatus(site=site or Site(), graph={"nodes": {}})
    for video, walks in filmed:
        status.videos += [VideoStatus.of(file) for file in video.files]
        if walks:
            run = records_of(walks, video)
            writer.add(run.result)
            for name, content in run.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
    writer.flush()
    if change:
        change(status.videos)
    status.draw_up_account()
    (folder / "run.json").write_text(status.to_json())
    return Results(folder)


def raised(words, walks, video=None):
    video = video or recording()
    return run_node(Rules(rules={"alarm": words}), video=video, **streams(walks, video))


def started(node, video):
    node.attach(Context(video))
    node.start()
    return node
