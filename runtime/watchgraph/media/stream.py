"""A connection to a camera: its packets from the first keyframe on, with times that only go forwards."""

import heapq
import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, dropwhile
from typing import NamedTuple, cast

import av
from av.codec.hwaccel import HWAccel
from av.packet import Packet
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from watchgraph.core.errors import InputError
from watchgraph.media.address import Address
from watchgraph.media.container import MAX_PIXELS, READ_ERRORS, check_size, container_of, is_bare
from watchgraph.media.picture import Size, display_turn
from watchgraph.media.rtsp import UNAUTHORIZED, USER_AGENT, opening_status
from watchgraph.media.timeline import MAX_RATE, PAUSE, REORDER, nominal_rate

SCHEMES = ("rtsp", "rtsps", "rtsp+udp", "http", "https")
_LONGEST_GOP = 120.0
_FIRST_LOOK = 1.0
"""Seconds of packets from which the rate and the clock time are taken."""
_WAIT = 0.015
"""A packet that takes longer to come was not in a buffer."""
_MOST_HELD = 100
"""Packets that FFmpeg may have buffered while it opened the stream."""
_WRONG_LOGIN = "it refuses the user name or the password"
_OPTIONS = {
    # Neither a playlist nor a redirect may lead to an address that the user did not give.
    "format_whitelist": "rtsp,mpegts,mpjpeg,mjpeg,flv,live_flv,matroska,mov,avi,asf,ogg,h264,hevc",
    "protocol_whitelist": "http,https,tcp,tls,rtp,udp",
    "max_redirects": "0",
    "user_agent": USER_AGENT,
    "allowed_media_types": "video",
    "analyzeduration": "500000",
    "max_pixels": str(MAX_PIXELS),
    "threads": "1",
}


class StreamBreak(InputError):
    """The connection cannot go on. The message never holds the address."""


class TimedPacket(NamedTuple):
    packet: Packet
    shown: float
    decoded: float
    """PTS and DTS, in seconds from the connection's first frame."""
    arrival: float
    """By `time.monotonic`."""


@dataclass(frozen=True)
class StreamFormat:
    codec: str
    extradata: bytes | None
    stored: Size
    shown: Size
    rate: float


def new_decoder(codec: str, extradata: bytes | None, device: HWAccel | None = None) -> VideoCodecContext:
    """One that outlasts the connection, and may be used by another thread."""
    decoder = cast(VideoCodecContext, av.CodecContext.create(codec, "r", device))
    decoder.extradata, decoder.thread_count = extradata, 1
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    return decoder


@contextmanager
def connect(address: Address, stall: float) -> Iterator["Connection"]:
    """The connection is given up after `stall` seconds without a packet."""
    url, options = address.reveal(), _OPTIONS | {"timeout": str(round(stall * 1e6))}
    if address.scheme.startswith("rtsp"):
        options["rtsp_transport"] = "udp" if address.scheme == "rtsp+udp" else "tcp"
        url = url.replace("+udp", "", 1) if address.scheme == "rtsp+udp" else url
    try:
        status = opening_status(url, stall) if address.scheme.startswith("rtsp") else 200
        if status // 100 == 3:
            raise StreamBreak("it redirects to another address: give that one, if you trust it")
        if status == UNAUTHORIZED:
            raise StreamBreak(_WRONG_LOGIN)
        began = time.monotonic()
        container = av.open(url, "r", options=options, timeout=stall, metadata_errors="replace")
    except (*READ_ERRORS, ValueError) as error:
        raise StreamBreak(_cause(error)) from None
    with container:
        streams = [stream for stream in container.streams.video if stream.codec_context is not None]
        if not streams:
            raise StreamBreak("it sends no video that FFmpeg decodes: set the camera to H.264")
        yield Connection(
            max(streams, key=lambda stream: stream.width * stream.height), time.monotonic() - began
        )


