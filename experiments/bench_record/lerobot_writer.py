"""Run in LeRobot's environment: writes an ACT folder's frames with LeRobot's writer, and prints the seconds taken."""

import sys
import time
from pathlib import Path
from typing import Any

import h5py
from lerobot.datasets.lerobot_dataset import LeRobotDataset

MODES: dict[str, dict[str, Any]] = {
    "default": {"image_writer_threads": 8},  # As lerobot-record sets it for two cameras.
    "streaming": {"streaming_encoding": True, "encoder_queue_maxsize": 10_000},  # A full queue would drop frames.
}


def main(act: str, out: str, mode: str) -> None:
    files = [h5py.File(path) for path in sorted(Path(act).glob("*.hdf5"))]
    vectors = {"observation.state": "observations/qpos", "action": "action"}
    images = {f"observation.images.{name}": f"observations/images/{name}" for name in files[0]["observations/images"]}
    features = {
        key: {"dtype": dtype, "shape": files[0][path].shape[1:], "names": names}
        for paths, dtype, names in ((vectors, "float32", None), (images, "video", ["height", "width", "channels"]))
        for key, path in paths.items()
    }
    dataset = LeRobotDataset.create("local/bench", 30, features, out, **MODES[mode])
    started_s = time.perf_counter()
    for file in files:
        columns = {key: file[path] for key, path in (vectors | images).items()}
        for row in range(len(file["action"])):
            dataset.add_frame({key: column[row] for key, column in columns.items()} | {"task": "pick"})
        dataset.save_episode()
    dataset.finalize()
    print(time.perf_counter() - started_s)


if __name__ == "__main__":
    main(*sys.argv[1:])
