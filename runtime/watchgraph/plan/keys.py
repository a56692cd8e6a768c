"""Keys that say what was computed: a node's code and settings, and the keys of its inputs."""

import hashlib
import re
import sys
import uuid
from collections.abc import Collection
from dataclasses import dataclass, replace

from watchgraph.core.fingerprint import digest, module_code, platform_digest
from watchgraph.core.node import STATELESS, Node
from watchgraph.graph.model import Link, Step
from watchgraph.graph.registry import NodeType
from watchgraph.plan.stages import Kind, Plan, Stage


@dataclass(frozen=True)
class Keys:
    recipes: dict[str, str]
    """Per node, a digest of its code and settings."""
    nodes: dict[str, str]
    """Per node, a digest of all that its results depend on but the footage."""

    @classmethod
    def of(cls, plan: Plan) -> "Keys":
        keys = cls({}, {})
        for stage in plan.stages:
            for step in (step for step in stage.steps if step.name not in stage.repeated):
                inputs = [
                    (port, step.ports.inputs[port].many and label, keys.link(link))
                    for port, links in sorted(step.inputs.items())
                    for label, link in links.items()
                ]
                # What a node with a memory answers depends on how early it was started.
                margin = step.memory != STATELESS and stage.margins[step.name]
                frames = step.name == plan.graph.source and (stage.margin, bool(plan.unsplit_by))
                keys.recipes[step.name] = _recipe(step)
                keys.nodes[step.name] = digest(keys.recipes[step.name], inputs, stage.kind, margin, frames)
        return keys

    def link(self, link: Link) -> str:
        return f"{self.nodes[link.node]}.{link.port}"

    def remainder(self, stage: Stage, made: Collection[str]) -> Stage | None:
        """The part of a stage that must run when the nodes and outputs with the keys in `made` are there."""
        exports = frozenset(link for link in stage.exports if self.link(link) not in made)
        names = {name for name in stage.names - stage.repeated if self.nodes[name] not in made}
        names |= {link.node for link in exports}
        for step in reversed(stage.steps):
            if step.name in names:
                # A piece's records hold no warm-up, and those of the pieces around it may not be there.
                is_alone = stage.kind is Kind.SEGMENTS and stage.margins[step.name] == STATELESS
                replays = is_alone or stage.kind is Kind.IN_ORDER
                names |= {link.node for link in step.links if not (replays and self.link(link) in made)}
        if stage.kind is Kind.SEGMENTS and any(not step.links for step in stage.steps if step.name in names):
            return stage
        steps = tuple(step for step in stage.steps if step.name in names)
        return replace(stage, steps=steps, exports=exports) if steps else None


def code_of(kind: NodeType) -> list[bytes]:
    """The sources of a node's class and its bases, or the user's file and its neighbours."""
    if kind.given:
        # Its module may have been reloaded, and what it closes over cannot be seen: never reuse its work.
        return [uuid.uuid4().bytes]
    known = {"watchgraph", *(kind.file.modules if kind.file else ())}
    bases = [base.__module__ for base in kind.load().__mro__ if issubclass(base, Node)]
    code = [text for name in bases if name.partition(".")[0] not in known for text in module_code(name)]
    return code + [text for _, text in (kind.file.sources if kind.file else ())]


def code_digest(kind: NodeType) -> str:
    place = "" if kind.file else kind.load().__module__
    return digest(place, kind.load().__qualname__, [hashlib.sha256(text).digest() for text in code_of(kind)])


def _reads_its_name(kind: NodeType) -> bool:
    """Whether its code uses `node_name`, as a sink may. Its module's other nodes do not count."""
    own = kind.load()
    classes = (item for item in vars(sys.modules[own.__module__]).values() if isinstance(item, type))
    others = tuple(
        f"class {c.__name__}(".encode() for c in classes if Node in c.__mro__ and c not in own.__mro__
    )
    sources = (text for text in code_of(kind) if b"node_name" in text)
    blocks = (block for text in sources for block in re.split(rb"\n(?=\S)", text))
    return any(b"node_name" in block and not block.startswith(others) for block in blocks)


def _recipe(step: Step) -> str:
    name = not step.type.given and _reads_its_name(step.type) and step.name
    return digest(platform_digest(), code_digest(step.type), step.resolved, step.files_digest, name)
