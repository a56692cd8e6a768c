"""From what a user typed to the streams and folders to watch."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from watchgraph.core.errors import UsageError
from watchgraph.core.site import Site
from watchgraph.media.address import Address, is_address
from watchgraph.media.stream import SCHEMES


@dataclass(frozen=True)
class Stream:
    name: str
    """The camera's."""
    address: Address

    def __str__(self) -> str:
        return f"{self.name}={self.address!r}"


@dataclass(frozen=True)
class Folder:
    name: str
    path: Path
    is_alone: bool = True

    def __str__(self) -> str:
        return str(self.path)

    def camera_name(self, found: str, site: Site) -> str:
        """`found` is what its files' paths tell. Two recorders may each have a `ch1`."""
        if found in ("", self.name):
            return self.name
        return found if self.is_alone or found in site.cameras else f"{self.name}/{found}"


def find_sources(typed: Sequence[str], site: Site, output: Path) -> list[Stream | Folder]:
    """The site's streams, and those that were typed."""
    sources: list[Stream | Folder] = []
    for name, camera in site.cameras.items():
        try:
            sources += [_stream(camera.stream, name)] if camera.stream else []
        except UsageError as error:
            raise site.error(str(error), "cameras", name, "stream") from None
    for text in typed:
        name, equals, rest = text.partition("=")
        if is_address(text):
            source: Stream | Folder = _stream(text, "")
        elif equals and is_address(rest):
            source = _stream(rest, name.strip())
        else:
            source = _folder(text, output)
        if _place(source) not in map(_place, sources) or (equals and not is_address(text)):
            sources.append(source)
    if not sources:
        raise UsageError(
            "name a camera's address or a folder to watch, or give cameras a `stream` in --site."
        )
    for name, count in Counter(source.name.casefold() for source in sources).items():
        if count > 1:
            raise UsageError(
                f"{count} sources would be called '{name}'. Name each stream, as in door=rtsp://..., and give"
                " each folder a name of its own."
            )
    return [replace(s, is_alone=len(sources) == 1) if isinstance(s, Folder) else s for s in sources]


def _place(source: Stream | Folder) -> str:
    return source.address.reveal() if isinstance(source, Stream) else str(source.path)


def _stream(typed: str, name: str) -> Stream:
    address = Address(typed)
    if address.scheme not in SCHEMES:
        raise UsageError(
            f"cannot watch {address!r}: a stream's address begins with {'://, '.join(SCHEMES)}://"
        )
    own = re.sub(r"[^\w.]+", "-", "-".join([address.host, *address.plain_path])).strip("-")
    return Stream(name or own or "camera", address)


def _folder(typed: str, output: Path) -> Folder:
    path = Path(os.path.abspath(os.path.expanduser(typed)))
    if path.is_file():
        raise UsageError(f"{typed} is a file. `live` watches streams and folders, and `run` takes files.")
    if not path.is_dir():
        # It may be an address that lacks its rtsp://, with a password in it.
        shown = "one source" if re.search("[@=:]", typed) else typed
        raise UsageError(f"{shown} is no folder, and no address such as rtsp://camera/stream.")
    if path.resolve().is_relative_to(output):
        raise UsageError(f"the watched folder {typed} is within the results folder. Choose another -o.")
    return Folder(path.resolve().name or "folder", path.resolve())
