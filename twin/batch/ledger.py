"""Keeps a batch's results in its folder, so that after a kill no seed is lost or done twice.

A result's files go into `JOB_SEED.pending/`. Then its line is added to `batch_JOB.jsonl`, which is what makes it count.
Then the files are moved out.
"""

import fcntl
import json
import os
import shutil
from pathlib import Path

from assets.base.errors import InputError
from twin.batch.job import Result
from twin.record import folder as takes

VIDEO = "failure.video"
_KEPT = ("seed", "success", "seconds", "cpu_s", "discarded")


def _read(path: Path) -> dict[int, Result]:
    try:
        lines = path.read_bytes().split(b"\n")[:-1]
        return {each.seed: each for each in (Result(**json.loads(line)) for line in lines)}
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged ({error}); name a new folder") from error


class Ledger:
    def __init__(self, folder: Path, key: str) -> None:
        self._folder, self._key, self.results = folder, key, dict[int, Result]()
        self._file = (folder / f"batch_{key}.jsonl").open("a+b")
        try:
            self._resume()
        except BaseException:
            self.close()
            raise

    def _resume(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{self._folder}: the same batch is running there already; wait for it") from None
        self._file.seek(0)
        content = self._file.read()
        self._file.truncate(content.rfind(b"\n") + 1)  # A kill can cut the last line.
        own = Path(self._file.name)
        self.results = _read(own)
        self._others = {seed for path in self._folder.glob("batch_*.jsonl") if path != own for seed in _read(path)}
        takes.finish_saves(self._folder)
        for pending in sorted(self._folder.glob(f"{self._key}_*.pending")):
            if result := self.results.get(int(pending.stem.rpartition("_")[2])):
                self._move_out(pending, result)
            else:
                shutil.rmtree(pending)

    def refuse_doubling(self, seed: int) -> None:
        if seed in self._others:
            raise InputError(
                f"{self._folder}: has seed {seed} already, from other options, sources or files; "
                "give the command as it was, or another folder or --first-seed"
            )

    def add(self, result: Result) -> None:
        pending = self._folder / f"{self._key}_{result.seed}.pending"
        if files := result.episode | ({VIDEO: result.video} if result.video else {}):
            pending.mkdir()
            for name, content in files.items():
                (pending / name).write_bytes(content)
            takes.sync(*pending.iterdir(), pending, self._folder)
        self._file.write(json.dumps({name: getattr(result, name) for name in _KEPT}).encode() + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        if files:
            self._move_out(pending, result)

    def _move_out(self, pending: Path, result: Result) -> None:
        if (pending / VIDEO).exists():
            (pending / VIDEO).replace(self._folder / f"failed_seed_{result.seed}.mp4")
        if (pending / takes.EPISODE).exists():
            takes.publish(pending, result.discarded)
        else:
            pending.rmdir()

    def close(self) -> None:
        self._file.close()
