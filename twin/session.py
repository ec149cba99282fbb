"""What inputs and observers are opened with."""

from dataclasses import dataclass, field
from queue import SimpleQueue

from assets.rig import ArmConfig, Rig
from envs.env import ArmEnv
from twin.cycle import Event, Observer
from twin.options import RunOptions


@dataclass
class Session:
    options: RunOptions  # With `input` filled in.
    rig: Rig
    arms: dict[str, ArmConfig]  # The driven ones.
    env: ArmEnv
    wall_clock: bool
    events: SimpleQueue[Event] = field(default_factory=SimpleQueue)  # Any thread may put; the loop hands them on.
    cameras: Observer | None = None
    view: Observer | None = None
