"""`python -m experiments.ik_comparison`: from a scenario or an episode to the nine files of the report."""

import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Console
from rich.progress import Progress

from assets.base.errors import InputError, RunError, refuse
from assets.base.extras import wrong_placo
from assets.rig_file import load_rig
from experiments.ik_comparison import tables
from experiments.ik_comparison.analysis import analyse
from experiments.ik_comparison.comparison import compare, replay_count
from experiments.ik_comparison.metrics import SHOWN, Margin, label
from experiments.ik_comparison.trial import RATE_HZ, load_trial
from experiments.ik_comparison.wording import Language, load_wording
from twin.app.options import Frame
from twin.scenario.read_options import ReadOptions
from twin.shell.arguments import Positional
from twin.shell.cli import command

DEFAULT_OUT = Path("output/ik_comparison")
MAX_ADDED = 4  # More cannot be told apart in the figures.
_DRAWING_AS_REPLAYS = 8


@dataclass(frozen=True)
class ReportOptions(ReadOptions):
    """Compare pseudo-inverse, DLS and QP inverse kinematics on one trajectory, and write figures, data and text."""

    scenario: Positional[str]
    """An episode, a scenario YAML, a motion file, or the name of a bundled scenario such as tomato_pick."""
    out: Path | None = None
    """The folder of the report. Unset: output/ik_comparison/NAME."""
    arm: Literal["left", "right"] = "right"
    """The arm that the trajectory is for."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    frame: Frame = "base"
    """The frame of the poses: the arm's base, the rig's world, or fixed by an episode's first sample."""
    source: Literal["real"] | None = None
    """Declare that the targets come from a person teleoperating a real arm."""
    extra: Annotated[Sequence[str], "--with"] = ()
    """Add a solver: a bundled one such as predictive, or your own as module:name. Repeat it to add more."""
    lang: Language = "zh"
    """The language of figures and text."""
    gain: float | None = None
    """The feedback gain of both baselines, in 1/s. Unset: the best on this trajectory."""
    margin: Margin = "half-range"
    """What a joint's distance to its nearer limit is divided by."""


@contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """A folder whose files replace those in `out` only once all of them are complete."""
    try:
        if blocked := [name for name in tables.FILES if (out / name).is_dir()]:
            raise InputError(f"{out / blocked[0]}: --out: is a folder; move it away, or choose another --out")
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        staging = tempfile.TemporaryDirectory(prefix=".report-", dir=nearest)
    except OSError as error:
        raise InputError(f"{out}: --out: {error.strerror}; name a folder that you can write to") from error
    try:
        with staging as folder:
            yield Path(folder)
            out.mkdir(parents=True, exist_ok=True)
            for name in tables.FILES:
                Path(folder, name).replace(out / name)
    except OSError as error:
        raise RunError(f"{out}: the report could not be saved ({error})") from error


def _added(choices: Sequence[str]) -> list[str]:
    added = list(dict.fromkeys(choices))
    if len(added) > MAX_ADDED:
        raise InputError(f"--with: names {len(added)} methods; the figures have room for {MAX_ADDED}")
    for choice in added:
        if not re.fullmatch("[ -~\u4e00-\u9fa5]{1,60}", choice):
            raise InputError(f"--with: '{choice}' cannot be drawn; use up to 60 ASCII or Chinese characters")
    return added


def run(options: ReportOptions) -> int:
    if options.gain is not None and not (math.isfinite(options.gain) and 0 < options.gain <= RATE_HZ):
        raise InputError(f"--gain: is {options.gain:g}; give a value above 0 and up to {RATE_HZ:g}, a full step")
    refuse(wrong_placo())
    trial = load_trial(
        options.scenario, load_rig(options.rig), options.arm, options.frame, options.source == "real", options
    )
    out, added = options.out or DEFAULT_OUT / Path(options.scenario).stem, _added(options.extra)
    # The bar has no thread of its own, which would add to the solve times.
    with _staged(out) as folder, Progress(console=Console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task("Replaying", total=replay_count(added) + _DRAWING_AS_REPLAYS)
        comparison = compare(
            trial, options.gain, options.margin, added, lambda: progress.update(task, advance=1, refresh=True)
        )
        progress.update(task, description="Drawing", refresh=True)
        summary = tables.make_summary(trial, comparison, options.gain is not None, options.margin)
        tables.write_tables(folder, comparison.samples, summary)
        samples, summary = tables.read_tables(folder)
        words = load_wording(options.lang, list(samples))
        (folder / tables.ANALYSIS).write_text(analyse(summary, words), "utf-8")
        # Matplotlib takes long to load, so bad input is refused before it.
        from experiments.ik_comparison.figures import write_figures

        write_figures(folder, samples, summary, words)
        progress.update(task, description="Done", completed=progress.tasks[task].total)

    width = max(12, 2 + max(map(len, samples)))
    print(f"{'':24}" + "".join(name.rjust(width) for name in samples))
    for key in SHOWN:
        print(f"{key:24}" + "".join(label(values, key).rjust(width) for values in summary["metrics"].values()))
    tuning = comparison.tuning
    print(
        f"Baselines' gain {tuning.gain_per_s:g}/s, DLS damping {tuning.damping:g}. {len(tables.FILES)} files in {out}"
    )
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    return command(ReportOptions, run, "python -m experiments.ik_comparison", argv)
