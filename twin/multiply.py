"""`python -m twin.multiply`: new demonstrations from a few recorded ones."""

import json
import logging
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assets.base.errors import InputError, RunError, check_range
from assets.rig_file import load_rig
from assets.servo import ServoName
from twin.batch.batch import Batch, BatchOptions
from twin.batch.demonstration import Demonstration, cut
from twin.batch.job import Job
from twin.batch.stored import StoredTake
from twin.episodes.facts import read_facts
from twin.episodes.learning import Standard
from twin.episodes.recorded import list_episodes
from twin.shell.arguments import Positional
from twin.shell.cli import command

FAILURES_IN_A_ROW = 50
FIRST_SEED = 100_000

_log = logging.getLogger("twin")


@dataclass(frozen=True, kw_only=True)
class Options(BatchOptions):
    """Move the grasps and releases of simulated takes to new placements, play them, and keep those that succeed."""

    folder: Positional[Path]
    """The takes, as twin.run --record wrote them."""
    out: Path
    """Where the new episodes go. After a kill, or with a higher --count, the same command goes on from there."""
    count: int = 200
    """How many successful episodes to make."""
    first_seed: int = FIRST_SEED
    """Attempts use this seed and the following ones, far from those that takes and trials usually have."""
    task: str | None = None
    """A task with the same objects, for instance one that varies more. Unset: that of the takes."""
    rig: str | None = None
    """The rig that recorded the takes; its cameras may differ. Unset: rig.yaml here, or else the default rig."""
    servo: ServoName | None = None
    """The simulated arm's lag. Unset: the rig's, or else fast."""
    prompt: str = ""
    """The task text. Unset: that of each source."""
    no_cameras: bool = False
    """Store no videos. twin render can add them later."""
    json: bool = False
    """Print the result as JSON, and nothing else on stdout."""


def _job(options: Options) -> Job:
    rig, sources, take = load_rig(options.rig), list[Demonstration](), None
    for path in list_episodes(options.folder):
        if objection := Standard().objection(read_facts(path)):
            _log.warning("Left out %s: %s", path, objection.why)
            continue
        last, take = take, StoredTake(path, rig, options.task, take)
        if take.scene is None:
            raise InputError(f"{path}: has no task; record with --task")
        if last and last.key != take.key:
            raise InputError(f"{path}: has another task or arm than {last.episode.path}; keep each in its own folder")
        sources.append(cut(take))
    if take is None or take.task is None:
        raise InputError(f"{options.folder}: every episode was left out; record some that succeed")
    choices = options.servo, options.prompt
    return Job(
        rig,
        take.arm,
        take.task,
        *choices,
        demonstrations=tuple(sources),
        keep="successes",
        cameras=not options.no_cameras,
    )


def multiply(options: Options) -> int:
    check_range("--count", options.count, 1)
    if options.out.resolve() == options.folder.resolve():
        raise InputError("--out: is the folder of the sources; name another, and give both to twin export")
    job, made, attempts, failures, cpu_s = _job(options), 0, 0, 0, 0.0
    with Batch(job, options, options.out, options.count) as batch:
        for result in batch.results(range(options.first_seed, sys.maxsize)):
            if result.stopped_by:
                raise RunError(f"seed {result.seed}: {result.stopped_by}")
            made, attempts, cpu_s = made + result.success, attempts + 1, cpu_s + result.cpu_s
            failures = 0 if result.success else failures + 1
            batch.show(made)
            if result.seed not in batch.earlier and attempts % 10 == 0:
                _log.info("%d of %d episodes, from %d attempts", made, options.count, attempts)
            if failures == FAILURES_IN_A_ROW:
                raise RunError(
                    f"{failures} attempts in a row failed; check that a source replays, with twin run --scenario"
                )
            if made == options.count:
                break
    report = {"sources": len(job.demonstrations), "episodes": made, "attempts": attempts, "cpu_s": cpu_s}
    text = f"{options.out} has {made} generated episodes, from {len(job.demonstrations)} sources. "
    print(
        json.dumps(report, indent=2)
        if options.json
        else f"{text}{made / attempts:.0%} of {attempts} attempts succeeded."
    )
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, multiply, "twin multiply", argv)


if __name__ == "__main__":
    sys.exit(main())
