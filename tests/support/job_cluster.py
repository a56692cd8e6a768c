"""Pass the arguments to `ray job submit`, on a Ray of this script's own. Needs `ray[default]`.

Jobs need the dashboard's server. Only the modules for jobs are loaded, since another asks for cloud metadata.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from watchgraph.running.ray.start import private_settings

with private_settings(), TemporaryDirectory(prefix="wg-", dir="/tmp", ignore_cleanup_errors=True) as folder:
    import ray
    from ray._private import services

    start_process = services.start_ray_process

    def start_with_jobs_only(command, *args, **kwargs):
        return start_process([*command, "--modules-to-load=JobHead,NodeHead"], *args, **kwargs)

    ray.init(
        address="local",
        include_dashboard=False,
        num_cpus=2,
        resources={"TPU": 0},
        object_store_memory=80 << 20,
        _temp_dir=folder,
    )
    try:
        node = ray._private.worker._global_node
        with patch.object(services, "start_ray_process", start_with_jobs_only):
            address, server = services.start_api_server(
                include_dashboard=True,
                raise_on_failure=True,
                host="127.0.0.1",
                gcs_address=node.gcs_address,
                cluster_id_hex=node.cluster_id.hex(),
                node_ip_address=node.node_ip_address,
                temp_dir=folder,
                logdir=node.get_logs_dir_path(),
                session_dir=node.get_session_dir_path(),
                fate_share=node.kernel_fate_share,
            )
        try:
            submit = [
                Path(sys.executable).with_name("ray"),
                "job",
                "submit",
                "--address",
                f"http://{address}",
            ]
            status = subprocess.run([*submit, *sys.argv[1:]]).returncode
        finally:
            server.process.terminate()
            server.process.wait()
    finally:
        ray.shutdown()
sys.exit(status)
