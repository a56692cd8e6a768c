"""The page that a reviewer opens."""

from watchgraph import WHOLE_RUN, Events, Node, Report
from watchgraph_nodes.sink._movement import MovementTally
from watchgraph_nodes.sink.clips import Clips
from watchgraph_nodes.sink.routes import RoutesPicture
from watchgraph_nodes.sink.scores import Timeline
from watchgraph_nodes.sink.thumbnails import Thumbnails


class WriteReport(Node):
    """Write `report.html`: what was seen and what was not, the events ranked, near misses and timelines.

    The page needs no network, and links to its clips and pictures by relative paths. `report.json` holds the
    same for `watchgraph review`.
    """

    memory = WHOLE_RUN

    def start(self) -> None:
        self._paths = self.output_path("report.html"), self.output_path("report.json")
        self._report = Report()
        self._tally = MovementTally()

    def process(
        self,
        events: Events,
        clips: Clips | None = None,
        thumbnails: Thumbnails | None = None,
        scores: Timeline | None = None,
        movement: Events | None = None,
        routes: RoutesPicture | None = None,
    ) -> None:
        self._tally.add(movement)
        self._report.add(
            self.video,
            events,
            clips=clips.items if clips else (),
            thumbnails=thumbnails.paths if thumbnails else (),
            scores=scores,
            movement=movement,
            routes=routes.path if routes else "",
        )

    def finish(self) -> None:
        movement = self._tally.sentence() if self._tally.watched else ""
        self._report.write(*self._paths, self.run, movement, self.graph_svg())
