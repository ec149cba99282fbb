"""What a take stores of each cycle, and about itself."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from assets.rig import ArmConfig, Rig
from twin.control.cycle import Cycle, State
from twin.episodes import format as fmt

if TYPE_CHECKING:
    from envs.sim.world import World

# Episodes get passed on, so addresses, device paths and credentials stay out of them.
ARM_FIELDS = dict.fromkeys(
    ("mount", "start_deg", "limits", "workspace", "speed_scale", "servo", "servo_preset", "qp"), True
)
ARM_PARTS = {"robot": {"name", "variant", "joints"}, "tool": {"name", "tcp", "stroke_m"}}


@dataclass(frozen=True)
class Header:
    """All that is needed to turn a take's rows into an episode."""

    attributes: dict[str, Any]
    arms: dict[str, dict[str, Any]]  # Each arm's attributes.
    cameras: dict[str, tuple[int, int, int]]  # Each camera's image shape.
    scene_size: int = 0  # The length of a simulation's `qpos`.

    def group(self, arm: str) -> str:
        return fmt.arm_group(list(self.arms), arm)

    @property
    def shared(self) -> bool:
        return bool(self.attributes[fmt.SOURCE] == fmt.SHARED)

    @property
    def time_field(self) -> str:
        return self.group(next(iter(self.arms))) + fmt.TIME_NS

    @property
    def row_type(self) -> np.dtype[np.void]:
        """Its fields are named by their paths in the episode."""
        fields: list[Any] = []
        for arm, attributes in self.arms.items():
            joints = len(attributes[fmt.JOINT_NAMES])
            widths = {fmt.QPOS: joints + 1, fmt.ACTION: joints + 1, fmt.RAW_TARGET: joints}
            widths |= {fmt.TARGET_POSE: 7, fmt.CURRENT_POSE: 7}
            fields += [(self.group(arm) + name, "<f8", (width,)) for name, width in widths.items()]
            fields += [(self.group(arm) + name, "?") for name in (*fmt.FLAGS, fmt.SOLVED)]
            fields += [(self.group(arm) + fmt.TIME_NS, "<i8")]
            if self.attributes[fmt.FORMAT_VERSION] >= 2:
                fields += [(self.group(arm) + fmt.BY_JOINTS, "?")]
            if self.shared:
                fields += [(self.group(arm) + fmt.BY_POLICY, "?")]
        if self.scene_size:
            fields += [(f"/{fmt.SCENE_QPOS}", "<f8", (self.scene_size,))]
        return np.dtype(fields + [(capture_field(name), "<i8") for name in self.cameras])


def capture_field(camera: str) -> str:
    return f"/{fmt.CAMERAS}/{camera}/{fmt.CAPTURE_NS}"


class Origin(NamedTuple):
    """What drove which kind of arm, and to do what."""

    source: str
    backend: str
    task: str  # The task text.
    input: str = "unknown"
    emulated: bool = False
    scene_task: str | None = None
    scene_size: int = 0
    scene_data: str | None = None

    def in_scene(self, world: World, task_name: str | None) -> Origin:
        """Of a task file only the name is kept, since its folder is nobody else's business."""
        data = world.task.loaded_from if world.task else None
        name, as_json = (data.name, data.as_json) if data else (task_name, None)
        return self._replace(scene_task=name, scene_size=world.model.nq, scene_data=as_json)


def _gripper_driven(arm: ArmConfig, backend: str) -> bool:
    return {"realman": arm.tool.gripper.driver != "none", "franky": arm.franky.hand}.get(backend, True)


def describe_rig(rig: Rig) -> str:
    kept: Any = {
        "rate_hz": True,
        "collisions": True,
        "cameras": True,
        "look": True,
        "arms": {"__all__": ARM_FIELDS | ARM_PARTS},
    }
    return json.dumps(rig.model_dump(mode="json", include=kept, exclude={"cameras": {"__all__": {"device"}}}))


def make_header(rig: Rig, arms: Mapping[str, ArmConfig], cameras: list[str], origin: Origin) -> Header:
    attributes = {fmt.FORMAT_VERSION: fmt.VERSION, "fps": fmt.FPS, fmt.ARMS: list(arms), fmt.RIG: describe_rig(rig)}
    attributes |= {fmt.SOURCE: origin.source, fmt.BACKEND: origin.backend, fmt.TASK: origin.task}
    attributes |= {fmt.INPUT: origin.input, fmt.EMULATED: origin.emulated}
    if origin.scene_task:
        attributes[fmt.SCENE_TASK] = origin.scene_task
    if origin.scene_data:
        attributes[fmt.SCENE_DATA] = origin.scene_data
    return Header(
        attributes,
        {
            name: {
                fmt.ARM: fmt.arm_label(name, arm.robot.name),
                fmt.JOINT_NAMES: list(arm.robot.joints),
                fmt.GRIPPER_DRIVEN: _gripper_driven(arm, origin.backend),
            }
            for name, arm in arms.items()
        },
        {name: rig.cameras[name].shape for name in cameras},
        origin.scene_size,
    )


def note_openings(cycle: Cycle, openings: dict[str, float]) -> None:
    """Adds the gripper commands that this cycle sent."""
    for name, arm in cycle.arms.items():
        opening = None if arm.command_rad is None else arm.gripper_command
        if opening is not None and math.isfinite(opening):
            openings[name] = min(max(opening, 0.0), 1.0)


def row_values(
    cycle: Cycle, arms: Mapping[str, ArmConfig], openings: Mapping[str, float], shared: bool = False
) -> list[Any]:
    """In the order of `Header.row_type`, up to the cameras. Where an arm had no target, its own state stands in.

    `openings` are the grippers' last commands, which stand until the next.
    """
    values: list[Any] = []
    for name, config in arms.items():
        arm, stroke_m = cycle.arms[name], config.tool.stroke_m
        assert arm.joints_rad is not None and arm.tcp_pose is not None
        command_rad = arm.joints_rad if arm.command_rad is None else arm.command_rad
        opening = openings.get(name, arm.gripper)
        values += [
            [*arm.joints_rad.tolist(), float(arm.gripper * stroke_m)],
            [*command_rad.tolist(), float(opening * stroke_m)],
            (command_rad if arm.raw_target_rad is None else arm.raw_target_rad).tolist(),
            (arm.tcp_pose if arm.target_pose is None else arm.target_pose).tolist(),
            arm.tcp_pose.tolist(),
            arm.state.output_on,
            arm.target_pose is not None,
            arm.command_rad is not None,
            arm.state is State.ACTIVE,
            round(cycle.now_s * 1e9),
            arm.by_joints,
            *[arm.by_policy] * shared,
        ]
    return values if cycle.world_qpos is None else [*values, cycle.world_qpos.tolist()]
