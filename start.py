"""Sets up .venv beside this file, then runs the demo or the tests. It needs only Python and pip.

python3 start.py demo [arguments of twin.run]
python3 start.py test [arguments of pytest]
"""

# Written for any Python 3, so that an old one gets as far as the message.
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
PYTHONS = [(3, 13), (3, 14)]  # Those for which Placo and Pinocchio have wheels.
EXTRAS = {"demo": "view", "test": "dev"}


def run(*command: str) -> None:
    code = subprocess.call(command, cwd=str(ROOT))
    if code:
        sys.exit(code)


def base_python() -> str:
    """This Python, or a supported one that is installed beside a newer default."""
    version = sys.version_info[:2]
    if version in PYTHONS:
        return sys.executable
    beside = shutil.which("python3.14") or shutil.which("python3.13")
    if version > PYTHONS[-1] and beside:
        return beside
    found = "This is Python " + sys.version.split()[0] + ", which is too " + ("old" if version < PYTHONS[0] else "new")
    sys.exit(found + ". The twin needs 3.14 or 3.13; docs/install.md shows how to get one.")


def make_venv(python: str) -> None:
    if not (VENV / "bin" / "pip").exists():
        run(python, "-m", "venv", str(VENV))
    if (VENV / "bin" / "python3.13").exists():
        return
    if not (VENV / "bin" / "python3.14").exists():
        sys.exit(".venv was made with a Python that the twin does not support. Delete it, and run this again.")
    if not (shutil.which("c++") and shutil.which("make")):
        sys.exit(
            "On Python 3.14, pip compiles one small library for Placo. Run: sudo apt install g++ make\n"
            "Or delete .venv and use Python 3.13, which needs no compiler."
        )


def install(extra: str, python: str) -> None:
    stamp = VENV / (extra + ".installed")
    wanted = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    make_venv(python)
    print("Installing into .venv, which takes a minute or two the first time.", flush=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, "-c", "constraints.txt", "-e", ".[" + extra + "]")
    stamp.write_bytes(wanted)


def demo(arguments: "list[str]") -> None:
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    is_plain = not any(each.startswith(("--input", "--backend", "--policy")) for each in arguments)
    if has_display and is_plain and sys.stdin.isatty() and sys.stderr.isatty():
        arguments = ["--input", "scenario", "--open-view", *arguments]
    os.chdir(str(ROOT))
    # In this process's place, so that Ctrl-C reaches the run alone and it can end in order.
    os.execv(PYTHON, [PYTHON, "-m", "twin.run", "--realtime", *arguments])


def all_tests() -> None:
    """The tests on the wall clock mostly wait. The others use that time, at the lowest priority; some wait too."""
    pytest = [PYTHON, "-m", "pytest", "-q"]
    with tempfile.TemporaryFile("w+") as output:
        line = ["nice", "-n", "19", *pytest, "-p", "no:cacheprovider", "-n", "3", "-m", "not realtime"]
        others = subprocess.Popen(line, cwd=str(ROOT), stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        codes = [subprocess.call([*pytest, "-m", "realtime"], cwd=str(ROOT)), others.wait()]
        output.seek(0)
        print(output.read(), end="", flush=True)
    if codes == [1, 0]:
        print("On a slow computer the other tests can starve those that failed. They now run once alone.", flush=True)
        codes = [subprocess.call([*pytest, "-m", "realtime", "--last-failed"], cwd=str(ROOT))]
    sys.exit(1 if any(codes) else 0)


def main() -> None:
    python = base_python()
    job, *arguments = sys.argv[1:] or [""]
    if job not in EXTRAS:
        sys.exit(__doc__)
    install(EXTRAS[job], python)
    if job == "demo":
        demo(arguments)
    elif arguments:
        run(PYTHON, "-m", "pytest", *arguments)
    else:
        all_tests()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(1)
