"""Digests of code and files, from which cache keys are made."""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import version
from pathlib import Path

_LIBRARIES = ("av", "numba", "numpy", "scipy")
_IMPORT = re.compile(r"\b(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\n|.)*)")
# What lazy_loader's `attach_stub` imports stands in `__init__.pyi`, which is read like any source.
_LOOKS_AROUND = re.compile(
    rb"(?<!attach_stub\(__name__, )__file__|__path__|__import__|importlib|pkgutil|pkg_resources|Loader\("
)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def content_digest(path: str | Path) -> str:
    """Of a file, or of everything in a folder but Python's and numba's caches."""
    if os.path.isdir(path):
        inside = sorted(p for p in Path(path).iterdir() if p.name != "__pycache__")
        return digest([(p.name, content_digest(p)) for p in inside])
    checksum = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 16):
            checksum.update(block)
    return checksum.hexdigest()


@cache
def module_code(name: str) -> tuple[bytes, ...]:
    """An imported module's source, with that of all it imports from its own package, as first read.

    Code that may look at its package's files, or import by name, depends on the whole package.
    """
    top = sys.modules[name.partition(".")[0]]
    folders = [Path(folder) for folder in getattr(top, "__path__", ())]
    if not folders:
        return (Path(str(top.__file__)).read_bytes(),)
    sources: dict[Path, bytes] = {}
    waiting = [name]
    while waiting:
        for file in _files_of(waiting.pop()):
            if file not in sources:
                sources[file], imported = _read(file, top.__name__)
                waiting += imported
    code = [sources[file] for file in sorted(sources)]
    if not code or any(map(_LOOKS_AROUND.search, code)):
        code += map(_package_digest, folders)
    return tuple(code)


@cache
def _package_digest(folder: Path) -> bytes:
    return content_digest(folder).encode()


@cache
def _files_of(module: str) -> list[Path]:
    """What importing it runs."""
    parent, _, last = module.rpartition(".")
    top, *inner = module.split(".")
    files = list(_files_of(parent)) if parent else []
    for place in (Path(folder, *inner) for folder in sys.modules[top].__path__):
        found = [place / "__init__.py", place / "__init__.pyi"]
        found += (place.with_name(last + end) for end in all_suffixes() if inner)
        files += filter(Path.is_file, found)
    return files


@cache
def _read(file: Path, top: str) -> tuple[bytes, list[str]]:
    source = file.read_bytes()
    root = next(Path(folder) for folder in sys.modules[top].__path__ if file.is_relative_to(folder))
    names = _imported(source.decode(errors="replace"), [top, *file.parent.relative_to(root).parts])
    return source, [name for name in names if name.partition(".")[0] == top]


def _imported(source: str, package: list[str]) -> Iterator[str]:
    """Every name that may be an imported module. Parsing all the sources would slow each start."""
    for dots, start, names in _IMPORT.findall(source):
        above = package[: len(package) + 1 - len(dots)] if dots else []
        for name in re.findall(r"[\w.]+|\*", names):
            yield ".".join(filter(None, [*above, start, name.strip(".")]))


@cache
def engine_digest() -> str:
    """Of the engine's Python code, which is the same on every machine of a cluster."""
    return digest([content_digest(file) for file in sorted(Path(__file__).parents[1].rglob("*.py"))])


@cache
def platform_digest() -> str:
    """Of the engine and of all else that a result depends on, whatever the graph."""
    import cv2

    return digest(engine_digest(), [*map(version, _LIBRARIES)], cv2.__version__, platform.machine())
