"""How soon `tutorium view` shows a 10,000-room file, and what `report` takes on it. Needs chromium."""

import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import tutorium

ROOMS = 10_000
TUTORIUM = [sys.executable, "-m", "tutorium"]


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def view_until(page: Page, path: Path, selector: str) -> str:
    """The time from starting the command until the page shows something."""
    cpu, started = cpu_of_children(), time.monotonic()
    command = [*TUTORIUM, "view", str(path), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            page.goto(re.findall(r"http://\S+", viewer.stderr.readline())[0])
            page.locator(selector).first.wait_for(timeout=120_000)
            wall = time.monotonic() - started
        finally:
            viewer.kill()
    page.goto("about:blank")
    return f"{wall:.1f} s, server CPU {cpu_of_children() - cpu:.1f} s"


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    path = Path(folder, "rooms.jsonl")
    numbered = zip(range(ROOMS), cycle(tutorium.read_rooms("starter:train")))
    tutorium.write_rooms((room.model_copy(update={"id": str(number)}) for number, room in numbered), path)
    print(f"{ROOMS:,} rooms, {path.stat().st_size / 1e6:.0f} MB")
    flags = ["--disable-background-networking"]
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
    print("first page:", view_until(page, path, ".rooms a"))
    print("all searchable:", view_until(page, path, f".status:has-text('{ROOMS:,} rooms')"))
    print(f"server memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")
    before = cpu_of_children()
    subprocess.run([*TUTORIUM, "report", path, "--out", Path(folder, "report.html")], check=True)
    print(f"report: CPU {cpu_of_children() - before:.1f} s")
