"""Starting vLLM with the flags that Tutorium needs, and making sure that it stops."""

import json
import os
import re
import shutil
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
from tutorium.files import StrPath, read_text
from tutorium.models.folder import ModelSource, default_models, find_model
from tutorium.models.server.address import HOST, PORT, is_loopback
from tutorium.progress import note

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # those that vLLM can be started for
GRACE = 20  # seconds that vLLM has to stop before it is killed
LOG_TAIL = 25  # lines

# Waits for its input to close, as it does even when this process is killed, and then ends vLLM's group.
WATCHDOG = f'read _; kill -s TERM -- "-$0" && sleep {GRACE} && kill -s KILL -- "-$0"'


def serve(
    models: Sequence[StrPath] | StrPath = (),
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
    with _running(command, _environment(command[0]), sys.__stderr__) as process:
        if status := process.wait():
            raise TutoriumError(f"vLLM stopped with status {status}. Its log above gives the cause.")


@contextmanager
def serving(
    models: Sequence[StrPath] | StrPath = (),
    flags: Sequence[str] = (),
    gpus: Sequence[int] | None = None,
    *,
    vllm: StrPath | None = None,
    log: StrPath | None = None,
    timeout: float = 3600,
) -> Iterator[str]:
    """The URL of a vLLM of the block's own, on loopback. `timeout` is for its start, downloads included."""
    port = _claim(HOST, 0)
    command = vllm_command(models, _spread(flags, gpus or ()), HOST, port, vllm)
    environment = _environment(command[0])
    environment.pop("VLLM_API_KEY", None)  # that key was set for another server
    if gpus:
        environment["CUDA_VISIBLE_DEVICES"] = _devices(gpus)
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


def vllm_command(
    models: Sequence[StrPath] | StrPath, flags: Sequence[str], host: str, port: int, vllm: StrPath | None
) -> list[str]:
    if any(re.match("--api[-_]k", flag) for flag in flags):
        raise TutoriumError("Other users can read a command line. Set VLLM_API_KEY instead of --api-key.")
    names = [models] if isinstance(models, str | os.PathLike) else models
    sources = [find_model(str(name)) for name in names or default_models().values()]
    bases = list(dict.fromkeys(_absolute(source.base) for source in sources))
    if len(bases) > 1:
        raise TutoriumError(
            f"One vLLM holds one base, not {' and '.join(bases)}. Serve each on its own --port."
        )
    command = [_executable(vllm), "serve", bases[0], "--served-model-name", sources[0].base]
    command += _lora_flags(sources)
    command += ["--enable-prefix-caching", "--enable-prompt-tokens-details", "--generation-config", "vllm"]
    if not _has_gpu():
        # Only whole blocks are cached, and a CPU's hold 128 tokens by default where a GPU's hold 16.
        command += ["--block-size", "32", "--enforce-eager"]
    # The last of a repeated flag wins: the user's over ours, but never over the address that was checked.
    return [*command, *flags, "--host", host, "--port", str(port)]


def _lora_flags(sources: list[ModelSource]) -> list[str]:
    adapters = {source.served_name: source.adapter.resolve() for source in sources if source.adapter}
    if not adapters:
        return []
    configs = [json.loads(read_text(folder / "adapter_config.json")) for folder in adapters.values()]
    rank = max(
        rank for config in configs for rank in (config["r"], *(config.get("rank_pattern") or {}).values())
    )
    if rank > LORA_RANKS[-1]:
        raise TutoriumError(
            f"vLLM takes adapters up to rank {LORA_RANKS[-1]}, not {rank}. Serve merged weights."
        )
    return [
        "--enable-lora",
        *("--max-lora-rank", str(min(step for step in LORA_RANKS if step >= rank))),
        *("--max-loras", str(len(adapters))),
        "--lora-modules",
        *(json.dumps({"name": name, "path": str(folder)}) for name, folder in adapters.items()),
    ]


def _spread(flags: Sequence[str], gpus: Sequence[int]) -> Sequence[str]:
    """Use all the GPUs that were given, unless the flags say how."""
    told = any(re.match(r"--.*parallel.size|-[tpd]p\b", flag) for flag in flags)
    return flags if told or len(gpus) < 2 else ["--tensor-parallel-size", str(len(gpus)), *flags]


def _devices(gpus: Sequence[int]) -> str:
    """GPUs are numbered among those that this process may use, as a scheduler may have set them."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return ",".join(map(str, gpus))
    devices = [device for device in visible.split(",") if device]
    if not all(0 <= gpu < len(devices) for gpu in gpus):
        raise TutoriumError(
            f"CUDA_VISIBLE_DEVICES holds {len(devices)} GPUs. Number them from 0, not {gpus}."
        )
    return ",".join(devices[gpu] for gpu in gpus)


def _absolute(name: str) -> str:
    return str(Path(name).resolve()) if Path(name).is_dir() else name


def _has_gpu() -> bool:
    return any(map(shutil.which, ("nvidia-smi", "rocm-smi", "amd-smi")))


def _executable(given: StrPath | None) -> str:
    name = str(given or os.environ.get("VLLM") or "vllm")
    search = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    if found := shutil.which(name, path=search):
        return str(Path(found).absolute())
    raise TutoriumError(
        f"Can't find the program '{name}'. vLLM pins its own torch, so install it apart: `python -m venv "
        "vllm-env && vllm-env/bin/pip install vllm`, then pass --vllm vllm-env/bin/vllm or set VLLM to that."
    )


def _environment(executable: str) -> dict[str, str]:
    defaults = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": HOST}  # the address of its internal ports
    if not _has_gpu():
        defaults["VLLM_CPU_KVCACHE_SPACE"] = "4"  # GiB; it would otherwise claim nearly all memory
    # vLLM runs build tools from its own environment, which need not be the active one.
    path = os.pathsep.join([str(Path(executable).parent), *os.get_exec_path()])
    return defaults | dict(os.environ) | {"PATH": path}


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
