"""Where files lie: on this machine, or in a bucket that fsspec reaches with the usual credentials."""

import errno
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from watchgraph.core.errors import OutputError, UsageError
from watchgraph.core.fingerprint import digest

Answer = TypeVar("Answer")
PathText = str | os.PathLike[str]

STORES = ("s3", "gs", "gcs", "az", "abfs", "memory")
"""The protocols that hold files. Others lead to streams or web pages."""
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_REQUESTS_AT_ONCE = 32
_COPY_SECONDS = 86400
"""For how long a fetched copy that nothing uses is kept."""


def url_of(place: PathText) -> str:
    """The URL of a place in a bucket, or empty for one on this machine.

    A `Path` keeps only one of a URL's two slashes, so one will do.
    """
    found = re.fullmatch(r"(\w+):[/\\]+(.*?)/*", str(place), re.DOTALL)
    if not found or found[1].lower() not in STORES:
        return ""
    if re.match(r"[^/]*:.*@", found[2]):
        raise UsageError(f"keys do not belong in an address. Set {_KEYS[0]} and {_KEYS[1]}.")
    return f"{found[1].lower()}://{found[2].replace(os.sep, '/')}"


def as_path(place: PathText) -> Path:
    """A place in a bucket becomes a `UPath`: it has a `Path`'s methods, but `open` and `os` refuse it."""
    if not (url := url_of(place)):
        return Path(os.path.expanduser(place))
    from upath import UPath

    with store_of(url):
        return cast(Path, UPath(url, **_options_of(url.partition("://")[0])))


@contextmanager
def store_of(url: str) -> Iterator[Any]:
    """The fsspec file system of a URL. Whatever it raises becomes an `OSError` of one line, without keys."""
    import fsspec

    protocol = fsspec.core.split_protocol(url)[0] or "file"
    try:
        yield fsspec.filesystem(protocol, **_options_of(protocol))
    except FileNotFoundError as error:
        raise FileNotFoundError(0, "No such file or directory", url) from error
    except ImportError as error:
        remedy = "Install watchgraph with its extra `s3`." if protocol == "s3" else str(error)
        raise UsageError(f"{protocol}:// needs a further package. {remedy}") from None
    except Exception as error:
        if protocol == "file":
            raise
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        for key in filter(None, (os.environ.get(name, "").strip() for name in _KEYS)):
            cause = cause.replace(key, "***")
        number = errno.EACCES if isinstance(error, PermissionError) else 0
        raise OSError(number, " ".join(cause.split()), url) from None


def _options_of(protocol: str) -> dict[str, Any]:
    from fsspec.config import conf

    if protocol != "s3":
        return {"auto_mkdir": True} if protocol == "file" else {"use_listings_cache": False}
    client = {"max_pool_connections": 2 * _REQUESTS_AT_ONCE} | conf.get("s3", {}).get("config_kwargs", {})
    # To read an object in parallel parts, s3fs would first ask for its size.
    return {"use_listings_cache": False, "max_concurrency": 1, "config_kwargs": client}


def request(method: str, url: str, *args: Any, **options: Any) -> Any:
    """Call a method of fsspec's on a URL or a path."""
    with store_of(url) as store:
        return getattr(store, method)(url, *args, **options)


def upload(file: Path, url: str) -> None:
    with store_of(url) as store:
        store.put_file(str(file), url)


def put(url: str, content: bytes) -> str | None:
    """Write an object, and return its version."""
    answer = request("pipe_file", url, content)
    is_told = isinstance(answer, dict) and "ETag" in answer
    return version_of(answer | {"size": len(content)}) if is_told else file_version(url)


def names_below(folder: Path) -> list[str]:
    """The relative paths of all files below a local folder, which may be absent. Raises `OSError`."""

    def fail(error: OSError) -> None:
        raise error

    walk = os.walk(folder, onerror=fail) if folder.exists() else ()
    found = (os.path.join(top, name) for top, _, names in walk for name in names)
    start = len(os.path.join(folder, ""))
    return sorted(path[start:].replace(os.sep, "/") for path in found)


