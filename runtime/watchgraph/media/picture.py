"""Decoded frames, scaled and converted on demand."""

from abc import abstractmethod
from collections import defaultdict
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from watchgraph.core.pictures import Color, Frame, Gray

Picture = NDArray[Any]
Size = tuple[int, int]

_BYTE_LUMA = frozenset(
    [f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (411, 420, 422, 440, 444)] + ["nv12", "nv21"]
)
_LUMA_GAIN = 255 / 219
_BT601 = (2, 5, 6)
"""FFmpeg's colour spaces: unspecified, BT.470 BG and SMPTE 170M."""


def fit(shape: Size, size: int) -> Size:
    """The width and height of `shape` with its longer side at most `size`; 0 is no bound."""
    scale = size / max(shape)
    return (max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))) if 0 < scale < 1 else shape


def resize(picture: Picture, size: Size) -> Picture:
    """Shrink by halves, then interpolate: close to area averaging, which is slow at other factors."""
    return _shrink([picture], size)


def _shrink(halves: list[Picture], size: Size) -> Picture:
    """`halves` begins with the picture, and keeps the halves that were made, for the next size."""
    picture, level = halves[0], 0
    while picture.shape[1] >= 2 * size[0] and picture.shape[0] >= 2 * size[1]:
        level += 1
        if level == len(halves):
            half = picture.shape[1] // 2, picture.shape[0] // 2
            halves.append(cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR))
        picture = halves[level]
    if picture.shape[1::-1] == size:
        return picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def display_turn(frame: VideoFrame) -> tuple[bool, bool, bool]:
    """What a player does with the stored picture: whether it transposes, then mirrors x, then mirrors y."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, False, False
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


class _LazyFrame(Frame):
    def __init__(self, shape: Size, size: int) -> None:
        self._shape, self._size = shape, size
        self._made: dict[tuple[bool, Size], Picture] = {}

    def gray(self, size: int | None = None) -> Gray:
        return Gray(self._picture(False, size))

    def color(self, size: int | None = None) -> Color:
        return Color(self._picture(True, size))

    def _picture(self, color: bool, size: int | None) -> Picture:
        key = color, fit(self._shape, self._size if size is None else size)
        if key not in self._made:
            self._made[key] = np.ascontiguousarray(self._convert(*key))
        return self._made[key]

    @abstractmethod
    def _convert(self, color: bool, size: Size) -> Picture: ...


class ArrayFrame(_LazyFrame):
    """A frame over a BGR or gray picture. `shape` is the video's width and height, if not the picture's."""

    def __init__(self, picture: Picture, size: int = 0, shape: Size | None = None) -> None:
        super().__init__(shape or (picture.shape[1], picture.shape[0]), size)
        self._source = picture

    def _convert(self, color: bool, size: Size) -> Picture:
        if self._source.ndim == 2:
            small = resize(self._source, size)
            return cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if color else small
        return resize(self._source if color else cv2.cvtColor(self._source, cv2.COLOR_BGR2GRAY), size)


class Converter:
    """What the frames of one file share: how they are turned upright, and FFmpeg's scalers."""

    def __init__(self, first: VideoFrame) -> None:
        self._transpose, self._mirror_x, self._mirror_y = display_turn(first)
        self._scalers: dict[tuple[str, Size], VideoReformatter] = defaultdict(VideoReformatter)

    def convert(self, frame: VideoFrame, color: bool, size: Size, lumas: list[Picture]) -> Picture:
        """`lumas` is a list of the frame's own, empty at first, in which its scaled brightness is kept."""
        if not lumas and frame.format.name in _BYTE_LUMA:
            lumas.append(_plane(frame, 0))
        if self._transpose:
            size = size[::-1]
        picture = self._color(frame, size, lumas) if color else self._gray(frame, size, lumas)
        if self._transpose:
            picture = cv2.transpose(picture)
        if self._mirror_x:
            picture = cv2.flip(picture, 1)
        return cv2.flip(picture, 0) if self._mirror_y else picture

    def _gray(self, frame: VideoFrame, size: Size, lumas: list[Picture]) -> Picture:
        if not lumas:
            return self._scale(frame, "gray", size)
        luma = _shrink(lumas, size)
        if _is_full_range(frame):
            return luma.copy()
        return cv2.addWeighted(luma, _LUMA_GAIN, luma, 0, -16 * _LUMA_GAIN)

    def _color(self, frame: VideoFrame, size: Size, lumas: list[Picture]) -> Picture:
        if frame.format.name not in ("yuv420p", "yuvj420p") or size[0] % 2 or size[1] % 2:
            return self._scale(frame, "bgr24", size)
        # OpenCV takes half of FFmpeg's time, but converts only the commonest colours.
        luma = _shrink(lumas, size)
        chroma = [resize(_plane(frame, index), (size[0] // 2, size[1] // 2)) for index in (1, 2)]
        if frame.colorspace in _BT601 and not _is_full_range(frame):
            return cv2.cvtColorTwoPlane(luma, cv2.merge(chroma), cv2.COLOR_YUV2BGR_NV12)
        if size != (frame.width, frame.height):
            planes = np.concatenate([luma, *chroma], axis=None).reshape(-1, size[0])
            small = VideoFrame.from_numpy_buffer(planes, frame.format.name)
            small.colorspace, small.color_range = frame.colorspace, frame.color_range
            frame = small
        return self._scale(frame, "bgr24", size)

    def _scale(self, frame: VideoFrame, to: str, size: Size) -> Picture:
        return (
            self._scalers[to, size]
            .reformat(frame, *size, to, interpolation="AREA", dst_color_range=ColorRange.JPEG, threads=1)
            .to_ndarray()
        )


class VideoPicture(_LazyFrame):
    """A frame as FFmpeg decoded it."""

    def __init__(self, frame: VideoFrame, converter: Converter, shape: Size, size: int) -> None:
        super().__init__(shape, size)
        self._frame, self._converter = frame, converter
        self.stored_size = frame.width, frame.height
        self._lumas: list[Picture] = []

    def some_rows(self) -> Picture:
        """A row of stored brightness for each row of the working size. Reading them is a part of the cost."""
        if self._frame.format.name not in _BYTE_LUMA:
            return self.gray()
        step = self._shape[0] // fit(self._shape, self._size)[0]
        return _plane(self._frame, 0)[step // 2 :: step]

    def _convert(self, color: bool, size: Size) -> Picture:
        return self._converter.convert(self._frame, color, size, self._lumas)


def _is_full_range(frame: VideoFrame) -> bool:
    return frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")


def _plane(frame: VideoFrame, index: int) -> Picture:
    plane = frame.planes[index]
    return np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
