"""Decoding on a graphics card."""

from functools import cache

import av
from av.codec.hwaccel import HWAccel

from watchgraph.core.errors import UsageError


@cache
def accelerator(kind: str) -> HWAccel | None:
    """FFmpeg's device of this kind, if one is named. A codec that it lacks is decoded on the processor."""
    if not kind:
        return None
    known = [config.device_type.name for config in av.Codec("h264", "r").hardware_configs]
    if kind not in known:
        raise UsageError(f"this PyAV cannot decode with '{kind}'. It offers: {', '.join(known) or 'none'}")
    device = HWAccel(kind)
    try:
        # Tried here, or every file would seem to be at fault.
        av.CodecContext.create("h264", "r", device)
    except av.FFmpegError as error:
        raise UsageError(f"no '{kind}' device for decoding can be opened: {error.strerror}") from None
    return device
