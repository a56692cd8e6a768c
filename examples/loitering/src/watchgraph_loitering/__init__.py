"""A loitering alarm. Once installed, any graph can `use: loitering.alarm`."""

from pydantic import Field

from watchgraph import Node, Score, Stamp, Tracks


class Loitering(Node):
    """Score how long anyone has been in view. The score reaches 0.5, which raises an event, at `seconds`."""

    seconds: float = Field(60, gt=0, description="How long someone may stay.")

    def start(self) -> None:
        self.arrivals: dict[int, float] = {}

    def process(self, tracks: Tracks, at: Stamp) -> Score:
        stays = [at.time - self.arrivals.setdefault(track, at.time) for track in tracks.ids.tolist()]
        if not stays:
            return Score(0.0)
        stay = max(stays)
        row = stays.index(stay)
        return Score(
            stay / (stay + self.seconds),
            box=tuple(tracks.boxes[row].tolist()),
            tracks=(int(tracks.ids[row]),),
            kind="loitering",
            reason=f"Someone has been here for {stay:.0f} s.",
        )
