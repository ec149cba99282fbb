"""Who calls `make_episode`: this process, processes beside it, or a Ray cluster."""

import contextlib
import importlib.util
import logging
import os
from collections import deque
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Protocol

from assets.base.errors import InputError, RunError
from assets.base.extras import import_extra
from hw.worker import Worker
from twin.batch.episode import clear_stage, make_episode
from twin.batch.job import Job, Result

RETRIES = 10  # Of one seed whose worker or node has died.


class Crew(Protocol):
    size: int  # How many seeds it works on at once.

    def give(self, seed: int) -> None:
        """Only while it has fewer than `size`."""

    def take(self) -> Result:
        """Waits for any of them."""

    def close(self) -> None: ...


class Alone:
    size = 1

    def __init__(self, job: Job) -> None:
        self._job = job

    def give(self, seed: int) -> None:
        self._seed = seed

    def take(self) -> Result:
        return make_episode(self._job, self._seed)

    def close(self) -> None:
        """The stage is the caller's."""


def _work(caller: Connection, job: Job) -> None:
    with contextlib.ExitStack() as closing:
        closing.callback(clear_stage)
        while True:
            caller.send(make_episode(job, caller.recv()))


class Processes:
    def __init__(self, job: Job, count: int) -> None:
        self.size, self._busy = count, list[Worker]()
        self._free = deque(Worker("a worker", _work, job, urgent=True) for _ in range(count))

    def give(self, seed: int) -> None:
        self._busy.append(self._free.popleft())
        self._busy[-1].send(seed)
        self._busy[-1].flush()

    def take(self) -> Result:
        worker: Any = wait(self._busy)[0]  # type: ignore[arg-type]
        result: Result = worker.receive()
        self._busy.remove(worker)
        self._free.append(worker)
        return result

    def close(self) -> None:
        for worker in (*self._busy, *self._free):
            worker.close(patience_s=0)


def _on_a_node(job: Job, seed: int) -> Result | InputError:
    """Ray would wrap our one-line error in a traceback."""
    try:
        return make_episode(job, seed)
    except InputError as error:
        return error


def _source_of(module: str) -> str:
    spec = importlib.util.find_spec(module.partition(".")[0])
    assert spec and spec.origin, "the caller has loaded it"
    return str(Path(spec.origin).parent if spec.submodule_search_locations else spec.origin)


class Cluster:
    """Jobs and results travel through Ray, and so do the user's modules."""

    def __init__(self, job: Job, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        self._ray = ray = import_extra("ray", "ray")
        modules = list(dict.fromkeys(map(_source_of, job.modules)))
        environment = {"py_modules": modules} if modules else None
        try:
            ray.init(address, runtime_env=environment, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise RunError(f"--ray: no cluster at {address} ({error}); start one with ray start") from error
        self._job, self._running = ray.put(job), list[Any]()
        self._function = ray.remote(num_cpus=1, max_retries=RETRIES)(_on_a_node)
        self.size = 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))  # So that none waits for its next seed.

    def give(self, seed: int) -> None:
        self._running.append(self._function.remote(self._job, seed))

    def take(self) -> Result:
        (done,), self._running = self._ray.wait(self._running)
        try:
            result: Result | InputError = self._ray.get(done)
        except self._ray.exceptions.RayTaskError:  # A mistake in the user's code, with its traceback.
            raise
        except self._ray.exceptions.RayError as error:
            raise RunError(f"the cluster failed: {error}") from error
        if isinstance(result, InputError):
            raise result
        return result

    def close(self) -> None:
        self._ray.shutdown()
