"""Count who crosses a line: watchgraph run examples/line_counter/graph.yaml FOOTAGE"""

from pydantic import Field

from watchgraph import Node, Stamp, Tracks, write_table


class LineCounter(Node):
    """Write `crossings.csv`: a row each time that a track crosses an upright line."""

    x: float = Field(0.5, gt=0, lt=1, description="The line's place, as a fraction of the width.")
    margin: float = Field(0.02, ge=0, description="Standing this near the line is on neither side.")

    def start(self) -> None:
        self.sides: dict[int, str] = {}
        self.rows: list[tuple[str, float, int, str]] = []

    def process(self, tracks: Tracks, at: Stamp) -> None:
        offsets = tracks.centres[:, 0] / self.video.width - self.x
        for track, offset in zip(tracks.ids.tolist(), offsets, strict=True):
            if abs(offset) > self.margin:
                side = "right" if offset > 0 else "left"
                if self.sides.get(track, side) != side:
                    self.rows.append((at.file.name, round(at.time - at.file.offset, 2), track, side))
                self.sides[track] = side

    def finish(self) -> None:
        path = self.output_path("crossings.csv", self.video.files[0])
        write_table(path, ["video", "time_s", "track", "towards"], self.rows)
