"""The state of an emulated RealMan controller, and its answer to each JSON command.

On the wire angles are thousandths of a degree, joint rates thousandths of an RPM, positions micrometres, and Euler
angles milliradians.
"""

import ipaddress
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from assets.base.poses import compose
from assets.base.schema import Array
from hw.arm import Arm
from hw.emulators.realman_models import Model
from hw.emulators.realman_motion import Drives
from hw.emulators.realman_tool import Message, ToolPort, ack
from hw.realman.firmware import LEAST_FIRMWARE, firmware_version
from hw.realman.protocol import MAX_TOOL_FRAMES, PUSH_PORT, from_euler_pose, install_pose, to_euler_pose

Reply = Callable[[Message], None]

POSE_UNITS = np.array([1e6, 1e6, 1e6, 1e3, 1e3, 1e3])
DEG_S_PER_UNIT = 6 / 1000
_VERSION = {"version": "V1.7.0", "build_time": "2025/01/01 00:00:00"}
_JOINT_KEYS = {"min_pos": "min_pos", "max_pos": "max_pos", "max_speed": "joint_speed", "max_acc": "joint_acc"}
_ONLY_IN_GENERATION = {
    3: ("set_modbus_mode", "close_modbus_mode", "write_registers", "read_multiple_holding_registers"),
    4: ("set_tool_rs485_mode", "write_modbus_rtu_registers", "read_modbus_rtu_holding_registers"),
}


class Ignored(Exception):
    """The controller drops this request, for the reason given."""


def _integers(values: Sequence[float] | Array, count: int) -> list[int]:
    array = np.array(values, float)
    if array.shape != (count,) or not (np.abs(array) <= 2**31).all():
        raise ValueError(f"expected {count} numbers")
    whole: list[int] = np.rint(array).astype(int).tolist()
    return whole


