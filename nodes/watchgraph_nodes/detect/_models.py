"""Opening a detector of either kind."""

from functools import lru_cache
from pathlib import Path

from watchgraph_nodes.detect._network import Network


def is_onnx(model: Path | str) -> bool:
    return isinstance(model, Path) and not model.is_dir()


def open_network(model: Path | str, provider: str, side: int) -> Network:
    """Each model is loaded once in a process, and again if its file has changed."""
    return _open(model, provider, side, model.stat().st_mtime_ns if isinstance(model, Path) else 0)


@lru_cache(4)
def _open(model: Path | str, provider: str, side: int, _version: int) -> Network:
    if is_onnx(model):
        from watchgraph_nodes.detect._onnx import OnnxNetwork

        return OnnxNetwork(Path(model), provider, side)
    from watchgraph_nodes.detect._hub import HubNetwork

    return HubNetwork(model, provider, side)
