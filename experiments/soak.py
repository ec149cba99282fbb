"""`python -m experiments.soak`: hostile targets and actions must cause no breach of a limit, contact or chatter."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from assets.base.poses import compose, displace, gap, interpolate, inverse, pose_error
from assets.base.schema import Array
from assets.rig_file import load_rig
from envs.arms import Arms, Command
from envs.model.kinematics import Kinematics
from envs.safety import workspace
from envs.safety.causes import LimitKind
from experiments.smoothness import reversals_1_s
from twin.control.cycle import Input, Request, State, Tick
from twin.control.loop import Loop
from twin.scenario.script import minimum_jerk
from twin.shell.cli import command
from twin.solvers.table import make_solvers

EPISODE_CYCLES = 1000
GLIDE_M, GLIDE_S, SWAY_M = 0.6, 4.0, 0.02
CHATTER_1_S = 10.0  # Reversals of acceleration. The sway itself makes one a second.
NO_FAULTS = ("cycles", "avoiding", "at the workspace", "failed solves")
# Without a workspace, targets get to the base and the table. In a narrow one, they are nearly always outside it.
UNBOUNDED = {"min_m": [-2] * 3, "max_m": [2] * 3, "cylinder_radius_m": 0}
NARROW = {"min_m": [0.1, -0.15, 0.1], "max_m": [0.5, 0.15, 0.6], "cylinder_radius_m": 0.2, "speed_m_s": 0.5}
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


def _hostile_pose(arms: Arms, name: str, rng: np.random.Generator) -> Array:
    other = next(each for each in arms.rig.arms if each != name)
    assert arms.world is not None
    into_base = inverse(arms.rig.arm(name).mount)
    links_m = [arms.world.data.body(f"{other}/{link}").xpos for link in ("link_2", "link_4", "tool")]
    in_world_m = [*links_m, *(box.pose[:3] for box in arms.rig.collisions.boxes)]
    places_m: list[Iterable[float]] = [
        rng.uniform(-0.7, 0.7, 3),
        rng.normal(size=3) * 3,
        [0, 0, rng.uniform(0, 0.5)],
        [*rng.uniform(-0.5, 0.5, 2), -0.2],
        *(compose(into_base, [*place_m, 0, 0, 0, 1])[:3] for place_m in in_world_m),
    ]
    quaternion = rng.normal(size=4)
    return np.array([*places_m[rng.integers(len(places_m))], *quaternion / np.linalg.norm(quaternion)])


def _hostile_values(arms: Arms, name: str, rng: np.random.Generator, poses: bool) -> Iterator[Array]:
    while True:
        limits = arms.limits[name]
        value = _hostile_pose(arms, name, rng) if poses else rng.uniform(limits.lower_rad, limits.upper_rad) * 1.2
        if rng.random() < 0.1:
            yield np.where(rng.random(7) < 0.5, rng.choice([np.nan, np.inf, 1e300]), value)
        noise = rng.choice([0, 0, 0.01, 0.3])
        for _ in range(rng.choice([1, 10, 60, 200])):
            yield displace(value, rng.normal(size=6) * noise) if poses else value + rng.normal(size=7) * noise


def _calm_poses(arms: Arms, name: str, rng: np.random.Generator) -> Iterator[Array]:
    """A glide toward a hostile place, with a sway all the way. Any chatter is then the controller's own."""
    config, times_s = arms.configs[name], np.arange(EPISODE_CYCLES) * arms.rig.dt_s
    start, goal = Kinematics(config).tcp_pose(config.start_rad), _hostile_pose(arms, name, rng)
    reached = min(1.0, GLIDE_M / gap(start, goal).size_m)
    shares = minimum_jerk(np.minimum(times_s / GLIDE_S, 1))
    sways_m = SWAY_M * shares[:, None] * np.sin(np.outer(times_s, rng.uniform(1, 3, 6)))
    return map(displace, interpolate(start, goal, reached * shares), sways_m)


