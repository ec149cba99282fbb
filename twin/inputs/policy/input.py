"""`--input policy`: follows the chunks of an openpi server or a function.

A thread does the asking. On the wall clock no cycle waits for it. In lockstep a reply takes `delay_s` of simulated
time, however long it really takes.
"""

import logging
import math
import os
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from assets.base.errors import InputError, suggest
from assets.base.schema import Array
from assets.base.user_code import is_reference
from hw.openpi import PolicyClient, PolicyError
from twin.cameras.ring import Ring
from twin.control.cycle import Input, Request, State, Tick
from twin.episodes.format import MATCH_S
from twin.inputs.policy.chunks import Aligned, Chase, Follower, GripperSwitch, due_times_s
from twin.inputs.policy.function import FunctionClient
from twin.inputs.policy.messages import Messages, Rgb
from twin.inputs.setup import InputSetup

API_KEY_VARIABLE = "TWIN_POLICY_API_KEY"
Client = PolicyClient | FunctionClient
_log = logging.getLogger("twin")


class PolicyInput(Input):
    """Output stays off until the first good chunk. Any fault gives one slow stop and ends the run."""

    source = "policy"

    def __init__(self, setup: InputSetup, rings: dict[str, Ring], messages: Messages, client: Client) -> None:
        self._setup, self._rings, self._messages, self._client = setup, rings, messages, client
        self._settings = settings = setup.rig.policy
        self._splits = np.cumsum([len(arm.robot.joints) + 1 for arm in setup.arms.values()])[:-1]
        # Times and states, far enough back to meet any frame that is still worth sending.
        self._history = deque[tuple[float, Array]](maxlen=math.ceil(settings.timeout_s * setup.rig.rate_hz) + 1)
        self._asker = ThreadPoolExecutor(1, "policy")
        self._pending: Future[tuple[Array, Array]] | None = None
        self._asked_s, self._warm = -math.inf, False
        self._forget()

    def restart(self) -> None:
        """Forgets every chunk, and any reply that is still to come. The arms must be at rest."""
        self._forget()
        if isinstance(self._client, FunctionClient):
            self._client.restart()

    def _forget(self) -> None:
        self._pending, self._next_ask_s, self._expires_s, self._ended = None, -math.inf, math.inf, False
        self._followers: dict[str, tuple[Follower, GripperSwitch]] = {}
        self._history.clear()

    def poll(self, tick: Tick) -> Mapping[str, Request] | None:
        if self._ended:
            return None
        now_s = tick.t_s if self._setup.snapshot else tick.now_s
        try:
            self._exchange(tick, now_s)
        except PolicyError as error:
            self._ended = True
            return dict.fromkeys(tick.arms, Request(True, fault=f"policy: {error}"))
        stopped = any(view.state is State.STOPPED for view in tick.arms.values())
        self._ended = stopped or bool(tick.task and tick.task.success)
        requests = dict.fromkeys(tick.arms, Request(False))
        for name, (follower, gripper) in self._followers.items():
            row, ahead = follower.target(now_s), follower.ahead(now_s)
            opening = gripper.opening(row[-1])
            requests[name] = Request(True, joints_rad=row[:-1], gripper=opening, ahead=ahead, by_policy=True)
        return requests

    def _exchange(self, tick: Tick, now_s: float) -> None:
        settings, arms, snapshot = self._settings, self._setup.arms, self._setup.snapshot
        states = [
            np.append(view.joints_rad, view.gripper * arms[name].tool.stroke_m)
            for name, view in tick.arms.items()
            if view.joints_rad is not None
        ]
        if len(states) < len(arms):
            return
        self._history.append((now_s, np.concatenate(states)))
        due = now_s + self._setup.rig.dt_s / 2 >= self._asked_s + (settings.delay_s or 0.0)
        if self._pending and (due if snapshot else self._pending.done()):
            pending, self._pending = self._pending, None
            times_s, rows = pending.result()
            if snapshot or self._warm or now_s - self._asked_s <= settings.timeout_s:
                self._accept(now_s, times_s, rows, states)
            else:
                _log.info("The policy took %.1f s to warm up; asking again", now_s - self._asked_s)
            self._warm = True
        if now_s > self._expires_s:
            raise PolicyError("the chunk expired before the next one came; speed up inference, or send longer chunks")
        if self._pending and self._warm and not snapshot and now_s - self._asked_s > settings.timeout_s:
            raise PolicyError(f"the reply is late: none within {settings.timeout_s:g} s")
        # A frame needs the state of its moment. A camera that never gets so far is a fault when it is asked.
        since_s = self._history[0][0] if len(self._history) != self._history.maxlen else -math.inf
        has_frames = all(ring.newest_s() > since_s for ring in self._rings.values())
        if self._pending is None and now_s >= self._next_ask_s and has_frames:
            self._asked_s = now_s
            self._next_ask_s = max(self._next_ask_s, now_s - self._setup.rig.dt_s) + 1 / settings.rate_hz
            timeout_s = max(settings.timeout_s, settings.warm_up_s if snapshot or not self._warm else 0.0)
            if snapshot:
                images = snapshot(settings.image_keys)
                self._pending = self._asker.submit(self._ask, *self._history[-1], images, timeout_s)
            else:
                self._pending = self._asker.submit(self._ask_with_frames, tuple(self._history), timeout_s)

    def _ask_with_frames(self, history: Sequence[tuple[float, Array]], timeout_s: float) -> tuple[Array, Array]:
        """In the thread. The observation is of the newest moment that every camera has reached."""
        reached_s = min((ring.newest_s() for ring in self._rings.values()), default=history[-1][0])
        observed_s, state = min(history, key=lambda entry: abs(entry[0] - reached_s))
        frames = {name: ring.nearest(observed_s) for name, ring in self._rings.items()}
        if any(abs(frame.time_s - observed_s) > MATCH_S for frame in frames.values()):
            raise PolicyError(f"a camera is {history[-1][0] - reached_s:.1f} s behind the arm")
        return self._ask(observed_s, state, {name: frame.rgb for name, frame in frames.items()}, timeout_s)

    def _ask(self, observed_s: float, state: Array, images: Mapping[str, Rgb], timeout_s: float) -> tuple[Array, Array]:
        request = self._messages.request(state, images, self._setup.prompt)
        rows = self._messages.read_reply(self._client.infer(request, timeout_s))
        return due_times_s(observed_s, len(rows), self._settings), rows

    def _accept(self, now_s: float, times_s: Array, rows: Array, states: Sequence[Array]) -> None:
        settings = self._settings
        if times_s[-1] < now_s:
            raise PolicyError(f"the chunk had expired {now_s - times_s[-1]:.2f} s before it came; speed up inference")
        self._expires_s = times_s[-1] + 1 / settings.fps
        parts = np.split(rows, self._splits, axis=1)
        for (name, arm), state, part in zip(self._setup.arms.items(), states, parts, strict=True):
            if name not in self._followers:
                chase = settings.mode == "chase"
                self._followers[name] = (
                    Chase(settings, arm, self._setup.rig.dt_s, state) if chase else Aligned(settings, now_s, state),
                    GripperSwitch(settings, arm.tool.stroke_m, state[-1]),
                )
            self._followers[name][0].add(now_s, times_s, part)

    def close(self) -> None:
        waiting = self._pending is not None and not self._pending.done()
        if waiting:
            self._client.abort()
        self._asker.shutdown()
        self._client.close()
        if (
            waiting
            and not (self._warm or self._setup.snapshot)
            and self._history[-1][0] - self._asked_s > self._settings.timeout_s
        ):
            raise PolicyError("policy: the reply is late: the run ended before the first one came")


def open_policy(setup: InputSetup) -> PolicyInput:
    assert setup.policy, "the runner has seen to it"
    rig = setup.rig
    cameras = [name for name, camera in rig.cameras.items() if camera.enabled]
    for name in rig.policy.image_keys:
        if name not in cameras:
            raise InputError(f"{rig.source}: policy.image_keys: no camera '{name}'; {suggest(name, cameras)}")
    messages = Messages(rig, list(setup.arms.values()))
    if is_reference(setup.policy):
        client: Client = FunctionClient(setup.policy, setup.seed)
    else:
        client = PolicyClient(setup.policy, os.environ.get(API_KEY_VARIABLE))
    names = client.metadata.get("joint_names", messages.joint_names)
    if not isinstance(names, list) or list(map(str, names)) != messages.joint_names:
        client.close()
        raise InputError(
            f"{rig.source}: policy.joint_order: the server's joints are {names!r:.300}, not {messages.joint_names}; "
            "give that order, and the rig and --arm that it was trained for"
        )
    rings = {} if setup.snapshot else {name: setup.rings[name] for name in rig.policy.image_keys}
    return PolicyInput(setup, rings, messages, client)
