from dataclasses import dataclass

from watchgraph import WHOLE_CAMERA, Node
from watchgraph_nodes.types.baseline import Baseline, Survey, ViewBaseline, ViewSurvey, most_alike
from watchgraph_nodes.types.routes.dictionary import learn
from watchgraph_nodes.types.routes.sample import RouteSample

MOST_LONE = 64
"""The most views that are kept though only one video has shown them, so that unrelated clips stay cheap."""


@dataclass(eq=False)
class _Pool:
    survey: ViewSurvey
    routes: RouteSample
    members: list[tuple[str, int]]


class PoolBaseline(Node):
    """Sum the surveys and routes of a camera's videos, for each view that several of them show.

    So short clips are judged against each other, and clips of different views never are.
    """

    memory = WHOLE_CAMERA

    def start(self) -> None:
        self.pools: list[_Pool] = []

    def process(self, survey: Survey, routes: RouteSample | None) -> None:
        for number, view in enumerate(survey.views):
            sample = routes if routes and number == survey.main else RouteSample()
            member = self.video.name, number
            place = most_alike(view, [pool.survey for pool in self.pools])
            if place is None:
                self._add(_Pool(view, sample, [member]))
            else:
                pool = self.pools[place]
                pool.survey, pool.routes = pool.survey + view, RouteSample.merge([pool.routes, sample])
                pool.members.append(member)

    def _add(self, pool: _Pool) -> None:
        lone = [other for other in self.pools if len(other.members) == 1]
        if len(lone) == MOST_LONE:
            self.pools.remove(lone[0])
        self.pools.append(pool)

    def finish(self) -> Baseline:
        shared: dict[tuple[str, int], ViewBaseline] = {}
        for pool in self.pools:
            if len(pool.members) > 1:
                shared |= dict.fromkeys(pool.members, ViewBaseline(pool.survey, learn(pool.routes)))
        return Baseline(shared)
