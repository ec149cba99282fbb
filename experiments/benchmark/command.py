"""`python -m experiments.benchmark`"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from assets.base.errors import InputError
from assets.base.extras import import_extra
from assets.rig import Rig
from assets.rig_file import load_rig
from experiments.benchmark import show
from experiments.benchmark.timing import measure_times
from experiments.benchmark.tracking import Condition, compare, lead, sped_up
from experiments.hand_motions import hand_motions
from twin.scenario.loader import Scenario, load_scenario
from twin.shell.cli import command, output_folder

BUNDLED = ("demo", "circle", "tomato_pick")
ConditionName = Literal["ideal", "fast", "slow", "triple", "free-hand"]


@dataclass(frozen=True)
class Options:
    """Run our three solvers, mink, pink and RealMan's solver on the same motions, limits and servo."""

    motions: Path | None = None
    """A folder of scenarios, pose CSVs or episodes. Unset: bundled scenarios and synthetic hand motions."""
    out: Path = Path("output/benchmark")
    """Where the JSON and the plots go."""
    conditions: tuple[ConditionName, ...] = ("ideal", "fast", "slow", "triple", "free-hand")
    """Servos; triple is fast at three times the speed, and free-hand is fast on synthetic VR motion."""
    holds: int = 200
    """Random holds per method and servo."""
    seed: int = 0
    """Seeds the synthetic motions."""
    arm: Literal["left", "right"] = "right"
    """The arm that the motions are for."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    jobs: int = 2
    """Processes to run at once."""


def _load(options: Options, rig: Rig) -> list[Scenario]:
    if options.motions is None:
        bundled = [load_scenario(name, rig, options.arm) for name in BUNDLED]
        return bundled + hand_motions(rig, options.arm, "careful", 6, options.seed)
    files = sorted(options.motions.glob("*"))
    found = [load_scenario(path, rig, options.arm) for path in files if path.suffix.lower() in (".yaml", ".yml")]
    named = {scenario.motion_path for scenario in found}
    loose = [path for path in files if path.suffix.lower() in (".csv", ".hdf5", ".h5") and path not in named]
    if not found and not loose:
        raise InputError(f"{options.motions}: --motions: holds no .yaml, .csv or .hdf5 file; check the path")
    return found + [load_scenario(path, rig, options.arm) for path in loose]


def _condition(name: ConditionName, options: Options, rig: Rig, scenarios: Sequence[Scenario]) -> Condition:
    if name == "triple":
        return Condition("fast, triple speed", "fast", [sped_up(each, 3, rig.rate_hz) for each in scenarios])
    if name == "free-hand":
        return Condition("fast, synthetic free-hand", "fast", hand_motions(rig, options.arm, name, 8, options.seed))
    return Condition(f"{name} servo", name, scenarios, with_stops=True)


def run(options: Options) -> int:
    if min(options.holds, options.seed, options.jobs - 1, len(options.conditions) - 1) < 0:
        raise InputError("--holds and --seed start at 0 and --jobs at 1, and --conditions needs a name")
    for module in ("mink", "pink", "Robotic_Arm"):
        import_extra(module, "peers")
    rig = load_rig(options.rig)
    scenarios, out = _load(options, rig), output_folder(options.out)
    seconds = sum(each.motion.times_s[-1] for each in scenarios)
    print(f"Rig {rig.source}: {len(scenarios)} motions, {seconds:.0f} s in all\n", flush=True)
    conditions = [_condition(name, options, rig, scenarios) for name in options.conditions]
    results = []
    for scores in compare(rig, options.arm, conditions, options.holds, options.jobs):
        show.print_scores(scores)
        results.append(scores)
    times = measure_times(rig, options.arm, scenarios)
    show.print_times(times)
    report = {
        "rig": rig.source,
        "motions": [each.path.name for each in scenarios],
        "scores": [asdict(score) for scores in results for score in scores],
        "lead": {scores[0].condition: lead(scores)[1:] for scores in results},
        "times": times,
    }
    (out / "benchmark.json").write_text(json.dumps(report, indent=1))
    show.draw_tracking(results, out / "tracking.png")
    if any(condition.with_stops for condition in conditions):
        show.draw_stops(results, out / "stops.png")
    print(f"Wrote the figures and plots in {out}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run, "twin benchmark", argv)
