"""`--from` and `--to`."""

import math
from dataclasses import replace
from datetime import datetime

from watchgraph.core.moments import Moment, seconds_between
from watchgraph.core.recording import Recording


def select(recording: Recording, start: Moment, end: Moment) -> Recording | None:
    """The part of `recording` from `start` to before `end`, if there is one. Times keep their meaning."""
    files = []
    for file in recording.files:
        limits = []
        for moment, otherwise in ((start, 0.0), (end, math.inf)):
            if isinstance(moment, datetime):
                assert file.start_time is not None
                moment = round(file.offset + seconds_between(file.start_time, moment), 6)
            limits.append(otherwise if moment is None else moment)
        begin, stop = max(file.begin, limits[0]), min(file.end, limits[1])
        if begin < min(stop, file.offset + file.duration) or (start is None and end is None):
            files.append(replace(file, begin=begin, end=stop))
    return replace(recording, files=tuple(files)) if files else None
