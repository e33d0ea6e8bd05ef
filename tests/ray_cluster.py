"""A real Ray cluster on loopback: a head with no CPU, and two worker nodes with one each.

The cluster and its drivers are processes that run this file, so the caller never imports Ray.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path


class Cluster:
    def __init__(self, process, variables):
        self._process = process
        self._variables = variables
        self.address = self._answer()

    def _answer(self):
        for line in self._process.stdout:
            if line.startswith("ready "):
                return line.split()[1]
        raise RuntimeError("the Ray cluster has ended")

    def _ask(self, order):
        print(order, file=self._process.stdin, flush=True)
        self._answer()

    def kill_node(self):
        self._ask("kill")

    def add_node(self):
        self._ask("add")

    def driver(self, pipeline="p", **options):
        """The command that calls `skippr.ray.sync` in a project's folder, and prints its counts."""
        settings = [f"{name}={value}" for name, value in self._variables.items()]
        return [
            "env",
            *settings,
            sys.executable,
            __file__,
            self.address,
            pipeline,
            json.dumps(options),
        ]


@contextmanager
def run_ray(**worker_variables):
    """Yields a Cluster that reaches nothing beyond loopback."""
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as home, socket.socket() as closed:
        # Without this file Ray asks the clouds' metadata addresses where it is, even with its
        # usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        variables = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "disabled",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every address is then 127.0.0.1.
            "http_proxy": nowhere,
            "https_proxy": nowhere,
            "no_proxy": "127.0.0.1,localhost",
        }
        with subprocess.Popen(
            [sys.executable, __file__],
            env={**os.environ, **variables, **worker_variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            yield Cluster(process, variables)


def _serve():
    """Follows the orders on standard input, and ends the cluster when that ends."""
    import ray.cluster_utils

    cluster = ray.cluster_utils.Cluster(enable_token_auth=False)
    local = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
    try:
        cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True, **local)
        nodes = [cluster.add_node(**local) for _ in range(2)]
        print("ready", cluster.address, flush=True)
        for order in sys.stdin:
            if order.strip() == "kill":
                cluster.remove_node(nodes.pop(0), allow_graceful=False)
            else:
                nodes.append(cluster.add_node(**local))
            print("ready", cluster.address, flush=True)
    finally:
        cluster.shutdown()


def _drive(address, pipeline, options):
    import ray

    import skippr

    ray.init(address=address, log_to_driver=False)
    session = skippr.Session(skippr.Config.load("skippr.yml").get_pipeline(pipeline))
    print(json.dumps(skippr.ray.sync(session, **json.loads(options))))


if __name__ == "__main__":
    _drive(*sys.argv[1:]) if sys.argv[1:] else _serve()
