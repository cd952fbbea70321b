import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.fake_server import FakeServer
from tests.models.server.asking import trained_folder
from tests.scripted import SMALL
from tutorium.errors import TutoriumError
from tutorium.models import serve as launcher
from tutorium.models.folder import find_model
from tutorium.models.serve import serving

# Notes how it was started. With --stay, it also starts a worker and answers /health.
STAND_IN = """
import http.server, json, os, pathlib, subprocess, sys
pids = [os.getpid(), subprocess.Popen(["sleep", "300"]).pid]
started = {"args": sys.argv[1:], "env": dict(os.environ), "pids": pids}
pathlib.Path(__file__).with_name("started.json").write_text(json.dumps(started))
if "--die" in sys.argv:
    sys.exit("CUDA out of memory")
class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503 if "--stall" in sys.argv else 200)
        self.end_headers()
if "--stay" in sys.argv:
    http.server.HTTPServer(("127.0.0.1", int(sys.argv[-1])), Health).serve_forever()
"""


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Puts a stand-in in vLLM's place, and gives a function that tells how that was started."""
    program = tmp_path / "vllm"
    program.write_text(f"#!{sys.executable}{STAND_IN}")
    program.chmod(0o755)
    monkeypatch.setenv("VLLM", str(program))
    monkeypatch.delenv("VLLM_API_KEY", raising=False)
    return lambda: json.loads((tmp_path / "started.json").read_text())


@pytest.fixture
def port():
    return launcher._claim("127.0.0.1", 0)


def after(args, flag, count=1):
    return args[args.index(flag) + 1 :][:count]


def assert_ended(pids):
    for _ in range(300):
        alive = [process for process in psutil.process_iter(["status"]) if process.pid in pids]
        alive = [process for process in alive if process.info["status"] != psutil.STATUS_ZOMBIE]
        if not alive:
            return
        psutil.wait_procs(alive, timeout=0.1)
    raise AssertionError(f"still running: {alive}")


def test_trained_folders_are_served_under_hashed_names_at_their_rank(cli, started, tmp_path, port):
    tutor = trained_folder(tmp_path / "a,b=c", b"one", r=24)
    student = trained_folder(tmp_path / "student", b"two", rank_pattern={"q_proj": 48})
    status, _, err = cli("serve", tutor, "--model", student, "-tp", 2, "--port", port, "--dtype=half")
    args = started()["args"]
    assert status == 0 and f"--server http://127.0.0.1:{port}" in err
    assert args[:2] == ["serve", SMALL] and after(args, "--generation-config") == ["vllm"]
    assert after(args, "--max-lora-rank") == ["64"] and after(args, "--max-loras") == ["2"]
    modules = [json.loads(module) for module in after(args, "--lora-modules", 2)]
    assert modules == [{"name": find_model(path).served_name, "path": path} for path in (tutor, student)]
    assert {"--enable-prefix-caching", "--enable-prompt-tokens-details"} < set(args)
    assert args[-7:] == ["-tp", "2", "--dtype=half", "--host", "127.0.0.1", "--port", str(port)]
    assert started()["env"]["VLLM_NO_USAGE_STATS"] == "1"


@pytest.mark.parametrize("gpu", [True, False])
def test_a_plain_model_needs_no_lora_and_a_cpu_gets_small_blocks(started, monkeypatch, gpu):
    monkeypatch.setattr("tutorium.models.vllm_command._has_gpu", lambda: gpu)
    command = launcher.vllm_command(SMALL, [], "127.0.0.1", 8000, None)
    assert "--enable-lora" not in command and ("--block-size" in command) != gpu


def test_mistakes_are_named_with_their_remedy(cli, started, tmp_path, port):
    with FakeServer() as other:
        for args, remedy in [
            (["--host", "0.0.0.0"], "VLLM_API_KEY"),
            (["--api-key", "s3cret"], "VLLM_API_KEY"),
            (["--vllm", tmp_path / "absent"], "pip install vllm"),
            ([SMALL, trained_folder(tmp_path / "tutor", base="other/base")], "its own --port"),
            (["--port", other.port], "another --port"),
            (["--port", port, "--die"], "status 1"),
        ]:
            status, _, err = cli("serve", *args)
            assert status == 1 and remedy in err and "s3cret" not in err


def test_a_key_reaches_vllm_by_the_environment(cli, started, monkeypatch, port):
    monkeypatch.setenv("VLLM_API_KEY", "s3cret")
    assert cli("serve", "--port", port)[0] == 0
    assert started()["env"]["VLLM_API_KEY"] == "s3cret" and "s3cret" not in str(started()["args"])


def test_serving_uses_its_gpus_and_frees_them_after_an_error(started, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    with pytest.raises(KeyError), serving(SMALL, ["--stay"], gpus=[2, 3]) as url:
        assert launcher._ready(int(url.rpartition(":")[2]))
        raise KeyError
    assert started()["env"]["CUDA_VISIBLE_DEVICES"] == "6,7"
    assert after(started()["args"], "--tensor-parallel-size") == ["2"]
    assert_ended(started()["pids"])


@pytest.mark.parametrize(
    ("flags", "timeout", "said"),
    [(["--die"], 60, "CUDA out of memory"), (["--stay", "--stall"], 0, "not ready")],
)
def test_serving_says_why_vllm_did_not_start(started, flags, timeout, said):
    with pytest.raises(TutoriumError, match=said), serving(SMALL, flags, timeout=timeout):
        pass


def test_vllm_does_not_outlive_a_killed_owner(started):
    code = "import tutorium, os\nwith tutorium.serving('m', ['--stay']): os.kill(os.getpid(), 9)"
    owner = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2])
    assert owner.returncode == -9
    assert_ended(started()["pids"])


def test_an_adapter_that_vllm_would_refuse_is_named_first(cli, started, tmp_path):
    assert (
        "no adapter with use_dora" in cli("serve", trained_folder(tmp_path / "a", b"one", use_dora=True))[2]
    )
