"""The view's benchmark: the share of late cycles while Chromium shows the page, beside a run without it."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from assets.base.errors import InputError, RunError, check_range
from assets.base.extras import import_extra
from experiments.measuring import command_line, lateness, report, write_circles
from twin.shell.cli import command


@dataclass(frozen=True)
class Options:
    """Run both simulated arms in circles on the wall clock, without the view and then with its page open."""

    seconds: float = 120.0
    """The length of each run."""
    fifo: bool = False
    """Start the runs under `chrt -f 10`, which needs the right to a real-time priority."""


def _start(scenario: Path, fifo: bool, *arguments: str) -> subprocess.Popen[str]:
    run = command_line("twin.run", "--rig", "default", "--arm", "both", "--scenario", scenario, "--json", *arguments)
    return subprocess.Popen(
        [*["chrt", "-f", "10"] * fifo, *run],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def _on_time(label: str, run: subprocess.Popen[str]) -> bool:
    printed, messages = run.communicate()
    if run.returncode:
        raise RunError(f"the run failed: {messages}")
    summary = json.loads(printed)
    met, late = lateness(summary["late_cycles"], summary["cycles"])
    return report(met, f"{label}: {late}")


def benchmark(options: Options) -> int:
    check_range("--seconds", options.seconds, 20, 1800)
    if (chromium := shutil.which("chromium")) is None:
        raise InputError("chromium is not on PATH; install it (Debian: apt install chromium)")
    playwright = import_extra("playwright.sync_api", "dev")
    with tempfile.TemporaryDirectory() as folder:
        scenario = write_circles(Path(folder, "circles.yaml"), options.seconds)
        with _start(scenario, options.fifo, "--realtime") as run:
            _on_time("Without the view", run)
        with playwright.sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            with _start(scenario, options.fifo, "--view", "--view-port", "0") as run:
                assert run.stderr is not None
                first = run.stderr.readline()
                if not first.startswith("View: "):
                    raise RunError(f"the view did not start: {first}")
                page.goto(first.split()[-1])
                page.get_by_text("right active").wait_for()
                met = _on_time("With the page open, its loading included", run)
    return int(not met)


if __name__ == "__main__":
    sys.exit(command(Options, benchmark, "python -m experiments.bench_view"))
