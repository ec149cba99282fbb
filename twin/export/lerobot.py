"""LeRobot's dataset formats v3.0 and v2.1. In both, each episode gets files of its own."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from assets.base.errors import InputError
from twin.episodes.format import FPS
from twin.episodes.recorded import Episode
from twin.export.manifest import Manifest
from twin.export.sample import Sample
from twin.export.stats import Stats, column_stats, count_levels, image_stats

FILES_PER_CHUNK = 1000
IMAGES = "observation.images."
INFO = "meta/info.json"
V2_TASKS, V3_TASKS = "meta/tasks.jsonl", "meta/tasks.parquet"
V3_EPISODES = "meta/episodes/chunk-000/file-000.parquet"
LAYOUTS: dict[str, dict[str, Any]] = {
    "v3": {
        "codebase_version": "v3.0",
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
    },
    "v2.1": {
        "codebase_version": "v2.1",
        "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
    },
}
# LeRobot reads the tasks with pandas, and needs the text as the index.
TASKS_AS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": "task_index", "field_name": "task_index", "pandas_type": "int64", "numpy_type": "int64"},
        {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object"},
    ],
}

Columns = dict[str, NDArray[Any]]


def _new_file(root: Path, template: str, episode: int = 0, video_key: str = "") -> Path:
    chunk, file = divmod(episode, FILES_PER_CHUNK)
    names = {"chunk_index": chunk, "file_index": file, "episode_chunk": chunk, "episode_index": episode}
    path = root / template.format(video_key=video_key, **names)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _add_lines(root: Path, name: str, rows: Iterable[dict[str, Any]]) -> None:
    with _new_file(root, name).open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _columns(sample: Sample, episode: int, first_index: int, task: int) -> Columns:
    frames = np.arange(len(sample.states))
    return {
        "observation.state": sample.states,
        "action": sample.actions,
        "by_operator": sample.episode.by_operator[sample.rows].astype(np.int64),
        "timestamp": (frames / FPS).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.full_like(frames, episode),
        "index": first_index + frames,
        "task_index": np.full_like(frames, task),
    }


def _arrow(values: NDArray[Any]) -> Any:
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim > 1 else pa.array(values)


def _features(episode: Episode, columns: Columns) -> dict[str, Any]:
    features: dict[str, Any] = {}
    for name, video in episode.cameras.items():
        height, width, channels = video.shape
        info = {"height": height, "width": width, "channels": channels, "fps": FPS, "codec": "h264"}
        info |= {"pix_fmt": "yuv420p", "is_depth_map": False}
        features[IMAGES + name] = {
            "dtype": "video",
            "shape": video.shape,
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": value for key, value in info.items()} | {"has_audio": False},
        }
    for name, values in columns.items():
        names = episode.names if values.ndim > 1 else None
        features[name] = {"dtype": str(values.dtype), "shape": values.shape[1:] or (1,), "names": names}
    return features


def _copy_video(sample: Sample, camera: str, target: Path) -> NDArray[np.int64]:
    from twin.episodes.video import copy_video

    copy_video(sample.episode.cameras[camera].path, target, sample.rows.tolist())
    return count_levels(target, len(sample.rows))


def _v3_row(row: dict[str, Any], first_index: int, stats: dict[str, Stats]) -> dict[str, Any]:
    chunk, file = divmod(row["episode_index"], FILES_PER_CHUNK)
    row = row | {"data/chunk_index": chunk, "data/file_index": file}
    row |= {"dataset_from_index": first_index, "dataset_to_index": first_index + row["length"]}
    place = {"chunk_index": chunk, "file_index": file, "from_timestamp": 0.0, "to_timestamp": row["length"] / FPS}
    row |= {f"videos/{key}/{name}": value for key in stats if key.startswith(IMAGES) for name, value in place.items()}
    row |= {f"stats/{key}/{name}": value for key, found in stats.items() for name, value in found.items()}
    return row | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}


def _earlier(root: Path, version: str, episodes: int) -> tuple[list[str], int]:
    """The task texts and the number of frames of the dataset so far."""
    if not episodes:
        return [], 0
    try:
        info = json.loads((root / INFO).read_text())
        if (info["codebase_version"], info["total_episodes"]) != (LAYOUTS[version]["codebase_version"], episodes):
            raise ValueError(f"{INFO} was changed")
        if version == "v3":
            return pq.read_table(root / V3_TASKS)["task"].to_pylist(), info["total_frames"]
        return [json.loads(line)["task"] for line in (root / V2_TASKS).read_text().splitlines()], info["total_frames"]
    except (FileNotFoundError, KeyError, ValueError) as error:
        raise InputError(
            f"--append: the dataset is no longer as it was exported ({error}); name a new --out"
        ) from error


def _overall_stats(root: Path, episodes: int, levels: dict[str, NDArray[np.int64]]) -> dict[str, Stats]:
    paths = [_new_file(root, LAYOUTS["v3"]["data_path"], number) for number in range(episodes)]
    table = pa.concat_tables([pq.ParquetFile(path).read() for path in paths])
    overall = {}
    for name in table.column_names:
        values = table[name].combine_chunks()
        flat = values.flatten() if isinstance(values, pa.FixedSizeListArray) else values
        overall[name] = column_stats(flat.to_numpy().reshape(len(table), -1))
    return overall | {key: image_stats(counts) for key, counts in levels.items()}


def write_lerobot(root: Path, samples: list[Sample], dataset: Manifest, version: str) -> Iterator[float]:
    """Adds to what `root` holds, which `dataset` describes. Yields the frames done, as it goes."""
    layout, first, before = LAYOUTS[version], samples[0].episode, len(dataset.takes)
    episodes = before + len(samples)
    texts, frames = _earlier(root, version, before)
    tasks = {text: index for index, text in enumerate(dict.fromkeys([*texts, *(it.episode.task for it in samples)]))}
    starts = np.cumsum([frames, *(len(sample.states) for sample in samples)]).tolist()
    rows, stats = [], []
    levels: dict[str, NDArray[np.int64]] = {IMAGES + name: np.zeros((3, 256), np.int64) for name in first.cameras}
    levels |= {key: np.array(counts) for key, counts in dataset.image_levels.items()}
    for number, sample in enumerate(samples, before):
        task = sample.episode.task
        columns = _columns(sample, number, starts[number - before], tasks[task])
        table = pa.table({name: _arrow(values) for name, values in columns.items()})
        pq.write_table(table, _new_file(root, layout["data_path"], number))
        rows.append({"episode_index": number, "tasks": [task], "length": len(sample.states)})
        stats.append({name: column_stats(values) for name, values in columns.items()})
        for name in first.cameras:
            counts = _copy_video(sample, name, _new_file(root, layout["video_path"], number, IMAGES + name))
            stats[-1][IMAGES + name] = image_stats(counts)
            levels[IMAGES + name] += counts
        yield len(sample.states)
    dataset.image_levels = {key: counts.tolist() for key, counts in levels.items()}

    task_rows = [{"task_index": index, "task": text} for text, index in tasks.items()]
    info = layout | {
        "robot_type": "+".join(label.partition("_")[2] for label in first.labels),
        "total_episodes": episodes,
        "total_frames": starts[-1],
        "total_tasks": len(tasks),
        "chunks_size": FILES_PER_CHUNK,
        "fps": FPS,
        "splits": {"train": f"0:{episodes}"},
        "features": _features(first, columns),
    }
    if version == "v3":
        table = pa.Table.from_pylist(task_rows, metadata={"pandas": json.dumps(TASKS_AS_INDEX)})
        pq.write_table(table, _new_file(root, V3_TASKS))
        earlier = pq.read_table(root / V3_EPISODES).to_pylist() if before else []
        table = pa.Table.from_pylist([*earlier, *map(_v3_row, rows, starts, stats)])
        pq.write_table(table, _new_file(root, V3_EPISODES))
        (root / "meta/stats.json").write_text(json.dumps(_overall_stats(root, episodes, levels)))
    else:
        _add_lines(root, V2_TASKS, task_rows[len(texts) :])
        _add_lines(root, "meta/episodes.jsonl", rows)
        numbered = ({"episode_index": number, "stats": it} for number, it in enumerate(stats, before))
        _add_lines(root, "meta/episodes_stats.jsonl", numbered)
        info |= {"total_videos": episodes * len(first.cameras), "total_chunks": -(-episodes // FILES_PER_CHUNK)}
    _add_lines(root, "meta/origins.jsonl", ({"episode_index": n} | it.origin for n, it in enumerate(samples, before)))
    (root / INFO).write_text(json.dumps(info, indent=2))
