"""The arguments of `twin.export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.base.errors import InputError
from twin.episodes.format import LOOK_AHEAD_FRAMES
from twin.episodes.learning import Action, Standard
from twin.episodes.notes import check_task_text
from twin.shell.arguments import Positional


@dataclass(frozen=True)
class ExportOptions:
    """Write recorded episodes as a dataset for LeRobot, openpi or ACT."""

    folders: Positional[tuple[Path, ...]]
    """The folders that were given to twin.run --record."""
    out: Path
    """The dataset's folder. It must be new or empty, unless you give --append."""
    format: Literal["lerobot-v3", "lerobot-v2.1", "act"] = "lerobot-v3"
    """openpi reads lerobot-v2.1."""
    append: bool = False
    """Add to the dataset in --out. Takes that it holds already are skipped."""
    prompt: str = ""
    """The task text of the takes that have none."""
    joint_order: tuple[str, ...] | None = None
    """The order of each arm's joints, as names or numbers from 1, such as 1,3,6,7,2,4,5. Unset: base to flange."""
    action: Action = "state"
    """Whether the joints of an action are the measured ones or those that were sent."""
    look_ahead: int | None = None
    """How many frames later the action is taken. Unset: 10 for the state, 0 for the command."""
    keep_idle: bool = False
    """Keep the time before the first engage and after the last release."""
    cut_pauses: bool = False
    """Also cut the time between a release and the next engage."""
    keep_failed: bool = False
    """Also export takes that are marked failed, or that failed their task."""
    keep_stopped: bool = False
    """Also export takes that ended by a fault or the stop key."""
    max_stall_s: float = Standard.max_stall_s
    """Leave out a take whose rows stray further than this from an even time grid."""
    max_late_percent: float = Standard.max_late_percent
    """Leave out a take when more of one camera's images than this are over 0.1 s from their rows."""
    allow: tuple[Literal["tools", "mounts", "backends", "no-gripper"], ...] | None = None
    """Accept a mix of tools, mounts or backends, or takes that close a gripper which has no driver."""
    pad: bool = False
    """For act: hold each episode's last frame until all are equally long."""

    @property
    def standard(self) -> Standard:
        return Standard(self.keep_failed, self.keep_stopped, self.max_stall_s, self.max_late_percent)

    @property
    def look_ahead_frames(self) -> int:
        default = LOOK_AHEAD_FRAMES if self.action == "state" else 0
        return default if self.look_ahead is None else self.look_ahead

    def check(self) -> None:
        check_task_text(self.prompt)
        for wrong, message in (
            (self.look_ahead_frames < 0, "--look-ahead: give a number of frames from 0 up"),
            (not 0 <= self.max_late_percent <= 100, "--max-late-percent: give a number from 0 to 100"),
            (not self.max_stall_s > 0, "--max-stall-s: give seconds above 0"),
            (self.pad and self.format != "act", "--pad: needs --format act"),
        ):
            if wrong:
                raise InputError(message)
