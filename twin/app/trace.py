"""Writes one CSV row per arm and cycle."""

import csv
import io
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from assets.base.errors import InputError, RunError
from assets.base.schema import Array
from twin.control.cycle import Cycle, Observer
from twin.scenario.files.names import POSE_COLUMNS

_POSE = POSE_COLUMNS[1:]
_FLUSH_CYCLES = 45


class Trace(Observer):
    """Rows are formatted in the cycle and written by a thread, so that a slow disk delays nothing.

    An older file is replaced only once there is a cycle, so that a run that is refused loses nothing.
    """

    def __init__(self, path: Path, joint_count: int) -> None:
        self._path, self._joint_count = path, joint_count
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a", encoding="utf-8", newline="")
        except OSError as error:
            raise InputError(f"{path}: --trace: {error.strerror}; choose a file that can be written") from error
        self._thread, self._writes = ThreadPoolExecutor(1), list[Future[Any]]()
        self._text, self._started = io.StringIO(), False
        self._rows = csv.writer(self._text, lineterminator="\n")
        joints = [f"{kind}{joint + 1}" for kind in ("q", "cmd") for joint in range(joint_count)]
        more = [
            *(f"tcp_{name}" for name in _POSE),
            "gripper",
            "gripper_cmd",
            "limiting",
            "stop_reason",
            "solve_ms",
            "feedback_age_ms",
        ]
        self._rows.writerow(["t", "arm", "state", *_POSE, *joints, *more])

    def observe(self, cycle: Cycle) -> None:
        if not self._started and self._path.is_file():
            self._writes.append(self._thread.submit(self._file.truncate, 0))
        self._started = True
        for name, arm in cycle.arms.items():
            self._rows.writerow(
                [
                    *(cycle.t_s, name, arm.state),
                    *_cells(arm.target_pose, 7),
                    *_cells(arm.joints_rad, self._joint_count),
                    *_cells(arm.command_rad, self._joint_count),
                    *_cells(arm.tcp_pose, 7),
                    *(arm.gripper, arm.gripper_command, arm.limiting, arm.stop_reason, f"{arm.solve_s * 1e3:.3f}"),
                    f"{arm.feedback_age_s * 1e3:.3f}",
                ]
            )
        if cycle.index % _FLUSH_CYCLES == 0:
            self._flush()

    def _write(self, text: str) -> None:
        try:
            self._file.write(text)
            self._file.flush()
        except OSError as error:
            raise RunError(f"{self._path}: the trace could not be written: {error.strerror}") from error

    def _flush(self) -> None:
        self._writes.append(self._thread.submit(self._write, self._text.getvalue()))
        self._text.seek(0)
        self._text.truncate()
        while self._writes and self._writes[0].done():
            self._writes.pop(0).result()

    def close(self) -> None:
        try:
            if self._started:
                self._flush()
            for write in self._writes:
                write.result()
        finally:
            self._thread.submit(self._file.close)
            self._thread.shutdown()


def _cells(values: Array | None, count: int) -> list[float | None]:
    """An arm with fewer joints than the other leaves its last cells empty."""
    cells: list[float | None] = [] if values is None else values.tolist()
    return cells + [None] * (count - len(cells))
