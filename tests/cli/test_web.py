import json
import re
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener


def test_view_serves_until_interrupted(tmp_path):
    command = [sys.executable, "-m", "tutorium", "view", "starter:test", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", viewer.stderr.readline())[0]
            with build_opener(ProxyHandler({})).open(url + "api/rooms") as response:
                assert json.load(response)["rows"][0]["key"] == "w400"
            viewer.send_signal(signal.SIGINT)
            assert (viewer.wait(60), viewer.stderr.read()) == (0, "")
        finally:
            viewer.kill()
    assert not list(tmp_path.iterdir())
