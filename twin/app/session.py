"""What inputs and observers are opened with."""

from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import TYPE_CHECKING

from assets.rig import ArmConfig, Rig
from envs.env import ArmEnv
from twin.app.options import RunOptions
from twin.control.cycle import Event, Observer

if TYPE_CHECKING:
    from twin.cameras.ring import Ring


@dataclass
class Session:
    options: RunOptions  # With `input` filled in.
    rig: Rig
    arms: dict[str, ArmConfig]  # The driven ones.
    env: ArmEnv
    wall_clock: bool
    events: SimpleQueue[Event] = field(default_factory=SimpleQueue)  # Any thread may put; the loop hands them on.
    rings: dict[str, "Ring"] = field(default_factory=dict)  # The frames of each camera that runs.
    view: Observer | None = None
