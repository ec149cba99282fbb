"""The controller settings that a run changes. Each comes with the calls that put the user's own back."""

import math
from typing import Any

from assets.rig import ArmConfig
from hw.arm import ArmError
from hw.realman.link import Link
from hw.realman.protocol import MAX_TOOL_FRAMES, to_euler_pose

TOOL_FRAME = "rm75_twin"  # The only stored frame that is ever written.
ACCELERATION_PER_SPEED = 4.0  # The vendor asks for three or more.
PUSH_CYCLE = 1  # In steps of 5 ms.

Undo = list[tuple[str, Any]]


def set_cartesian_limits(link: Link, config: ArmConfig, undo: Undo) -> None:
    """Never above the stored ones, which would speed up the user's other programs if this run were killed."""
    scale, workspace = config.hardware_speed_scale, config.workspace
    for kind, speed in (("line", workspace.speed_m_s), ("angular", math.radians(workspace.turn_deg_s))):
        for limit, factor in ((f"arm_max_{kind}_speed", 1), (f"arm_max_{kind}_acc", ACCELERATION_PER_SPEED)):
            # The SDK cuts to thousandths, so without the half a stored 0.7 would come back as 0.699.
            stored = link.call(f"get_{limit}") + 0.0005
            wanted = min(stored, round(scale * speed * factor, 3) + 0.0005)
            link.call(f"set_{limit}", wanted)
            if wanted < stored:
                undo.append((f"set_{limit}", stored))


def set_tool_frame(link: Link, config: ArmConfig, payload_stated: bool, undo: Undo) -> None:
    """Without a stated payload, the frame keeps that of the frame in use, on which collision detection relies."""
    active = link.call("get_current_tool_frame")
    if payload_stated:
        payload = config.tool.mass_kg, *config.tool.center_of_mass_m
    else:
        # This getter gives the centre of mass in millimetres. The setters take metres, whatever their docs say.
        payload = active["payload"], *(active[axis] / 1000 for axis in "xyz")
    names = link.call("get_total_tool_frame")["tool_names"]
    if TOOL_FRAME not in names and len(names) >= MAX_TOOL_FRAMES:
        raise ArmError(
            f"the controller's {MAX_TOOL_FRAMES} tool frames are all in use; delete one on the teach pendant"
        )
    mass_kg, *center_m = payload
    frame = link.sdk.rm_frame_t(TOOL_FRAME, to_euler_pose(config.tool.tcp).tolist(), mass_kg + 0.0005, *center_m)
    link.call("update_tool_frame" if TOOL_FRAME in names else "set_manual_tool_frame", frame)
    link.call("change_tool_frame", TOOL_FRAME)
    undo.append(("change_tool_frame", active["name"]))


def set_push(link: Link, address: tuple[str, int], undo: Undo) -> None:
    """The address is always given: the SDK's default is a machine on the LAN. -1 leaves a field as it is."""
    stored, make, extras = (
        link.call("get_realtime_push"),
        link.sdk.rm_realtime_push_config_t,
        link.sdk.rm_udp_custom_config_t,
    )
    link.call("set_realtime_push", make(PUSH_CYCLE, True, address[1], -1, address[0], extras(arm_current_status=1)))
    theirs = extras(arm_current_status=stored["custom_config"]["arm_current_status"])
    undo.append(
        ("set_realtime_push", make(stored["cycle"], stored["enable"], stored["port"], -1, stored["ip"], theirs))
    )
