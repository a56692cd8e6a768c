from collections.abc import Iterator

from pydantic import Field

from watchgraph import Frame, Source, Span, Stamp


class Video(Source):
    """The frames of the input, upright and with the times of their timestamps."""

    size: int = Field(0, ge=0, description="The working size: a picture's longer side in pixels. 0 is full.")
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
    segment: float = Field(
        120.0, ge=0, description="Seconds of footage in one piece of parallel work. 0 never splits a video."
    )

    def frames(self, span: Span) -> Iterator[tuple[Stamp, Frame]]:
        return self.reader.frames(
            span, rate=self.rate, size=self.size, exact=self.exact, skip_still=self.skip_still
        )
