"""Addresses that may hold a password. Only `Address.reveal` ever gives it out."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote

from watchgraph.core.errors import UsageError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d+)?(?=[/?]|$)")
_PLAIN_WORD = re.compile(r"[\w.-]{1,15}")
"""Makers also put passwords and tokens into the path: as `password=...`, or as one long word."""


def is_address(text: str) -> bool:
    return bool(_SCHEME.match(text.strip()) or _VARIABLE.fullmatch(text.strip()))


class Address:
    """As a user types it: the password needs no escaping, and `${NAME}` comes from the environment."""

    def __init__(self, typed: str, environment: Mapping[str, str] = os.environ) -> None:
        def value_of(variable: re.Match[str]) -> str:
            if variable[1] not in environment:
                raise UsageError(f"an address needs the environment variable {variable[1]}, which is not set")
            return environment[variable[1]]

        typed = typed.strip()
        match = _SCHEME.match(_VARIABLE.sub(value_of, typed, count=1) if _VARIABLE.match(typed) else typed)
        if not match:
            raise UsageError("an address must begin with its kind, as in rtsp:// or https://")
        self.scheme = match[1].lower()
        login, at, rest = match[2].rpartition("@")
        self.as_given = f"{self.scheme}://{_VARIABLE.sub(value_of, match[2])}"
        """With nothing escaped, for a library that reads addresses in its own way. Never show it."""
        if re.match(r"[\w.-]+(:\d+)?/", login):
            # The @ is in the path. In case it follows a password such as 12/ab after all, show none of it.
            self._url, self._place = self.as_given, ""
            return
        pieces = _VARIABLE.split(login)
        pieces[::2] = [quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", text), ":%") for text in pieces[::2]]
        pieces[1::2] = [quote(_VARIABLE.sub(value_of, f"${{{name}}}"), "") for name in pieces[1::2]]
        self._url = f"{self.scheme}://{''.join(pieces)}{at}{_VARIABLE.sub(value_of, rest)}"
        self._place = rest

    def reveal(self) -> str:
        return self._url

    @property
    def host(self) -> str:
        """With its port. Empty if it comes from the environment, or cannot be told from a password."""
        match = _HOST.match(self._place)
        return match[0] if match else ""

    @property
    def plain_path(self) -> list[str]:
        """The parts of the path up to the first that could be a secret."""
        words: list[str] = []
        for word in self._place.partition("?")[0].split("/")[1:] if self.host else ():
            if not _PLAIN_WORD.fullmatch(word):
                break
            words.append(word)
        return words

    def __repr__(self) -> str:
        shown = "/".join([self.host, *self.plain_path])
        return f"{self.scheme}://{shown}" + "/..." * (shown != self._place.rstrip("/"))
