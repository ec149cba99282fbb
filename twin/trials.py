"""`python -m twin.trials`: how often a policy, or the task's script, succeeds in simulation."""

import json
import logging
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from assets.base.errors import InputError, RunError, check_range
from assets.rig import ArmChoice
from assets.rig_file import load_rig
from assets.servo import ServoName
from envs.tasks.table import self_contained, usual_arm
from twin.batch.batch import Batch, BatchOptions
from twin.batch.job import Job, Result
from twin.shell.cli import command

_log = logging.getLogger("twin")


@dataclass(frozen=True, kw_only=True)
class Options(BatchOptions):
    """Run a simulated task on many seeds, and report the success rate. Test a policy on seeds that it has not seen."""

    policy: str | None = None
    """The ws:// address of a policy server, or a function as module:name. Unset: the task's script."""
    task: str = "tomato"
    """tomato, cube, harvest, a task file, or your own as module:name."""
    count: int = 20
    """How many trials."""
    record: Path | None = None
    """Save each trial in this folder, with cameras. After a kill, the same command goes on from there."""
    out: Path | None = None
    """The same for the results and videos alone."""
    videos: bool = False
    """Save a video of each failure in that folder."""
    duration: float | None = None
    """A trial that takes longer than this many simulated seconds has failed. Unset: the task's time limit."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    arm: ArmChoice | None = None
    """Which of the rig's arms. Unset: the right one, or both if the task needs them."""
    servo: ServoName | None = None
    """The simulated arm's lag. Unset: the rig's, or else fast."""
    prompt: str = ""
    """The task text, for episodes and policies. Unset: the task's own."""
    json: bool = False
    """Print the result as JSON, and nothing else on stdout."""


def interval_95(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's, which also holds for few trials and for rates near 0 and 1."""
    z = statistics.NormalDist().inv_cdf(0.975)
    half = z * math.sqrt(successes * (trials - successes) / max(trials, 1) + z * z / 4)
    low, high = ((successes + z * z / 2 + side * half) / (trials + z * z) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def _job(options: Options) -> Job:
    check_range("--count", options.count, 1)
    if options.duration is not None:
        check_range("--duration", options.duration, 0.05, 3600)
    if options.record and options.out:
        raise InputError("--out: --record keeps the results too; give one of them")
    if options.videos and not (options.record or options.out):
        raise InputError("--videos: needs a folder; add --out DIR")
    rig, task = load_rig(options.rig), self_contained(options.task)
    if options.policy and rig.policy.delay_s is None:
        raise InputError(
            f"{rig.source}: policy.delay_s: trials run in simulated time; give the seconds of an inference"
        )
    arm, keep = options.arm or usual_arm(task, rig), "all" if options.record else "none"
    choices = options.servo, options.prompt, options.duration, options.policy
    return Job(rig, arm, task, *choices, keep=keep, videos=options.videos)  # type: ignore[arg-type]


def _report(actor: str, results: list[Result], stopped_by: str) -> dict[str, Any]:
    trials, successes = len(results), sum(each.success for each in results)
    return {
        "actor": actor,
        "trials": trials,
        "successes": successes,
        "success_rate": successes / max(trials, 1),
        "interval_95": interval_95(successes, trials),
        "failed_seeds": [each.seed for each in results if not each.success],
        "stopped_by": stopped_by,
        "simulated_s": sum(each.seconds for each in results),
        "cpu_s": sum(each.cpu_s for each in results),
    }


def run_trials(options: Options) -> int:
    """A miss is a result. A safety stop, a lost server or a full disk ends the series, and does not count."""
    job, folder = _job(options), options.record or options.out
    seeds, results, stopped_by = range(options.first_seed, options.first_seed + options.count), list[Result](), ""
    with Batch(job, options, folder, options.count) as batch:
        if earlier := sum(seed in seeds for seed in batch.earlier):
            if job.policy and earlier == options.count:  # Its weights may have changed since.
                raise InputError(f"{folder}: holds all these trials already; name a new folder to run them again")
            _log.warning("%d of these trials are done already in %s, and count as they are", earlier, folder)
        try:
            for result in batch.results(seeds):
                if stopped_by := result.stopped_by:
                    break
                results.append(result)
                batch.show(len(results))
                verdict = "succeeded" if result.success else "failed"
                _log.info("seed %d: %s after %.1f s", result.seed, verdict, result.seconds)
        except RunError as error:
            stopped_by = str(error)

    report = _report("policy" if options.policy else "scripted picker", results, stopped_by)
    low, high = report["interval_95"]
    text = f"The {report['actor']} succeeded in {report['successes']} of {len(results)} trials"
    text += f" ({report['success_rate']:.0%}; 95% interval {low:.0%} to {high:.0%})." if results else "."
    text += stopped_by and f" Ended early by: {stopped_by}. That trial does not count."
    print(json.dumps(report, indent=2) if options.json else text)
    return 1 if stopped_by else 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run_trials, "twin trials", argv)


if __name__ == "__main__":
    sys.exit(main())
