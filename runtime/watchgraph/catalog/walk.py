"""Finding the footage in the inputs, and naming it."""

import hashlib
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from watchgraph.core.errors import UsageError
from watchgraph.core.recording import SourceFile
from watchgraph.media.images import image_names, is_image, natural_order

_SUFFIXES = """
    264 265 3g2 3gp asf av1 avc avi dav divx dv f4v flv h263 h264 h265 hevc ivf m1v m2t m2ts m2v m4v mj2 mjpeg
    mjpg mkv mod mov mp4 mpeg mpg mts mxf nut obu ogv ps qt rm rmvb tod ts vob webm wmv wtv y4m
"""
VIDEO_SUFFIXES = tuple(f".{suffix}" for suffix in _SUFFIXES.split())
# How containers begin: MP4, Matroska, AVI, MPEG program streams, Dahua, Hikvision, FLV and ASF.
_VIDEO_HEAD = re.compile(
    rb"....ftyp(?!M4A|hei|mif|avi)|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|DHAV|IMKH|FLV\x01|0&\xb2u",
    re.DOTALL,
)
_SIDECARS = (".lrv", ".lrf", ".m4a", ".mka", ".wma", ".m4s")
"""Sound, previews and fragments, which begin as a video does."""
_SYSTEM_FOLDERS = (
    "@eadir",
    "$recycle.bin",
    "#recycle",
    "system volume information",
    "__macosx",
    "lost+found",
)
_THUMBNAILS = re.compile(r"thumb|snap|preview|^pics?$|^jpg$", re.IGNORECASE)
_SEQUENCE = 10
"""The fewest images that count as footage when they lie in a folder among videos."""
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(json|csv|html|npz|txt|md)", re.IGNORECASE)
_LONGEST_NAME = 200


class Found(NamedTuple):
    path: Path
    """Absolute, with links left as they are: their names may tell the time."""
    top: Path
    """The folder that its name is counted from."""
    error: str = ""


def find_all(inputs: Sequence[Path]) -> list[Found]:
    """Each video and image folder once, in the order of the inputs and then in natural order."""
    found: dict[str, Found] = {}
    for given in inputs:
        root = Path(os.path.abspath(given))
        if os.path.isdir(root):
            inside = _footage_in(root)
            if not inside:
                raise UsageError(f"The folder {given} holds no videos and no images.")
        elif os.path.isfile(root):
            inside = [Found(root, root.parent)]
        elif re.match(r"[a-z][a-z\d+]+:[/\\]", str(given), re.IGNORECASE):
            raise UsageError(f"{given} is an address, and inputs are local files: save the video first.")
        else:
            raise UsageError(
                f"{given} is no file or folder." if os.path.exists(root) else f"{given} does not exist."
            )
        for item in inside:
            found.setdefault(os.path.realpath(item.path), item)
    return list(found.values())


def named(found: Sequence[Found]) -> list[SourceFile]:
    """Name each by its path below its input. Those that clash take on the folders above."""
    depths = [len(item.path.parts) - len(item.top.parts) for item in found]
    while True:
        names = [_printable("/".join(item.path.parts[-n:])) for item, n in zip(found, depths, strict=True)]
        counts = Counter(names)
        clashing = [
            i for i, name in enumerate(names) if counts[name] > 1 and depths[i] + 1 < len(found[i].path.parts)
        ]
        if not clashing:
            break
        for i in clashing:
            depths[i] += 1
    names = _numbered(names, names)
    folders = [_results_folder(name, item.path.is_dir()) for item, name in zip(found, names, strict=True)]
    folders = _numbered(folders, [unicodedata.normalize("NFC", folder).casefold() for folder in folders])
    return list(map(SourceFile, (item.path for item in found), names, folders))


def version_of(path: Path) -> str:
    """From sizes and times. No program can set the time of the last change of status, but on Windows
    that is the time of creation, so both ends of a video's content count too."""
    digest = hashlib.blake2b(digest_size=12)
    is_folder = path.is_dir()
    for file in [path / name for name in image_names(path)] if is_folder else [path]:
        with suppress(OSError):
            status = file.stat()
            digest.update(ascii((file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    if not is_folder:
        with path.open("rb", buffering=0) as video:
            digest.update(video.read(4096))
            video.seek(max(0, video.seek(0, os.SEEK_END) - 4096))
            digest.update(video.read(4096))
    return digest.hexdigest()


def _footage_in(root: Path) -> list[Found]:
    videos: list[Found] = []
    sequences: dict[Path, int] = {}
    for folder, names, error in _walk(root, set(), frozenset()):
        here = [folder / name for name in names if not is_image(name) and _is_video(folder / name)]
        videos += [Found(path, root) for path in here]
        if error:
            videos.append(Found(folder, root if folder != root else root.parent, error))
        elif not here and (count := sum(map(is_image, names))):
            sequences[folder] = count
    has_videos = bool(videos)
    for folder, count in sequences.items():
        is_extra = count < _SEQUENCE or _THUMBNAILS.search(folder.name)
        if not (has_videos and is_extra):
            videos.append(Found(folder, root if folder != root else root.parent))
    return sorted(
        videos, key=lambda item: [natural_order(part) for part in item.path.parts[len(root.parts) :]]
    )


def _walk(folder: Path, seen: set[str], ours: frozenset[Path]) -> Iterator[tuple[Path, list[str], str]]:
    """Each folder with the names of its files, or with why it cannot be listed."""
    seen.add(os.path.realpath(folder))
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        yield folder, [], f"the folder cannot be listed: {error.strerror}"
        return
    if any(entry.name == ".watchgraph" for entry in entries):
        ours |= _written(folder)
    entries = [entry for entry in entries if not entry.name.startswith(".") and Path(entry.path) not in ours]
    folders = [entry for entry in entries if os.path.isdir(entry)]
    yield folder, [entry.name for entry in entries if os.path.isfile(entry) or not os.path.exists(entry)], ""
    for entry in folders:
        if entry.name.lower() not in _SYSTEM_FOLDERS and os.path.realpath(entry) not in seen:
            yield from _walk(Path(entry.path), seen, ours)


def _written(output: Path) -> set[Path]:
    """The files that watchgraph wrote into an output folder, which may hold footage as well."""
    paths = set()
    with suppress(OSError), (output / ".watchgraph" / "written.jsonl").open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):
                paths.add(output / json.loads(line)[0])
    return paths


def _is_video(path: Path) -> bool:
    name = path.name.lower()
    if name.endswith(VIDEO_SUFFIXES + _SIDECARS):
        return not name.endswith(_SIDECARS)
    try:
        with path.open("rb", buffering=0) as file:
            return bool(_VIDEO_HEAD.match(file.read(16)))
    except OSError:
        return False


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
