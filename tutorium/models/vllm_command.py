"""The command line and the environment that vLLM needs to serve our models."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tutorium.errors import TutoriumError
from tutorium.files import Paths, StrPath, listed, read_text
from tutorium.models.folder import ModelSource, default_models, find_model
from tutorium.models.server.address import HOST

LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # those that vLLM can be started for
UNSERVED = ("use_dora", "lora_bias", "modules_to_save", "layer_replication")  # fields of LoraConfig


def vllm_command(
    models: Paths, flags: Sequence[str], host: str, port: int, vllm: StrPath | None
) -> list[str]:
    if any(re.match("--api[-_]k", flag) for flag in flags):
        raise TutoriumError("Other users can read a command line. Set VLLM_API_KEY instead of --api-key.")
    sources = [find_model(str(name)) for name in listed(models) or default_models().values()]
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
    if unserved := [name for name in UNSERVED for config in configs if config.get(name)]:
        raise TutoriumError(f"vLLM takes no adapter with {unserved[0]}. Serve merged weights.")
    return [
        "--enable-lora",
        *("--max-lora-rank", str(min(step for step in LORA_RANKS if step >= rank))),
        *("--max-loras", str(len(adapters))),
        "--lora-modules",
        *(json.dumps({"name": name, "path": str(folder)}) for name, folder in adapters.items()),
    ]


def spread_over(flags: Sequence[str], gpus: Sequence[int]) -> Sequence[str]:
    """Use all the GPUs that were given, unless the flags say how."""
    told = any(re.match(r"--.*parallel.size|-[tpd]p\b", flag) for flag in flags)
    return flags if told or len(gpus) < 2 else ["--tensor-parallel-size", str(len(gpus)), *flags]


def visible_devices(gpus: Sequence[int]) -> str:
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


def environment_for(executable: str) -> dict[str, str]:
    defaults = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": HOST}  # the address of its internal ports
    if not _has_gpu():
        defaults["VLLM_CPU_KVCACHE_SPACE"] = "4"  # GiB; it would otherwise claim nearly all memory
    # vLLM runs build tools from its own environment, which need not be the active one.
    path = os.pathsep.join([str(Path(executable).parent), *os.get_exec_path()])
    return defaults | dict(os.environ) | {"PATH": path}