class Connection:
    """`packets` always ends with a `StreamBreak`."""

    def __init__(self, stream: VideoStream, opening: float) -> None:
        """FFmpeg holds what came in the `opening` seconds, and does not say when it came."""
        self.stream = stream
        arriving = dropwhile(lambda item: not item.packet.is_keyframe, self._arriving())
        first = [next(arriving)]
        self._origin = first[0].shown
        self._rest: Iterator[TimedPacket] = arriving
        try:
            for item in arriving:
                has_waited = item.arrival - first[-1].arrival > _WAIT
                first.append(item)
                if (
                    item.shown - self._origin > _FIRST_LOOK + opening * (not has_waited)
                    or len(first) > MAX_RATE
                ):
                    break
        except StreamBreak as error:
            self._rest = _raising(error)
        self._first = first
        self.format = self._format(first)
        earliest = min(item.arrival - (item.shown - self._origin) for item in first)
        self.started = time.time() - (time.monotonic() - earliest)
        """The first frame's time by this machine's clock, since few cameras send theirs."""

    def packets(self) -> Iterator[TimedPacket]:
        step = 1 / self.format.rate
        longest_step = max(PAUSE, 4 * step)
        # RTSP sends no DTS, so they are made from the PTS, sorted and delayed by the reordering depth.
        depth = max(self.stream.codec_context.reorder_depth, _reordering(self._first))
        waiting = [-step * place for place in range(depth, 0, -1)]
        newest, decoded = 0.0, -math.inf
        lags: deque[float] = deque(maxlen=REORDER)
        first, self._first = self._first, []
        for packet, shown, _, arrival in chain(first, self._rest):
            shown -= self._origin
            # A camera that sends nothing while nothing moves leaps too, but its packet comes as much later.
            leap = shown - newest
            is_pause = leap > 0 and arrival - shown > min(lags, default=math.inf) - longest_step / 2
            lags.append(arrival - shown)
            if (abs(leap) > longest_step and not is_pause) or (packet.is_keyframe and leap < -2 * step):
                raise StreamBreak(f"the camera's clock jumped by {leap:+.1f} s")
            if shown < 0:
                continue  # It refers to footage before the first keyframe.
            newest = max(newest, shown)
            decoded = max(heapq.heappushpop(waiting, shown), decoded + 1 / MAX_RATE)
            yield TimedPacket(packet, max(shown, decoded), decoded, arrival)

    def _arriving(self) -> Iterator[TimedPacket]:
        stream, has_times = self.stream, not is_bare(self.stream)
        step, last_key = 1 / nominal_rate(stream, None), time.monotonic()
        shown, untimed = math.nan, None
        arrival, held = last_key, 0 if has_times else _MOST_HELD
        try:
            for packet in container_of(stream).demux(stream):
                if not packet.size:
                    continue
                before, arrival = arrival, time.monotonic()
                # With no times of their own, the packets that FFmpeg has held back have none at all.
                if held := max(0, held - 1) * (arrival - before < _WAIT):
                    continue
                if packet.is_keyframe:
                    last_key = arrival
                elif arrival - last_key > _LONGEST_GOP:
                    raise StreamBreak(f"it sent no keyframe for {_LONGEST_GOP:.0f} s")
                ticks = packet.dts if packet.pts is None else packet.pts
                if not has_times:
                    shown = arrival
                elif ticks is not None:
                    shown = float(ticks * packet.time_base)
                elif math.isnan(shown) and untimed is None:
                    untimed = packet  # Over RTSP the first has no time, and the second counts from it.
                    continue
                else:
                    shown = step if math.isnan(shown) else shown + step
                if untimed is not None:
                    start = 0.0 if 0 < shown < _FIRST_LOOK else shown - step
                    yield TimedPacket(untimed, start, start, arrival)
                    untimed = None
                yield TimedPacket(packet, shown, shown, arrival)
        except (*READ_ERRORS, IndexError) as error:
            raise StreamBreak(_cause(error)) from None
        raise StreamBreak("the stream ended")

    def _format(self, first: list[TimedPacket]) -> StreamFormat:
        """By the packets themselves: what a camera announces is often left from its earlier settings."""
        context = self.stream.codec_context
        decoder, frames = new_decoder(context.name, context.extradata), []
        for packet in (first[0].packet, None):
            with suppress(*READ_ERRORS):
                frames += decoder.decode(packet)
        stored = (frames[0].width, frames[0].height) if frames else (context.width, context.height)
        if not all(stored):
            raise StreamBreak("its first keyframe cannot be decoded")
        aspect = float(self.stream.sample_aspect_ratio or decoder.sample_aspect_ratio or 1)
        shown = max(1, round(stored[0] * (aspect if 0.2 < aspect < 5 else 1))), stored[1]
        check_size(*shown)
        times = sorted(item.shown for item in first)
        claimed = nominal_rate(self.stream, None)
        measured = (len(times) - 1) / (times[-1] - times[0]) if times[-1] > times[0] else claimed
        rate = claimed if 0.75 < measured / claimed < 1.33 else min(measured, 120.0)
        is_turned = bool(frames) and display_turn(frames[0])[0]
        return StreamFormat(
            context.name, context.extradata, stored, shown[::-1] if is_turned else shown, rate
        )


def _reordering(packets: list[TimedPacket]) -> int:
    """The most frames that are decoded before one and shown after it."""
    return max(sum(other.shown > item.shown for other in packets[:i]) for i, item in enumerate(packets))


def _raising(error: Exception) -> Iterator[TimedPacket]:
    yield from ()
    raise error


def _cause(error: Exception) -> str:
    """PyAV's own message ends with the address."""
    if isinstance(error, av.error.ExitError | TimeoutError):
        return "it stopped answering"
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return _WRONG_LOGIN
    if isinstance(error, av.error.HTTPNotFoundError):
        return "it has no stream at this path"
    if isinstance(error, ValueError | IndexError):
        return "it sends no video stream (a web page, a single picture and a playlist are none)"
    return str(getattr(error, "strerror", None) or "the connection failed").lower()
