"""Run in LeRobot's environment: `lerobot_load.py DATASET OUT.npz` saves all that LeRobot returns for a dataset."""

import os
import sys

import numpy as np
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset

root, out = sys.argv[1:]
# torchcodec, the other decoder, needs FFmpeg on the system.
backend = os.environ.get("LEROBOT_VIDEO_BACKEND", "pyav")
dataset = LeRobotDataset("local/ours", root, delta_timestamps={"action": [0, 1 / 30]}, video_backend=backend)
order = np.random.default_rng(0).permutation(len(dataset)).tolist()  # Training seeks at random.
items = sorted((dataset[index] for index in order), key=lambda item: int(item["index"]))
columns = {key: np.array([np.asarray(item[key]) for item in items]) for key in ("observation.state", "action", "task")}
for key in dataset.meta.camera_keys:
    columns[key] = torch.stack([(item[key] * 255).round().byte().permute(1, 2, 0) for item in items]).numpy()
second = LeRobotDataset("local/ours", root, episodes=[1], video_backend=backend)
np.savez(
    out,
    **columns,
    state_mean=dataset.meta.stats["observation.state"]["mean"],
    image_mean=dataset.meta.stats["observation.images.cam_high"]["mean"],
    second_episode_frames=len(second),
)
