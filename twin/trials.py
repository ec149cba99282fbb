"""`python -m twin.trials`: how often the scripted picker, or a policy, gets the tomato into the basket."""

import json
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.base.errors import check_range
from assets.servo import ServoName
from twin.app.options import RunOptions
from twin.shell.cli import command

_log = logging.getLogger("twin")


@dataclass(frozen=True)
class Options:
    """Run the simulated tomato task on many seeds, and report the success rate."""

    policy: str | None = None
    """The ws:// address of a policy server. Unset: the scripted picker."""
    count: int = 20
    """How many trials."""
    first_seed: int = 0
    """Trials use this seed and the following ones. Test a policy on seeds that it has not seen."""
    record: Path | None = None
    """Save each trial in this folder, with cameras."""
    duration: float = 30.0
    """A trial that takes longer than this many seconds has failed."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    arm: Literal["left", "right"] = "right"
    """Which of the rig's arms."""
    servo: ServoName | None = None
    """The simulated arm's lag. Unset: the rig's, or else fast."""
    prompt: str = ""
    """The task text, for episodes and policies. Unset: the task's own."""
    json: bool = False
    """Print the result as JSON, and nothing else on stdout."""


def run_trials(options: Options) -> int:
    """A missed tomato is a result. A safety stop, a lost server or a full disk ends the series, with exit code 1."""
    from assets.rig_file import load_rig
    from twin.app.runner import run

    check_range("--count", options.count, 1)
    check_range("--first-seed", options.first_seed, 0)
    rig, outcomes, stopped_by = load_rig(options.rig), dict[int, bool](), ""
    for seed in range(options.first_seed, options.first_seed + options.count):
        summary = run(
            RunOptions(
                input="picker" if options.policy is None else "policy",
                policy=options.policy,
                task="tomato",
                seed=seed,
                arm=options.arm,
                servo=options.servo,
                duration=options.duration,
                record=options.record,
                cameras=options.record is not None,
                prompt=options.prompt,
            ),
            rig,
        )
        outcomes[seed] = bool(summary.success)
        _log.info("seed %d: %s after %.1f s", seed, "succeeded" if summary.success else "failed", summary.duration_s)
        if summary.exit_code:
            stopped_by = summary.ended_by
            break

    actor, trials, successes = "policy" if options.policy else "scripted picker", len(outcomes), sum(outcomes.values())
    result = {
        "actor": actor,
        "trials": trials,
        "successes": successes,
        "success_rate": successes / trials,
        "failed_seeds": [seed for seed, success in outcomes.items() if not success],
        "stopped_by": stopped_by,
    }
    text = f"The {actor} succeeded in {successes} of {trials} trials ({successes / trials:.0%})."
    print(json.dumps(result, indent=2) if options.json else text + (stopped_by and f" Ended early by: {stopped_by}."))
    return 1 if stopped_by else 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run_trials, "twin trials", argv)


if __name__ == "__main__":
    sys.exit(main())
