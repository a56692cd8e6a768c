"""Video files of every kind, in which each frame shows its own number."""

from fractions import Fraction

import av
import numpy as np

from watchgraph import Reader, Span
from watchgraph.catalog.discover import find_footage

WIDTH, HEIGHT, RATE, BITS = 96, 64, 20, 12
H264 = {"preset": "veryfast", "g": "20", "sc_threshold": "0", "b_strategy": "0"}


def numbered(number, width=WIDTH, height=HEIGHT):
    """A BGR picture with `number` as bars in its upper half, and texture that drifts below."""
    bars = (number >> (np.arange(width) * BITS // width) & 1) * 160 + 40
    picture = np.empty((height, width, 3), np.uint8)
    picture[:] = bars[:, None]
    y, x = np.mgrid[height // 2 : height, :width]
    picture[height // 2 :] = (110 + 30 * np.sin((x + number) / 3) * np.cos(y / 2))[..., None]
    return picture


def number_of(frame):
    gray = frame.gray()
    columns = ((np.arange(BITS) + 0.5) * gray.shape[1] / BITS).astype(int)
    return int(((gray[gray.shape[0] // 4, columns] > 120) << np.arange(BITS)).sum())


def write_video(
    path,
    numbers=range(100),
    *,
    codec="libx264",
    options=None,
    pixels="yuv420p",
    rate=RATE,
    times=None,
    draw=numbered,
    format=None,
    muxer=None,
    before=None,
    adjust=None,
):
    """`before(container)` may add streams ahead of the video, and `adjust(stream)` change it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    defaults = {"libx264": H264, "libx265": {"preset": "ultrafast"}}.get(codec, {"g": "20", "b": "1M"})
    options = defaults | (options or {})
    if codec == "libx265":
        options["x265-params"] = "log-level=none:pools=none:frame-threads=1:keyint=20:scenecut=0"
    with av.open(f"file:{path}", "w", format, options=muxer or {}) as container:
        finish = before(container) if before else None
        stream = container.add_stream(codec, rate, options)
        stream.height, stream.width = draw(numbers[0]).shape[:2]
        stream.pix_fmt, stream.thread_count = pixels, 1
        tick = 1 / Fraction(rate)
        if adjust:
            adjust(stream)
        if finish:
            finish()
        for place, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw(number)), "bgr24")
            frame.pts, frame.time_base = round(times[place] / tick) if times else place, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux(source, target, change=lambda number, packet: True, **options):
    """Copy the packets for which `change`, which may alter them, is true."""
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and change(number, packet):
                packet.stream = stream
                new.mux(packet)
    return target


def packets_of(path):
    with av.open(str(path)) as container:
        return [packet for packet in container.demux(video=0) if packet.size]


def reader_of(*paths, **options):
    footage = find_footage(paths, **options)
    assert not footage.failed
    (recording,) = footage.recordings
    return Reader(recording)


def gaps_of(reader):
    file = reader.recording.files[0]
    return sorted(reader.scan(file).gaps + reader.log.gaps.get(file.name, []))


def in_pieces(reader, seconds, until, **settings):
    for start in np.arange(0, until, seconds):
        yield from reader.frames(Span(round(start, 6), round(start + seconds, 6)), **settings)


def contents(frames):
    return [(at.frame, at.time, frame.gray().tobytes()) for at, frame in frames]
