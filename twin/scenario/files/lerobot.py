"""One episode of a LeRobot dataset, v2 or v3; or a Parquet table with plain columns, as pandas saves it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from assets.base.errors import InputError
from twin.scenario.files.datasets import frames_to_play
from twin.scenario.files.table import Table, check_size, held
from twin.scenario.files.text import opened_text
from twin.scenario.read_options import ReadOptions

INFO = "meta/info.json"
MAX_INFO_BYTES = 5_000_000
_PARTS = {"state": ("observation.state", "state"), "action": ("action", "actions")}  # The second names are openpi's.
_EPISODE = "episode_index"


def _info(path: Path) -> dict[str, Any]:
    """Of the dataset that is at this path, or that this file belongs to."""
    for folder in (path, *path.absolute().parents[:3]):
        if (folder / INFO).is_file():
            with opened_text(folder / INFO, MAX_INFO_BYTES) as file:
                return dict(json.load(file))
    return {}


def _names(info: dict[str, Any], feature: str) -> list[str]:
    names = info.get("features", {}).get(feature, {}).get("names") or []
    while isinstance(names, dict) or (len(names) == 1 and isinstance(names[0], list)):  # Such as {"motors": [...]}.
        names = next(iter(names.values() if isinstance(names, dict) else names), [])
    return list(map(str, names))


def _episode(files: list[Path], columns: list[str], wanted: int | None, path: Path) -> Any:
    """The rows of one episode. In v3 a file holds many."""
    found, pieces = set[int](), []
    for file in files:
        check_size(file, pq.read_metadata(file).num_rows, 1)
        episodes = pq.ParquetFile(file).read([_EPISODE])[_EPISODE]
        found.update(pc.unique(episodes).to_pylist())
        if wanted is None and len(found) > 1:
            raise InputError(f"{path}: holds several episodes; choose with --episode, such as {min(found)}")
        if wanted is None or wanted in pc.unique(episodes).to_pylist():
            rows = pq.ParquetFile(file).read(columns)
            pieces.append(rows if wanted is None else rows.filter(pc.equal(episodes, wanted)))
    if not pieces:
        raise InputError(f"{path}: --episode: has no episode {wanted}; give {min(found)} to {max(found)}")
    return pa.concat_tables(pieces)


def _vectors(cells: Any) -> NDArray[Any]:
    (width,) = pc.unique(pc.list_value_length(cells)).to_pylist()
    return np.asarray(pc.list_flatten(cells).to_numpy(), float).reshape(len(cells), width)


def _plain_table(path: Path, names: list[str]) -> Table:
    check_size(path, pq.read_metadata(path).num_rows, len(names))
    table = pq.ParquetFile(path).read()
    values = np.full((len(table), len(names)), np.nan)
    for index, cells in enumerate(table.columns):
        if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
            names[index], cells = f"{names[index]} [{cells.type.unit}]", cells.cast(pa.int64())
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type):
            values[:, index] = cells.to_numpy()
    return Table("a Parquet table", names, held(values))


def _read(path: Path, joint_count: int, options: ReadOptions) -> Table:
    files = sorted(path.glob("data/**/*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: has no Parquet file under data; copy the whole dataset")
    stored = pq.read_schema(files[0]).names
    features = {part: name for part, names in _PARTS.items() for name in reversed(names) if name in stored}
    if _EPISODE not in stored or not features:
        if path.is_dir():
            raise InputError(f"{path}: has no {_EPISODE}, or no observation.state or action; give a LeRobot dataset")
        options.refuse_unused(path, "episode")
        return _plain_table(path, stored)
    info, clock = _info(path), ["timestamp"] if "timestamp" in stored else []
    rows = _episode(files, [*features.values(), *clock], options.episode, path)
    parts = {part: _vectors(rows[name]) for part, name in features.items()}
    names = {part: _names(info, name) for part, name in features.items()}
    played, columns, values = frames_to_play(parts, names, joint_count, options, str(path))
    rate_hz = info.get("fps")
    if rate_hz is None and clock:  # Its timestamps are always the frame's number over the rate.
        rate_hz = (len(rows) - 1) / (np.ptp(rows["timestamp"].to_numpy().astype(float)) or np.inf)
    unread = [name for name in stored if name not in features.values()]
    kind = f"a LeRobot episode ({played})"
    return Table(kind, columns, held(values), "frame", rate_hz=float(rate_hz) if rate_hz else None, unread=unread)


def lerobot_table(path: Path, joint_count: int, options: ReadOptions) -> Table:
    try:
        return _read(path, joint_count, options)
    except InputError:
        raise
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        problem = f"is damaged, or not laid out as LeRobot does it ({error!s:.100})"
        raise InputError(f"{path}: {problem}; copy it again, with git lfs if it comes from a repository") from error
