"""Telling each event when it starts and when it ends, under one id."""

import hashlib
import json
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import cv2

from watchgraph.core.events import Event
from watchgraph.core.pictures import Frame
from watchgraph.core.recording import Stamp
from watchgraph.core.times import clock_at
from watchgraph.live.files import CameraFolders, replace_file
from watchgraph.live.outbox import Outbox
from watchgraph.live.receivers import Receiver

_RECENT = 20
_PICTURE_SIZE = 640
_BOX_HOLDS = 1.5
"""Seconds from an event's peak for which its box still shows the place."""
_LAST_TRY = 10.0
"""Seconds that a receiver gets for its waiting alerts when the run stops."""

Alert = dict[str, Any]


def iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="milliseconds") if time else None


class Alerts:
    """The alerts of one camera. Those that an earlier run left open are ended at `last_seen`."""

    def __init__(
        self,
        camera: str,
        folders: CameraFolders,
        receivers: Sequence[Receiver],
        say: Callable[[str], None],
        last_seen: str | None = None,
    ) -> None:
        self._camera, self._folders, self._say = camera, folders, say
        self._lock = threading.RLock()
        self._recent: dict[str, Alert] = {}
        alike: Counter[str] = Counter()
        self._outboxes = []
        for receiver in receivers:
            # Named without the password, so that waiting alerts are still delivered after it has changed.
            alike[shown := repr(receiver.address)] += 1
            name = hashlib.blake2b(f"{shown} {alike[shown]}".encode(), digest_size=6).hexdigest()
            self._outboxes.append(Outbox(folders.private / "outbox" / name, folders.output, receiver, say))
        self._file = folders.private / "open.json"
        self._open: dict[str, Alert] = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        for alert in list(self._open.values()):
            self._end(alert["id"], end_time=max(last_seen or "", alert["start_time"]))

    @property
    def waiting(self) -> int:
        return sum(map(len, self._outboxes))

    @property
    def recent(self) -> list[Alert]:
        with self._lock:
            return list(self._recent.values())

    def start(self, event: Event, newest: tuple[Stamp, Frame] | None, width: int) -> str:
        """`width` is the video's. Returns the alert's id."""
        alert = self._new(clock_at(event.first.file, event.first.time)) | _described(event)
        if newest:
            name = self._folders.pictures / f"{alert['id']}.jpg"
            with suppress(OSError):
                replace_file(name, _picture(event, *newest, width))
                alert["picture"] = name.relative_to(self._folders.output).as_posix()
        return self._start(alert)

    def end(self, identity: str, event: Event) -> None:
        self._end(identity, end_time=iso(clock_at(event.last.file, event.last.time)), **_described(event))

    def start_fault(self, kind: str, reason: str, since: datetime) -> str:
        """An alert about the camera itself. Returns its id."""
        return self._start(self._new(since) | {"kind": kind, "score": 1.0, "reason": reason})

    def end_fault(self, identity: str, reason: str, until: datetime) -> None:
        self._end(identity, end_time=iso(until), reason=reason)

    def close(self) -> None:
        for outbox in self._outboxes:
            outbox.close(_LAST_TRY)

    def _new(self, start: datetime | None) -> Alert:
        return {
            "id": f"{self._folders.name}-{start:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}",
            "state": "start",
            "camera": self._camera,
            "kind": "",
            "start_time": iso(start),
            **dict.fromkeys(["end_time", "score", "reason", "video", "start_s", "box", "picture"]),
            "tracks": [],
        }

    def _start(self, alert: Alert) -> str:
        with self._lock:
            self._open[alert["id"]] = alert
            self._save()
            self._tell(alert)
        self._say(f"{alert['kind']}: {alert['reason']}")
        return alert["id"]

    def _end(self, identity: str, **news: Any) -> None:
        with self._lock:
            self._tell(self._open.pop(identity) | news | {"state": "end"})
            self._save()

    def _tell(self, alert: Alert) -> None:
        self._recent[alert["id"]] = alert
        if len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]
        for outbox in self._outboxes:
            outbox.put(alert)

    def _save(self) -> None:
        with suppress(OSError):
            replace_file(self._file, json.dumps(self._open).encode(), durable=True)


def _described(event: Event) -> Alert:
    first = event.first
    return {
        "kind": event.kind,
        "start_time": iso(clock_at(first.file, first.time)),
        "score": round(float(event.score), 4),
        "reason": event.reason,
        "video": first.file.name,
        "start_s": round(first.time - first.file.offset, 3),
        "box": [round(float(side)) for side in event.box] if event.box else None,
        "tracks": [int(track) for track in event.tracks],
    }


def _picture(event: Event, at: Stamp, frame: Frame, width: int) -> bytes:
    picture = frame.color(_PICTURE_SIZE).copy()
    if event.box and abs(at.time - event.peak.time) <= _BOX_HOLDS:
        x, y, w, h = (round(float(side) * picture.shape[1] / width) for side in event.box)
        cv2.rectangle(picture, (x - 6, y - 6), (x + w + 6, y + h + 6), (40, 40, 255), 2)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
