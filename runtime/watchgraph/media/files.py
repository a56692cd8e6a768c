"""Listing and opening footage. An address is a path on this machine, or a URL for fsspec."""

import io
import os
import stat
from functools import partial
from typing import IO, Any, NamedTuple

from watchgraph.core.errors import InputError
from watchgraph.core.places import STORES, request, store_of, version_of
from watchgraph.core.recording import SourceFile
from watchgraph.media.blocks import BlockReader


class Entry(NamedTuple):
    name: str
    is_folder: bool = False
    size: int = 0
    version: str = ""
    """Changes when the file is written."""
    modified: float = 0.0
    error: str = ""
    """Why it cannot be looked at."""


def is_url(address: str) -> bool:
    return address.partition("://")[0] in STORES


def below(address: str, name: str) -> str:
    return f"{address.rstrip('/')}/{name}" if is_url(address) else os.path.join(address, name)


def entry_at(address: str) -> Entry:
    if not is_url(address):
        return _local_entry(os.path.basename(address), os.stat(address))
    return _stored_entry(request("info", address))


def list_folder(address: str) -> list[Entry]:
    """Its files and folders, by name."""
    if not is_url(address):
        # fsspec would leave out a link that leads nowhere, which may be a share full of footage.
        with os.scandir(address) as listing:
            return sorted(filter(None, map(_listed, listing)))
    with store_of(address) as store:
        own = store._strip_protocol(address).rstrip("/")
        listing = store.ls(address, detail=True)
        return sorted(_stored_entry(info) for info in listing if info["name"].rstrip("/") != own)


def open_file(file: SourceFile) -> IO[bytes]:
    """Seekable. If a store fails later, reading raises `InputError`."""
    if not file.url:
        return open(file.path, "rb", buffering=0)
    size = entry_at(file.url).size if file.size is None else file.size
    blocks = BlockReader(file.url, file.version, size, partial(_fetch, file.url))
    return io.BufferedReader(blocks)


def fetch_ahead(file: SourceFile, *, reading_on: bool = False) -> None:
    """Begin to fetch both ends of a file in a store, where its header lies, so that the waits overlap.

    With `reading_on`, more of its start is fetched, for a caller that will read it through.
    """
    if file.url and file.size:
        blocks = BlockReader(file.url, file.version, file.size, partial(_fetch, file.url))
        blocks.request_ends(reading_on=reading_on)


def read_bytes(address: str) -> bytes:
    if not is_url(address):
        with open(address, "rb") as file:
            return file.read()
    return request("cat_file", address)


def _fetch(url: str, start: int, end: int) -> bytes:
    try:
        return request("cat_file", url, start=start, end=end)
    except OSError as error:
        # FFmpeg would take an OSError for damage, and ask again and again.
        raise InputError(f"cannot be read: {error.strerror}") from error


def _stored_entry(info: dict[str, Any]) -> Entry:
    written = info.get("LastModified") or info.get("mtime") or info.get("created")
    name = info["name"].rstrip("/").rpartition("/")[2]
    modified = written.timestamp() if written and hasattr(written, "timestamp") else 0.0
    return Entry(name, info["type"] == "directory", info.get("size") or 0, version_of(info), modified)


def _listed(entry: os.DirEntry[str]) -> Entry | None:
    try:
        status = entry.stat()
    except OSError as error:
        link = "its link leads nowhere: " * entry.is_symlink()
        return Entry(entry.name, error=f"cannot be opened: {link}{error.strerror}")
    is_special = not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode))
    return None if is_special else _local_entry(entry.name, status)


def _local_entry(name: str, status: os.stat_result) -> Entry:
    # No program can set the time of the last change of status.
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    is_folder = stat.S_ISDIR(status.st_mode)
    error = "" if is_folder or stat.S_ISREG(status.st_mode) else "is no file or folder"
    return Entry(name, is_folder, status.st_size, version, status.st_mtime, error)
