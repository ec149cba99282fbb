"""`make_episode`: one seed of a job, in this process and in simulated time. Every way to run a batch calls it."""

import contextlib
import itertools
import tempfile
import time
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from assets.base.errors import RunError
from assets.base.schema import Array
from assets.base.user_code import name_of
from envs.arms import Arms
from envs.sim.photographer import Photographer
from twin.batch.demonstration import choose
from twin.batch.generated import Generated
from twin.batch.job import Job, Result
from twin.cameras.matching import FrameClock
from twin.cameras.ring import Frame
from twin.control.cycle import Cycle, Input
from twin.control.loop import Loop
from twin.episodes import format as fmt
from twin.inputs.picker import Picker
from twin.inputs.setup import InputSetup
from twin.inputs.table import INPUTS
from twin.record.folder import EPISODE
from twin.record.rows import Origin, make_header, note_openings, row_values
from twin.record.take import Ending, Take
from twin.solvers.table import make_solvers

_Row = tuple[float, Array, list[Any]]  # Its time, the scene's state, and its values.


class Stage:
    """What all seeds of a job share."""

    def __init__(self, job: Job) -> None:
        self._job, self.arms = job, Arms(arm=job.arm, rig=job.rig, servo=job.servo, task=job.task)
        assert self.arms.world and self.arms.world.task
        self._world, self._task = self.arms.world, self.arms.world.task
        self._solvers = make_solvers(self.arms)
        self._photographer = Photographer(self._world, self.arms.rig, list(self.arms.configs)[-1])
        self.shapes: int = self._world.model.ngeom + self._world.model.nmeshvert

    def _driver(self, seed: int) -> tuple[Input, str, dict[str, Any]]:
        """The input, the task text, and what the episode says of where it came from."""
        job, arms, task = self._job, self.arms, self._task
        if job.demonstrations:
            objects = {name: self._world.body_pose(name) for name in task.bodies}
            source = choose(job.demonstrations, objects, np.random.default_rng([seed, 1]))
            origin = {fmt.INPUT: "multiply", fmt.GENERATED_FROM: source.name}
            return Generated(source, arms), job.prompt or source.prompt or task.prompt, origin
        setup = InputSetup(
            arms.rig,
            MappingProxyType(arms.configs),
            policy=job.policy,
            prompt=job.prompt or task.prompt,
            script=task.script,
            seed=seed,
            snapshot=self._photographer.pictures,
        )
        name = "policy" if job.policy else "picker"
        return INPUTS[name](setup), setup.prompt, {fmt.INPUT: name}

    def _play(self, driver: Input) -> tuple[list[_Row], int]:
        """The rows, if any file may need them, and the number of cycles."""
        job, arms = self._job, self.arms
        clock, openings, rows = FrameClock(arms.rig.dt_s), dict[str, float](), list[_Row]()
        # A demonstration takes the time that it takes.
        limit = None if job.demonstrations else round((job.duration_s or self._task.time_limit_s) / arms.rig.dt_s)
        cycle: Cycle | None = None
        for cycle in itertools.islice(Loop(arms, self._solvers).run(driver), limit):
            if job.keep != "none" or job.videos:
                note_openings(cycle, openings)
                if clock.due(cycle.now_s) and cycle.world_qpos is not None:
                    rows.append((cycle.now_s, cycle.world_qpos, row_values(cycle, arms.configs, openings)))
        return rows, cycle.index + 1 if cycle else 0

    def _episode(self, rows: list[_Row], origin: Origin, attributes: dict[str, Any]) -> dict[str, bytes]:
        cameras = self._photographer.cameras if self._job.cameras else []
        header = make_header(self.arms.rig, self.arms.configs, cameras, origin)
        with tempfile.TemporaryDirectory() as folder:
            take = Take(Path(folder), header)
            for time_s, qpos, values in rows:
                pictures = self._photographer.pictures(cameras, qpos)
                take.append(values, {name: Frame(rgb, time_s) for name, rgb in pictures.items()})
            take.save(Ending(attributes))
            stem = Path(EPISODE).stem
            return {f"{stem}.{path.name.partition('.')[2]}": path.read_bytes() for path in Path(folder).iterdir()}

    def _video(self, rows: list[_Row]) -> bytes:
        """The cameras side by side."""
        from twin.episodes.video import VideoWriter

        cameras = self._photographer.cameras
        heights, widths, _ = np.array([self.arms.rig.cameras[name].shape for name in cameras]).T.tolist()
        with tempfile.NamedTemporaryFile() as file:
            with contextlib.closing(VideoWriter(Path(file.name), (max(heights), sum(widths), 3))) as video:
                for _, qpos, _ in rows:
                    pictures = self._photographer.pictures(cameras, qpos).values()
                    video.write(
                        np.hstack([np.pad(it, ((0, max(heights) - len(it)), (0, 0), (0, 0))) for it in pictures])
                    )
            return file.read()

    def play(self, seed: int) -> Result:
        job, arms, task, started_s = self._job, self.arms, self._task, time.process_time()
        arms.reset(rng=np.random.default_rng(seed))
        try:
            driver, prompt, attributes = self._driver(seed)
            with contextlib.closing(driver):
                rows, cycles = self._play(driver)
        except RunError as error:
            return Result(seed, False, 0.0, stopped_by=str(error))
        result = Result(seed, bool(task.success), cycles * arms.rig.dt_s, shapes=self.shapes)
        if arms.latch.history:
            return result._replace(success=False, stopped_by=arms.latch.history[0].reason)
        if (job.keep == "all" or (job.keep == "successes" and result.success)) and len(rows) >= fmt.MIN_FRAMES:
            origin = Origin(driver.source, "sim", prompt).in_scene(self._world, name_of(job.task))
            attributes |= {fmt.END_REASON: fmt.EndReason.RUN_ENDED.value, fmt.SUCCESS: result.success}
            files = self._episode(rows, origin, attributes | {fmt.SCENE_SEED: seed})
            result = result._replace(episode=files, discarded=isinstance(driver, Picker) and not result.success)
        if job.videos and not result.success:
            result = result._replace(video=self._video(rows))
        return result._replace(cpu_s=time.process_time() - started_s)

    def close(self) -> None:
        self._photographer.close()
        self.arms.close()


_stages: dict[str, Stage] = {}  # At most one: that of the job in hand.


def stage_for(job: Job) -> Stage:
    if job.key not in _stages:
        clear_stage()
        _stages[job.key] = Stage(job)
    return _stages[job.key]


def clear_stage() -> None:
    while _stages:
        _stages.popitem()[1].close()


def make_episode(job: Job, seed: int) -> Result:
    return stage_for(job).play(seed)
