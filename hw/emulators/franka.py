"""The `franky-sim` server, which speaks libfranka's protocol: kept on loopback, paced, and able to misbehave."""

import logging
import select
import socket
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal

from assets.base.errors import RunError
from assets.base.extras import import_extra

Fault = Literal["reflex", "user-stop", "silence", "disconnect"]
TICK_S = 0.001
MAX_BACKLOG_S = 0.02
WARN_LOST_S = 0.5
MAX_ANSWER_S = 1.0
# Its ports are fixed, so each server takes an address of its own.
HOSTS = [f"127.0.0.{last}" for last in range(1, 255)]
_CARTESIAN_REFLEX = 7  # Its place among libfranka's error flags.


class _LoopbackSocket(socket.socket):
    def bind(self, address: Any) -> None:
        super().bind(address if address[0] in HOSTS else (HOSTS[0], address[1]))


class FrankaEmulator:
    """One FR3 with its hand open. The physics is franky-sim's own MuJoCo model, with joint friction."""

    def __init__(self, start_rad: Sequence[float]) -> None:
        sim = import_extra("franky_sim", "fr3")
        # It would open its UDP ports on every interface, and has no setting for that.
        sim.franka_server.socket = SimpleNamespace(**vars(socket) | {"socket": _LoopbackSocket})
        self._protocol = sim.franka_robot_protocol
        self._physics = import_extra("franky_sim.mujoco_simulator", "fr3").MujocoSimulator()
        self._physics.init()
        robot = self._physics.add_robot(start_rad, sim.FRANKA_HAND_MAX_WIDTH)
        self._server = sim.FrankaRobotServer(robot, HOSTS)
        self._server._get_state_bytes = self._state_bytes
        self._protocol.AutomaticErrorRecoveryCommand.handle = lambda request, _: self._recover(request)
        self._physics.start()
        try:
            self._server.init()
        except OSError as error:
            raise RunError("ports 1337 and 1338 are taken on every loopback address; end that program") from error
        self.address: str = self._server.hostname
        self._fault: Fault | None = None

    def _recover(self, request: Any) -> None:
        """franky-sim has no errors of its own, so it only says yes."""
        if self._fault == "reflex":
            self._fault = None
        request.reply(self._protocol.AutomaticErrorRecoveryStatus.kSuccess)

    def _state_bytes(self) -> bytes:
        state, modes = self._server.robot_state, self._protocol.RobotMode
        if self._fault == "reflex":
            flags = [index == _CARTESIAN_REFLEX for index in range(len(state.errors))]
            state = state.replace(robot_mode=modes.kReflex, errors=flags, reflex_reason=flags)
        elif self._fault == "user-stop":
            state = state.replace(robot_mode=modes.kUserStopped)
        packed: bytes = state.pack_state()
        return packed

    def _stage(self, fault: Fault) -> None:
        server, protocol, self._fault = self._server, self._protocol, fault
        server.stop_motion(send_preemption_signal=False)
        if fault == "disconnect":
            server.reset_state()
        elif fault != "silence" and server.current_motion_id:
            status = protocol.MoveStatus.kReflexAborted if fault == "reflex" else protocol.MoveStatus.kEmergencyAborted
            protocol.BaseCommand.send_response(
                server._tcp_socket, protocol.RobotCommand.kMove, server.current_motion_id, status
            )
            server.reset_current_motion_id()

    def _await_answer(self) -> None:
        """While commands stream, the next tick waits for the answer to the last state.

        An FR3 needs that answer within its tick, which takes a real-time kernel. franky-sim would go on without it and
        then report a wrong acceleration, from which the next motion runs away.
        """
        server = self._server
        if server.current_motion_id and server._FrankaRobotServer__has_new_command:
            select.select([server._FrankaServer__udp_socket, server._tcp_socket], [], [], MAX_ANSWER_S)

    def serve(self, fault: Fault | None = None, fault_after_s: float = 0.0) -> None:
        """Runs for ever. The fault comes that long after the first motion began, or at once for a time of 0."""
        due_s, lost_s = time.monotonic(), 0.0
        fault_s = None if fault_after_s else due_s
        while True:
            self._server.process_commands()
            self._physics.step()
            if self._fault != "silence":
                self._server.send_state()
                self._await_answer()
            now_s = time.monotonic()
            if fault_s is None and self._server.current_motion_id:
                fault_s = now_s + fault_after_s
            if fault and fault_s is not None and now_s >= fault_s:
                self._stage(fault)
                fault = None
            skipped_s = max(0.0, now_s - due_s - MAX_BACKLOG_S)
            if lost_s < WARN_LOST_S <= lost_s + skipped_s:
                logging.getLogger("twin").warning("This computer is too busy, so the emulated arm moves in slow motion")
            due_s, lost_s = due_s + TICK_S + skipped_s, lost_s + skipped_s
            time.sleep(max(0.0, due_s - now_s))
