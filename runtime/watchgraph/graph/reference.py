"""The node reference and the JSON Schema, both made from the declarations."""

import inspect
import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from watchgraph.core.node import Node, settings_model
from watchgraph.core.ports import ports_of
from watchgraph.graph.document import GRAPH_FORMAT, shipped_graphs

_PARAM = {"type": "string", "pattern": r"\$\{\w+\}"}


def summary(kind: type[Node]) -> str:
    return " ".join(documentation(kind).partition("\n\n")[0].split())


def documentation(kind: type[Node]) -> str:
    return inspect.cleandoc(kind.__doc__ or "")


def facts(kind: type[Node]) -> list[tuple[str, str]]:
    ports = ports_of(kind)
    depends = kind.remembers is not Node.remembers
    return [
        ("Takes", "; ".join(map(str, ports.inputs.values())) or "nothing"),
        ("Gives", ("; ".join(map(str, ports.outputs.values())) or "nothing") + " (late)" * ports.late),
        ("Memory", "depends on the settings" if depends else str(kind.memory)),
        *([("Needs", json.dumps(dict(kind.resources)))] if kind.resources else []),
    ]


def setting_rows(kind: type[Node]) -> list[tuple[str, str, str]]:
    """Name, default and meaning."""
    model = settings_model(kind)
    described = model.model_json_schema()["properties"]
    rows = []
    for name, field in model.model_fields.items():
        default = to_jsonable_python(field.get_default(call_default_factory=True), fallback=lambda _: None)
        choices = described[name].get("enum")
        meaning = (field.description or "") + (f" One of: {', '.join(map(str, choices))}." if choices else "")
        rows.append((name, "required" if field.is_required() else json.dumps(default), meaning.strip()))
    return rows


def markdown(nodes: Mapping[str, type[Node]]) -> str:
    lines = [
        "# Node reference",
        "",
        "`watchgraph nodes --markdown` makes this page from the nodes' declarations.",
    ]
    for name, kind in nodes.items():
        lines += ["", f"## {name}", "", documentation(kind), ""]
        lines += [f"- {title}: {text if title == 'Memory' else f'`{text}`'}" for title, text in facts(kind)]
        if rows := setting_rows(kind):
            lines += ["", "| Setting | Default | Meaning |", "| --- | --- | --- |"]
            lines += [
                f"| `{setting}` | `{default}` | {text.replace('|', '&#124;')} |"
                for setting, default, text in rows
            ]
    return "\n".join(lines)


def graph_schema(nodes: Mapping[str, type[Node]]) -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    cases = []
    for name, kind in nodes.items():
        own = settings_model(kind).model_json_schema(ref_template=f"#/definitions/{name}.{{model}}")
        definitions |= {f"{name}.{title}": schema for title, schema in own.get("$defs", {}).items()}
        settings = {
            key: {"description": schema.get("description", ""), "anyOf": [schema, _PARAM]}
            for key, schema in own["properties"].items()
        }
        wiring = {"use": {}, "when": {}, "each": {}, "from": _sources(ports_of(kind).inputs)}
        then = {"properties": wiring | settings, "additionalProperties": False}
        cases.append({"if": {"properties": {"use": {"const": name}}, "required": ["use"]}, "then": then})
    types = [{"const": name, "description": summary(kind)} for name, kind in nodes.items()]
    files = {"type": "string", "pattern": r"\.py:\w+$|\.ya?ml$"}
    node = {
        "type": "object",
        "required": ["use"],
        "properties": {
            "use": {"anyOf": [*types, {"enum": list(shipped_graphs())}, files, _PARAM]},
            "from": {"description": "The node, list of nodes, or nodes by port that this one reads."},
            "when": {"description": "Leave the node out unless this holds."},
            "each": {"description": "Repeat the node for each ${item} of a list."},
        },
        "allOf": cases,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A watchgraph graph",
        "type": "object",
        "required": ["nodes"],
        "additionalProperties": False,
        "properties": {
            "format": {"const": GRAPH_FORMAT},
            "description": {"type": "string"},
            "params": {"type": ["object", "null"]},
            "inputs": {"type": ["array", "string"]},
            "output": {"type": "string"},
            "nodes": {"type": "object", "additionalProperties": node},
        },
        "definitions": definitions,
    }


def _sources(ports: Iterable[str]) -> dict[str, Any]:
    by_port = {"type": "object", "properties": {port: {} for port in ports}, "additionalProperties": False}
    return {"anyOf": [{"type": ["string", "array"]}, by_port]}
