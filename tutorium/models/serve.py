"""Starting vLLM with the flags that Tutorium needs, and making sure that it stops."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO

from tutorium.errors import TutoriumError
from tutorium.files import Paths, StrPath
from tutorium.models.server.address import HOST, PORT, is_loopback
from tutorium.models.vllm_command import environment_for, spread_over, visible_devices, vllm_command
from tutorium.progress import note

GRACE = 20  # seconds that vLLM has to stop before it is killed
LOG_TAIL = 25  # lines

# Waits for its input to close, as it does even when this process is killed, and then ends vLLM's group.
WATCHDOG = f'read _; kill -s TERM -- "-$0" && sleep {GRACE} && kill -s KILL -- "-$0"'


def serve(
    models: Paths = (),
    flags: Sequence[str] = (),
    *,
    host: str = HOST,
    port: int = PORT,
    vllm: StrPath | None = None,
) -> None:
    """Serve a model, or trained folders on one base, until interrupted. `flags` go to vLLM."""
    if not is_loopback(host) and not os.environ.get("VLLM_API_KEY"):
        raise TutoriumError(f"Others could reach a server on {host}. Set VLLM_API_KEY to a secret first.")
    command = vllm_command(models, flags, host, port, vllm)
    _claim(host, port)
    note(
        f"Starting vLLM. Once it is ready, pass --server http://{f'[{host}]' if ':' in host else host}:{port}"
    )
    with _running(command, environment_for(command[0]), sys.__stderr__) as process:
        if status := process.wait():
            raise TutoriumError(f"vLLM stopped with status {status}. Its log above gives the cause.")


@contextmanager
def serving(
    models: Paths = (),
    flags: Sequence[str] = (),
    gpus: Sequence[int] | None = None,
    *,
    vllm: StrPath | None = None,
    log: StrPath | None = None,
    timeout: float = 3600,
) -> Iterator[str]:
    """The URL of a vLLM of the block's own, on loopback. `timeout` is for its start, downloads included."""
    port = _claim(HOST, 0)
    command = vllm_command(models, spread_over(flags, gpus or ()), HOST, port, vllm)
    environment = environment_for(command[0])
    environment.pop("VLLM_API_KEY", None)  # that key was set for another server
    if gpus:
        environment["CUDA_VISIBLE_DEVICES"] = visible_devices(gpus)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(log or Path(scratch, "vllm.log"))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as output, _running(command, environment, output) as process:
            note(f"Starting vLLM for {command[2]}")
            deadline = time.monotonic() + timeout
            while not _ready(port):
                if process.poll() is not None:
                    raise TutoriumError(f"vLLM stopped before it was ready. {_tail(path)}")
                if time.monotonic() > deadline:
                    raise TutoriumError(f"vLLM was not ready after {timeout:g} s. {_tail(path)}")
                time.sleep(0.1)
            try:
                yield f"http://{HOST}:{port}"
            except TutoriumError as error:
                if process.poll() is None:
                    raise
                raise TutoriumError(f"{error}\nvLLM stopped. {_tail(path)}") from None


def _claim(host: str, port: int) -> int:
    """The port if it is free, or any free one for 0. vLLM would share a port with another vLLM unasked."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise TutoriumError(
            f"Can't listen on {host}:{port} ({error}). Choose another --port or --host."
        ) from None


@contextmanager
def _running(command: list[str], environment: dict[str, str], log: IO | None) -> Iterator[subprocess.Popen]:
    """A process whose whole group ends with the block, since vLLM's workers hold the GPUs."""
    nothing = subprocess.DEVNULL
    process = subprocess.Popen(
        command, env=environment, stdin=nothing, stdout=log, stderr=log, start_new_session=True
    )
    watchdog = subprocess.Popen(
        ["sh", "-c", WATCHDOG, str(process.pid)],
        stdin=subprocess.PIPE,
        stdout=nothing,
        stderr=nothing,
        start_new_session=True,
    )
    with watchdog:
        try:
            yield process
        finally:
            for stop in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, stop)
                    process.wait(GRACE)
            watchdog.kill()


def _ready(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _tail(log: Path) -> str:
    lines = log.read_bytes()[-20_000:].decode(errors="replace").splitlines()
    return "\n".join(["Its log ends:", *lines[-LOG_TAIL:]])
