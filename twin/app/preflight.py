"""What stands between `twin.run` and a real arm: what is assumed, and the way to the start."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from assets.base.errors import InputError, RunError
from assets.base.poses import pose_error
from assets.base.schema import Array
from assets.rig import Rig
from envs.arms import Arms
from envs.hardware import parked_arms
from envs.model.kinematics import Kinematics
from hw.realman.protocol import to_euler_pose
from twin.control.cycle import Input, Request, Tick
from twin.inputs.homing import joint_changes
from twin.inputs.moves import HARDWARE_JOINT_DEG_S, JOINT_TOLERANCE_DEG, JointMove
from twin.scenario.loader import Scenario
from twin.shell.cli import confirm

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
        uncalibrated = "no lag compensation" + (
            f"; '{config.servo_preset}' is only for simulation" if config.servo_preset else ""
        )
        rpy_deg = np.degrees(to_euler_pose(config.mount)[3:]).round(1) + 0
        robot = " ".join(filter(None, (config.robot.name, config.robot.variant)))
        lines += [
            f"The {name} arm, {robot} at {host}:",
            line("mount", f"at {_numbers(config.mount[:3])} m, turned {_numbers(rpy_deg)} degrees", f"{arm}.mount"),
            line(
                "workspace",
                f"{_numbers(space.min_m)} to {_numbers(space.max_m)} m in the {space.frame} frame",
                f"{arm}.workspace",
            ),
            line("tool", f"{tool.name}, TCP {_numbers(tool.tcp[:3])} m from the flange", f"{arm}.tool"),
            line("speed", speeds, f"{arm}.speed_scale"),
            line("servo", "calibrated, with lag compensation" if config.servo else uncalibrated, f"{arm}.servo"),
        ]
    world = rig.collisions
    obstacles = [] if world.table_height_m is None else [f"a table at z = {world.table_height_m:g} m"]
    obstacles += [f"{len(world.boxes)} box{'es' * (len(world.boxes) > 1)}"] * bool(world.boxes)
    obstacles += [f"the {name} arm" for name in rig.arms if name not in hosts]
    known = f"{', '.join(obstacles) or 'none'}; nothing else is avoided" if world.enabled else "NOT CHECKED"
    return "\n".join([*lines, f"Obstacles: {known}.", *parked_arms(rig, hosts)])


def is_described(arms: Arms) -> bool:
    """Whether the user has stated where each arm stands and may go."""
    return all(arms.rig.stated(f"arms.{name}.{field}") for name in arms.configs for field in ("mount", "workspace"))


def confirm_motion(who: str, arms: Arms, yes: bool) -> None:
    confirm(f"{who} will move a real arm. Keep the emergency stop in hand.\n{assumptions(arms.rig, arms.hosts)}", yes)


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


def ask_for_approach(arms: Arms, scenarios: Mapping[str, Scenario], allowed: bool, yes: bool) -> Input | None:
    """The move to the scenarios' start, or None if the arms are there. One that is not `allowed` is refused."""
    now_rad = {name: state.limiter.position_rad for name, state in arms.states.items()}
    goals_rad = {name: each.start_near(arms.configs[name], now_rad[name]) for name, each in scenarios.items()}
    changes_deg = {name: np.degrees(goals_rad[name] - now_rad[name]) for name in goals_rad}
    name = max(changes_deg, key=lambda each: np.abs(changes_deg[each]).max())
    joint, largest_deg = np.abs(changes_deg[name]).argmax(), np.abs(changes_deg[name]).max()
    if largest_deg <= JOINT_TOLERANCE_DEG:
        return None
    if not allowed:
        raise InputError(
            f"{scenarios[name].path}: starts {largest_deg:.1f} degrees from the {name} arm's pose, at joint "
            f"{joint + 1}; move the arm there, or add --move-to-start"
        )
    rows = joint_changes(now_rad, goals_rad)
    speed_deg_s = HARDWARE_JOINT_DEG_S
    title = f"Moving to the start at {speed_deg_s:g} deg/s takes {largest_deg / speed_deg_s:.0f} s. In degrees:"
    stops = "X, Esc, Ctrl-C or the view's Stop ends it. The scenario follows at once."
    confirm("\n".join([title, *rows, *parked_arms(arms.rig, arms.configs), stops]), yes)
    return Approach(goals_rad, now_rad, arms.rig.dt_s)


class Approach(Input):
    """Slow joint moves, from where the arms were when the user agreed."""

    def __init__(self, goals_rad: Mapping[str, Array], shown_rad: Mapping[str, Array], dt_s: float) -> None:
        self._moves = {name: JointMove(goal, HARDWARE_JOINT_DEG_S, dt_s) for name, goal in goals_rad.items()}
        self._goals_rad, self._shown_rad = goals_rad, shown_rad

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if tick.index == 0:
            return {}  # The question took time. One idle cycle reads the arms again, and hears a waiting stop.
        requests = {}
        for name, arm in tick.arms.items():
            if arm.stop:
                raise RunError(arm.stop.reason)
            if (
                tick.index == 1
                and np.abs(np.degrees(arm.measured_rad - self._shown_rad[name])).max() > JOINT_TOLERANCE_DEG
            ):
                raise RunError(f"the {name} arm was moved after the question was asked; start again")
            try:
                requests[name] = self._moves[name].request(tick.t_s, arm)
            except RunError as error:
                raise RunError(f"the {name} arm's move to the start failed: {error}; move it by hand") from None
        if not any(requests.values()):
            return None
        return {name: each or Request(True, joints_rad=self._goals_rad[name]) for name, each in requests.items()}
