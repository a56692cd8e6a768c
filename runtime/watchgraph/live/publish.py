"""The results folder of a live run: its tables, its report and `run.json`, made again as entries come."""

import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from watchgraph.core.errors import OutputError, describe
from watchgraph.core.filters import folded
from watchgraph.core.site import Site
from watchgraph.core.status import Coverage, RunStatus
from watchgraph.live.alerts import iso
from watchgraph.live.entry import FileEntry, inlets, whole_run_steps
from watchgraph.live.files import all_cameras, move_all, names_in, private_folder, replace_file
from watchgraph.media.reader import Reader
from watchgraph.plan.draw import svg
from watchgraph.plan.stages import Plan, stage_of
from watchgraph.running.gather import WholeRun
from watchgraph.store.output import RUN_FILE

LIVE_FORMAT = 1


class LiveFolder:
    def __init__(
        self, path: Path, site: Site, plans: dict[str, Plan], streams: Sequence[str], command: str
    ) -> None:
        """`plans` are by the camera's folded name, and the first also serves any other."""
        self.created = self._began = time.time()
        self._path, self._site, self._streams, self._command = path, site, list(streams), command
        self._remade, self._appending = (
            {camera: _with_final(plan, appending) for camera, plan in plans.items()}
            for appending in (False, True)
        )
        self._marker, self._scratch = private_folder(path) / "folder.json", private_folder(path) / "scratch"
        self._drawn = next(iter(plans.values()))
        self._own: set[str] = set()
        """The files at the top that live runs have written."""
        self._published: list[int] = []
        self._append_error: str | None = None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Within this the folder holds valid results, and no other run writes to it."""
        self._marker.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._marker.parents[1] / "lock").acquire(timeout=0)
        except Timeout:
            raise OutputError(
                f"another run is writing to {self._path}. Stop it, or choose another -o."
            ) from None
        with lock:
            if self._marker.exists():
                self._resume()
            else:
                self.publish()
            yield

    def publish_if_grown(self) -> None:
        if self._versions() != self._published:
            self.publish()

    def publish(self, *, is_last: bool = False) -> None:
        """Each file is replaced whole, and `run.json` last."""
        versions, status = self._versions(), self._new_status(is_last)
        entries = [
            camera.entries / name for camera in all_cameras(self._path) for name in names_in(camera.entries)
        ]
        shutil.rmtree(self._scratch, ignore_errors=True)
        whole_run, seconds = WholeRun(list(self._remade.values()), self._scratch, status), Counter[str]()
        whole_run.context.draw_graph = lambda: svg(self._drawn, status.node_seconds)
        for path in entries:
            try:
                entry = FileEntry.read(path)
            except Exception as error:
                status.error = f"{path} cannot be read, so its events are missing: {describe(error)}"
                continue
            _add(whole_run, self._remade, entry)
            status.videos.append(entry.status)
            seconds.update(entry.seconds)
        status.node_seconds |= seconds
        status.error = status.error or self._append_error
        whole_run.finish(lambda: time.time() - self._began)
        self._claim_names()
        self._append(entries)
        last = (self._scratch / RUN_FILE).replace(self._scratch.with_name(RUN_FILE))
        move_all(self._scratch, self._path)
        last.replace(self._path / RUN_FILE)
        self._published = versions

    def _resume(self) -> None:
        try:
            content = json.loads(self._marker.read_bytes())
            if content["format"] > LIVE_FORMAT:
                raise OutputError(f"{self._path} was written by a newer watchgraph. Upgrade this one.")
            self.created, self._own = content["created"], set(content["files"])
        except (ValueError, TypeError, KeyError):
            raise OutputError(f"{self._marker} is damaged. Choose another -o.") from None
        for camera in all_cameras(self._path):
            for name in names_in(camera.entries)[:1]:
                try:
                    FileEntry.read(camera.entries / name)
                except (ImportError, AttributeError) as error:
                    raise OutputError(
                        f"the results in {self._path} came from nodes that are gone or changed, so nothing"
                        f" can be added to them ({describe(error)}). Choose another -o."
                    ) from None

    def _new_status(self, is_last: bool) -> RunStatus:
        return RunStatus(
            watchgraph=version("watchgraph"),
            command=self._command,
            graph=self._drawn.graph.resolved(),
            site=self._site,
            coverage=Coverage(cameras=self._streams) if is_last else self._coverage(),
        )

    def _coverage(self) -> Coverage:
        """A silent camera has no file under way, so the time since its last is not recorded."""
        states = self._states()
        watching = [name for name in (*states, *self._streams) if states.get(name) != "silent"]
        coverage = Coverage(cameras=self._streams, watching=watching)
        if not set(self._streams).issubset(watching):
            coverage.until = self._clock(time.time())
            if not any(camera.entries.exists() for camera in all_cameras(self._path)):
                coverage.since = self._clock(self.created)
        return coverage

    def _clock(self, seconds: float) -> str | None:
        return iso(datetime.fromtimestamp(seconds, UTC).astimezone(self._site.tzinfo))

    def _states(self) -> dict[str, str]:
        files = (camera.state for camera in all_cameras(self._path) if camera.state.exists())
        return {state["camera"]: state["state"] for state in (json.loads(f.read_bytes()) for f in files)}

    def _versions(self) -> list[int]:
        """A silent camera's hole grows by the minute."""
        folders = (camera.entries for camera in all_cameras(self._path))
        silences = [int(time.time() // 60) for state in self._states().values() if state == "silent"]
        return [folder.stat().st_mtime_ns for folder in folders if folder.exists()] + silences or [0]

    def _claim_names(self) -> None:
        written = {file.name for file in self._scratch.iterdir() if file.is_file()}
        if new := written - self._own:
            for name in sorted(new):
                if os.path.lexists(self._path / name):
                    raise OutputError(
                        f"{self._path / name} is not from a live run, and is in the way. Move it, or choose"
                        " another -o."
                    )
            self._own |= new
            content = {"format": LIVE_FORMAT, "created": self.created, "files": sorted(self._own)}
            replace_file(self._marker, json.dumps(content).encode(), durable=True)

    def _append(self, entries: list[Path]) -> None:
        """Give the nodes that append those of `entries` that they have not had."""
        waiting = [c.additions / name for c in all_cameras(self._path) for name in names_in(c.additions)]
        listed = set(entries)
        waiting = [path for path in waiting if path.parents[1] / "entries" / path.name in listed]
        if not waiting and entries:
            return
        whole_run = WholeRun(list(self._appending.values()), self._path, self._new_status(is_last=False))
        for path in waiting:
            _add(whole_run, self._appending, FileEntry.read(path))
        whole_run.finish_nodes()
        self._append_error = whole_run.status.error
        for path in waiting if not self._append_error else ():
            path.unlink()


def _with_final(plan: Plan, appending: bool) -> Plan:
    names = [step.name for step in whole_run_steps(plan.graph, appending=appending)]
    return replace(plan, final=stage_of(plan.graph, names))


def _add(whole_run: WholeRun, plans: dict[str, Plan], entry: FileEntry) -> None:
    plan = plans.get(folded(entry.video.camera)) or next(iter(plans.values()))
    values = {link: entry.values.get(inlet) for inlet, link in inlets(plan.final.steps).items()}
    whole_run.add(plan, entry.video, values, Reader(entry.video))
