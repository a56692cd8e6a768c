from watchgraph import Node
from watchgraph_nodes.types.routes.dictionary import RouteDictionary, learn
from watchgraph_nodes.types.routes.sample import RouteSample


class Dictionary(Node):
    """Learn the layered dictionary of usual routes from a video's own sample of them.

    With fewer than 50 tracks whose routes lead somewhere, the dictionary is empty.
    """

    def start(self, sample: RouteSample) -> None:
        self.sample = sample

    def finish(self) -> RouteDictionary:
        return learn(self.sample)
