"""The memory of `simulate` as its rooms grow, against a server that answers at once: `python -m benchmarks.memory`."""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from tests.fake_server import FakeServer

with FakeServer("chat") as server, TemporaryDirectory() as scratch:
    for rooms in (1_000, 10_000):
        flags = f"--server {server.url} --rooms {rooms} --turns 2 --out {scratch}/{rooms}.jsonl"
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "tutorium", "simulate", *flags.split()])
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        print(f"{rooms:,} rooms: {time.perf_counter() - started:.0f} s, {peak:.0f} MB at the peak")