def version_of(info: dict[str, Any]) -> str:
    """A text that changes when the object is written, from what fsspec tells of it."""
    written = info.get("LastModified") or info.get("mtime") or info.get("created")
    return f"{info.get('size') or 0} {info.get('ETag') or info.get('etag') or written}"


def file_version(place: PathText) -> str | None:
    """A text that changes when the file is written or replaced, or `None` if there is no such file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if url := url_of(place):
            return version_of(request("info", url))
        status = os.stat(place)
        return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"
    return None


def versions_below(url: str) -> dict[str, str]:
    """The version of every object in a folder of a bucket, by its relative path."""
    with store_of(url) as store:
        top = f"{store._strip_protocol(url)}/"
        found = store.find(url, detail=True)
    files = ((name, info) for name, info in found.items() if name.startswith(top) and name[-1] != "/")
    return {name.removeprefix(top): version_of(info) for name, info in files}


def side_by_side(request: Callable[[Any], Answer], items: Iterable[Any]) -> list[Answer]:
    """Make a request for each item concurrently, which hides a store's latency."""
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(request, items))


def private_folder(folder: Path) -> Path:
    """Create a folder that no other user can read, or check that the existing one is such."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid"):
        if {folder.lstat().st_uid, folder.stat().st_uid} != {os.getuid()}:
            raise OutputError(f"{folder} is another user's")
        if stat.S_IMODE(folder.stat().st_mode) != 0o700:
            folder.chmod(0o700)
    return folder


def temporary_home(top: str | None = None) -> Path:
    """This user's folder among the temporary files, which a container with a read-only home still has."""
    user = os.getuid() if hasattr(os, "getuid") else "user"
    return private_folder(Path(top or tempfile.gettempdir(), f"wg-{user}"))


@contextmanager
def scratch_folder(top: str | None = None) -> Iterator[Path]:
    """A private temporary folder. One that a killed process left is removed when the next is made."""
    from filelock import FileLock, Timeout

    home = temporary_home(top)
    with ExitStack() as stack:
        with FileLock(home / "lock"):
            for left in home.glob("tmp*"):
                with suppress(Timeout, OSError), FileLock(left / "held", timeout=0):
                    shutil.rmtree(left, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(dir=home))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.enter_context(FileLock(folder / "held", thread_local=False))
        (folder / "_").mkdir()
        yield folder / "_"


def listing_of(url: str) -> dict[str, str]:
    """The version of an object under the name '', or those of all in a folder."""
    info = request("info", url)
    return versions_below(url) if info["type"] == "directory" else {"": version_of(info)}


def local_copy(place: PathText, listing: dict[str, str] | None = None) -> Path:
    """A file or folder on this machine. From a bucket, each version is fetched once.

    With an earlier `listing_of` it, every machine of a run gets that version or an error.
    """
    if not (url := url_of(place)):
        return Path(place)
    listing = listing or listing_of(url)
    folder = temporary_home() / "copies" / digest(url, sorted(listing.items()))
    name = url.rpartition("/")[2]
    if not (folder / name).exists():
        for old in folder.parent.glob("*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _COPY_SECONDS:
                    shutil.rmtree(old)
        with scratch_folder() as scratch:

            def fetch(below: str) -> None:
                target = scratch / "copy" / name / below
                if not target.resolve().is_relative_to((scratch / "copy").resolve()):
                    raise OSError(0, f"it holds the name '{below}', which leads out of it", url)
                target.parent.mkdir(parents=True, exist_ok=True)
                request("get_file", f"{url}/{below}".rstrip("/"), str(target))

            side_by_side(fetch, listing)
            if listing_of(url) != listing:
                raise OSError(0, "it was changed during the run", url)
            folder.parent.mkdir(exist_ok=True)
            with suppress(OSError):  # Another process was quicker.
                (scratch / "copy").rename(folder)
    os.utime(folder)
    return folder / name
