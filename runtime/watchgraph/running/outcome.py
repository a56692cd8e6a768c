"""What became of a recording's files."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

import numpy as np

from watchgraph.core.recording import Gap, Recording, SourceFile
from watchgraph.core.status import VideoStatus
from watchgraph.media.scan import FileScan, merge_gaps
from watchgraph.plan.jobs import Piece
from watchgraph.running.made import STAMPS, Made, Playback, holder
from watchgraph.running.tally import NodeLog
from watchgraph.running.work import cached_scan

_OVERRUN = "it is longer than its header says, and runs into the next file"


def node_logs(playback: Playback, left_out: Container[Piece] = ()) -> Iterator[tuple[str, NodeLog]]:
    """Each node's log of each piece."""
    for stage, pieces in zip(playback.plan.stages, playback.job.stages, strict=True):
        for name in sorted(stage.names - stage.repeated):
            key = playback.keys.nodes[name]
            entries = (holder(playback.held[piece], key) for piece in pieces if piece not in left_out)
            yield from ((name, entry.note.logs[key]) for entry in entries if entry)


def file_statuses(playback: Playback) -> Iterator[VideoStatus]:
    video = playback.job.video
    readings: dict[str, list[Made]] = defaultdict(list)
    for entry in filter(None, (holder(playback.held[segment], STAMPS) for segment in playback.job.segments)):
        for name in {*entry.note.analysed, *entry.note.passed_over, *entry.note.gaps}:
            readings[name].append(entry.note)
    blind = [mark for _, log in node_logs(playback) for mark in log.blind]
    for file in video.files:
        scan = cached_scan(playback.cache, file)
        status = file_status(video, file, scan, readings[file.name])
        status.blind = blind_in(replace(file, end=min(file.end, file.offset + scan.duration)), blind)
        yield status


def blind_in(file: SourceFile, marks: Iterable[tuple[float, float, str]]) -> list[Gap]:
    """The parts of `marks` that lie in a file, in seconds from its first frame."""
    first, last = max(file.begin, file.offset), file.end
    inside = merge_gaps(
        Gap(round(max(start, first) - file.offset, 3), round(min(end, last) - file.offset, 3), cause)
        for start, end, cause in marks
        if start < last and first < end
    )
    return [gap for gap in inside if gap.start_s < gap.end_s]


def file_status(video: Recording, file: SourceFile, scan: FileScan, readings: list[Made]) -> VideoStatus:
    """`readings` are the manifests of the segments that read the file."""

    def chosen(gaps: Iterable[Gap]) -> list[Gap]:
        inside = (
            gap
            for gap in gaps
            if gap.end_s + file.offset >= file.begin and gap.start_s + file.offset < file.end
        )
        return [Gap(round(start, 3), round(end, 3), cause) for start, end, cause in merge_gaps(inside)]

    status = VideoStatus.of(replace(file, duration=max(file.duration, scan.duration)))
    status.recording, status.width, status.height = video.name, video.width, video.height
    status.frames = int(np.diff(np.searchsorted(scan.times + file.offset, [file.begin, file.end]))[0])
    status.frames_analysed = sum(made.analysed.get(file.name, 0) for made in readings)
    status.frames_passed_over = sum(made.passed_over.get(file.name, 0) for made in readings)
    status.gaps = chosen([*scan.gaps, *(gap for made in readings for gap in made.gaps.get(file.name, ()))])
    if abs(file.end - file.offset - file.duration) < 1e-3 and scan.duration > file.duration + 1:
        status.gaps.append(Gap(round(file.duration, 3), round(scan.duration, 3), _OVERRUN))
    status.pauses = chosen(scan.pauses)
    if status.gaps and status.frames_analysed:
        status.status = "partial"
    elif status.gaps:
        status.status, status.error = "failed", status.gaps[0].cause
    return status
