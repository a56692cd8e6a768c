"""Pickles that only the holder of a secret can have written, since loading one can run code."""

import hmac
import io
import pickle
from dataclasses import dataclass, field
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from watchgraph.core.errors import InputError, OutputError, describe
from watchgraph.core.events import Score

_SIGNATURE_BYTES = 32


class DamagedError(OutputError):
    """What was stored is gone, or is not what was written: a power cut can leave files full of zeros."""


@dataclass(frozen=True)
class Seal:
    secret: bytes = field(repr=False)
    place: tuple[object, ...] = ()

    def at(self, place: object) -> "Seal":
        """A seal that holds in one place only, so that nothing can be passed off as something else."""
        return Seal(self.secret, (*self.place, place))

    def close(self, data: bytes) -> bytes:
        return self._signature(data) + data

    def open(self, sealed: bytes) -> Any:
        signature, data = sealed[:_SIGNATURE_BYTES], sealed[_SIGNATURE_BYTES:]
        if not hmac.compare_digest(signature, self._signature(data)):
            raise DamagedError("stored work is damaged")
        return pickle.loads(data)

    def _signature(self, data: bytes) -> bytes:
        return hmac.digest(self.secret, f"{self.place!a}\n".encode() + data, "sha256")


def _reduce_array(array: NDArray[Any]) -> Any:
    """For small arrays this takes half the time of NumPy's own way, in both directions."""
    if array.dtype.kind in "biufU" and array.itemsize:
        return np.ndarray, (array.shape, array.dtype, bytearray(array.tobytes()))
    return array.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def _reduce_score(score: Score) -> Any:
    """There are several for each frame, and pickle's own way with slots is slow."""
    return Score, (score.value, score.box, score.tracks, score.kind, score.reason, score.terms)


class _Pickler(cloudpickle.Pickler):
    """A type that a script defines cannot be imported on a worker, so it goes along by value."""

    def __init__(self, file: io.BytesIO) -> None:
        # It is consulted for every object, and a dict answers much sooner than cloudpickle's ChainMap.
        self.dispatch_table = {
            **cloudpickle.Pickler.dispatch_table,
            np.ndarray: _reduce_array,
            Score: _reduce_score,
        }
        super().__init__(file, pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, value: Any) -> Any:
        return super().reducer_override(value) if callable(value) else NotImplemented


def pack(name: object, value: Any) -> bytes:
    packed = io.BytesIO()
    try:
        _Pickler(packed).dump(value)
    except Exception as error:
        raise InputError(
            f"the values of '{name}' must be stored, but cannot be pickled: {describe(error)}"
        ) from error
    return packed.getvalue()
