"""`python -m experiments.soak`: hostile targets and actions must pass no limit and cause no contact."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from assets.base.poses import compose, displace, inverse
from assets.base.schema import Array
from assets.rig_file import load_rig
from envs.env import ArmEnv
from twin.control.core import Core
from twin.control.cycle import Request
from twin.shell.cli import command

EPISODE_CYCLES = 1000
SERVOS = ("ideal", "fast", "slow")
BOXES = (
    {"name": "shelf", "pose": [0.55, -0.45, 0.5, 0, 0, 0.26, 0.966], "size_m": [0.25, 0.4, 0.02]},
    {"name": "post", "pose": [-0.15, 0, 0.4, 0, 0, 0, 1], "size_m": [0.04, 0.04, 0.8]},
)


@dataclass(frozen=True)
class Options:
    """Drive two arms with jumps, NaN, and targets out of reach or inside the base, the table and the other arm."""

    cycles: int = 1_000_000
    """How many, in episodes of a thousand."""
    seed: int = 0
    """The first episode's."""
    jobs: int = 2
    """Processes to run at once."""


def _hostile_pose(env: ArmEnv, name: str, rng: np.random.Generator) -> Array:
    other = next(each for each in env.rig.arms if each != name)
    assert env.world is not None
    into_base = inverse(env.rig.arm(name).mount)
    links_m = [env.world.data.body(f"{other}/{link}").xpos for link in ("link_2", "link_4", "tool")]
    in_world_m = [*links_m, *(box.pose[:3] for box in env.rig.collisions.boxes)]
    places_m: list[Iterable[float]] = [
        rng.uniform(-0.7, 0.7, 3),
        rng.normal(size=3) * 3,
        [0, 0, rng.uniform(0, 0.5)],
        [*rng.uniform(-0.5, 0.5, 2), -0.2],
        *(compose(into_base, [*place_m, 0, 0, 0, 1])[:3] for place_m in in_world_m),
    ]
    quaternion = rng.normal(size=4)
    return np.array([*places_m[rng.integers(len(places_m))], *quaternion / np.linalg.norm(quaternion)])


def _hostile_values(env: ArmEnv, name: str, rng: np.random.Generator, poses: bool) -> Iterator[Array]:
    while True:
        limits = env.limits[name]
        value = _hostile_pose(env, name, rng) if poses else rng.uniform(limits.lower_rad, limits.upper_rad) * 1.2
        if rng.random() < 0.1:
            yield np.where(rng.random(7) < 0.5, rng.choice([np.nan, np.inf, 1e300]), value)
        noise = rng.choice([0, 0, 0.01, 0.3])
        for _ in range(rng.choice([1, 10, 60, 200])):
            yield displace(value, rng.normal(size=6) * noise) if poses else value + rng.normal(size=7) * noise


def episode(seed: int, watch: Callable[[ArmEnv], None] = lambda _: None) -> Counter[str]:
    """Counts of what went wrong, and of `cycles`, `avoiding` and `failed solves`, which are no faults."""
    rng, found = np.random.default_rng(seed), Counter[str]()
    # The workspace would keep targets from the base and the table, and this is about the layer behind it.
    unbounded = {"workspace": {"min_m": [-2] * 3, "max_m": [2] * 3, "cylinder_radius_m": 0}}
    rig = load_rig("default", {"collisions": {"boxes": BOXES}, "arms": {"left": unbounded, "right": unbounded}})
    env, poses = ArmEnv(arm="right" if seed % 5 == 4 else "both", rig=rig, servo=SERVOS[seed % 3]), seed % 2 == 0
    env.reset()
    assert env.world is not None
    core, streams = Core(env), {name: _hostile_values(env, name, rng, poses) for name in env.configs}
    sent: dict[str, list[Array]] = {name: [] for name in env.configs}
    for index in range(EPISODE_CYCLES):
        values = {name: next(stream) for name, stream in streams.items()}
        if poses:
            views = core.views()
            requests = {name: Request(views[name].state != "stopped", pose=pose) for name, pose in values.items()}
            causes = [cycle.limiting for cycle in core.act(index * rig.dt_s, views, requests).values()]
            env.finish_cycle()
        else:
            causes = [env.step(np.concatenate([[*joints, rng.random()] for joints in values.values()]))[4]["limiting"]]
        found.update(["cycles", *["avoiding"] * any("collision" in cause for cause in causes)])
        found["failed solves"] += causes.count("solver failed")
        found["contact"] += bool((env.world.data.contact.dist < 0).any())
        for name, state in env.states.items():
            sent[name].append(np.full(7, np.nan) if state.sent_rad is None else state.sent_rad)
        watch(env)
    for name, limits in env.limits.items():
        commands = np.array(sent[name])
        found["position limit"] += int(((commands < limits.lower_rad) | (commands > limits.upper_rad)).sum())
        for order, key, limit in ((1, "speed", limits.speed_rad_s), (2, "acceleration", limits.acceleration_rad_s2)):
            found[f"{key} limit"] += int((np.abs(np.diff(commands, order, axis=0)) > limit * rig.dt_s**order).sum())
    return +found


def faults(found: Counter[str]) -> dict[str, int]:
    return {key: count for key, count in found.items() if key not in ("cycles", "avoiding", "failed solves")}


def run(options: Options) -> int:
    seeds, total = range(options.seed, options.seed + max(options.cycles // EPISODE_CYCLES, 1)), Counter[str]()
    with ProcessPoolExecutor(max(options.jobs, 1), initializer=logging.disable) as pool:
        for seed, found in zip(seeds, pool.map(episode, seeds), strict=True):
            total += found
            if faults(found):
                print(f"seed {seed}: {faults(found)}", flush=True)
    print(dict(total))
    return int(bool(faults(total)))


if __name__ == "__main__":
    sys.exit(command(Options, run, "python -m experiments.soak"))
