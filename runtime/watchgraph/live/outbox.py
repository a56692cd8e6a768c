"""Alerts on their way to one receiver: in order, and on disk until they are acknowledged."""

import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from watchgraph.core.errors import describe
from watchgraph.live.files import names_in, replace_file
from watchgraph.live.receivers import NotDelivered, PerhapsTooLarge, Receiver

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 15.0


class Outbox:
    def __init__(self, folder: Path, output: Path, receiver: Receiver, say: Callable[[str], None]) -> None:
        """Alerts name their pictures by paths below `output`."""
        self._folder, self._output, self._receiver, self._say = folder, output, receiver, say
        self._waiting = deque(int(name.partition(".")[0]) for name in names_in(folder))
        self._last = max(self._waiting, default=0)
        self._unsaved: dict[int, dict[str, Any]] = {}
        """Alerts that could not be written, as to a full disk. They are still delivered."""
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._deliver_all, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, alert: dict[str, Any]) -> None:
        with self._changed:
            self._last += 1
            try:
                replace_file(self._path(self._last), json.dumps(alert).encode(), durable=True)
            except OSError:
                self._unsaved[self._last] = alert
            self._waiting.append(self._last)
            self._changed.notify()

    def close(self, patience: float) -> None:
        """Deliver until the first failure. The rest waits for the next start."""
        self._closing.set()
        with self._changed:
            self._changed.notify()
        self._thread.join(patience)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"

    def _deliver_all(self) -> None:
        wait = 0.0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing.is_set())
            if not self._waiting:
                return
            is_last_try = self._closing.is_set()
            try:
                self._deliver(self._waiting[0])
            except Exception as error:
                if not wait:
                    # A library's own error may quote the address.
                    cause = describe(error) if isinstance(error, NotDelivered) else type(error).__name__
                    self._say(f"cannot notify {self._receiver}: {cause}. Alerts are kept until it answers.")
                if is_last_try:
                    return
                wait = min(2 * wait or _FIRST_WAIT, _LONGEST_WAIT)
                self._closing.wait(wait)
            else:
                self._waiting.popleft()
                if wait:
                    self._say(f"{self._receiver} answers again.")
                wait = 0.0

    def _deliver(self, number: int) -> None:
        try:
            alert = self._unsaved.get(number) or json.loads(self._path(number).read_bytes())
        except (FileNotFoundError, ValueError):
            self._say(f"an alert for {self._receiver} was removed or damaged while it waited.")
        else:
            self._send(alert)
        if self._unsaved.pop(number, None) is None:
            self._path(number).unlink(missing_ok=True)

    def _send(self, alert: dict[str, Any]) -> None:
        """A picture that is never taken would hold up this alert and all after it for good."""
        picture = (self._output / (alert["picture"] or "")).resolve()
        # An outbox that came with someone else's folder could name any file.
        if alert["state"] == "start" and picture.is_file() and picture.is_relative_to(self._output.resolve()):
            with suppress(PerhapsTooLarge):
                return self._receiver.deliver(alert, picture)
        return self._receiver.deliver(alert, None)
