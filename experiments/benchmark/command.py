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
from experiments.benchmark.conditions import ConditionName, condition
from experiments.benchmark.peers import OURS, PREVIEWING
from experiments.benchmark.timing import measure_times
from experiments.benchmark.tracking import ALL, compare, ratios_to_peer
from experiments.hand_motions import hand_motions
from twin.scenario.loader import Scenario, load_scenario
from twin.shell.cli import command, output_folder

BUNDLED = ("demo", "circle", "tomato_pick")


@dataclass(frozen=True)
class Options:
    """Run our three solvers, mink, pink and RealMan's solver on the same motions, limits and servo."""

    motions: tuple[Path, ...] = ()
    """Folders of scenarios, pose CSVs or episodes. Unset: bundled scenarios and synthetic hand motions."""
    out: Path = Path("output/benchmark")
    """Where the JSON and the plots go."""
    conditions: tuple[ConditionName, ...] = ("fast", "double", "delayed", "hand", "slow", "slow-free", "uncalibrated")
    """Servos, speeds and limits; docs/performance.md describes each."""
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


def _load(folder: Path, options: Options, rig: Rig) -> list[Scenario]:
    files = sorted(folder.glob("*"))
    found = [load_scenario(path, rig, options.arm) for path in files if path.suffix.lower() in (".yaml", ".yml")]
    named = {scenario.motion_path for scenario in found}
    loose = [path for path in files if path.suffix.lower() in (".csv", ".hdf5", ".h5") and path not in named]
    if not found and not loose:
        raise InputError(f"{folder}: --motions: holds no .yaml, .csv or .hdf5 file; check the path")
    return found + [load_scenario(path, rig, options.arm) for path in loose]


def run(options: Options) -> int:
    if min(options.holds, options.seed, options.jobs - 1, len(options.conditions) - 1) < 0:
        raise InputError("--holds and --seed start at 0 and --jobs at 1, and --conditions needs a name")
    for module in ("mink", "pink", "Robotic_Arm"):
        import_extra(module, "peers")
    rig = load_rig(options.rig)
    scenarios = [scenario for folder in options.motions for scenario in _load(folder, options, rig)]
    if not scenarios:
        scenarios = [load_scenario(name, rig, options.arm) for name in BUNDLED]
        scenarios += hand_motions(rig, options.arm, "careful", 6, options.seed)
    out = output_folder(options.out)
    seconds = sum(each.motion.times_s[-1] for each in scenarios)
    print(f"Rig {rig.source}: {len(scenarios)} motions, {seconds:.0f} s in all\n", flush=True)
    conditions = [condition(name, rig, options.arm, scenarios, options.seed) for name in options.conditions]
    results, ratios = [], {}
    for scores, tried in compare(conditions, options.holds, options.jobs):
        show.print_scores(scores)
        results.append(scores)
        for ours in (each for each in scores if each.method in (OURS, PREVIEWING)):
            label = ours.condition + ours.method.removeprefix(OURS)
            ratios[label] = {group: ratios_to_peer(ours, tried, group) for group in ours.groups}
            show.print_ratios(ours, ratios[label])
    times = measure_times(rig, options.arm, scenarios)
    show.print_times(times)
    report = {
        "rig": rig.source,
        "motions": [each.path.name for each in scenarios],
        "scores": [{**asdict(score), **score.all._asdict()} for scores in results for score in scores],
        "lead": {label: groups[ALL][1:3] for label, groups in ratios.items()},
        "lead_by_group": {
            label: {name: each._asdict() for name, each in groups.items()} for label, groups in ratios.items()
        },
        "times": times,
    }
    (out / "benchmark.json").write_text(json.dumps(report, indent=1))
    show.draw_tracking(results, out / "tracking.png")
    if any(each.with_stops for each in conditions):
        show.draw_stops(results, out / "stops.png")
    print(f"Wrote the figures and plots in {out}")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(Options, run, "twin benchmark", argv)
