"""Whole processes, killed and starved, against a server on loopback."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from random import Random

import pytest

import tutorium
from tests.fake_server import fake_server  # noqa: F401

# Each process is forked from one that has done the imports, so that a kill lands in the work.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["tutorium.simulation.simulate", "tutorium.models.server.connection"])


def lines(path):
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def kill_repeatedly(kills, out, function, *args, **options):
    """Kill it at random moments, then let it finish. Every room that was ever written must stay as it was."""
    random, written = Random(0), set()
    for _ in range(kills):
        process = PROCESSES.Process(target=function, args=args, kwargs=options)
        process.start()
        if random.random() < 0.7:
            wait_until(lambda: len(lines(out)) > len(written) or not process.is_alive())  # noqa: B023
        time.sleep(random.random() * 0.03)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert written <= set(lines(out))
        written = set(lines(out))
    function(*args, **options)
    assert set() < written < set(lines(out))
    return [room.id for room in tutorium.read_rooms(out)]


def test_fifty_kills_of_simulate_leave_every_room_once(fake_server, tmp_path):  # noqa: F811
    out, options = tmp_path / "rooms.jsonl", {"rooms": 250, "turns": 2, "concurrency": 2}
    found = kill_repeatedly(
        50, out, tutorium.simulate, out, server=fake_server("chat", delay=0.002).url, **options
    )
    assert found == [f"s0-{number}" for number in range(1, 251)]


def test_kills_of_annotate_leave_every_room_once(fake_server, tmp_path):  # noqa: F811
    out, options = tmp_path / "rooms.jsonl", {"labels_only": True, "concurrency": 1}
    found = kill_repeatedly(
        5, out, tutorium.annotate, "starter:test", out, server=fake_server("chat").url, **options
    )
    assert found == [room.id for room in tutorium.read_rooms("starter:test")]


def test_kills_of_a_recipe_leave_every_room_once(fake_server, tmp_path):  # noqa: F811
    (recipe := tmp_path / "r.toml").write_text(
        f"[steps.simulate]\nrooms = 40\nturns = 2\nconcurrency = 1\nserver = '{fake_server('chat', delay=0.002).url}'\n"
        "[steps.split]\nfrom = '@simulate'\n"
    )
    found = kill_repeatedly(5, tmp_path / "run/simulate.jsonl", tutorium.run, recipe, tmp_path / "run")
    assert sorted(found) == sorted(
        room.id for room in tutorium.read_rooms((tmp_path / "run/split").iterdir())
    )


def test_ctrl_c_ends_the_run_quietly_and_keeps_what_is_finished(fake_server, tmp_path):  # noqa: F811
    out, url = tmp_path / "rooms.jsonl", fake_server("chat").url
    command = [sys.executable, "-m", "tutorium", "simulate", "--server", url, "--out", out]
    process = subprocess.Popen(
        [*command, "--rooms=5000", "--turns=2", "--concurrency=4"], stderr=subprocess.PIPE
    )
    wait_until(lambda: lines(out))
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert len(list(tutorium.read_rooms(out))) > 0


def test_a_thousand_rooms_finish_though_a_fifth_of_requests_fail(fake_server, tmp_path):  # noqa: F811
    server = fake_server("vllm", fail=0.2)
    summary = tutorium.simulate(tmp_path / "rooms.jsonl", server=server.url, rooms=1000, turns=1, timeout=4)
    assert (summary.rooms, summary.failed, summary.unjudged) == (1000, {}, {})


@pytest.fixture
def cluster(monkeypatch):
    """The address of two Ray nodes on this machine."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
    import ray
    from ray.cluster_utils import Cluster

    # The dashboard's process holds the usage reporter, which looks for a cloud's metadata service.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    nodes = Cluster()
    for _ in range(2):
        nodes.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
    ray.init(nodes.address, _node_ip_address="127.0.0.1", logging_level="error")
    yield nodes.address
    ray.shutdown()
    nodes.shutdown()


def test_ray_makes_every_room_once_though_a_worker_is_killed(cluster, fake_server, tmp_path):  # noqa: F811
    from concurrent.futures import ThreadPoolExecutor

    import ray

    out, options = tmp_path / "rooms.jsonl", {"server": fake_server("chat", delay=0.01).url, "ray": cluster}
    with ThreadPoolExecutor() as thread:
        running = thread.submit(tutorium.simulate, out, rooms=60, turns=3, concurrency=2, **options)
        wait_until(lambda: len(lines(out)) > 5 or running.done())
        workers = list(ray._private.state.actors().values())
        assert len({worker["Address"]["NodeID"] for worker in workers}) == 2
        os.kill(workers[0]["Pid"], signal.SIGKILL)
        assert len(lines(out)) < 50
        assert running.result().failed == {}
    assert [room.id for room in tutorium.read_rooms(out)] == [f"s0-{number}" for number in range(1, 61)]
    assert tutorium.annotate(out, tmp_path / "again.jsonl", labels_only=True, **options).turns == 180
