"""`python -m tests.fuzz [--seconds N] [PARSER ...]`: guided fuzzing with Atheris. It keeps the inputs that fail."""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assets", "twin"]):
    import twin.scenario.files.act
    import twin.scenario.files.bag
    import twin.scenario.files.lerobot  # noqa: F401
    from tests.parsers import PARSERS, parse, seeds


def fuzz(name, seconds, failures):
    """Never returns: the fuzzer ends its process. It goes on after a failure, and keeps one input for each place."""

    def attempt(data):
        try:
            parse(name, data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            (failures / f"{name}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}").write_bytes(data)

    logging.disable()
    Path("corpus").mkdir()
    for number, seed in enumerate(seeds(name)):
        Path("corpus", str(number)).write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=30", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, "corpus", f"-artifact_prefix={failures}/{name}-", *flags], attempt)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PARSERS), help=", ".join(PARSERS))
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--failures", type=Path, help=argparse.SUPPRESS)  # Given to the process of one parser.
    options = parser.parse_args()
    if options.failures:
        fuzz(options.names[0], options.seconds, options.failures)
    failures, codes = Path(tempfile.mkdtemp(prefix="fuzz-failures-")), []
    for name in options.names:
        print(f"Fuzzing {name}; failing inputs go to {failures}", flush=True)
        command = [sys.executable, "-m", "tests.fuzz", name, f"--seconds={options.seconds}", f"--failures={failures}"]
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
            codes.append(subprocess.run(command, cwd=folder, env=environment, check=False).returncode)
    found = sorted(path.name for path in failures.iterdir())
    print("Failed:", ", ".join(found) or "none")
    return int(bool(found) or any(codes))


if __name__ == "__main__":
    sys.exit(main())
