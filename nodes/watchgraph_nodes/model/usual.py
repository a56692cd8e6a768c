from dataclasses import replace
from pathlib import Path

from pydantic import Field

from watchgraph import InputError, Node, Outputs
from watchgraph_nodes.common.model_file import CameraModel, read_model
from watchgraph_nodes.model._usual import usual_of
from watchgraph_nodes.types.baseline import LEAST_BUSY_SECONDS, Baseline, Survey, Usual, ViewSurvey
from watchgraph_nodes.types.routes.dictionary import RouteDictionary, learn
from watchgraph_nodes.types.routes.sample import RouteSample
from watchgraph_nodes.types.view import SAME_VIEW, likeness

JOINS_MODEL = 3600.0
"""Seconds of movement from which the footage is added to a model: incidents are then a small part of it."""
FROM_OTHERS, FROM_ITSELF = 7.0, 60.0
"""Seconds of movement, in other videos or in all, that establish the pace of a view."""


class Calibration(Outputs):
    usual: Usual
    routes: RouteDictionary


class Calibrate(Node):
    """Say what is usual in each view of a video: by the model, or the camera's baseline, or the video itself.

    The model's view of the camera with the same name is used, or failing that any of its views that looks
    like this one. A video fails if the model has none of its views.
    """

    model: Path | None = Field(None, description="A `model.npz` that the `learn` graph wrote.")

    def check(self) -> None:
        self.load()

    def load(self) -> None:
        self.models = read_model(self.model) if self.model else []

    def start(
        self, survey: Survey, routes: RouteSample | None = None, baseline: Baseline | None = None
    ) -> None:
        self.surveys = survey if survey.views else Survey([ViewSurvey()])
        self.routes, self.baseline = routes or RouteSample(), baseline or Baseline()

    def finish(self) -> Calibration:
        views, main = self.surveys.views, self.surveys.main
        models = [self._model_of(view) for view in views]
        if self.models and not any(models):
            raise InputError(
                f"The model {self.model} was learned on another view, or the camera has moved since. "
                "Run 'learn' on footage of this view, or leave the model out."
            )
        shared = [self.baseline.of(self.video.name, number) for number in range(len(views))]
        usuals = [
            _usual(own, pooled.survey if pooled else own, model)
            for own, pooled, model in zip(views, shared, models, strict=True)
        ]
        turns = [(since, usuals[view]) for since, view in self.surveys.turns] if len(views) > 1 else []
        usual, model, pooled = replace(usuals[main], turns=turns), models[main], shared[main]
        if model and model.routes.known:
            return Calibration(usual, model.routes)
        return Calibration(usual, pooled.routes if pooled else learn(self.routes))

    def _model_of(self, view: ViewSurvey) -> CameraModel | None:
        scored = [(likeness(model.survey.view, view.view), model) for model in self.models]
        alike = [(score, model) for score, model in scored if score >= SAME_VIEW]
        if not alike:
            return None
        return max(alike, key=lambda pair: (pair[1].camera == self.video.camera, pair[0]))[1]


def _usual(own: ViewSurvey, seen: ViewSurvey, model: CameraModel | None) -> Usual:
    if model and model.survey.busy_seconds >= LEAST_BUSY_SECONDS:
        return usual_of(
            model.survey + seen if seen.busy_seconds >= JOINS_MODEL else model.survey, learned=True
        )
    established = seen.busy_seconds >= min(own.busy_seconds + FROM_OTHERS, FROM_ITSELF)
    return replace(usual_of(seen, learned=False), established=established)
