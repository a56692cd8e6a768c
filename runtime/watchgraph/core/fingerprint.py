"""Digests of code and files, from which cache keys are made."""

import hashlib
import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("av", "numba", "numpy", "scipy")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def content_digest(path: Path) -> str:
    """Of a file, or of everything in a folder but Python's and numba's caches."""
    if path.is_dir():
        inside = sorted(p for p in path.iterdir() if p.name != "__pycache__")
        return digest([(p.name, content_digest(p)) for p in inside])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def package_digest(name: str) -> str:
    """Of an imported top-level package or module, as it was when first asked: that is the code that runs."""
    module = sys.modules[name]
    return digest(
        [content_digest(Path(p)) for p in getattr(module, "__path__", None) or [str(module.__file__)]]
    )


@cache
def engine_digest() -> str:
    import cv2

    libraries = [version(name) for name in _LIBRARIES]
    return digest(package_digest("watchgraph"), libraries, cv2.__version__, platform.machine())
