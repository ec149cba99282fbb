"""What stands between `twin.run` and a real arm: what is assumed, and the way to the start."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from assets.base.errors import InputError, RunError
from assets.base.poses import pose_error
from assets.base.schema import Array
from assets.rig import Rig
from envs.env import ArmEnv
from envs.hardware import resolve_hosts
from envs.model.kinematics import Kinematics
from twin.app.joint_moves import START_TOLERANCE_DEG, measure, run_plan
from twin.app.session import Session
from twin.control.cycle import Tick
from twin.scenario.loader import Scenario
from twin.shell.cli import confirm

APPROACH_DEG_S = 10.0
ARRIVED_DEG = 0.05
PATIENCE_S = 3.0  # Without progress.
FIRST_POSE_TOLERANCE_M, FIRST_POSE_TOLERANCE_DEG = 0.02, 5.0


def _numbers(values: Iterable[float]) -> str:
    return f"[{', '.join(f'{value:.3g}' for value in values)}]"


def assumptions(rig: Rig, hosts: Mapping[str, str]) -> str:
    """What the guard and the solver take for granted, and which of it the user never stated."""

    def line(label: str, text: str, *fields: str) -> str:
        return f"  {label:<11}{text}{'' if any(map(rig.stated, fields)) else '  (default)'}"

    lines = []
    for name, host in hosts.items():
        config, arm = rig.arm(name), f"arms.{name}"
        space, tool, scale = config.workspace, config.tool, config.hardware_speed_scale
        speeds = f"{scale * max(config.limits.speed_deg_s):g} deg/s, {scale * space.speed_m_s:g} m/s at most"
        lines += [
            f"The {name} arm, {config.robot.name} at {host}:",
            line("mount", _numbers(config.mount), f"{arm}.mount"),
            line(
                "workspace", f"{_numbers(space.min_m)} to {_numbers(space.max_m)} m from the base", f"{arm}.workspace"
            ),
            line("tool", f"{tool.name}, TCP {_numbers(tool.tcp[:3])} m from the flange", f"{arm}.tool"),
            line("speed", speeds, f"{arm}.speed_scale"),
            line("servo", "calibrated, so commands lead" if config.servo else "no lead", f"{arm}.servo"),
        ]
    world = rig.collisions
    obstacles = [] if world.table_height_m is None else [f"a table at z = {world.table_height_m:g} m"]
    obstacles += [f"{len(world.boxes)} boxes"] * bool(world.boxes)
    obstacles += [f"the {name} arm at its start pose" for name in rig.arms if name not in hosts]
    known = f"{', '.join(obstacles) or 'none'}; nothing else is avoided" if world.enabled else "NOT CHECKED"
    return "\n".join([*lines, f"Obstacles: {known}."])


def confirm_run(session: Session) -> None:
    """Asks unless a person drives the arm in a place that they described themselves."""
    options, rig = session.options, session.rig
    described = all(rig.stated(f"arms.{name}.{field}") for name in session.arms for field in ("mount", "workspace"))
    subject = {"scenario": f"The scenario {options.scenario or rig.demo}", "policy": f"The policy at {options.policy}"}
    if options.input in subject or not described:
        who = subject.get(options.input or "", f"The {options.input} input")
        assumed = assumptions(rig, resolve_hosts(rig, options.arm, options.host))
        confirm(f"{who} will move a real arm. Keep the emergency stop in hand.\n{assumed}", options.yes)


def check_first_poses(rig: Rig, scenarios: Mapping[str, Scenario]) -> None:
    """An arm at a scenario's start joints would rush to a first pose that lies elsewhere."""
    for name, scenario in scenarios.items():
        start_pose = Kinematics(rig.arm(name)).tcp_pose(scenario.start_rad)
        distance_m, angle_rad = pose_error(start_pose, scenario.motion.poses[0])
        if distance_m > FIRST_POSE_TOLERANCE_M or math.degrees(angle_rad) > FIRST_POSE_TOLERANCE_DEG:
            raise InputError(
                f"{scenario.path}: the first pose is {1000 * distance_m:.0f} mm and {math.degrees(angle_rad):.0f} "
                f"degrees from where its start puts the {name} arm's TCP; correct the tool, or leave start_deg out"
            )


def reach_start(session: Session, goals_rad: Mapping[str, Array]) -> None:
    """Refuses a scenario that starts away from the arm, unless the user asks for the move there."""
    env, now_rad = session.env, measure(session.env)
    changes_deg = {name: np.degrees(goals_rad[name] - now_rad[name]) for name in goals_rad}
    name = max(changes_deg, key=lambda each: np.abs(changes_deg[each]).max())
    joint, largest_deg = np.abs(changes_deg[name]).argmax(), np.abs(changes_deg[name]).max()
    if largest_deg <= START_TOLERANCE_DEG:
        return
    if not session.options.move_to_start:
        scenario = session.options.scenario or session.rig.demo
        raise InputError(
            f"{scenario}: starts {largest_deg:.1f} degrees from the {name} arm's pose, at joint "
            f"{joint + 1}; move the arm there, or add --move-to-start"
        )
    rows = [
        f"  {name} joint {index:<2}{old:8.1f} ->{old + change:8.1f}  ({change:+z.1f})"
        for name, changes in changes_deg.items()
        for index, (old, change) in enumerate(zip(np.degrees(now_rad[name]), changes, strict=True), 1)
    ]
    title = f"Moving to the start at {APPROACH_DEG_S:g} deg/s takes {largest_deg / APPROACH_DEG_S:.0f} s. In degrees:"
    confirm("\n".join([title, *rows, "X, Esc or Ctrl-C stops it. The scenario follows at once."]), session.options.yes)
    for _ in run_plan(env, _Approach(env, goals_rad), now_rad, session.events):
        pass


class _Approach:
    """A straight line in joint space. Each target is a step from the last command, never ahead of the guard."""

    def __init__(self, env: ArmEnv, goals_rad: Mapping[str, Array]) -> None:
        self._env, self._goals_rad = env, goals_rad
        self._best_deg, self._progress_s = math.inf, 0.0

    def __call__(self, tick: Tick) -> Mapping[str, Array] | None:
        states, step_rad = self._env.states, math.radians(APPROACH_DEG_S) * self._env.rig.dt_s
        left_deg = [
            np.degrees(np.abs(goal - states[name].measured_rad).max()) for name, goal in self._goals_rad.items()
        ]
        if sum(left_deg) < self._best_deg - ARRIVED_DEG:
            self._best_deg, self._progress_s = sum(left_deg), tick.t_s
        stalled = tick.t_s - self._progress_s > PATIENCE_S
        if tick.index and max(left_deg) <= (START_TOLERANCE_DEG if stalled else ARRIVED_DEG):
            return None
        if stalled:
            cause = next((arm.limiting for arm in tick.arms.values() if arm.limiting), "the arm does not follow")
            raise RunError(f"the move to the start ended {max(left_deg):.0f} degrees short ({cause}); move it by hand")
        targets_rad = {}
        for name, goal_rad in self._goals_rad.items():
            way_rad = goal_rad - (command_rad := states[name].limiter.position_rad)
            targets_rad[name] = command_rad + way_rad * step_rad / max(np.abs(way_rad).max(), step_rad)
        return targets_rad
