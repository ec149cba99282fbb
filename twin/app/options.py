"""The arguments of `twin.run`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from assets.rig import ArmChoice, Backend
from assets.servo import ServoName
from twin.scenario.read_options import ReadOptions

Frame = Literal["base", "world", "first"]


@dataclass(frozen=True)
class RunOptions(ReadOptions):
    """Drive one or two arms, simulated or real, from a scenario, an operator or a policy."""

    backend: Backend = "sim"
    """What to drive."""
    arm: ArmChoice = "right"
    """Which of the rig's arms."""
    input: str | None = None
    """Where targets come from: scenario, xr, webxr, keyboard, gello, policy, remote, gizmo, picker, or your own
    as module:name. Unset: a scenario in simulation, xr on hardware."""
    scenario: str | None = None
    """A scenario YAML, a motion file (a table, an episode, a dataset or a ROS bag), or a bundled scenario's name."""
    frame: Frame = "base"
    """The frame of the motion's poses: the arm's base, the rig's world, or fixed by an episode's first sample."""
    replay: Literal["joints", "poses"] | None = None
    """What to play of a recorded motion. Unset: what drove the take, or what the file holds."""
    solver: str | None = None
    """The IK method: predictive, iterative, single-step, or your own as module:name. Unset: the rig's."""
    servo: ServoName | None = None
    """The simulated arm's lag. Unset: the rig's, or else fast."""
    rig: str | None = None
    """A rig file or a bundled rig's name. Unset: rig.yaml here, or else the default rig."""
    host: str | None = None
    """HOST[:PORT] of the arm; for both arms, LEFT,RIGHT."""
    device: str | None = None
    """The address of the input device."""
    policy: str | None = None
    """The ws:// address of a policy server, or a function as module:name. With --input xr, webxr or keyboard, you
    can take over from it."""
    duration: float | None = None
    """End the run after this many seconds."""
    move_to_start: bool = False
    """On hardware, first move slowly to the scenario's start."""
    yes: bool = False
    """Answer yes to every confirmation."""
    realtime: bool = False
    """Run a simulated scenario on the wall clock."""
    view: bool = False
    """Serve a live 3D view on loopback."""
    view_port: int = 8080
    """The port of that view; 0 picks a free one."""
    trace: Path | None = None
    """Write one CSV row per arm and cycle."""
    record: Path | None = None
    """Save episodes in this folder."""
    cameras: bool = False
    """Capture the rig's cameras."""
    task: str | None = None
    """Add a task scene to the simulation: tomato, cube, harvest, a task file, or your own as module:name."""
    seed: int = 0
    """Seeds the task's placement."""
    prompt: str = ""
    """The task text, for episodes and policies. Unset: that of --task, or else none."""
    json: bool = False
    """Print the summary as JSON, and nothing else on stdout."""
    preview: bool = False
    """Let the solver see the scenario's poses ahead. Without it, they come one by one, as from a hand."""
    api: str | None = None
    """Serve the status and take commands at this [HOST:]PORT. The inputs webxr and remote do that themselves."""
    open_view: bool = False
    """As --view, and open it in your browser."""
