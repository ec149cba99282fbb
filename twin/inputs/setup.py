"""What an input is made with. It has no way to the arms: an input sees them in each `Tick`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from queue import SimpleQueue

from assets.base.schema import Array
from assets.rig import ArmConfig, Rig
from assets.settings.cameras import Image
from envs.tasks.script import Script
from twin.cameras.ring import Ring
from twin.control.briefing import Board
from twin.control.events import Event
from twin.view.messages import Gizmos


@dataclass(frozen=True)
class InputSetup:
    rig: Rig
    arms: Mapping[str, ArmConfig]  # The driven ones.
    hardware: bool = False
    device: str | None = None  # These four are the run's options of the same names.
    policy: str | None = None
    prompt: str = ""
    yes: bool = False
    events: SimpleQueue[Event] = field(default_factory=SimpleQueue)  # Any thread may put; the loop hands them on.
    rings: Mapping[str, Ring] = field(default_factory=dict)  # The frames of each camera that runs.
    gizmos: Gizmos = field(default_factory=Gizmos)  # As the view last reported them.
    board: Board = field(default_factory=Board)  # What the operator is told, for a device that can show it.
    script: Callable[[Mapping[str, Array], Mapping[str, Array]], Script | None] = lambda tools, bodies: (
        None
    )  # The task's.
    seed: int = 0
    snapshot: Callable[[Iterable[str]], dict[str, Image]] | None = None  # In lockstep: these cameras' pictures now.
