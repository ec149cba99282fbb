"""The view's benchmark: the share of late cycles while Chromium shows the page, beside a run without it."""

import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assets.errors import InputError, RunError, import_extra
from twin.cli import command

MAX_LATE_SHARE = 0.001
TURN_S = 4.0


@dataclass(frozen=True)
class Options:
    """Run both simulated arms in circles on the wall clock, without the view and then with its page open."""

    seconds: float = 120.0
    """The length of each run."""
    fifo: bool = False
    """Start the runs under `chrt -f 10`, which needs the right to a real-time priority."""


def _start(scenario: Path, fifo: bool, *arguments: str) -> subprocess.Popen[str]:
    run = ["twin.run", "--rig", "default", "--arm", "both", "--scenario", str(scenario), "--json", *arguments]
    return subprocess.Popen(
        [*["chrt", "-f", "10"] * fifo, sys.executable, "-m", *run],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def _late_share(label: str, run: subprocess.Popen[str]) -> float:
    printed, messages = run.communicate()
    if run.returncode:
        raise RunError(f"the run failed: {messages}")
    summary = json.loads(printed)
    share: float = summary["late_cycles"] / summary["cycles"]
    print(f"{label}: {summary['late_cycles']} of {summary['cycles']} cycles late ({share:.3%})")
    return share


def benchmark(options: Options) -> int:
    if not 20 <= options.seconds <= 1800:
        raise InputError(f"--seconds: is {options.seconds:g}; give 20 to 1800")
    if (chromium := shutil.which("chromium")) is None:
        raise InputError("chromium is not on PATH; install it (Debian: apt install chromium)")
    playwright = import_extra("playwright.sync_api", "dev")
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "circles.yaml")
        circle = {"radius_m": 0.05, "turns": 1, "seconds": TURN_S}
        scenario.write_text(json.dumps({"steps": [{"circle": circle}] * math.ceil(options.seconds / TURN_S)}))
        with _start(scenario, options.fifo, "--realtime") as run:
            _late_share("Without the view", run)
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
                share = _late_share("With the page open, its loading included", run)
    print("The target was met." if share < MAX_LATE_SHARE else f"The target of {MAX_LATE_SHARE:.1%} was missed.")
    return int(share >= MAX_LATE_SHARE)


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, benchmark, "python -m experiments.bench_view", argv)


if __name__ == "__main__":
    sys.exit(main())
