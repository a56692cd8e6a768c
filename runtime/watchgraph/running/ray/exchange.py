"""Passing fetched blocks of footage between the machines of a cluster, through Ray's object store.

A file is read through once for its packets, and then in segments, which may run anywhere.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError

from watchgraph.media.blocks import BLOCKS_A_MACHINE
from watchgraph.running.ray.start import beside_driver

_PATIENCE_SECONDS = 20


class _Directory:
    """An actor that holds references to the newest blocks. In a list, a reference is not resolved."""

    def __init__(self) -> None:
        self._blocks: dict[str, asyncio.Future[list[Any]]] = {}
        self._room = 0

    async def claim(self, key: str) -> list[Any]:
        """The block, once its fetcher has it. Whoever gets none fetches it."""
        if key in self._blocks:
            with suppress(TimeoutError):
                return await asyncio.wait_for(asyncio.shield(self._blocks[key]), _PATIENCE_SECONDS)
        if len(self._blocks) >= self._room:
            self._room = BLOCKS_A_MACHINE * sum(node["Alive"] for node in ray.nodes())
            for old in list(self._blocks)[: -self._room * 7 // 8]:
                del self._blocks[old]
        self._blocks[key] = asyncio.Future()
        return []

    async def offer(self, key: str, block: list[Any]) -> None:
        awaited = self._blocks.pop(key, None)
        if awaited and not awaited.done():
            awaited.set_result(block)
        if block:
            self._blocks[key] = asyncio.Future()
            self._blocks[key].set_result(block)


class InCluster:
    def __init__(self) -> None:
        self._directory = beside_driver(_Directory)

    def __call__(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        # A block is lost with the worker that fetched it, which only costs another fetch.
        with suppress(RayError):
            for block in ray.get(self._directory.claim.remote(key)):
                return ray.get(block, timeout=_PATIENCE_SECONDS)
        offered = []
        try:
            content = fetch()
            with suppress(RayError):
                offered.append(ray.put(content))
            return content
        finally:
            self._directory.offer.remote(key, offered)

    def close(self) -> None:
        ray.kill(self._directory)
