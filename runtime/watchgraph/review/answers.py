"""What the served page can ask for, of one run's results and footage."""

from contextlib import suppress
from pathlib import Path
from secrets import token_urlsafe
from threading import RLock
from typing import Annotated, Any, Literal

from pydantic import Field
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response, StreamingResponse

from watchgraph.catalog.site_file import load_site
from watchgraph.core.errors import UsageError
from watchgraph.core.labels import COLORS, LABELS
from watchgraph.core.places import local_copy, url_of
from watchgraph.core.site import Site
from watchgraph.results.marks import MARKS_FILE, read_marks, write_marks
from watchgraph.review import playback, search
from watchgraph.review.export import export
from watchgraph.review.folder import Snapshot
from watchgraph.review.marking import lane_of_mark, mark_of, match
from watchgraph.review.page import lane_of, render
from watchgraph.review.sensitivity import sensitivity_table
from watchgraph.review.site_edit import camera_for, claimed_by, save_entries

_MOST_SECONDS = 120
"""Of footage or boxes in one answer."""

Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Name = Annotated[str, Field(min_length=1, max_length=100)]
Points = list[tuple[float, float]]


class Review:
    """Each public method answers one kind of request, and takes the query or the JSON body as parameters."""

    def __init__(self, folder: str | Path, site: Path | None = None) -> None:
        self.token = token_urlsafe(18)
        self._folder, self._lock = folder, RLock()
        self._snapshot = Snapshot(folder)
        self._page: tuple[Snapshot, bytes] | None = None
        self._exported: dict[str, Path] = {}
        results = self._snapshot.results
        self._marks = results.folder / MARKS_FILE
        # Exports and a new site file are for programs on this machine, so not for a bucket.
        self._own = Path.cwd() if url_of(results.folder) else results.folder
        self._site_path = site or results.status.site.path or self._own / "site.yaml"
        self._site()

    @property
    def snapshot(self) -> Snapshot:
        with self._lock:
            # While a run replaces the results, the last whole ones are shown.
            with suppress(UsageError, OSError):
                if self._snapshot.is_outdated():
                    self._snapshot = Snapshot(self._folder)
            return self._snapshot

    def page(self, token: str = "") -> Response:
        with self._lock:
            now = self.snapshot
            if not self._page or self._page[0] is not now:
                self._page = now, render(now.findings, now.results.status, f"/{self.token}/", now.version)
            return HTMLResponse(self._page[1])

    def file(self, name: str) -> Response:
        now = self.snapshot
        path = now.results.folder / name
        if (
            now.is_result(name)
            and path.is_file()
            and path.resolve().is_relative_to(now.results.folder.resolve())
        ):
            return FileResponse(local_copy(path))
        return PlainTextResponse("These results hold no such file.", 404)

    def state(self) -> dict[str, Any]:
        now = self.snapshot
        return {"version": now.version, "cameras": now.cameras()}

    def footage(self, video: str, start: Seconds, end: Seconds) -> Response:
        now = self.snapshot
        stream = playback.fragments(now.video(video), now.results.status.site, start, _bounded(start, end))
        return StreamingResponse(stream, media_type="video/mp4")

    def frame(self, video: str, time: Seconds) -> Response:
        now = self.snapshot
        return Response(
            playback.jpeg_at(now.video(video), now.results.status.site, time, 320), media_type="image/jpeg"
        )

    def boxes(self, video: str, start: Seconds, end: Seconds) -> list[dict[str, Any]]:
        with suppress(UsageError):  # A graph that tracks nothing has no boxes.
            return search.rows_of(self.snapshot.results.boxes(video, start, _bounded(start, end)))
        return []

    def search(
        self, words: dict[str, str], like: int | None = None, limit: Annotated[int, Field(ge=1, le=5000)] = 60
    ) -> dict[str, Any]:
        return search.answer(self.snapshot.results, words, like, limit)

    def site(self) -> dict[str, Any]:
        site = self._site()
        return {
            "path": str(self._site_path.absolute()),
            "shapes": {name: {"zones": c.zones, "lines": c.lines} for name, c in site.cameras.items()},
            "unnamed": {
                lane_of(video)[1]: camera
                for video in self.snapshot.results.videos
                if not video.camera and (camera := claimed_by(site, video))
            },
            "rules": list(site.rules),
            "labels": LABELS,
            "colors": COLORS,
        }

    def save(
        self,
        video: str,
        zones: dict[Name, Points] | None = None,
        lines: dict[Name, Points] | None = None,
        rules: dict[Name, dict[str, str]] | None = None,
    ) -> dict[str, Any]:
        """To the site file, for the camera of `video`. Without one, a rule is for all cameras."""
        now, entries = self.snapshot, dict[tuple[str, ...], Any]()
        with self._lock:
            camera = (
                camera_for(self._site(), now.video(video), now.results.videos, entries) if video else None
            )
            for kind, shapes in (("zones", zones), ("lines", lines)):
                for name, points in (shapes or {}).items():
                    if camera is None:
                        raise UsageError("choose the camera to which this belongs.")
                    entries["cameras", camera, kind, name.strip()] = list(map(list, points))
            for name, words in (rules or {}).items():
                entries["rules", name.strip()] = ({"camera": camera} if camera else {}) | words
            save_entries(self._site_path, entries, [video.camera for video in now.results.videos])
        return self.site()

    def delete(self, kind: Literal["zones", "lines", "rules"], name: str, camera: str = "") -> dict[str, Any]:
        """From the site file. A rule belongs to no camera."""
        keys = (kind, name) if kind == "rules" else ("cameras", camera, kind, name)
        with self._lock:
            save_entries(self._site_path, {keys: None}, [v.camera for v in self.snapshot.results.videos])
        return self.site()

    def marks(self) -> dict[str, Any]:
        now, kept = self.snapshot, read_marks(self._marks)
        cards = match(kept, now.findings.cards)
        listed = [
            {
                "event": cards[i].id if i in cards else None,
                "lane": lane_of_mark(mark),
                "span": mark.span,
                **vars(mark),
            }
            for i, mark in enumerate(kept)
        ]
        return {"marks": listed}

    def mark(self, event: str, verdict: Literal["confirmed", "false", ""], note: str = "") -> dict[str, Any]:
        """No verdict takes the mark away."""
        with self._lock:
            now, kept = self.snapshot, read_marks(self._marks)
            card = next((card for card in now.findings.cards if card.id == event), None)
            if card is None:
                raise UsageError("a later run has replaced this event. Reload the page.")
            old = [i for i, matched in match(kept, now.findings.cards).items() if matched.id == event]
            others = kept.pop(old[0]).others if old else {}
            if verdict:
                kept.append(mark_of(card, now.video(card.video), verdict, note.strip()))
                kept[-1].others = others
            write_marks(self._marks, kept)
            return self.marks()

    def sensitivity(self) -> dict[str, Any] | None:
        now, kept = self.snapshot, read_marks(self._marks)
        return sensitivity_table(now.results, kept, match(kept, now.findings.cards))

    def export(self, camera: str, start: str, end: str) -> dict[str, Any]:
        done = export(self.snapshot.results.status, camera, start, end, self._own / "exports")
        files = {file.name: file for file in (*done.videos, done.note)}
        self._exported |= files
        return {"folder": str(done.note.parent.absolute()), "files": list(files), "holes": done.holes}

    def exported(self, name: str) -> Response:
        if name not in self._exported or not self._exported[name].is_file():
            return PlainTextResponse("There is no such export.", 404)
        return FileResponse(self._exported[name], filename=name)

    def _site(self) -> Site:
        return load_site(self._site_path) if self._site_path.exists() else self.snapshot.results.status.site


def _bounded(start: float, end: float) -> float:
    if not 0 < end - start <= _MOST_SECONDS:
        raise UsageError(f"ask for a stretch of up to {_MOST_SECONDS} seconds.")
    return end
