"""The results folder of a live run: its tables, its report and `run.json`, made again as entries come."""

import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from watchgraph.core.errors import OutputError, describe
from watchgraph.core.filters import folded
from watchgraph.core.site import Site
from watchgraph.core.status import Coverage, RunStatus
from watchgraph.live.alerts import iso
from watchgraph.live.archive import EARLIER, Archive
from watchgraph.live.entry import FileEntry, inlets, whole_run_steps
from watchgraph.live.files import all_cameras, move_all, names_in, private_folder, replace_file
from watchgraph.media.reader import Reader
from watchgraph.plan.draw import svg
from watchgraph.plan.stages import Plan, stage_of
from watchgraph.results.folder import Results
from watchgraph.running.gather import WholeRun
from watchgraph.store.output import RUN_FILE
from watchgraph.store.seal import DamagedError, Seal

LIVE_FORMAT = 1


@dataclass
class _Marker:
    """What a live run remembers of its folder."""

    created: float
    format: int = LIVE_FORMAT
    signature: str = ""
    """Tells whether the folder's pickles were signed with this user's secret."""
    files: list[str] = field(default_factory=list)
    """Those at the top that live runs have written."""
    since: str | None = None
    """Where the results in `earlier/` end, if there are any."""
    shared: list[str] = field(default_factory=list)
    """The folders that these results have in common with the last of those."""


