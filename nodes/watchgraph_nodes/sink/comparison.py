"""The table of a comparison."""

from pydantic import Field

from watchgraph import WHOLE_RUN, Node, mean_figures, write_table
from watchgraph_nodes.sink.comparison_masks import Tally

FIGURES = "precision", "recall", "F"


class WriteComparison(Node):
    """Write `comparison.csv`: each method's accuracy, averaged over videos, and its CPU time per frame."""

    memory = WHOLE_RUN

    timed: str = Field("foreground", description="The node that `each` repeats for the methods.")

    def start(self) -> None:
        self.path = self.output_path("comparison.csv")
        self.tallies: list[Tally] = []

    def process(self, tally: Tally) -> None:
        self.tallies.append(tally)

    def finish(self) -> None:
        frames = sum(tally.frames for tally in self.tallies)
        scored = [tally for tally in self.tallies if tally.truth_is_own or len(self.run.videos) == 1]
        rows, any_matched = [], False
        for method in dict.fromkeys(method for tally in self.tallies for method in tally.counts):
            sequences = [tally.counts[method] for tally in scored if tally.counts[method].frames]
            matched, figures = sum(counts.frames for counts in sequences), mean_figures(sequences)
            any_matched |= matched > 0
            milliseconds = 1000 * self._seconds(method) / frames
            accuracy = (round(figures[name], 4) if figures else None for name in FIGURES)
            rows.append((method, *accuracy, matched, round(milliseconds, 3)))
            score = f"F {figures['F']:.3f} on {matched} labelled frames, " if figures else ""
            self.run.notes.append(f"{method}: {score}{milliseconds:.2f} ms a frame")
        if any(tally.truth for tally in self.tallies) and not any_matched:
            self.run.notes.append(
                "No truth image matches a frame. Give numbered images, in NAME/groundtruth/."
            )
        write_table(self.path, ("method", *FIGURES, "frames_matched", "ms_per_frame"), rows)

    def _seconds(self, method: str) -> float:
        prefix = f"{self.timed}.{method}."
        return sum(
            seconds for name, seconds in self.run.node_seconds.items() if f"{name}.".startswith(prefix)
        )
