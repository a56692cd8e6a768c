"""Starting a Ray that stays on this machine, or joining the user's."""

import logging
import os
import secrets
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from watchgraph.core.errors import UsageError
from watchgraph.core.places import scratch_folder
from watchgraph.core.startup import importing

_ALL_INTERFACES = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # it counts on Linux too


@contextmanager
def private_settings() -> Iterator[None]:
    """While this lasts, a Ray that starts binds loopback, wants a token, and asks nothing of the outside.

    By default it listens on every interface, probes a route to a public address, and asks the cloud
    metadata addresses even with the dashboard and the usage statistics off.
    """
    environment = {
        _ALL_INTERFACES: "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with ExitStack() as stack:
        stack.callback(_reread_environment)
        stack.enter_context(patch.dict(os.environ, environment))
        for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
            os.environ.pop(name, None)
        _reread_environment()
        # This server is what asks for cloud metadata, and no setting turns it off.
        stack.enter_context(patch("ray._private.node.Node.start_api_server", _nothing))
        yield


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _reread_environment() -> None:
    """Ray reads its settings on import, and the user's program may import it before us or use it after."""
    with importing(), uninterrupted():
        from ray._private import ray_constants
        from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    flag = ray_constants.env_bool
    ray_constants.ENABLE_RAY_CLUSTER = flag(_ALL_INTERFACES, not ray_constants.IS_WINDOWS_OR_OSX)
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = flag("RAY_ENABLE_UV_RUN_RUNTIME_ENV", True)
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def private_ray(workers: int) -> Iterator[None]:
    # Ray keeps sockets in its folder, and their paths must stay short.
    short = "/tmp" if os.path.isdir("/tmp") else None
    with (
        private_settings(),
        scratch_folder(short) as folder,
        _connected(
            "cannot start Ray, which --workers 1 does without",
            address="local",
            include_dashboard=False,
            num_cpus=workers,
            resources={"TPU": 0},  # looking for TPUs asks the cloud metadata too
            object_store_memory=100 << 20,
            _temp_dir=str(folder),
        ),
    ):
        yield


def gpus_here() -> int:
    with private_settings():
        from ray._private.accelerators import get_accelerator_manager_for_resource

        manager = get_accelerator_manager_for_resource("GPU")
        return manager.get_current_node_num_accelerators() if manager else 0


def has_ray() -> bool:
    """It has no wheel for some systems, where watchgraph installs without it."""
    return find_spec("ray") is not None


def is_job_server(address: str) -> bool:
    return address.strip().lower().startswith(("http://", "https://"))


def beside_driver(actor: type) -> Any:
    """Start an actor that takes no core, on a machine that lasts as long as the run."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    with uninterrupted():
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        lasting: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(actor)
        return lasting.options(scheduling_strategy=here).remote()


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    if not has_ray():
        raise UsageError("joining a cluster needs Ray, which is not installed on this system.")
    import ray

    if ray.is_initialized():
        yield
        return
    if address.strip().lower() == "local":
        raise UsageError("--address names a running cluster. For a Ray on this machine, give --workers.")
    if is_job_server(address):
        raise UsageError(
            f"{address} takes jobs: give it to `ray job submit --address`. To join the cluster from one of"
            " its machines, give --address auto."
        )
    # Under `uv run`, Ray would upload the current folder, with any footage in it, to the cluster.
    # With `auto`, it would take a job server in RAY_ADDRESS for the cluster.
    hidden = {"RAY_ADDRESS": ""} if is_job_server(os.environ.get("RAY_ADDRESS", "")) else {}
    with (
        patch.dict(os.environ, hidden),
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        _connected(f"cannot join the Ray cluster at {address}", address=address),
    ):
        yield


@contextmanager
def _connected(complaint: str, **settings: Any) -> Iterator[None]:
    import ray

    try:
        try:
            with uninterrupted():
                ray.init(logging_level=logging.ERROR, log_to_driver=False, **settings)
        except Exception as error:
            raise UsageError(f"{complaint}: {' '.join(str(error).split())[:300]}") from error
        yield
    finally:
        with uninterrupted():
            ray.shutdown()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold the first Ctrl-C or SIGTERM back until Ray's code has returned.

    Raised inside it, an interrupt may leave a start half done, or be dropped by a finalizer. This also undoes
    the handler that `ray.init` sets, which would exit without keeping what was finished.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    arrived: list[int] = []

    def hold(number: int, _frame: object) -> None:
        if arrived:
            raise KeyboardInterrupt
        arrived.append(number)

    for number in (number for number, handler in handlers.items() if callable(handler)):
        signal.signal(number, hold)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if handler is not None:
                signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])