class LiveFolder:
    def __init__(
        self,
        path: Path,
        site: Site,
        plans: dict[str, Plan],
        streams: Sequence[str],
        command: str,
        seal: Seal,
        say: Callable[[str], None],
    ) -> None:
        """`plans` are by the camera's folded name, and the first also serves any other."""
        self._path, self._site, self._streams, self._command = path, site, list(streams), command
        self._seal, self._say, self._began = seal, say, time.time()
        self._remade, self._appending = (
            {camera: _with_final(plan, appending) for camera, plan in plans.items()}
            for appending in (False, True)
        )
        self._signature = seal.at("marker").close(b"").hex()
        self._marker = _Marker(self._began, signature=self._signature)
        self._marker_file = private_folder(path) / "folder.json"
        self._scratch = private_folder(path) / "scratch"
        self._drawn = next(iter(plans.values()))
        self._published: list[int] = []
        self._append_error: str | None = None

    @property
    def created(self) -> float:
        return self._marker.created

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Within this the folder holds valid results, and no other run writes to it."""
        self._marker_file.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._marker_file.parents[1] / "lock").acquire(timeout=0)
        except Timeout:
            raise OutputError(
                f"another run is writing to {self._path}. Stop it, or choose another -o."
            ) from None
        with lock:
            if self._marker_file.exists():
                self._resume()
            else:
                self.publish()
            yield

    def update(self, most_files: int) -> None:
        """Publish if there is news, and begin new results if these have `most_files`."""
        if self._versions() != self._published:
            status, entries = self.publish()
            if len(status.videos) >= most_files:
                self._archive(Archive.begin(self._path, status, entries, self._marker.shared))
                self.publish()

    def publish(self, *, is_last: bool = False) -> tuple[RunStatus, list[Path]]:
        """Each file is replaced whole, and `run.json` last. Returns its content, and the entries in it."""
        if unfinished := Archive.unfinished(self._path):
            self._archive(unfinished)
        versions, status, entries = self._versions(), self._new_status(is_last), self._entries()
        shutil.rmtree(self._scratch, ignore_errors=True)
        whole_run, seconds = WholeRun(list(self._remade.values()), self._scratch, status), Counter[str]()
        whole_run.context.draw_graph = lambda: svg(self._drawn, status.node_seconds)
        for path in entries:
            if entry := self._read(path, status):
                _add(whole_run, self._remade, entry)
                status.videos.append(entry.status)
                seconds.update(entry.seconds)
        status.node_seconds |= seconds
        status.error = status.error or self._append_error
        whole_run.finish(lambda: time.time() - self._began)
        self._claim_names([*status.files, RUN_FILE])
        self._append(entries)
        last = (self._scratch / RUN_FILE).replace(self._scratch.with_name(RUN_FILE))
        move_all(self._scratch, self._path)
        last.replace(self._path / RUN_FILE)
        self._remove_all_but([*status.files, RUN_FILE])
        self._published = versions
        return status, entries

    def _read(self, path: Path, status: RunStatus) -> FileEntry | None:
        try:
            return FileEntry.read(path, self._seal)
        except Exception as error:
            status.error = f"{path} cannot be read, so one file's results are missing: {describe(error)}"
            return None

    def _entries(self) -> list[Path]:
        return [c.entries / name for c in all_cameras(self._path) for name in names_in(c.entries)]

    def _archive(self, archive: Archive) -> None:
        archive.carry_out(self._path)
        self._marker.since, self._marker.shared = archive.until, archive.shared
        self._save_marker()
        archive.finish(self._path)
        self._say(f"The results so far are now in {self._path / EARLIER / archive.name}.")

    def _resume(self) -> None:
        try:
            content = json.loads(self._marker_file.read_bytes())
            if content["format"] > LIVE_FORMAT:
                raise OutputError(f"{self._path} was written by a newer watchgraph. Upgrade this one.")
            self._marker = _Marker(**content)
            if unfinished := Archive.unfinished(self._path):
                self._archive(unfinished)
                self.publish()
        except (ValueError, TypeError, KeyError):
            raise OutputError(f"{self._marker_file.parent} is damaged. Choose another -o.") from None
        if obstacle := self._obstacle():
            self._say(f"Nothing can be added to the results in {self._path}: {obstacle}.")
            self._begin_anew()

    def _obstacle(self) -> str:
        if self._marker.signature != self._signature:
            return "they were signed with another secret, by another user or on another machine"
        for camera in all_cameras(self._path):
            for name in names_in(camera.entries)[:1]:
                try:
                    FileEntry.read(camera.entries / name, self._seal)
                except (ImportError, AttributeError) as error:
                    return f"they came from nodes that are gone or changed ({describe(error)})"
                except DamagedError:
                    pass  # `publish` reports it.
        return ""

    def _begin_anew(self) -> None:
        """The cameras must be watched whatever became of the results, so those are put aside."""
        if (self._path / RUN_FILE).exists() and (status := Results(self._path).status).videos:
            self._archive(Archive.begin(self._path, status, (), self._marker.shared))
        for camera in all_cameras(self._path):
            for folder in (camera.entries, camera.additions, camera.journals):
                shutil.rmtree(folder, ignore_errors=True)
        self.publish()
        self._marker.signature = self._signature
        self._save_marker()

    def _new_status(self, is_last: bool) -> RunStatus:
        since = self._marker.since
        when = since and f"{datetime.fromisoformat(since):%Y-%m-%d %H:%M:%S}"
        return RunStatus(
            watchgraph=version("watchgraph"),
            command=self._command,
            graph=self._drawn.graph.resolved(),
            notes=[f"The results from before {when} are in {EARLIER}/."] if when else [],
            site=self._site,
            coverage=Coverage(since, cameras=self._streams) if is_last else self._coverage(),
        )

    def _coverage(self) -> Coverage:
        """A silent camera has no file under way, so the time since its last is not recorded."""
        states = self._states()
        watching = [name for name in (*states, *self._streams) if states.get(name) != "silent"]
        coverage = Coverage(self._marker.since, cameras=self._streams, watching=watching)
        if not set(self._streams).issubset(watching):
            coverage.until = self._clock(time.time())
            if not any(camera.receipts.exists() for camera in all_cameras(self._path)):
                coverage.since = self._clock(self.created)
        return coverage

    def _clock(self, seconds: float) -> str | None:
        return iso(datetime.fromtimestamp(seconds, UTC).astimezone(self._site.tzinfo))

    def _states(self) -> dict[str, str]:
        states = (camera.read_state() for camera in all_cameras(self._path))
        return {state["camera"]: state["state"] for state in states if state}

    def _versions(self) -> list[int]:
        """They change with each new entry, and each minute while a camera is silent, as its hole grows."""
        folders = (camera.entries for camera in all_cameras(self._path))
        silences = [int(time.time() // 60) for state in self._states().values() if state == "silent"]
        return [folder.stat().st_mtime_ns for folder in folders if folder.exists()] + silences or [0]

    def _claim_names(self, written: list[str]) -> None:
        if new := sorted(set(written).difference(self._marker.files)):
            for name in new:
                if os.path.lexists(self._path / name):
                    raise OutputError(
                        f"{self._path / name} is not from a live run, and is in the way. Move it, or choose"
                        " another -o."
                    )
            self._marker.files += new
            self._save_marker()

    def _remove_all_but(self, written: list[str]) -> None:
        """Such as the near misses of results that have moved to `earlier/`."""
        if stale := set(self._marker.files).difference(written):
            for name in stale.intersection(os.listdir(self._path)):
                (self._path / name).unlink()
            self._marker.files = written
            self._save_marker()

    def _save_marker(self) -> None:
        replace_file(self._marker_file, json.dumps(vars(self._marker)).encode(), durable=True)

    def _append(self, entries: list[Path]) -> None:
        """Give the nodes that append those of `entries` that they have not had."""
        waiting = [c.additions / name for c in all_cameras(self._path) for name in names_in(c.additions)]
        listed = set(entries)
        waiting = [path for path in waiting if path.parents[1] / "entries" / path.name in listed]
        if not waiting and entries:
            return
        status = self._new_status(is_last=False)
        whole_run = WholeRun(list(self._appending.values()), self._path, status)
        node_count, taken = len(whole_run.nodes), []
        for path in waiting:
            if entry := self._read(path, status):
                _add(whole_run, self._appending, entry)
                taken.append(path)
        whole_run.finish_nodes()
        self._append_error = status.error
        # A node that has failed is dropped, and is given the same entries again next time.
        if len(whole_run.nodes) == node_count:
            for path in taken:
                path.unlink()


def _with_final(plan: Plan, appending: bool) -> Plan:
    names = [step.name for step in whole_run_steps(plan.graph, appending=appending)]
    return replace(plan, final=stage_of(plan.graph, names))


def _add(whole_run: WholeRun, plans: dict[str, Plan], entry: FileEntry) -> None:
    plan = plans.get(folded(entry.video.camera)) or next(iter(plans.values()))
    values = {link: entry.values.get(inlet) for inlet, link in inlets(plan.final.steps).items()}
    whole_run.add(plan, entry.video, values, Reader(entry.video))
