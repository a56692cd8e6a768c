"""What each input is called in a run, and where its results go."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from watchgraph.catalog.walk import Found
from watchgraph.core.recording import SourceFile

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(json|csv|html|npz|txt|md)", re.IGNORECASE)
_LONGEST_NAME = 200


def named(found: Sequence[Found]) -> list[SourceFile]:
    """Name each by its path below its input. Those that clash take on the folders above."""
    paths = [item.file.path.parts for item in found]
    depths = [len(parts) - len(item.top.parts) for parts, item in zip(paths, found, strict=True)]
    while True:
        names = [
            _printable("/".join(parts[-depth:]) + item.part)
            for parts, depth, item in zip(paths, depths, found, strict=True)
        ]
        counts = Counter(names)
        clashing = [i for i, name in enumerate(names) if counts[name] > 1 and depths[i] + 1 < len(paths[i])]
        if not clashing:
            break
        for i in clashing:
            depths[i] += 1
    names = _numbered(names, names)
    folders = [_results_folder(name, item.file.is_images) for item, name in zip(found, names, strict=True)]
    folders = _numbered(folders, [unicodedata.normalize("NFC", folder).casefold() for folder in folders])
    return [
        replace(item.file, name=name, folder=folder)
        for item, name, folder in zip(found, names, folders, strict=True)
    ]


def _printable(name: str) -> str:
    """With escapes for control characters and for bytes that are no UTF-8."""
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: f"%{ord(odd[0]) & 0xFF:02X}", name)


def _results_folder(name: str, is_images: bool) -> str:
    """Never a video's own name, since the output may be the folder that holds it."""
    *above, last = name.split("/")
    if not is_images:
        last = last.replace(".", "_") if "." in last else f"{last}_results"
    return "/".join(map(_safe, (*above, last)))


def _safe(part: str) -> str:
    """A folder name that every system takes, and that no result at the top of the output has."""
    safe = re.sub(r'[<>:"\\|?*]|^\.|[. ]$', "_", part)
    if safe == part and len(part.encode()) <= _LONGEST_NAME and not _RESERVED.fullmatch(part):
        return part
    short = safe.encode()[:_LONGEST_NAME].decode(errors="ignore").replace(".", "_")
    return f"{short}-{hashlib.blake2b(part.encode(), digest_size=3).hexdigest()}"


def _numbered(names: Iterable[str], keys: Sequence[str]) -> list[str]:
    taken, unique = set(keys), []
    counts: Counter[str] = Counter()
    for name, key in zip(names, keys, strict=True):
        counts[key] += 1
        while counts[key] > 1 and f"{key}~{counts[key]}" in taken:
            counts[key] += 1
        unique.append(name if counts[key] == 1 else f"{name}~{counts[key]}")
    return unique
