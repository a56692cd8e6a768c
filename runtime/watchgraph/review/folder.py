"""A results folder as the server sees it at one moment."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from watchgraph.core.account import VideoStatus
from watchgraph.core.errors import UsageError
from watchgraph.core.fingerprint import digest
from watchgraph.core.places import as_path, file_version
from watchgraph.results.folder import EventRow, Results
from watchgraph.review.findings import FORMAT, Card, Findings
from watchgraph.review.page import lane_of, zero_of
from watchgraph.review.report import Report

_MOST_SCORE_ROWS = 1_000_000
"""Read for the timelines of results without `report.json`. More would keep the page waiting."""
_SILENT_SECONDS = 30
_PICTURES = (".jpg", ".png", ".mp4")


class Snapshot:
    def __init__(self, folder: str | Path) -> None:
        self._run_file = as_path(folder) / "run.json"
        # Before reading, or results that are replaced meanwhile would pass for these.
        self.version = self._version_now()
        self.results = Results(folder)
        self._videos = {video.name: video for video in self.results.videos}

    def _version_now(self) -> str:
        return digest(file_version(self._run_file))

    def is_outdated(self) -> bool:
        return self._version_now() != self.version

    def video(self, name: str) -> VideoStatus:
        if name not in self._videos or not self._videos[name].width:
            raise UsageError(f"these results hold no footage called '{name}'.")
        return self._videos[name]

    @cached_property
    def findings(self) -> Findings:
        if "report.json" not in self.results.status.files:
            return self._from_tables()
        path = self.results.folder / "report.json"
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise UsageError(f"{path} was written by a newer watchgraph. Upgrade this one.")
            return Findings.from_dict(content)
        except FileNotFoundError:
            return self._from_tables()
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"{path} is damaged. Run again.") from error

    def is_result(self, name: str) -> bool:
        """Whether a path below the folder is a table or a picture of this run, and not the user's own."""
        path, status = PurePosixPath(name), self.results.status
        if path.is_absolute() or ".." in path.parts or "\\" in name or "\0" in name:
            return False
        if path.suffix not in _PICTURES:
            return name == "run.json" or (name in status.files and path.suffix == ".csv")
        return not self._picture_folders.isdisjoint(map(str, path.parents))

    @cached_property
    def _picture_folders(self) -> set[str]:
        return {
            "alerts",
            *self.results.status.files,
            *(v.folder for v in self.results.videos if v.folder),
        }

    def cameras(self) -> list[dict[str, Any]]:
        """The state of each camera of a live run."""
        states = []
        for path in sorted((self.results.folder / "live").glob("*.json")):
            with suppress(OSError, ValueError, KeyError):
                state = json.loads(path.read_bytes())
                age = datetime.now(UTC) - datetime.fromisoformat(state["updated"]).astimezone(UTC)
                if state["state"] != "stopped" and age.total_seconds() > _SILENT_SECONDS:
                    detail = "The live run has given no sign since then."
                    state |= {"state": "gone", "since": state["updated"], "detail": detail}
                states.append(state)
        return states

    def _from_tables(self) -> Findings:
        """For a graph with no `sink.report`, and for results from before it wrote `report.json`."""
        results, report = self.results, Report()
        written = results.status.files
        for row in results.events if "events.csv" in written else ():
            report.add_card(self._card(row))
        for move in (
            results.movement
            if "movement.csv" in written and (results.folder / "movement.csv").exists()
            else ()
        ):
            video = self._videos[move.video]
            span = zero_of(video) + move.start_s, zero_of(video) + move.end_s
            report.lanes[lane_of(video)].movement.append(span)
        if sum(video.frames for video in results.videos) <= _MOST_SCORE_ROWS:
            for video in results.videos:
                with suppress(UsageError):
                    series = dict(results.scores(video))
                    times, _ = zero_of(video) + series.pop("time_s"), series.pop("frame")
                    report.lanes.add_scores(report.lanes[lane_of(video)], times, series)
        findings = report.findings()
        findings.event_count = findings.event_count if "events.csv" in written else None
        for lane in findings.lanes.values():
            lane["threshold"] = None
        return findings

    def _card(self, row: EventRow) -> Card:
        video = self._videos[row.video]
        start, end = zero_of(video) + row.start_s, zero_of(video) + row.end_s
        place = row.video, row.start_s, row.first_frame, row.last_frame
        why = row.kind, row.score, row.reason, row.shares, row.box and list(row.box), list(row.tracks)
        # The table does not say when a clip begins, so the footage is played in its place.
        card = Card(lane_of(video), start, end, *place, *why, peak=(start + end) / 2)  # type: ignore[arg-type]
        if row.clip:
            clip = PurePosixPath(row.clip)
            card.thumbnail = str(clip.parent.with_name("thumbnails") / f"{clip.stem}.jpg")
        return card
