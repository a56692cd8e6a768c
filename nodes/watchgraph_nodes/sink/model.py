from dataclasses import dataclass

from watchgraph import WHOLE_RUN, Node, UsageError
from watchgraph_nodes.common.model_file import MOST_VIEWS, CameraModel, write_model
from watchgraph_nodes.types.baseline import LEAST_BUSY_SECONDS, Survey, ViewSurvey, most_alike
from watchgraph_nodes.types.routes.dictionary import learn
from watchgraph_nodes.types.routes.sample import RouteSample


@dataclass
class _View:
    camera: str
    first_video: str
    survey: ViewSurvey
    routes: RouteSample


class WriteModel(Node):
    """Write `model.npz`: what is normal in each camera's view, summed over all its videos."""

    memory = WHOLE_RUN

    def start(self) -> None:
        self.path = self.output_path("model.npz", lasting=True)
        self.views: list[_View] = []

    def process(self, survey: Survey, routes: RouteSample | None) -> None:
        for number, view in enumerate(survey.views):
            self._add(view, routes if routes and number == survey.main else RouteSample())

    def _add(self, survey: ViewSurvey, routes: RouteSample) -> None:
        own = [view for view in self.views if view.camera == self.video.camera]
        if (place := most_alike(survey, [view.survey for view in own])) is not None:
            view = own[place]
            view.survey, view.routes = view.survey + survey, RouteSample.merge([view.routes, routes])
            return
        if len(self.views) == MOST_VIEWS:
            raise UsageError(
                f"The footage shows more than {MOST_VIEWS} views. Learn fewer cameras at a time."
            )
        self.views.append(_View(self.video.camera, self.video.name, survey, routes))

    def finish(self) -> None:
        if not self.views:
            return
        most = max(view.survey.busy_seconds for view in self.views)
        if most < LEAST_BUSY_SECONDS:
            raise UsageError(
                f"Too little footage to learn from: something moves in {most:.0f} s of it, and a view needs "
                f"at least {LEAST_BUSY_SECONDS:.0f} s. An hour or more of an ordinary day is better."
            )
        models = [CameraModel(view.camera, view.survey, learn(view.routes)) for view in self.views]
        write_model(self.path, models)
        self.run.notes += [_note(view, model) for view, model in zip(self.views, models, strict=True)]


def _note(view: _View, model: CameraModel) -> str:
    name = f"camera {view.camera}" if view.camera else f"the view of {view.first_video}"
    moving = f"{view.survey.busy_seconds:.0f} s of movement"
    if view.survey.busy_seconds < LEAST_BUSY_SECONDS:
        return f"model.npz: too little footage of {name} ({moving}), so it will be judged as without a model."
    routes = "" if model.routes.known else ", with too few tracks to learn routes"
    return f"model.npz: learned {name} from {moving}{routes}."
