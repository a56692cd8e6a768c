import math
from collections.abc import Iterator, Sequence

from pydantic import Field

from watchgraph import Frame, Recording, Source, Span, Stamp, UsageError

_SHORT_SEGMENT, _MOST_SHORT_SEGMENTS = 10.0, 500


class Video(Source):
    """The frames of the input, upright and with the times of their timestamps."""

    size: int = Field(0, ge=0, description="The working size: a picture's longer side in pixels. 0 is full.")
    min_height: int = Field(
        0, ge=0, description="Raise `size` for a picture so wide that it would have fewer rows than this."
    )
    rate: float = Field(
        0.0, ge=0, description="Analyse about this many frames a second, by leaving frames out. 0 is all."
    )
    exact: bool = Field(
        True,
        description="If false, and the working size is at most half the source's, let `rate` choose"
        " the frames that must be decoded anyway, and skip the deblocking filter where that does no harm.",
    )
    skip_still: bool = Field(
        False, description="While nothing moves, analyse one frame a second and each slight change."
    )
    hardware: str = Field(
        "", description="Decode on this kind of FFmpeg device, such as `cuda` or `videotoolbox`."
    )
    segment: float = Field(
        120.0, ge=0, description="Seconds of footage in one piece of parallel work. 0 never splits a video."
    )

    def check_footage(self, videos: Sequence[Recording]) -> None:
        for video in videos if 0 < self.segment < _SHORT_SEGMENT else ():
            count = sum(min(file.duration, file.end - file.begin) for file in video.files) / self.segment
            if self.segment * video.rate < 1 or count > _MOST_SHORT_SEGMENTS:
                raise UsageError(
                    f"A `segment` of {self.segment:g} s would cut {video.name} into {count:,.0f} pieces, each"
                    " with a warm-up of its own. It is in seconds: give 10 or more, or 0 for no cuts."
                )

    def segment_seconds(self) -> float:
        return self.segment

    def frames(self, span: Span) -> Iterator[tuple[Stamp, Frame]]:
        longer, height = max(self.video.width, self.video.height), self.video.height
        size = self.size and max(self.size, math.ceil(self.min_height * longer / height))
        return self.reader.frames(
            span,
            rate=self.rate,
            size=size,
            exact=self.exact,
            skip_still=self.skip_still,
            hardware=self.hardware,
        )
