"""`model.npz`: what is normal in each view, as plain arrays."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph import UsageError
from watchgraph_nodes.types.baseline import ViewSurvey
from watchgraph_nodes.types.routes.dictionary import RouteDictionary

FORMAT = 1
MOST_VIEWS = 128
MOST_BYTES = 256 * 2**20
"""Unpacked. The most views with the largest route dictionaries stay below it."""


@dataclass(eq=False)
class CameraModel:
    """One view. A camera that was moved, or that looks quite different at night, has several."""

    camera: str
    survey: ViewSurvey
    routes: RouteDictionary


def write_model(path: Path, models: Sequence[CameraModel]) -> None:
    arrays: dict[str, Any] = {
        "watchgraph_model": np.array(FORMAT),
        "cameras": np.array([model.camera for model in models], str),
    }
    for index, model in enumerate(models):
        parts = model.survey.arrays() | model.routes.arrays()
        arrays |= {f"{index}/{name}": array for name, array in parts.items()}
    np.savez_compressed(path, **arrays)


def read_model(path: Path) -> list[CameraModel]:
    """Raises `UsageError` for anything that `write_model` did not write."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise UsageError(f"{path} is no model: it unpacks to more than {MOST_BYTES >> 20} MB.")
        with np.load(path, allow_pickle=False) as arrays:
            version = int(arrays["watchgraph_model"])
            if version != FORMAT:
                raise UsageError(
                    f"{path} is a model of format {version}, and this watchgraph reads format {FORMAT}. "
                    "Make it again with 'watchgraph run learn FOOTAGE'."
                )
            cameras = arrays["cameras"]
            if cameras.dtype.kind != "U" or not 0 < len(cameras) <= MOST_VIEWS:
                raise ValueError("its list of cameras is wrong")
            return [_camera(str(name), arrays, index) for index, name in enumerate(cameras)]
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"Cannot read the model {path}: {error.strerror}. Name a model.npz file.") from error
    except _DAMAGE as error:
        raise UsageError(
            f"{path} is damaged or is no watchgraph model ({error}). "
            "Make one with 'watchgraph run learn FOOTAGE'."
        ) from error


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _camera(name: str, arrays: Any, index: int) -> CameraModel:
    def stored(like: dict[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
        return {part: np.asarray(arrays[f"{index}/{part}"], float) for part in like}

    empty = ViewSurvey().arrays()
    counts = stored(empty)
    for part, values in counts.items():
        if values.shape != empty[part].shape or not ((values >= 0) & (values < 1e15)).all():
            raise ValueError(f"its table '{part}' is wrong")
    return CameraModel(
        name, ViewSurvey(**counts), RouteDictionary.from_arrays(stored(RouteDictionary().arrays()))
    )
