"""A real Ray cluster of two nodes. Ray probes the network, so `nox -s ray` runs this where there is only loopback."""

import json
import socket
import subprocess
from pathlib import Path

import pytest
import yaml
from ray.cluster_utils import Cluster

from experiments.measuring import command_line
from tests.hands import until
from tests.recording import SMALL
from tests.twin.batch.test_batches import WANDERER, contents


@pytest.fixture
def cluster(monkeypatch):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("run this in a network namespace that has nothing but loopback")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    node = {"num_cpus": 1, "object_store_memory": 100_000_000}
    nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    second = nodes.add_node(**node)
    Path("driver").mkdir()
    monkeypatch.chdir("driver")  # So that the nodes see none of the user's files.
    Path("rig.yaml").write_text(yaml.safe_dump(SMALL))
    yield nodes, second
    nodes.shutdown()


def test_two_nodes_give_the_episodes_of_one_process_also_when_one_is_killed(cluster, cli):
    nodes, second = cluster
    Path("wanderer.py").write_text(WANDERER)
    Path("mine.yaml").write_text("extends: cube\nvary: {light: 0.5, joints_deg: 3}")
    trying = ["--policy", "wanderer:infer", "--task", "mine.yaml", "--count", 4, "--duration", 1, "--record"]
    assert cli("twin.trials", *trying, "alone").returncode == 0
    done = cli("twin.trials", *trying, "spread", "--ray", nodes.address, timeout=300)
    assert done.returncode == 0, done.stderr
    assert contents("spread") == contents("alone")

    assert cli("twin.trials", "--task", "mine.yaml", "--count", 2, "--record", "takes").returncode == 0
    arguments = ["takes", "--count", 12, "--json", "--out"]
    assert cli("twin.multiply", *arguments, "one").returncode == 0
    line = command_line("twin.multiply", *arguments, "two", "--ray", nodes.address)
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        until(lambda: len(list(Path("two").glob("*.hdf5"))) >= 4, 300)
        nodes.remove_node(second, allow_graceful=False)
        assert process.poll() is None
        assert json.loads(process.communicate(timeout=600)[0])["episodes"] == 12
    assert contents("two") == contents("one")
    for video in Path("one").glob("*.mp4"):
        assert video.read_bytes() == Path("two", video.name).read_bytes()
