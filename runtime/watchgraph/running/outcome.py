"""What became of a recording's files."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from watchgraph.core.recording import Gap, Recording, SourceFile
from watchgraph.core.status import VideoStatus
from watchgraph.media.scan import merge_gaps
from watchgraph.plan.jobs import Job, selected
from watchgraph.running.work import StageResult, Work


@dataclass
class Outcome:
    videos: list[VideoStatus]
    seconds: dict[str, float] = field(default_factory=dict)
    failed: bool = False


def file_status(file: SourceFile, error: str | None = None) -> VideoStatus:
    start, end = selected(file)
    return VideoStatus(
        name=file.name,
        path=str(file.path),
        folder=file.folder,
        status="failed" if error else "complete",
        camera=file.camera,
        start_time=file.start_time.isoformat() if file.start_time else None,
        start_time_from=file.start_time_from,
        duration_s=round(end - start, 3),
        error=error,
    )


def failed_outcome(video: Recording, error: str) -> Outcome:
    return Outcome([file_status(file, error) for file in video.files], failed=True)


def finished_outcome(work: Work, job: Job) -> Outcome:
    results = [work.result(key) for key in job.stage_keys]
    seconds: dict[str, float] = defaultdict(float)
    by_file: dict[str, list[StageResult]] = defaultdict(list)
    for result in results:
        for name, spent in result.seconds.items():
            seconds[name] += spent
        for name in {*result.analysed, *result.passed_over, *result.gaps}:
            by_file[name].append(result)
    return Outcome(
        [_read_status(work, job.video, file, by_file[file.name]) for file in job.video.files], seconds
    )


def _read_status(work: Work, video: Recording, file: SourceFile, results: list[StageResult]) -> VideoStatus:
    def chosen(gaps: Iterable[Gap]) -> list[Gap]:
        inside = (
            gap
            for gap in gaps
            if gap.end_s + file.offset >= file.begin and gap.start_s + file.offset < file.end
        )
        return [Gap(round(start, 3), round(end, 3), cause) for start, end, cause in merge_gaps(inside)]

    scan, status = work.scan(file), file_status(file)
    status.recording, status.width, status.height = video.name, video.width, video.height
    status.frames = int(np.diff(np.searchsorted(scan.times + file.offset, [file.begin, file.end]))[0])
    status.frames_analysed = sum(result.analysed.get(file.name, 0) for result in results)
    status.frames_passed_over = sum(result.passed_over.get(file.name, 0) for result in results)
    status.gaps = chosen([*scan.gaps, *(gap for result in results for gap in result.gaps.get(file.name, ()))])
    status.pauses = chosen(scan.pauses)
    if status.gaps and status.frames_analysed:
        status.status = "partial"
    elif status.gaps:
        status.status, status.error = "failed", status.gaps[0].cause
    return status
