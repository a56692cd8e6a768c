"""A Ray cluster on this machine, only ever started with the settings that keep it on loopback."""

import os
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

from watchgraph.running.ray.start import private_settings

NODE = {"num_cpus": 1, "object_store_memory": 80 << 20, "resources": {"TPU": 0}}


@contextmanager
def ray_cluster(head_cores):
    """Only its head, which this program has joined."""
    with (
        private_settings(),
        TemporaryDirectory(prefix="wg-", dir="/tmp", ignore_cleanup_errors=True) as folder,
    ):
        os.environ["RAY_TMPDIR"] = folder  # undone with the private settings
        import ray
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            nodes.add_node(**NODE | {"num_cpus": head_cores}, include_dashboard=False)
            ray.init(address=nodes.address, log_to_driver=False)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


def add_node_apart(nodes, hidden, **settings):
    """A node on which the folder `hidden` is an empty one of its own, which holds its temporary files too."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    from ray._private import services

    start, folder = services.start_ray_process, shlex.quote(str(hidden))
    script = f'mount -t tmpfs none {folder} && TMPDIR={folder} exec "$@"'

    def start_apart(command, *args, **options):
        return start(["unshare", "-rm", "sh", "-c", script, "sh", *command], *args, **options)

    with patch.object(services, "start_ray_process", start_apart):
        return nodes.add_node(**NODE | settings)
