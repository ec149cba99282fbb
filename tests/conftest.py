import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from experiments.measuring import command_line, server

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
os.environ["PYTHONPATH"] = str(ROOT)
# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Keeps a developer's rig.yaml out of the tests, and their output out of the project."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "motions").is_dir():
        pytest.skip("needs the ../shared folder with the recorded motions and the vendor's model")
    return folder


@pytest.fixture
def cli():
    """`cli("twin.run", "--json")` runs a command to its end."""

    def run(module, *args, timeout=120, **kwargs):
        command = command_line(module, *args)
        kwargs.setdefault("input", "")
        return subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **kwargs)

    return run


@pytest.fixture
def serve():
    """`process, address = serve("realman")` starts an emulator that lasts for the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *args: stack.enter_context(server(*args))
