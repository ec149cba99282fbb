"""Prints how long each fault of the RealMan emulator takes to stop a moving arm, as JSON.

`bench_realman` runs this file in a checkout, which may be an older one. So it uses only the released interface.
Its arguments are the number of trials, the faults with commas between them, and options for the emulator.
"""

import contextlib
import json
import logging
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium

RIG = "arms: {right: {tool: {gripper: {driver: realman}}}}"
RATE_HZ, SPEED_RAD_S, FAULT_AFTER_S, LONGEST_S = 90, math.radians(20), 0.6, 3.0
CUT_OFF = ("deaf", "close", "reset")  # No stop reaches the controller.


def _drive(host: str, rig: Path, fault: str) -> float:
    """Turns joint 1 until the env stops it, and returns the time of that."""
    env = gymnasium.make("envs:RM75-v0", backend="realman", host=host, rig=str(rig))
    try:
        action, _ = env.reset()
        action[-1] = 0
        for _ in range(round(RATE_HZ * (2 * FAULT_AFTER_S if fault == "ignore-stop" else LONGEST_S))):
            action[0] += SPEED_RAD_S / RATE_HZ
            if env.step(action)[3]:
                return time.monotonic()
        return math.nan
    finally:
        with contextlib.suppress(Exception):  # It reports a hard stop, with an error whose module differs by checkout.
            env.close()


def stop_ms(fault: str, after_s: float, options: list[str]) -> float:
    """From the fault to the stop's arrival, or else to the end of the stream. NaN if no stop followed the fault."""
    with tempfile.TemporaryDirectory() as folder:
        log, rig = Path(folder, "wire.jsonl"), Path(folder, "rig.yaml")
        rig.write_text(RIG)
        line = [sys.executable, "-m", "twin.serve", "realman", "--rig", "default", "--port", "0", "--log", str(log)]
        line += ["--fault", fault, "--fault-after", str(after_s), *options]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as emulator:
            try:
                assert emulator.stdout
                ended_s = _drive(emulator.stdout.readline().split()[-1], rig, fault)
            finally:
                emulator.kill()
        first_s: dict[str, float] = {}
        for entry in map(json.loads, log.read_text().splitlines()):
            first_s.setdefault(entry.get("event") or entry["request"]["command"], entry["t_s"])
    fault_s, slow_s, hard_s = (first_s.get(name, math.nan) for name in ("fault", "set_arm_slow_stop", "set_arm_stop"))
    if fault == "ignore-stop":
        return 1000 * (hard_s - slow_s)
    return 1000 * ((ended_s if fault in CUT_OFF else slow_s) - fault_s) if ended_s > fault_s else math.nan


def main(trials: str, faults: str, *options: str) -> None:
    logging.disable()
    # The faults begin at different phases of the driver's queries.
    after_s = [FAULT_AFTER_S + 0.137 * trial / int(trials) for trial in range(int(trials))]
    print(json.dumps({fault: [stop_ms(fault, t_s, list(options)) for t_s in after_s] for fault in faults.split(",")}))


if __name__ == "__main__":
    main(*sys.argv[1:])
