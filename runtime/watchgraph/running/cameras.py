"""The graph of each camera, from the site file and what the user typed."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from watchgraph.catalog.site_file import overrides_for
from watchgraph.core.errors import UsageError
from watchgraph.core.filters import check_rules, rules_for
from watchgraph.core.site import Site
from watchgraph.graph.build import GraphLike, load_graph
from watchgraph.graph.document import Document, Given, find_graph
from watchgraph.graph.model import Graph
from watchgraph.plan.stages import Plan, make_plan


class CameraPlans:
    """Cameras with the same settings share a plan. Those of the site are checked at once."""

    def __init__(
        self, graph: GraphLike | Graph, site: Site, typed: Mapping[str, Any], save: Sequence[str] = ()
    ) -> None:
        self._graph, self._site, self._typed, self._save = graph, site, typed, save
        self._made: dict[str, Plan] = {}
        for camera in site.cameras or [""]:
            self.of(camera)

    def check(self, cameras: Collection[str]) -> list[str]:
        """Refuse a rule that none of `cameras` can raise. Returns lines for the summary."""
        notes = list(check_rules(self._site, cameras))
        if self._site.rules and "rules" not in self._params:
            notes.append("The site's rules were not applied: this graph has no param `rules`.")
        unaided = [camera for camera in sorted(cameras) if self._lacks_a_detector(camera)]
        if unaided:
            where = f" on {', '.join(unaided)}" if len(unaided) < len(cameras) else ""
            notes.append(
                f"Objects were not recognised{where}. Add --set detector=MODEL to tell what they are."
            )
        return notes

    def of(self, camera: str) -> Plan:
        graph, overrides = self._graph, self._overrides(camera)
        key = repr([(name, _plain(given)) for name, given in overrides.items()])
        if key not in self._made:
            built = graph if isinstance(graph, Graph) else load_graph(graph, overrides, self._save)
            self._made[key] = make_plan(built)
        return self._made[key]

    @cached_property
    def _params(self) -> dict[str, Given]:
        if isinstance(self._graph, Graph):
            return {}
        if isinstance(self._graph, Mapping):
            return Document.of(Given(self._graph, "the graph")).params
        return Document.read(find_graph(self._graph)).params

    def _overrides(self, camera: str) -> dict[str, Any]:
        site, own = self._site, self._site.camera(camera)
        if isinstance(self._graph, Graph):
            if site.set or own.set or site.rules:
                raise UsageError(
                    "the site has settings or rules, so give the graph's name: this one is built"
                )
            return {}
        try:
            offered = {"rules": rules_for(site, camera), "shapes": {**own.zones, **own.lines}}
        except UsageError:
            check_rules(site, [camera])  # It says where the rule stands.
            raise
        taken = {name: value for name, value in offered.items() if value and name in self._params}
        places = {"rules": site.where("rules"), "shapes": site.where("cameras", camera)}
        given = {name: Given(value, places[name]) for name, value in taken.items()}
        return given | overrides_for(site, camera, self._graph, self._typed)

    def _lacks_a_detector(self, camera: str) -> bool:
        params = self._params | {name.lower(): given for name, given in self._overrides(camera).items()}
        return "detector" in self._params and not any(
            _plain(params.get(name)) for name in ("detector", "detections")
        )


def _plain(given: Any) -> Any:
    return given.value if isinstance(given, Given) else given


def override_words(overrides: Mapping[str, Any]) -> list[str]:
    """As they would be typed on the command line."""
    words = []
    for key, value in overrides.items():
        plain = isinstance(value, str | Path)
        words += ["--set", f"{key}={value if plain else json.dumps(value, default=str)}"]
    return words
