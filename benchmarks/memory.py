"""The memory of `simulate` as its rooms grow, against a server that answers at once: `python -m benchmarks.memory`."""

from tempfile import TemporaryDirectory

from benchmarks.timing import run_command
from tests.fake_server import FakeServer

with FakeServer("chat") as server, TemporaryDirectory() as scratch:
    for rooms in (1_000, 10_000):
        flags = f"--server {server.url} --rooms {rooms} --turns 2 --out {scratch}/{rooms}.jsonl"
        seconds, peak = run_command("simulate", *flags.split())
        print(f"{rooms:,} rooms: {seconds:.0f} s, {peak:.0f} MB at the peak")
