from pathlib import Path

from pydantic import Field

from watchgraph import InputError, Node, Outputs
from watchgraph_nodes.model._file import CameraModel, read_model
from watchgraph_nodes.model._usual import Usual, usual_of
from watchgraph_nodes.types.baseline import LEAST_BUSY_SECONDS, Survey
from watchgraph_nodes.types.routes.dictionary import RouteDictionary, learn
from watchgraph_nodes.types.routes.sample import RouteSample
from watchgraph_nodes.types.view import SAME_VIEW, likeness


class Calibration(Outputs):
    usual: Usual
    routes: RouteDictionary


class Calibrate(Node):
    """Say what is usual in this view: by the model if one is given, or else by the video itself.

    The model's view of the camera with the same name is used, or failing that any of its views that looks
    like this one. Footage of another view fails.
    """

    model: Path | None = Field(None, description="A `model.npz` that the `learn` graph wrote.")

    def check(self) -> None:
        self.load()

    def load(self) -> None:
        self.models = read_model(self.model) if self.model else []

    def start(self, survey: Survey, routes: RouteSample | None = None) -> None:
        self.survey, self.routes = survey, routes

    def finish(self) -> Calibration:
        model = self._same_view() if self.models else None
        learned = model is not None and model.survey.busy_seconds >= LEAST_BUSY_SECONDS
        usual = usual_of(model.survey if model and learned else self.survey, learned)
        if model and model.routes.known:
            return Calibration(usual, model.routes)
        return Calibration(usual, learn(self.routes or RouteSample()))

    def _same_view(self) -> CameraModel:
        scored = [(likeness(model.survey.view, self.survey.view), model) for model in self.models]
        alike = [(score, model) for score, model in scored if score >= SAME_VIEW]
        if not alike:
            raise InputError(
                f"The model {self.model} was learned on another view, or the camera has moved since. "
                "Run 'learn' on footage of this view, or leave the model out."
            )
        return max(alike, key=lambda pair: (pair[1].camera == self.video.camera, pair[0]))[1]
