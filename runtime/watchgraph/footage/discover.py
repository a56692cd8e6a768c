"""From the paths that a user gives to recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from watchgraph.errors import InputError, UsageError
from watchgraph.footage.container import READ_ERRORS, container_of, open_video
from watchgraph.footage.images import DEFAULT_FPS, image_names, read_image
from watchgraph.footage.picture import display_turn
from watchgraph.footage.recording import Recording, SourceFile
from watchgraph.footage.scan import nominal_rate, scan_file
from watchgraph.status import NotRecorded


@dataclass
class Footage:
    recordings: list[Recording] = field(default_factory=list)
    failed: list[tuple[SourceFile, str]] = field(default_factory=list)
    not_recorded: list[NotRecorded] = field(default_factory=list)


def find_footage(
    inputs: Sequence[Path],
    *,
    fps: float | None = None,
    start: str | None = None,
    end: str | None = None,
    time_pattern: str | None = None,
) -> Footage:
    footage = Footage()
    for root in inputs:
        if not root.exists():
            raise UsageError(f"{root} does not exist")
        suffixes = (".mp4", ".avi", ".mkv", ".ts", ".mov", ".webm", ".h264")
        videos = [p for p in sorted(root.rglob("*")) if p.suffix.lower() in suffixes]
        for path in videos or [root]:
            name = path.relative_to(root).as_posix() if videos else path.name
            stat = path.stat()
            file = SourceFile(path.resolve(), name, name, f"{stat.st_size}-{stat.st_ctime_ns}", fps=fps)
            try:
                footage.recordings.append(_probe(file))
            except (InputError, *READ_ERRORS) as error:
                footage.failed.append((file, str(error)))
    return footage


def _probe(file: SourceFile) -> Recording:
    times = scan_file(file).times
    if not len(times):
        raise UsageError(f"{file.path} holds no footage")
    if file.path.is_dir():
        picture = read_image(file.path / image_names(file.path)[0])
        assert picture is not None
        (height, width), rate = picture.shape[:2], file.fps or DEFAULT_FPS
    else:
        with open_video(file.path) as stream:
            frame, rate = next(container_of(stream).decode(stream)), nominal_rate(stream, file.fps)
        width, height = (frame.height, frame.width) if display_turn(frame)[0] else (frame.width, frame.height)
    return Recording(width, height, rate, (replace(file, duration=float(times[-1]) + 1 / rate),))
