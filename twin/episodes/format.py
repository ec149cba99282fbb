"""The names in an episode file. docs/episodes.md describes each of them.

One arm's fields and attributes lie at the root. With two arms, the groups `left` and `right` each hold that same
layout. Cameras and the attributes of the whole take are always at the root.
"""

import re
from enum import StrEnum
from pathlib import Path

VERSION = 2
FPS = 30
LOOK_AHEAD_FRAMES = 10
MIN_FRAMES = LOOK_AHEAD_FRAMES + 5
KEY_FRAME_EVERY = 2  # Of the videos. Training reads frames at random.
MATCH_S = 0.1  # An image captured further than this from its row is late.

# One row per frame, for each arm. Poses are of the tool TCP in the arm's base frame.
QPOS = "observations/qpos"  # Measured joints, then the gripper's width in metres.
ACTION = "action"  # The same values as sent; the measured ones where nothing was sent.
TARGET_POSE = "debug/tcp/final_target_pose"
CURRENT_POSE = "debug/tcp/current_pose"
RAW_TARGET = "debug/qp/raw_target"
SOLVED = "debug/qp/success"
TIME_NS = "debug/timestamps/control_monotonic_ns"
TELEOP_ACTIVE = "debug/flags/teleop_active"
ACTION_VALID = "debug/flags/action_valid"
COMMAND_SENT = "debug/flags/command_sent"
FLAGS = (TELEOP_ACTIVE, ACTION_VALID, COMMAND_SENT)
BY_JOINTS = "debug/flags/by_joints"  # From format 2 on. The input gave joints, not a pose.
BY_POLICY = "debug/flags/by_policy"  # Only where the source is `SHARED`.

# One row per frame, from format 2 on and only in simulation: MuJoCo's `qpos` of the whole scene.
SCENE_QPOS = "sim/qpos"
MAX_SCENE_SIZE = 10_000

# One row per frame, under `cameras/NAME`. Row i belongs to frame i of that camera's video.
CAMERAS = "cameras"
CAPTURE_NS = "capture_monotonic_ns"
# Attributes of each camera.
SHAPE = "shape"
LATE_FRAMES = "late_frames"
DROPPED_FRAMES = "dropped_frames"  # Rows that repeat the image before them.
VIDEO_CRC = "video_crc32"  # From format 2 on. Of the whole video file.

# Attributes of each arm.
ARM = "arm"  # As `arm_label` gives it.
JOINT_NAMES = "joint_names"
GRIPPER_DRIVEN = "gripper_driven"  # From format 2 on. False for a real tool that has no driver.

# Attributes of the take.
FORMAT_VERSION = "format_version"
ARMS = "arms"  # ["right"], ["left"] or ["left", "right"].
SOURCE = "source"  # "teleoperation", "scripted", "policy", "replay", "generated", `SHARED` or "unknown".
SHARED = "shared"  # A policy and an operator took turns.
BACKEND = "backend"
RIG = "rig"  # JSON.
TASK = "task"  # The task text.
SUCCESS = "success"  # Only where a task scene judged the take.
RECOVERED = "recovered"
OFF_GRID_FRAMES = "off_grid_frames"  # Rows more than a frame away from index / FPS.
# From format 2 on.
END_REASON = "end_reason"
INPUT = "input"  # As `--input` names it.
EMULATED = "emulated"
SCENE_TASK = "scene_task"  # As `--task` names it. This and the seed only where there was one.
SCENE_SEED = "scene_seed"
SCENE_DATA = "scene_data"  # JSON, of a task file that names no other file.
GENERATED_FROM = "generated_from"  # The name of the source episode.

DISCARDED = "discarded"  # The subfolder of discarded episodes.


class EndReason(StrEnum):
    OPERATOR = "operator"  # They stopped or discarded the take.
    RUN_ENDED = "run_ended"  # Normally: the input was over, or its operator quit.
    LENGTH_LIMIT = "length_limit"  # It goes on in the next episode.
    INTERRUPTED = "interrupted"  # By a kill, a power cut or a full disk. It was recovered.
    STOP_KEY = "stop_key"  # Also Ctrl-C in a run that no person drives.
    FAULT = "fault"  # Of an arm, its link, the input or the run.

    @property
    def spoils(self) -> bool:
        """Whether the take shows something that nobody meant to show."""
        return self in (EndReason.STOP_KEY, EndReason.FAULT)

    @property
    def words(self) -> str:
        return {"stop_key": "the stop key", "fault": "a fault"}.get(self, self.replace("_", " "))


class Mark(StrEnum):
    GOOD = "good"
    FAILED = "failed"


def arm_label(arm: str, robot: str) -> str:
    """Such as `right_rm75`."""
    return f"{arm}_{robot}"


def arm_group(arms: list[str], arm: str) -> str:
    """The group that holds this arm's fields in an episode of `arms`, ending in a slash."""
    return f"/{arm}/" if len(arms) > 1 else "/"


def episode_path(folder: Path, number: int) -> Path:
    return folder / f"episode_{number}.hdf5"


def video_path(episode: Path, camera: str) -> Path:
    return episode.with_suffix(f".{camera}.mp4")


def episode_number(path: Path) -> int | None:
    """Of an episode file or one of its videos."""
    match = re.match(r"episode_(\d+)\.", path.name)
    return int(match[1]) if match else None
