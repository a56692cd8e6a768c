from watchgraph import WHOLE_RUN, Node
from watchgraph_nodes.types.routes.dictionary import MIN_TRACKS, RouteDictionary


class Note(Node):
    """Say in the summary how many videos had no route dictionary, and so got no sparse reconstruction."""

    memory = WHOLE_RUN

    def start(self) -> None:
        self.videos = self.without = 0

    def process(self, dictionary: RouteDictionary) -> None:
        self.videos += 1
        self.without += not dictionary.known

    def finish(self) -> None:
        if self.without:
            self.run.notes.append(
                f"Sparse reconstruction did not run on {self.without:,} of {self.videos:,} videos: a"
                f" dictionary needs {MIN_TRACKS} tracks of one view. Their routes were held against a smooth"
                " curve instead."
            )
