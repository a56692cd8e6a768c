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
_SURE_HOST = re.compile(
    r"""(?:^|@)(?= [\w.-]+ (?::\d+)? (?:/[\w./-]*)? \?[\w.-]+= )  # before a query
      | ^(?= [\w.-]+ (?::\d+)? / )
      | @(?= (?: [\w-]+(?:\.[\w-]+)+ | localhost | [\w-]+(?=:\d) | \[[\w:.]+\] | \$\{\w+\} )
             (?::\d+)? [/?] )""",
    re.VERBOSE,
)
"""It ends the login though an @ follows, as in `me:word@mail.example?to=you@other.example`."""
_OWN_SCHEMES = ("rtsp", "http", "mqtt")
"""In Apprise's addresses, `/@` begins a user or a channel."""


def is_address(text: str) -> bool:
    return bool(_SCHEME.match(text.strip()) or _VARIABLE.fullmatch(text.strip()))


def _split(text: str, scheme: str) -> tuple[str, str, str]:
    """The login, its @ and the rest. A wrong guess would send the password to another host."""
    if sure := _SURE_HOST.search(text):
        return text[: sure.start()], sure[0], text[sure.end() :]
    own = text if scheme.startswith(_OWN_SCHEMES) else text.partition("/@")[0]
    login, at, _ = own.rpartition("@")
    return login, at, text[len(login + at) :]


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
        login, at, rest = _split(match[2], self.scheme)
        pieces = _VARIABLE.split(login)
        pieces[::2] = [quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", text), ":%") for text in pieces[::2]]
        pieces[1::2] = [quote(_VARIABLE.sub(value_of, f"${{{name}}}"), "") for name in pieces[1::2]]
        self._url = f"{self.scheme}://{''.join(pieces)}{at}{_VARIABLE.sub(value_of, rest)}"
        # In case a later @ ends a password such as 12/ab after all, none of it is shown.
        self._place = "" if "@" in rest else rest
        self.as_given = self._url if "@" in rest else f"{self.scheme}://{_VARIABLE.sub(value_of, match[2])}"
        """For a library that reads addresses in its own way. Never show it."""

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
