"""Finding the footage in the inputs."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from watchgraph.catalog.memo import Memo
from watchgraph.catalog.recognise import footage_among
from watchgraph.core.errors import UsageError
from watchgraph.core.places import STORES, PathText
from watchgraph.core.recording import SourceFile
from watchgraph.media.files import Entry, below, entry_at, list_folder, read_bytes
from watchgraph.media.images import is_image, natural_order

_SYSTEM_FOLDERS = (
    "@eadir",
    "$recycle.bin",
    "#recycle",
    "system volume information",
    "__macosx",
    "lost+found",
)
_CACHE_TAG = "CACHEDIR.TAG"
_THUMBNAILS = re.compile(r"thumb(nail)?s?|previews?", re.IGNORECASE)
_SEQUENCE = 10
"""The fewest images that count as footage where there are videos too."""
_STILLS_OF_A_VIDEO = 3
"""Recorders save up to this many pictures with each clip."""


@dataclass(frozen=True)
class Found:
    file: SourceFile
    """Not yet named. Its path is absolute, with links left as they are: their names may tell the time."""
    top: Path
    """The folder that its name is counted from."""
    error: str = ""
    modified: float = 0.0
    images: Sequence[Entry] = ()
    part: str = ""
    """Ends the name, if this is one of several videos in a folder of images."""
    is_input: bool = False
    """It is a folder that was given itself, and so its name is counted from the folder above."""

    @property
    def home(self) -> Path:
        """The folder that its camera is counted from."""
        return self.file.path if self.is_input else self.top

    @property
    def first_file(self) -> Path:
        first = self.images[0].name if self.images else ""
        return self.file.path / first


@dataclass
class Walk:
    found: list[Found] = field(default_factory=list)
    """Each video and image folder once, in the order of the inputs and then in natural order."""
    empty: list[PathText] = field(default_factory=list)
    """The inputs that hold no footage."""
    thumbnails: list[Found] = field(default_factory=list)
    """Folders with more than a few images that were left out."""


def find_all(inputs: Sequence[PathText], memo: Memo = None) -> Walk:
    walk = Walk()
    found: dict[tuple[str, bool], Found] = {}
    for given in inputs:
        root, entry = _root(given)
        if entry.is_folder:
            inside = _footage_in(root, memo, walk)
        else:
            file = replace(root, size=entry.size, version=entry.version)
            inside = [Found(file, root.path.parent, modified=entry.modified)]
        if not inside:
            walk.empty.append(given)
        for item in inside:
            found.setdefault((_identity(item.file), item.file.is_images), item)
    walk.found = list(found.values())
    return walk


def file_at(address: PathText) -> SourceFile:
    """An existing path is never a URL, and a `Path` keeps only one of a URL's two slashes."""
    text = os.fspath(address)
    url = (
        None if os.path.lexists(text) else re.fullmatch(r"([a-z][a-z\d+]+):[/\\]+(.*?)/*", text, re.I | re.S)
    )
    if url is None:
        return SourceFile(Path(os.path.abspath(os.path.expanduser(text))))
    if url[1].lower() not in STORES:
        raise UsageError(
            f"{url[1]}:// is an address, and inputs are local files or lie in a bucket. Save the video first,"
            " or give a camera's stream to `watchgraph live`."
        )
    return SourceFile(Path("/", url[2]), url=f"{url[1].lower()}://{url[2]}")


def _root(given: PathText) -> tuple[SourceFile, Entry]:
    root = file_at(given)
    try:
        entry = entry_at(root.address)
    except FileNotFoundError:
        raise UsageError(f"{given} does not exist.") from None
    except OSError as error:
        raise UsageError(f"{given} cannot be read: {error.strerror}") from None
    if entry.error:
        raise UsageError(f"{given} {entry.error}.")
    return root, entry


def _identity(file: SourceFile) -> str:
    return file.url or os.path.realpath(file.path)


def _inside(folder: SourceFile, entry: Entry) -> SourceFile:
    url = folder.url and below(folder.url, entry.name)
    return SourceFile(folder.path / entry.name, url=url, size=entry.size, version=entry.version)


def _footage_in(root: SourceFile, memo: Memo, walk: Walk) -> list[Found]:
    videos: list[Found] = []
    sequences: list[tuple[Found, int]] = []
    for folder, entries, error in _walk(root, set(), frozenset()):
        top = root.path if folder is not root else root.path.parent
        others = {entry: _inside(folder, entry) for entry in entries if not is_image(entry.name)}
        here = [
            Found(others[entry], root.path, cause, entry.modified)
            for entry, cause in footage_among(others, memo)
        ]
        videos += [Found(folder, top, error)] if error else here
        if images := [entry for entry in entries if is_image(entry.name)]:
            images.sort(key=lambda entry: natural_order(entry.name))
            file = SourceFile(folder.path, url=folder.url, is_images=True)
            sequences.append((Found(file, top, images=images, is_input=folder is root), len(here)))
    found = list(videos)
    for item, beside in sequences:
        is_extra = len(item.images) <= _STILLS_OF_A_VIDEO * beside or _THUMBNAILS.fullmatch(
            item.file.path.name
        )
        if not videos or not (is_extra or len(item.images) < _SEQUENCE):
            found.append(item)
        elif len(item.images) >= _SEQUENCE or not (is_extra or len(item.images) <= _STILLS_OF_A_VIDEO):
            walk.thumbnails.append(item)
    depth = len(root.path.parts)
    return sorted(found, key=lambda item: [natural_order(part) for part in item.file.path.parts[depth:]])


def _walk(
    folder: SourceFile, seen: set[str], ours: frozenset[Path]
) -> Iterator[tuple[SourceFile, list[Entry], str]]:
    """Each folder with its files, or with why it cannot be listed. `ours` are results of earlier runs."""
    seen.add(_identity(folder))
    try:
        entries = list_folder(folder.address)
    except OSError as error:
        yield folder, [], f"the folder cannot be listed: {error.strerror}"
        return
    names = {entry.name for entry in entries}
    if _CACHE_TAG in names:
        return
    if ".watchgraph" in names:
        ours |= _written(folder)
    entries = [
        entry for entry in entries if not entry.name.startswith(".") and folder.path / entry.name not in ours
    ]
    yield folder, [entry for entry in entries if not entry.is_folder], ""
    for entry in entries:
        if entry.is_folder and entry.name.lower() not in _SYSTEM_FOLDERS:
            inner = _inside(folder, entry)
            if _identity(inner) not in seen:
                yield from _walk(inner, seen, ours)


def _written(output: SourceFile) -> set[Path]:
    """The files that watchgraph wrote into an output folder, which may hold footage as well."""
    paths = set()
    with suppress(OSError):
        for line in read_bytes(below(output.address, ".watchgraph/written.jsonl")).splitlines():
            with suppress(ValueError, LookupError, TypeError):
                paths.add(output.path / json.loads(line)[0])
    return paths