class Controller:
    """A method named after a command answers it."""

    def __init__(
        self,
        arm: Arm,
        model: Model,
        generation: int = 3,
        variant: str = "B",
        install_deg: Sequence[float] = (0, 0, 0),
    ) -> None:
        self.drives, self.tool = Drives(arm), ToolPort(arm)
        self.model, self._count, self.generation = model.with_flange(variant), len(model.dh), generation
        self.product, self.joint_count = f"{model.name}-{variant}I", self._count  # What it claims to be.
        self.install_deg = _integers(install_deg, 3)
        self.powered, self.run_mode, self.system_error = True, 1, 0
        self.enabled, self.joint_errors = [1] * self._count, [0] * self._count
        self.joint_limits = {
            "min_pos": [-1000 * each for each in model.range_deg],
            "max_pos": [1000 * each for each in model.range_deg],
            "max_speed": [30_000] * 2 + [37_500] * (self._count - 2),
            "max_acc": [100_000] * self._count,
        }
        self.cartesian_limits = {"line_speed": 250, "line_acc": 1600, "angular_speed": 600, "angular_acc": 4000}
        self.tool_frames: dict[str, Message] = {"Arm_Tip": {"pose": [0] * 6, "payload": 0, "position": [0] * 3}}
        self.tool_name = "Arm_Tip"
        self.push: Message = {"cycle": 1, "enable": True, "port": PUSH_PORT, "ip": "127.0.0.1"}
        self.push_extras = {"joint_speed": False, "arm_current_status": False}
        self.interruption = ""  # The status while a person has stopped, paused or taken over the arm.
        self.firmware = "V1.7.0"
        self._handlers = self._commands()

    def _commands(self) -> dict[str, Callable[[Message], Message | None]]:
        verbs = ("get_", "set_", "read_", "write_", "update_", "clear_", "close_", "movej")
        table = {
            name: getattr(part, name)
            for part in (self, self.tool)
            for name in dir(type(part))
            if name.startswith(verbs)
        }
        for kind in self.joint_limits:
            table[f"get_joint_{kind}"] = partial(self._get_joint_limit, kind)
            table[f"set_joint_{kind}"] = partial(self._set_joint_limit, kind)
        for kind in self.cartesian_limits:
            table[f"get_arm_max_{kind}"] = partial(self._get_cartesian_limit, kind)
            table[f"set_arm_max_{kind}"] = partial(self._set_cartesian_limit, kind)
        for name in _ONLY_IN_GENERATION[7 - self.generation]:
            del table[name]
        return table

    def handle(self, request: Message, reply: Reply, earliest_s: float, now_s: float) -> None:
        """The request arrived between these two times."""
        self._reply, self._earliest_s, self._now_s = reply, earliest_s, now_s
        if request["command"] not in self._handlers:
            raise Ignored("not emulated")
        answer = self._handlers[request["command"]](request)
        if answer:
            reply(answer)
        if request["command"].startswith("set_gripper") and request.get("block") and answer and answer["state"]:
            reply(self._arrival(True, device=1))

    def _joints(self) -> list[int]:
        return _integers(self.drives.joints_deg * 1000, self._count)[: self.joint_count]

    def _tcp_pose(self) -> Array:
        flange = self.model.flange_pose(self.drives.joints_deg)
        tool = from_euler_pose(self.tool_frames[self.tool_name]["pose"] / POSE_UNITS)
        return compose(install_pose(self.install_deg), compose(flange, tool))

    def datagram(self) -> Message:
        pose, zeros = self._tcp_pose(), [0] * self._count
        values = _integers(to_euler_pose(pose) * POSE_UNITS, 6)
        joints = {"position": self._joints(), "en_flag": self.enabled, "err_code": self.joint_errors}
        joints |= {
            "speed": zeros,
            "current": zeros,
            "temperature": [35_000] * self._count,
            "voltage": [24_000] * self._count,
        }
        status = self.interruption or self.drives.status
        return {
            "state": "realtime_arm_joint_state",
            **({"arm_current_status": status} if self.push_extras["arm_current_status"] else {}),
            "err": self.system_error if self.generation == 4 else [self.system_error],  # Both forms are documented.
            "joint_status": {f"joint_{name}": each for name, each in joints.items()},
            "waypoint": {"position": values[:3], "euler": values[3:], "quat": _integers(np.roll(pose[3:], 1) * 1e6, 4)},
        }

    def get_arm_software_info(self, _: Message) -> Message:
        firmware = _VERSION | {"version": self.firmware}
        reply = {"command": "arm_software_info", "Product_version": self.product, "ctrl_info": firmware}
        if self.generation == 4:
            return reply | {"robot_controller_version": "4.0", "communication_info": _VERSION, "program_info": _VERSION}
        versions = {"algorithm_info": {"version": "1.6.0"}, "dynamic_info": {"model_version": "2"}}
        return reply | versions | {"plan_info": _VERSION}

    def get_DH_data(self, _: Message) -> Message:
        rows = {f"joint_{i}": _integers(np.multiply(row, 1000), 4) for i, row in enumerate(self.model.dh, 1)}
        return {"command": "get_DH_data"} | rows

    def get_joint_degree(self, _: Message) -> Message:
        return {"state": "joint_degree", "joint": self._joints()}

    def get_current_arm_state(self, _: Message) -> Message:
        pose = _integers(to_euler_pose(self._tcp_pose()) * POSE_UNITS, 6)
        errors: Message = {"err": [self.system_error]}
        if self.generation == 3 and firmware_version(self.firmware) < LEAST_FIRMWARE:
            errors = {"arm_err": self.system_error, "sys_err": 0}
        return {"state": "current_arm_state", "arm_state": {"joint": self._joints(), "pose": pose, **errors}}

    def get_arm_current_trajectory(self, _: Message) -> Message:
        return {
            "state": "arm_current_trajectory",
            "type": "movej" if self.drives.planned else "none",
            "data": self._joints(),
        }

    def get_controller_state(self, _: Message) -> Message:
        readings = {"voltage": 24_000, "current": 1500, "temperature": 42_000}
        return {"state": "controller_state", **readings, "err_flag": self.system_error}

    def clear_system_err(self, request: Message) -> Message:
        self.system_error = 0
        return ack(request, "clear_state")

    def get_joint_err_flag(self, _: Message) -> Message:
        return {"state": "joint_err_flag", "err_flag": self.joint_errors, "brake_state": [0] * self._count}

    def set_joint_clear_err(self, request: Message) -> Message:
        self.joint_errors[self._index(request["joint_clear_err"])] = 0
        return ack(request, "joint_clear_err")

    def get_arm_power_state(self, _: Message) -> Message:
        return {"state": "arm_power_state", "power_state": int(self.powered)}

    def set_arm_power(self, request: Message) -> Message:
        self.powered = bool(request["arm_power"])
        self.drives.hard_stop()
        return ack(request, "arm_power")

    def get_arm_run_mode(self, request: Message) -> Message:
        return {"command": request["command"], "mode": self.run_mode}

    def set_arm_run_mode(self, request: Message) -> Message:
        self.run_mode = int(request["mode"])
        return ack(request, "mode")

    def get_install_pose(self, _: Message) -> Message:
        return {"state": "install_pose", "pose": self.install_deg}

    def set_install_pose(self, request: Message) -> Message:
        self.install_deg = _integers(request["pose"], 3)
        return ack(request, "set_state")

    def _index(self, joint: int) -> int:
        return range(1, self._count + 1).index(joint)

    def get_joint_en_state(self, _: Message) -> Message:
        return {"state": "joint_en_state", "en_state": self.enabled}

    def set_joint_en_state(self, request: Message) -> Message:
        joint, state = _integers(request["joint_en_state"], 2)
        self.enabled[self._index(joint)] = state
        return ack(request, "joint_en_state")

    def _get_joint_limit(self, kind: str, _: Message) -> Message:
        return {"state": f"joint_{kind}", _JOINT_KEYS[kind]: self.joint_limits[kind][: self.joint_count]}

    def _set_joint_limit(self, kind: str, request: Message) -> Message:
        """Only on a joint that is disabled and free of errors, and that joint stays disabled."""
        joint, value = _integers(request[f"joint_{kind}"], 2)
        index = self._index(joint)
        allowed = not self.enabled[index] and not self.joint_errors[index] and (value > 0 or kind.endswith("pos"))
        if allowed:
            self.joint_limits[kind][index] = value
        return ack(request, f"joint_{kind}", allowed)

    def _get_cartesian_limit(self, kind: str, _: Message) -> Message:
        return {"state": f"arm_max_{kind}", f"arm_{kind}": self.cartesian_limits[kind]}

    def _set_cartesian_limit(self, kind: str, request: Message) -> Message:
        self.cartesian_limits[kind] = int(request[f"arm_{kind}"])
        return ack(request, f"arm_{kind}")

    def get_current_work_frame(self, _: Message) -> Message:
        return {"state": "current_work_frame", "frame_name": "World", "pose": [0] * 6}

    def get_current_tool_frame(self, _: Message) -> Message:
        return {"state": "current_tool_frame", "tool_name": self.tool_name, **self.tool_frames[self.tool_name]}

    def get_tool_frame(self, request: Message) -> Message:
        if (name := request["tool_name"]) not in self.tool_frames:
            return ack(request, "get_state", False)
        return {"state": "given_tool_frame", "tool_name": name, **self.tool_frames[name]}

    def get_total_tool_frame(self, _: Message) -> Message:
        return {
            "state": "total_tool_frame",
            "tool_names": [*self.tool_frames, *["NULL"] * MAX_TOOL_FRAMES][:MAX_TOOL_FRAMES],
        }

    def _store_tool_frame(self, request: Message, key: str, allowed: bool) -> Message:
        frame = {"pose": _integers(request["tool_pose"], 6), "position": _integers(request["position"], 3)}
        allowed = allowed and 0 <= request["payload"] <= 5000
        if allowed:
            self.tool_frames[request["tool_name"]] = frame | {"payload": request["payload"]}
        return ack(request, key, allowed)

    def set_manual_tool_frame(self, request: Message) -> Message:
        is_new = request["tool_name"] not in self.tool_frames
        return self._store_tool_frame(request, "manual_tool_frame", is_new and len(self.tool_frames) < MAX_TOOL_FRAMES)

    def update_tool_frame(self, request: Message) -> Message:
        return self._store_tool_frame(request, "update_state", request["tool_name"] in self.tool_frames)

    def set_change_tool_frame(self, request: Message) -> Message:
        known = request["tool_name"] in self.tool_frames
        self.tool_name = request["tool_name"] if known else self.tool_name
        return ack(request, "change_tool_frame", known)

    def set_delete_tool_frame(self, request: Message) -> Message:
        deleted = request["tool_name"] != self.tool_name and self.tool_frames.pop(request["tool_name"], None)
        return ack(request, "delete_tool_frame", bool(deleted))

    def get_realtime_push(self, request: Message) -> Message:
        return {"command": request["command"], **self.push, "force_coordinate": -1, "custom": self.push_extras}

    def set_realtime_push(self, request: Message) -> Message:
        """To loopback only: the SDK's default target is some machine on the LAN."""
        push = self.push | {key: request[key] for key in self.push if key in request}
        cycle, port = _integers([push["cycle"], push["port"]], 2)
        allowed = ipaddress.IPv4Address(str(push["ip"])).is_loopback and cycle > 0 and 0 < port < 65536
        if allowed:
            self.push = push | {"cycle": cycle, "port": port}
            self.push_extras = self.push_extras | dict(request.get("custom", {}))
        return ack(request, "state", allowed)

    def _unfit(self) -> str:
        conditions = {
            "the power is off": not self.powered,
            "the emergency stop is pressed": self.interruption == "stop",
            "the arm is paused, guided or jogged": self.interruption,
            "the controller is in simulation mode": self.run_mode != 1,
            "an error is set": self.system_error or any(self.joint_errors),
            "a joint is disabled": not all(self.enabled),
        }
        return next((reason for reason, holds in conditions.items() if holds), "")

    def _goal_and_range_deg(self, request: Message) -> Array:
        rows = _integers(request["joint"], self._count), self.joint_limits["min_pos"], self.joint_limits["max_pos"]
        return np.array(np.divide(rows, 1000))

    def movej_canfd(self, request: Message) -> None:
        goal_deg, lower_deg, upper_deg = self._goal_and_range_deg(request)
        if reason := self._unfit() or self.drives.frame(goal_deg, lower_deg, upper_deg, self._earliest_s, self._now_s):
            raise Ignored(reason)

    @staticmethod
    def _arrival(arrived: bool, device: int = 0) -> Message:
        return {
            "state": "current_trajectory_state",
            "trajectory_state": arrived,
            "device": device,
            "trajectory_connect": 0,
        }

    def movej(self, request: Message) -> Message:
        goal_deg, lower_deg, upper_deg = self._goal_and_range_deg(request)
        share, reply = request["v"] / 100, self._reply
        allowed = (
            not self._unfit() and 0 < share <= 1 and bool(((lower_deg <= goal_deg) & (goal_deg <= upper_deg)).all())
        )
        if allowed:
            speed, acceleration = (
                np.array(self.joint_limits[kind]) * DEG_S_PER_UNIT for kind in ("max_speed", "max_acc")
            )
            self.drives.move(
                goal_deg, share * speed, acceleration, self._now_s, lambda done: reply(self._arrival(done))
            )
        return ack(request, "receive_state", allowed)

    def set_arm_slow_stop(self, request: Message) -> Message:
        self.drives.slow_stop(self._now_s)
        if self.drives.rest_status != "stop":
            self.drives.rest_status = "slow_stop"
        return ack(request, "arm_slow_stop")

    def set_arm_stop(self, request: Message) -> Message:
        self.drives.hard_stop()
        self.drives.rest_status = "stop"
        return ack(request, "arm_stop")
