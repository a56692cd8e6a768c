"""Checking one node's settings."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from watchgraph.core.errors import WatchgraphError, describe, suggest
from watchgraph.core.fingerprint import content_digest, digest
from watchgraph.core.node import settings_model
from watchgraph.core.places import listing_of, url_of
from watchgraph.graph.expand import Draft
from watchgraph.graph.model import Link, Step, fetched, map_paths
from watchgraph.graph.registry import NodeType


def make_step(name: str, draft: Draft, kind: NodeType, inputs: dict[str, dict[str, Link]]) -> Step:
    model = settings_model(kind.load())
    title = f"'{name}' ({kind})"
    known = {field.lower(): field for field in model.model_fields}
    given = {}
    for key, setting in draft.settings.items():
        if key in known:
            given[known[key]] = setting
        elif key not in draft.droppable or setting.overrides:
            remedy = suggest(key, known.values(), "settings")
            if setting.value is None:
                remedy = "Inside {...} write `name: value`, and quote a value that holds commas."
            raise setting.name_error(f"{title} has no setting '{key}'. {remedy}")
    settings = {key: setting.value for key, setting in given.items()}
    files: list[Path] = []
    try:
        for key, value in model(**settings):
            before = len(files)
            anchored = _anchor(value, given[key].base if key in given else Path(), files)
            if missing := [path for path in files[before:] if not (url_of(path) or path.exists())]:
                raise given.get(key, draft.place).error(f"'{key}' of {title}: there is no file {missing[0]}")
            if len(files) > before:
                settings[key] = anchored
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if key not in given:
            raise draft.place.error(f"{title} needs the setting '{key}'. Add it, or --set it.") from None
        cause = problem["msg"].removeprefix("Value error, ")
        raise given[key].error(f"'{key}' of {title} cannot be {given[key].value!r:.80}: {cause}") from None
    try:
        listings = {file: listing_of(url_of(file)) for file in files if url_of(file)}
        node = kind.load()(**fetched(settings, listings))
        content = digest([content_digest(file) for file in fetched(files, listings)])
    except OSError as error:
        raise draft.place.error(f"{title}: cannot read {error.filename}: {error.strerror}") from error
    except Exception as error:
        cause = str(error) if isinstance(error, ValueError | WatchgraphError) else describe(error)
        raise draft.place.error(f"{title}: {cause}") from error
    tuned = any(setting.from_param for setting in given.values())
    resolved = model(**settings).model_dump(mode="json", fallback=repr)
    return Step(
        name,
        draft.place.where,
        kind,
        settings,
        resolved,
        tuple(files),
        content,
        node.remembers(),
        tuned,
        inputs,
        listings,
    )


def _anchor(value: Any, base: Path, files: list[Path]) -> Any:
    """`value` with each path in it made absolute and added to `files`."""

    def anchored(path: Path) -> Path:
        files.append(path if url_of(path) else (base / path.expanduser()).resolve())
        return files[-1]

    return map_paths(value, anchored)
