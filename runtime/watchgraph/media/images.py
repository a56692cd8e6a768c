"""Folders of images as footage."""

import os
import re

import av
from av import VideoFrame

from watchgraph.core.errors import InputError
from watchgraph.core.recording import SourceFile
from watchgraph.media.container import MAX_PIXELS, READ_ERRORS
from watchgraph.media.files import below, list_folder, open_file, read_bytes

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

# By an image's first two bytes: its codec, and the mark that ends a whole one.
_KINDS = {
    b"\xff\xd8": ("mjpeg", b"\xff\xd9"),
    b"\x89P": ("png", b"IEND"),
    b"BM": ("bmp", b""),
    b"II": ("tiff", b""),
    b"MM": ("tiff", b""),
    b"RI": ("webp", b""),
    **{b"P" + digit: ("ppm", b"") for digit in (b"2", b"3", b"5", b"6")},
}
_DECODING = {"max_pixels": str(MAX_PIXELS), "threads": "1"}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.png` before `10.png`, in any letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def image_names(folder: str | os.PathLike[str]) -> list[str]:
    names = (entry.name for entry in list_folder(os.fspath(folder)) if not entry.is_folder)
    return sorted(filter(is_image, names), key=natural_order)


def images_of(folder: SourceFile) -> list[str]:
    """The names of its frames, in order."""
    try:
        return [name for name, _ in folder.snapshots] or image_names(folder.address)
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}") from error


def read_image(folder: SourceFile, name: str) -> VideoFrame | None:
    """The picture, or `None` if it cannot be read. A bucket's failure may pass, and raises `InputError`."""
    try:
        data = read_bytes(below(folder.address, name))
    except OSError as error:
        if folder.url:
            raise InputError(f"cannot be read: {error.strerror}") from error
        return None
    try:
        if data[:2] not in _KINDS:
            return None
        decoder = av.CodecContext.create(_KINDS[data[:2]][0], "r")
        assert isinstance(decoder, av.VideoCodecContext)
        # The JPEG decoder alone makes up what is missing unless it is told not to.
        decoder.options = _DECODING | ({"err_detect": "explode"} if decoder.name == "mjpeg" else {})
        return next(iter(decoder.decode(av.Packet(data))), None)
    except READ_ERRORS:
        return None


def is_whole(folder: SourceFile, name: str) -> bool:
    """Whether an image is readable, by its first and last bytes if they are as they should be.

    In a store that would cost a request for each, so damage there shows only when the image is read.
    """
    if folder.url:
        return True
    try:
        with open_file(SourceFile(folder.path / name)) as image:
            kind = _KINDS.get(image.read(2))
            image.seek(max(0, image.seek(0, os.SEEK_END) - 16))
            return kind is not None and (kind[1] in image.read() or read_image(folder, name) is not None)
    except OSError:
        return False
