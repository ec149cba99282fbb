"""What a batch is to do, and what comes of each seed. Both travel between machines, so neither names a file."""

import hashlib
import pickle
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from assets.base.user_code import is_reference, name_of
from assets.rig import Rig
from assets.task_file import TaskData
from envs.tasks.table import TaskChoice
from twin.batch.demonstration import Demonstration


@dataclass(frozen=True)
class Job:
    """A policy drives if there is one, or else the demonstrations do, or else the task's script."""

    rig: Rig
    arm: str
    task: TaskChoice
    servo: str | None = None
    prompt: str = ""
    duration_s: float | None = None
    policy: str | None = None
    demonstrations: tuple[Demonstration, ...] = ()
    keep: Literal["none", "successes", "all"] = "none"  # Which episodes are recorded.
    cameras: bool = True  # In those.
    videos: bool = False  # Of failures.

    @cached_property
    def key(self) -> str:
        """The same for two jobs that give the same episodes."""
        task = self.task.settings.model_dump_json() if isinstance(self.task, TaskData) else name_of(self.task)
        shapes = self.task.shapes.values() if isinstance(self.task, TaskData) else ()
        files = [hashlib.sha256(pickle.dumps(tuple(each))).hexdigest() for each in shapes]
        sources = [each.fingerprint for each in self.demonstrations]
        choices = self.arm, self.servo, self.prompt, self.duration_s, self.policy, self.keep, self.cameras, self.videos
        return hashlib.sha256(repr((self.rig.model_dump_json(), task, files, sources, choices)).encode()).hexdigest()[
            :16
        ]

    @property
    def modules(self) -> list[str]:
        """The user's own, which each worker must load."""
        named = (self.task, self.policy)
        return [each.partition(":")[0] for each in named if isinstance(each, str) and is_reference(each)]


class Result(NamedTuple):
    seed: int
    success: bool
    seconds: float  # Simulated.
    cpu_s: float = 0.0
    stopped_by: str = ""  # What ended it, if that was neither success nor the time limit. It then counts for nothing.
    episode: dict[str, bytes] = {}  # noqa: RUF012  Its files, by name.
    discarded: bool = False
    video: bytes = b""
    shapes: int = 0  # In the scene, which tells a machine that lacks the rig's meshes.
