"""Which files in a folder are footage, or may be. FFmpeg decides, and a suffix only says what to expect."""

import mimetypes
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePath

from watchgraph.catalog.header import first_frame
from watchgraph.catalog.memo import Memo, remembered
from watchgraph.core.errors import InputError
from watchgraph.core.recording import SourceFile
from watchgraph.media.container import (
    NoVideoError,
    UnknownFormatError,
    is_bare,
    moving_streams,
    open_container,
    video_streams,
)
from watchgraph.media.files import Entry, open_file
from watchgraph.media.images import is_image


def _suffixes(words: str) -> frozenset[str]:
    return frozenset(f".{word}" for word in words.split())


_VIDEOS = _suffixes("""
    264 265 3g2 3gp asf av1 avc avi bvr dav divx dv exp f4v flv g64 g64x h263 h264 h265 hevc ivf m1v m2t m2ts
    m2v m4s m4v mj2 mjpeg mjpg mkv mod mov mp4 mpeg mpg mts mxf n3r nut obu ogv ps qt rm rmvb sec tod trp ts
    vob webm wmv wtv y4m
""")
_UNFINISHED = _suffixes("part partial tmp temp crdownload download")
_ARCHIVES = _suffixes("7z iso rar tar tbz2 tgz txz zip")
_PACKED = _suffixes("age bz2 enc gpg gz pgp xz zst")
_PREVIEWS = _suffixes("lrf lrv")
_NEVER_FOOTAGE = _suffixes("""
    accdb apk appimage arw cab chm ckpt cr2 db db-journal db-shm db-wal db3 deb dll dmg dng docx duckdb dylib
    exe flac h5 ibd idx inf ini jar ldb log m4a mat mdb msi nef npy npz ocx ods odt onnx otf pak parquet pb
    pickle pkg pkl pptx psd pt pth rpm safetensors so sqlite sqlite-wal sqlite3 sst thm ttf wal whl woff
    woff2 xlsx yaml yml
""")
_SMALLEST_VIDEO = 256
_OPAQUE_SAMPLE = 65536


def footage_among(files: Mapping[Entry, SourceFile], memo: Memo) -> Iterator[tuple[Entry, str]]:
    """Those of a folder's files that are footage. One that may be, and cannot be read, has the cause."""
    verdicts = {entry: _verdict(entry, file, memo) for entry, file in files.items()}
    footage = [PurePath(entry.name.lower()) for entry, verdict in verdicts.items() if verdict == ""]
    suffixes = {path.suffix for path in footage if path.suffix and not _is_other_kind(path)} - _PREVIEWS
    # GoPro and DJI save a small copy beside each video, under its name but for the second letter.
    originals = {path.stem[2:] for path in footage if path.suffix not in _PREVIEWS}
    for entry, verdict in verdicts.items():
        path = PurePath(entry.name.lower())
        if verdict is None and path.suffix in suffixes - {".bin", ".dat"}:
            yield entry, "holds no video that FFmpeg reads, though other files with its suffix do"
        elif verdict is not None and not (path.suffix in _PREVIEWS and path.stem[2:] in originals):
            yield entry, verdict


def stem_of(file: SourceFile) -> PurePath:
    """Its path without the suffix, of which an unfinished file has two. Seconds after a dot are none."""
    path = file.path
    if file.is_images:
        return path
    if path.suffix.lower() in _UNFINISHED | _PACKED and path.with_suffix("").suffix.lower() in _VIDEOS:
        path = path.with_suffix("")
    is_suffix = path.suffix.lower() in _VIDEOS or re.fullmatch(r"\.[a-z][a-z\d]{0,9}", path.suffix, re.I)
    return path.with_suffix("") if is_suffix else path


def _verdict(entry: Entry, file: SourceFile, memo: Memo) -> str | None:
    """`None` if it is no footage. It is empty for footage, and otherwise says why that cannot be read."""
    path = PurePath(entry.name.lower())
    is_wrapped = path.suffix in _UNFINISHED | _PACKED or path.suffix[1:].isdecimal()
    inner = path.with_suffix("").suffix if is_wrapped else path.suffix
    if entry.error:
        return None if _is_other_kind(path) else entry.error
    if inner in _ARCHIVES or (path.suffix in _PACKED and inner in _VIDEOS):
        return remembered(memo, file, "archive", partial(_if_may_hold_footage, file))
    if inner in _VIDEOS:
        return ""
    if entry.size < _SMALLEST_VIDEO:
        return None
    try:
        return remembered(memo, file, "footage", partial(_ask_ffmpeg, file))
    except (InputError, OSError) as error:
        return None if _is_other_kind(path) else str(error)


def _ask_ffmpeg(file: SourceFile) -> str | None:
    try:
        with open_container(file, glance=True) as container:
            # A still is a video of one frame.
            if not moving_streams(container):
                return None if video_streams(container)[0].width else _if_opaque(file)
            is_guess = is_bare(video_streams(container)[0])
        return "" if not is_guess or first_frame(file)[0] else _if_opaque(file)
    except NoVideoError:
        return None if file.path.suffix.lower() != ".bin" else _if_opaque(file)
    except UnknownFormatError:
        return _if_opaque(file)


def _if_may_hold_footage(archive: SourceFile) -> str | None:
    """Exports often come with their player in a ZIP file, whose list of names is quick to read."""
    with suppress(OSError, ValueError, NotImplementedError, zipfile.BadZipFile), open_file(archive) as source:
        names = [member.filename for member in zipfile.ZipFile(source).infolist() if not member.is_dir()]
        if names and all(_is_other_kind(PurePath(name)) and not is_image(name) for name in names):
            return None
    return "is an archive, which may hold footage: unpack it, or move it away"


def _if_opaque(file: SourceFile) -> str | None:
    """Encrypted footage, and that in a maker's own format, is large and does not compress."""
    if _is_other_kind(file.path) or (file.size or 0) < 2 * _OPAQUE_SAMPLE:
        return None
    with open_file(file) as source:
        source.seek(_OPAQUE_SAMPLE)
        sample = source.read(_OPAQUE_SAMPLE)
    if len(zlib.compress(sample, 1)) < 0.9 * len(sample):
        return None
    return "may be footage in a format that FFmpeg does not read: export it as MP4, or move it away"


def _is_other_kind(path: PurePath) -> bool:
    name = path.name.lower()
    suffix = (
        PurePath(name).with_suffix("").suffix if path.suffix.lower() in _PACKED else PurePath(name).suffix
    )
    kind = _standard_types().get(suffix, "video")
    return suffix in _NEVER_FOOTAGE or not (suffix in _ARCHIVES or re.search("video|octet", kind))


@cache
def _standard_types() -> dict[str, str]:
    """Python's own table, which is the same on every machine."""
    table = mimetypes.MimeTypes().types_map
    return {suffix: kind for suffix, kind in (table[0] | table[1]).items() if suffix not in _VIDEOS}
