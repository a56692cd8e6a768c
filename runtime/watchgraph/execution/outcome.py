"""What became of a recording's files."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from watchgraph.execution.jobs import Job, selected
from watchgraph.execution.work import Work
from watchgraph.footage.recording import Gap, Recording, SourceFile
from watchgraph.status import VideoStatus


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
    seconds: Counter[str] = Counter()
    analysed: Counter[str] = Counter()
    passed_over: Counter[str] = Counter()
    gaps: dict[str, list[Gap]] = {}
    for result in map(work.result, job.stage_keys):
        seconds.update(result.seconds)  # type: ignore[arg-type]
        analysed.update(result.analysed)
        passed_over.update(result.passed_over)
        for name, found in result.gaps.items():
            gaps.setdefault(name, []).extend(found)
    videos = []
    for file in job.video.files:
        scan, status = work.scan(file), file_status(file)
        begin, end = file.begin - file.offset, file.end - file.offset
        status.recording, status.width, status.height = job.video.name, job.video.width, job.video.height
        status.frames = int(np.diff(np.searchsorted(scan.times + file.offset, [file.begin, file.end]))[0])
        status.frames_analysed, status.frames_passed_over = analysed[file.name], passed_over[file.name]
        status.gaps = _merged(
            [g for g in (*scan.gaps, *gaps.get(file.name, ())) if g.end_s >= begin and g.start_s < end]
        )
        if status.gaps:
            status.status = "partial" if status.frames_analysed else "failed"
            status.error = (
                None if status.frames_analysed else f"no frame could be read: {status.gaps[0].cause}"
            )
        videos.append(status)
    return Outcome(videos, dict(seconds))


def _merged(gaps: list[Gap]) -> list[Gap]:
    merged: list[Gap] = []
    for gap in sorted(gaps):
        if merged and gap.start_s <= merged[-1].end_s:
            merged[-1] = merged[-1]._replace(end_s=max(merged[-1].end_s, gap.end_s))
        else:
            merged.append(gap)
    return [Gap(round(start, 3), round(end, 3), cause) for start, end, cause in merged]
