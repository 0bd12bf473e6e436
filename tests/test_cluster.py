"""A sweep on a real two-node Ray cluster on loopback."""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from helpers import REPOSITORY, free_port, run, started, wait_until, write


@pytest.fixture
def cluster(tmp_path):
    """The cluster's address, its nodes' processes, and the environment that keeps all of it on loopback."""
    # Even with usage statistics off, a Ray head asks cloud metadata services where it runs, unless this file tells
    # it, and reports that statistics are off, unless it is given another address for that.
    write(tmp_path / "ray_bootstrap_config.yaml", "provider: {type: local}\n")
    loopback = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{free_port()}",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    script = """
import sys, time, pathlib
from ray.cluster_utils import Cluster
cluster = Cluster()
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 * 2**20}
cluster.add_node(include_dashboard=False, **node)
cluster.add_node(**node)
pathlib.Path(sys.argv[1]).write_text(cluster.address)
time.sleep(900)
"""
    address = tmp_path / "address"
    with started(sys.executable, "-c", script, address, **loopback) as process:
        wait_until(lambda: address.exists() and address.read_text(), process)
        yield address.read_text(), psutil.Process(process.pid), loopback
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def test_a_sweep_survives_a_killed_worker_and_gives_the_local_results(done, finished, cluster, tmp_path):
    for folder in ("build", ".cache", "reports/runs", ".dvc/cache"):
        shutil.rmtree(done / folder)
    address, nodes, loopback = cluster
    done.set({"compute.cluster": address})
    busy_nodes, deadline = set(), time.monotonic() + 600

    def training_workers():
        workers = []
        for child in nodes.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if "fit_seed" in " ".join(child.cmdline()):
                    busy_nodes.add(child.ppid())
                    workers.append(child)
        return workers

    with (
        (tmp_path / "log").open("w") as log,
        started("faceparity", "sweep", cwd=done.root, output=log, **loopback) as sweep,
    ):
        wait_until(lambda: any(done.root.glob(".cache/training/*/*/training.safetensors")), sweep)
        os.kill(training_workers()[0].pid, signal.SIGKILL)
        while sweep.poll() is None:
            training_workers()
            assert time.monotonic() < deadline
            time.sleep(0.2)
        assert sweep.returncode == 0, (tmp_path / "log").read_text()
    assert len(busy_nodes) == 2
    assert done.results() == finished.results()
    assert [run.info.status for run in done.runs()] == ["FINISHED"] * 2


def test_blocks_on_a_cluster_count_what_local_ones_do(cluster):
    script = """
import sys
from workloads import people_vectors
from faceparity.fairness.measures.verification import overall_rates
from faceparity.matching.blocks import Compute
from faceparity.matching.crossed import match_all
from faceparity.matching.vectors import Faces, Metric
from faceparity.study.cluster import spread

def counted(function, jobs):
    print(len(jobs), "jobs")
    return spread(function, jobs, sys.argv[1])

faces = Faces(*people_vectors(7000, numbers=32))
here, there = (match_all(faces, None, 1400, Metric(), 0.001, None, Compute(cluster=way)) for way in (None, counted))
assert (here.threshold, overall_rates(here)) == (there.threshold, overall_rates(there))
"""
    address, _, loopback = cluster
    assert "16 jobs" in run(sys.executable, "-c", script, address, cwd=REPOSITORY / "benchmarks", **loopback)
