"""Where a live run keeps what, in its results folder."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CLOCK_NAME = "%Y-%m-%dT%H-%M-%S.%f%z"
"""Of a saved file, which has three digits for the fraction."""


@dataclass(frozen=True)
class CameraFolders:
    output: Path
    name: str
    """The camera's, made safe for a path."""

    @property
    def footage(self) -> Path:
        return self.output / "footage" / self.name

    @property
    def pictures(self) -> Path:
        return self.output / "alerts" / self.name

    @property
    def state(self) -> Path:
        return self.output / "live" / f"{self.name}.json"

    def read_state(self) -> dict[str, Any]:
        """Empty if there is none, or a power cut has damaged it."""
        try:
            return json.loads(self.state.read_bytes())
        except (OSError, ValueError):
            return {}

    @property
    def private(self) -> Path:
        return private_folder(self.output) / "cameras" / self.name

    @property
    def journals(self) -> Path:
        """One for each file of footage whose results are yet to be made."""
        return self.private / "journals"

    @property
    def entries(self) -> Path:
        """One for each file of footage in the present results: what the whole-run nodes take."""
        return self.private / "entries"

    @property
    def receipts(self) -> Path:
        """One for each file of footage that is done, for as long as that file is there."""
        return self.private / "receipts"

    @property
    def additions(self) -> Path:
        """Entries for the whole-run nodes that append, kept until those have taken them."""
        return self.private / "additions"


def folders_of(output: Path, camera: str) -> CameraFolders:
    name = re.sub(r"[^\w.-]+|^\.", "_", camera)[:80]
    if name != camera:
        name += "-" + hashlib.blake2b(camera.encode(errors="replace"), digest_size=3).hexdigest()
    return CameraFolders(output, name)


def all_cameras(output: Path) -> list[CameraFolders]:
    """Those of earlier runs too."""
    return [CameraFolders(output, name) for name in names_in(private_folder(output) / "cameras")]


def private_folder(output: Path) -> Path:
    return output / ".watchgraph" / "live"


def replace_file(path: Path, content: bytes, *, durable: bool = False) -> None:
    """Readers see the old content or the new. What is `durable` also outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    with draft.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)


def move_all(source: Path, target: Path) -> None:
    """Each file below `source` takes the place of its namesake, whole."""
    for top, _, names in os.walk(source):
        folder = target / Path(top).relative_to(source)
        for name in names:
            folder.mkdir(parents=True, exist_ok=True)
            Path(top, name).replace(folder / name)


def names_in(folder: Path) -> list[str]:
    """In order, without drafts."""
    return sorted(name for name in os.listdir(folder) if name[0] != ".") if folder.is_dir() else []
