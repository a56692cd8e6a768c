"""Keeping the cache to its size.

Each run leaves a lease, which lists the partitions that it needs. Those of an unfinished run are not
evicted, so that the same command can continue. A finished run's lease says when they were last used, and
its name how many bytes the run added, so that the size is known without looking at every file.
"""

import json
import os
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from watchgraph.core.errors import UsageError
from watchgraph.store.cache import Cache

DEFAULT_GB = 20.0
LEASE_DAYS = 14
_HEARTBEAT_SECONDS = 30.0
_MOST_LEASES = 200


@dataclass
class Lease:
    partitions: set[str]
    bytes_added: int = 0


def size_limit() -> float:
    """In bytes."""
    try:
        return float(os.environ.get("WATCHGRAPH_CACHE_GB") or DEFAULT_GB) * 1e9
    except ValueError:
        raise UsageError("WATCHGRAPH_CACHE_GB must be a number of gigabytes, such as 20") from None


@contextmanager
def repeating(renew: Callable[[], None], seconds: float) -> Iterator[None]:
    """Send a heartbeat from another thread. One that fails is followed by the next."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(seconds):
            with suppress(OSError):
                renew()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@contextmanager
def leased(cache: Cache, lease: Lease) -> Iterator[None]:
    limit, run, state = size_limit(), uuid.uuid4().hex, "stopped"

    def write(state: str = "running") -> None:
        _write(cache, f"{run}.{state}", dict.fromkeys(set(lease.partitions), time.time()))

    write()
    try:
        with repeating(write, _HEARTBEAT_SECONDS):
            yield
        state = f"{lease.bytes_added}.done"
    finally:
        with suppress(OSError):  # A full disk must not hide the run's own error.
            write(state)
            cache.remove(f"leases/{run}.running")
    finished = [name for name in cache.storage.names_in("leases") if name.endswith(".done")]
    resumed = [
        name
        for name, used in _unfinished(cache).items()
        if _age(used) > LEASE_DAYS * 86400 or (used.keys() <= lease.partitions and not _is_alive(name, used))
    ]
    for name in resumed:
        cache.remove(f"leases/{name}")
    if resumed or len(finished) > _MOST_LEASES or sum(int(name.split(".")[1]) for name in finished) > limit:
        _evict(cache, limit)


def usage(cache: Cache) -> tuple[int, int, int]:
    """Partitions, bytes and unfinished runs."""
    sizes, _ = _survey(cache)
    return len(sizes), sizes.total(), len(_unfinished(cache))


def clear(cache: Cache) -> None:
    """Remove all but what a running command needs."""
    for name, used in _unfinished(cache).items():
        if not _is_alive(name, used):
            cache.remove(f"leases/{name}")
    _evict(cache, -1)


def _evict(cache: Cache, limit: float) -> None:
    """Remove the partitions that were used longest ago, and sum the finished runs' leases up in one."""
    finished = [name for name in cache.storage.names_in("leases") if name.endswith(".done")]
    sizes, last_used = _survey(cache)
    for name in finished:
        last_used |= {key: max(at, last_used[key]) for key, at in _read(cache, name).items() if key in sizes}
    needed = {partition for used in _unfinished(cache).values() for partition in used}
    total = sizes.total()
    for partition in sorted(
        set(cache.storage.names_in("entries")) - needed, key=lambda key: last_used.get(key, 0)
    ):
        if total > limit:
            cache.remove(f"entries/{partition}")
            total -= sizes[partition]
            last_used.pop(partition, None)
    _write(cache, f"{uuid.uuid4().hex}.{total}.done", last_used)
    for name in finished:
        cache.remove(f"leases/{name}")


def _survey(cache: Cache) -> tuple[Counter[str], dict[str, float]]:
    """Each partition's bytes, and when it was written."""
    sizes: Counter[str] = Counter()
    written: dict[str, float] = {}
    top = cache.ask("_strip_protocol", "entries")
    for name, info in cache.ask("find", "entries", detail=True).items():
        partition = name.removeprefix(f"{top}/").partition("/")[0]
        at = info.get("mtime") or info.get("LastModified") or 0.0
        sizes[partition] += info["size"]
        written[partition] = at.timestamp() if isinstance(at, datetime) else at
    return sizes, written


def _unfinished(cache: Cache) -> dict[str, dict[str, float]]:
    return {
        name: _read(cache, name) for name in cache.storage.names_in("leases") if not name.endswith(".done")
    }


def _age(used: dict[str, float]) -> float:
    return time.time() - max(used.values(), default=time.time() - LEASE_DAYS * 86400 - 1)


def _is_alive(name: str, used: dict[str, float]) -> bool:
    return name.endswith(".running") and _age(used) < 3 * _HEARTBEAT_SECONDS


def _read(cache: Cache, name: str) -> dict[str, float]:
    try:
        return json.loads(cache.ask("cat_file", f"leases/{name}"))
    except (FileNotFoundError, ValueError):
        return {}


def _write(cache: Cache, name: str, used: dict[str, float]) -> None:
    cache.ask("pipe_file", f"leases/{name}", json.dumps(used).encode())
