"""Times, as people read them in a caption or a summary."""

from datetime import datetime, timedelta

from watchgraph.core.recording import SourceFile, Stamp


def clock_at(file: SourceFile, time: float) -> datetime | None:
    """The clock at a recording's `time`, if `file` has one."""
    return file.start_time and file.start_time + timedelta(seconds=round(time - file.offset, 3))


def wall_seconds(clock: datetime) -> float:
    """Seconds from 1970 as this clock reads, ignoring its time zone."""
    return (clock.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()


def clock_seconds(file: SourceFile, time: float) -> float | None:
    """`clock_at` as `wall_seconds`."""
    return wall_seconds(file.start_time) + time - file.offset if file.start_time else None


def offset_text(seconds: float) -> str:
    minutes, second = divmod(int(seconds + 1e-6), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def length_text(seconds: float) -> str:
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    parts = [(hours, "h"), (minute, "min")] if hours else [(minute, "min"), (second, "s")]
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count)


def moment_text(at: Stamp) -> str:
    """The clock where it is known, or else the time in the file."""
    clock = clock_at(at.file, at.time)
    return f"{clock:%Y-%m-%d %H:%M:%S}" if clock else offset_text(at.time - at.file.offset)