class _Poses(Input):
    def __init__(self, streams: Mapping[str, Iterator[Array]]) -> None:
        self._streams = streams

    def poll(self, tick: Tick) -> Mapping[str, Request]:
        arms = tick.arms.items()
        return {name: Request(arm.state is not State.STOPPED, pose=next(self._streams[name])) for name, arm in arms}


def _breaches(arms: Arms, name: str, commands_rad: Array) -> Counter[str]:
    """Of one arm's commands. A cycle that sent nothing is a row of NaN."""
    limits, config, dt_s, found = arms.limits[name], arms.configs[name], arms.rig.dt_s, Counter[str]()
    found["position limit"] = int(((commands_rad < limits.lower_rad) | (commands_rad > limits.upper_rad)).sum())
    for order, key, limit in ((1, "speed", limits.speed_rad_s), (2, "acceleration", limits.acceleration_rad_s2)):
        found[f"{key} limit"] = int((np.abs(np.diff(commands_rad, order, axis=0)) > limit * dt_s**order).sum())
    poses = np.array(list(map(Kinematics(config).tcp_pose, commands_rad)))
    rooms_m = np.array([workspace.room_m(config.workspace, pose) for pose in poses.tolist()])
    # After a stop, commands start from the measured joints, which may be outside. They must not go further out.
    found["workspace"] = int((rooms_m[1:] < np.minimum(rooms_m[:-1], 0) - 1e-9).sum())
    shares = np.transpose(pose_error(poses[1:], poses[:-1])) / config.workspace.step_limits(1, dt_s)
    # Braking for an obstacle comes first, and can speed the TCP up where joints cancel each other's motion.
    speeds_rad = np.abs(np.diff(commands_rad, axis=0))
    braking = (np.diff(speeds_rad, axis=0, prepend=0) <= 1e-12).all(axis=1)
    found["TCP speed limit"] = int((shares[~braking] > 1).sum())
    return found


def episode(seed: int, watch: Callable[[Arms], None] = lambda _: None) -> Counter[str]:
    """Counts of what went wrong, and of `NO_FAULTS`."""
    rng, found = np.random.default_rng(seed), Counter[str]()
    space = {"workspace": NARROW if seed % 8 >= 6 else UNBOUNDED}
    rig = load_rig("default", {"collisions": {"boxes": BOXES}, "arms": {"left": space, "right": space}})
    arms, poses = Arms(arm="right" if seed % 5 == 4 else "both", rig=rig, servo=SERVOS[seed % 3]), seed % 2 == 0
    arms.reset()
    assert arms.world is not None
    calm = poses and seed % 14 >= 10
    streams = {
        name: _calm_poses(arms, name, rng) if calm else _hostile_values(arms, name, rng, poses) for name in arms.configs
    }
    loop, source = Loop(arms, make_solvers(arms)), _Poses(streams)
    sent: dict[str, list[Array]] = {name: [] for name in arms.configs}
    for index in range(EPISODE_CYCLES):
        if poses:
            loop.step(source, index)
            kinds = [limit.kind for view in loop.views().values() for limit in view.limits]
        else:  # As `env.step` does, with no supervisor before the guard.
            guarded = arms.send({name: Command(next(stream), rng.random()) for name, stream in streams.items()})
            kinds = [limit.kind for each in guarded.values() for limit in each.limits]
            arms.finish_cycle()
        found["cycles"] += 1
        found["avoiding"] += LimitKind.COLLISION in kinds
        found["at the workspace"] += LimitKind.WORKSPACE_BOX in kinds
        found["failed solves"] += kinds.count(LimitKind.SOLVER_FAILED)
        found["contact"] += bool((arms.world.data.contact.dist < 0).any())
        for name, state in arms.states.items():
            sent[name].append(state.sent.joints_rad if state.sent else state.limiter.position_rad * np.nan)
        watch(arms)
    for name, commands_rad in sent.items():
        found += _breaches(arms, name, np.array(commands_rad))
        found["chatter"] += calm and reversals_1_s(np.array(commands_rad), rig.dt_s) > CHATTER_1_S
    return +found


def faults(found: Counter[str]) -> dict[str, int]:
    return {key: count for key, count in found.items() if key not in NO_FAULTS}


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
