"""`python -m experiments.learn_act`"""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from experiments.measuring import command_line
from twin.shell.cli import command, output_folder

RIG = Path(__file__).with_name("rig.yaml")
TASK, SOURCES, UNSEEN_SEED, TARGET = "cube", 10, 1000, 0.8
SMALL_ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": "false",
    "pretrained_backbone_weights": "null",
    "use_vae": "false",
    "chunk_size": 20,
    "n_action_steps": 20,
    "dim_model": 128,
    "dim_feedforward": 512,
    "n_heads": 4,
    "n_encoder_layers": 2,
    "dropout": 0.0,
    "optimizer_lr": 3e-4,
    "optimizer_lr_backbone": 2e-4,
}


@dataclass(frozen=True)
class Options:
    """Train the same small ACT on ten scripted takes and on episodes multiplied from them, and try both."""

    out: Path = Path("output/learn_act")
    """Where the takes, datasets and weights go. What is there already is used again."""
    episodes: int = 200
    """How many to multiply."""
    steps: int = 4000
    """Of training, with 16 frames each."""
    trials: int = 50
    """On seeds that no episode had."""
    workers: int = 2
    """Processes, and threads of the training."""
    data: tuple[Literal["multiplied", "sources"], ...] = ("multiplied", "sources")
    """What to train on."""


def _twin(module: str, *arguments: object, **environment: str) -> str:
    line = command_line(module, *arguments)
    return subprocess.run(line, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def _train(dataset: Path, model: Path, options: Options) -> None:
    settings = {f"policy.{key}": value for key, value in SMALL_ACT.items()} | {
        "dataset.repo_id": f"local/{dataset.name}",
        "dataset.root": dataset,
        "dataset.video_backend": "pyav",
        "dataset.use_imagenet_stats": "false",
        "output_dir": model,
        "steps": options.steps,
        "save_freq": options.steps,
        "batch_size": 16,
        "num_workers": 0,
        "ema.type": "warmup",
        "accelerator.mixed_precision": "bf16",
        "trackio.enable": "false",  # It would upload the run.
    }
    line = [
        sys.executable,
        "-m",
        "lerobot.scripts.lerobot_train",
        *(f"--{key}={value}" for key, value in settings.items()),
    ]
    environment = {"OMP_NUM_THREADS": str(options.workers), "HF_HUB_OFFLINE": "1"}
    subprocess.run(line, env=os.environ | environment, stdout=sys.stderr, check=True)


def run(options: Options) -> int:
    out, rates = output_folder(options.out), {}
    shared = "--rig", RIG, "--workers", options.workers, "--task", TASK
    _twin("twin.trials", *shared, "--count", SOURCES, "--record", out / "sources")
    if "multiplied" in options.data:
        print(
            _twin("twin.multiply", out / "sources", *shared, "--count", options.episodes, "--out", out / "multiplied")
        )
    for name in options.data:
        dataset, model, started_s = out / f"{name}_dataset", out / f"{name}_act", time.monotonic()
        if not dataset.exists():
            _twin("twin.export", out / name, "--out", dataset)
        if not model.exists():
            _train(dataset, model, options)
            print(f"{name}: trained in {(time.monotonic() - started_s) / 60:.0f} minutes", flush=True)
        trying = (
            "--policy",
            "experiments.learn_act.policy:infer",
            "--count",
            options.trials,
            "--first-seed",
            UNSEEN_SEED,
        )
        checkpoint = str(model / "checkpoints/last/pretrained_model_ema")
        result = json.loads(
            _twin("twin.trials", *shared, *trying, "--duration", 15, "--json", ACT_CHECKPOINT=checkpoint)
        )
        rates[name], (low, high) = result["success_rate"], result["interval_95"]
        print(f"{name}: {result['successes']} of {options.trials} succeeded ({low:.0%} to {high:.0%})", flush=True)
    best = rates.get("multiplied", 0)
    return int(best < TARGET or best <= rates.get("sources", 0))


if __name__ == "__main__":
    sys.exit(command(Options, run, "python -m experiments.learn_act"))
