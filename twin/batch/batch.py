"""Runs a job's seeds, and gives their results in the order of the seeds, however many work on them."""

import contextlib
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from assets.base.errors import InputError, RunError, check_range, refuse
from assets.base.extras import missing_extras
from assets.base.user_code import is_reference, load
from twin.batch.crews import Alone, Cluster, Crew, Processes
from twin.batch.episode import clear_stage, stage_for
from twin.batch.job import Job, Result
from twin.batch.ledger import Ledger
from twin.episodes.notes import check_task_text
from twin.record.recorder import MAX_SEED
from twin.shell.cli import output_folder

MAX_WORKERS = 256
WAITING_PER_WORKER = 8  # Results that are done before an earlier seed's wait in memory.


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    first_seed: int = 0
    """Episodes use this seed and the following ones."""
    workers: int = 1
    """Processes to run at once on this machine. The episodes are the same for any number."""
    ray: str | None = None
    """The address of a Ray cluster to run on, in place of this machine."""


def _in_order(crew: Crew, seeds: Iterator[int]) -> Iterator[Result]:
    given, done = deque[int](), dict[int, Result]()
    while True:
        while len(given) - len(done) < crew.size and len(done) < WAITING_PER_WORKER * crew.size:
            if (seed := next(seeds, None)) is None:
                break
            crew.give(seed)
            given.append(seed)
        if not given:
            return
        if given[0] in done:
            yield done.pop(given.popleft())
        else:
            result = crew.take()
            done[result.seed] = result


class Batch(contextlib.ExitStack):
    """With a folder, it goes on where an earlier run of the same job there has ended. `total` is for the progress."""

    def __init__(self, job: Job, options: BatchOptions, folder: Path | None, total: int) -> None:
        super().__init__()
        check_range("--first-seed", options.first_seed, 0, MAX_SEED // 2)
        check_range("--workers", options.workers, 1, MAX_WORKERS)
        check_task_text(job.prompt)
        if options.ray and options.workers > 1:
            raise InputError("--workers: is for this machine; with --ray, the cluster's CPUs decide")
        films = job.videos or (job.cameras and job.keep != "none")
        refuse(missing_extras(*["learn"] * bool(films or job.policy), *["ray"] * bool(options.ray)))
        if job.videos and not any(camera.enabled for camera in job.rig.cameras.values()):
            raise InputError(f"{job.rig.source}: cameras: none is enabled; add one, or leave out --videos")
        self._job, self._options, self._folder, self._total = job, options, folder, total
        self._ledger: Ledger | None = None

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as closing:
            closing.callback(clear_stage)
            self._shapes = stage_for(self._job).shapes  # Whatever is wrong with the job shows here, once.
            if self._job.policy and is_reference(self._job.policy):
                load("--policy", self._job.policy)
            if self._folder:
                with self._writing():
                    self._ledger = closing.enter_context(
                        contextlib.closing(Ledger(output_folder(self._folder), self._job.key))
                    )
            self.earlier = self._ledger.results if self._ledger else {}
            columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
            console = Console(stderr=True)
            progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
            self._progress = closing.enter_context(progress)
            self._bar = progress.add_task("Episodes", total=self._total)
            self.push(closing.pop_all())
        return self

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to {self._folder}: {error.strerror}; the same command goes on from here"
            ) from error

    def _crew(self) -> Crew:
        if self._options.ray:
            self.enter_context(contextlib.redirect_stdout(sys.stderr))  # Ray prints there when a node dies.
            return Cluster(self._job, self._options.ray)
        return Processes(self._job, self._options.workers) if self._options.workers > 1 else Alone(self._job)

    def show(self, done: int) -> None:
        self._progress.update(self._bar, completed=done)

    def results(self, seeds: range) -> Iterator[Result]:
        """Each is on disk before it is given. One that was stopped comes last, and is not kept."""
        fresh: Iterator[Result] | None = None
        for seed in seeds:
            if seed in self.earlier:
                yield self.earlier[seed]
                continue
            if self._ledger:
                self._ledger.refuse_doubling(seed)
            if fresh is None:
                crew = self.enter_context(contextlib.closing(self._crew()))
                fresh = _in_order(crew, (each for each in seeds if each not in self.earlier))
            result = next(fresh)
            if result.stopped_by:
                yield result
                return
            if result.shapes != self._shapes:
                raise RunError("a worker built another scene; give each machine this version, and the rig's meshes")
            if self._ledger:
                with self._writing():
                    self._ledger.add(result)
            yield result._replace(episode={}, video=b"")
