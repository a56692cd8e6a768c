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
        check_rules(self._site, cameras)
        if self._site.rules and not self._takes_rules:
            return ["The site's rules were not applied: this graph has no param `rules`."]
        return []

    @cached_property
    def _takes_rules(self) -> bool:
        graph = self._graph
        if isinstance(graph, Graph):
            return False
        if isinstance(graph, Mapping):
            return "rules" in Document.of(Given(graph, "the graph")).params
        return "rules" in Document.read(find_graph(graph)).params

    def of(self, camera: str) -> Plan:
        graph, site = self._graph, self._site
        if isinstance(graph, Graph) and (site.set or site.camera(camera).set or site.rules):
            raise UsageError("the site has settings or rules, so give the graph's name: this one is built")
        overrides = {} if isinstance(graph, Graph) else overrides_for(site, camera, graph, self._typed)
        try:
            rules = rules_for(site, camera)
        except UsageError:
            check_rules(site, [camera])  # It says where the rule stands.
            raise
        if rules and self._takes_rules:
            overrides.setdefault("rules", Given(rules, site.where("rules")))
        key = repr([(name, getattr(given, "value", given)) for name, given in overrides.items()])
        if key not in self._made:
            self._made[key] = make_plan(
                graph if isinstance(graph, Graph) else load_graph(graph, overrides, self._save)
            )
        return self._made[key]


def override_words(overrides: Mapping[str, Any]) -> list[str]:
    """As they would be typed on the command line."""
    words = []
    for key, value in overrides.items():
        plain = isinstance(value, str | Path)
        words += ["--set", f"{key}={value if plain else json.dumps(value, default=str)}"]
    return words
