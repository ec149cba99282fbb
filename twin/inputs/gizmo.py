"""`--input gizmo`: in simulation, an arm goes where its gizmo in the view is dragged."""

import math
from collections.abc import Mapping

import numpy as np

from assets.base.poses import interpolate
from assets.base.schema import MAX_POSITION_M, QUATERNION_NORM_TOLERANCE, Array
from twin.control.cycle import ArmView, Input, Request, State, Tick
from twin.inputs.setup import InputSetup
from twin.view.messages import Grab

# Longer than a device's: the view yields the processor to everything else, and a gizmo's last place is a safe goal.
VIEW_TIMEOUT_S = 1.0
SMOOTHING_S = 0.06  # A page reports a drag only 20 times a second.


def _fault(grab: Grab, silent_s: float) -> str | None:
    if silent_s > VIEW_TIMEOUT_S:
        return "the view does not answer"
    if not grab.held:
        return "the view's page was closed"
    unit = abs(np.linalg.norm(grab.pose[3:]) - 1) < QUATERNION_NORM_TOLERANCE
    return None if unit and np.abs(grab.pose[:3]).max() < MAX_POSITION_M else "the gizmo's pose is not usable"


class GizmoInput(Input):
    """A gesture engages an arm until the next stop. One that a stop cut short never engages it again."""

    source = "teleoperation"
    operated = True

    def __init__(self, setup: InputSetup) -> None:
        self._gizmos = setup.gizmos
        self._share = 1 - math.exp(-setup.rig.dt_s / SMOOTHING_S)
        self._gestures: dict[str, int] = {}
        self._poses: dict[str, Array] = {}  # Of the engaged arms.

    def how_to_engage(self) -> str:
        return "drag the gizmo"

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        return {name: self._request(name, arm, tick.now_s) for name, arm in tick.arms.items()}

    def _request(self, name: str, arm: ArmView, now_s: float) -> Request:
        grab = self._gizmos.grabs.get(name)
        if grab is None or arm.tcp_pose is None:
            return Request(engaged=False)
        fresh, self._gestures[name] = grab.gesture != self._gestures.get(name, 0), grab.gesture
        pose, fault = self._poses.pop(name, None), _fault(grab, now_s - self._gizmos.heard_s)
        if pose is None and not fresh:
            return Request(engaged=False)
        if fault or (pose is not None and arm.state is State.STOPPED):
            return Request(engaged=False, fault=fault)
        self._poses[name] = interpolate(arm.tcp_pose if pose is None else pose, grab.pose, self._share)
        return Request(engaged=True, pose=self._poses[name], gripper=grab.gripper)
