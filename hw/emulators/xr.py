"""XRoboToolkit's PC service on loopback: the gRPC calls that `xrobotoolkit-sdk` makes, without generated code."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from assets.base.extras import import_extra
from hw.address import listening
from hw.xr import Controller

State = dict[str, Any]
HEAD = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
TREMOR_M = 5e-5  # No tracked pose repeats exactly; one that does counts as frozen.
LAP_S = 5.0
REST_S = 0.5  # At each end of a lap. In the first, the grip is released.
PRESS_S = 0.2


def headset_state(hands: Mapping[str, Controller], head: Sequence[float] = HEAD) -> State:
    """One sample as the headset's app writes it."""
    controllers = {
        side: {
            "pose": ",".join(map(str, hand.pose)),
            "grip": hand.grip,
            "trigger": hand.trigger,
            "primaryButton": hand.primary,
            "secondaryButton": hand.secondary,
            "menuButton": False,
            "axisX": 0.0,
            "axisY": hand.stick,
            "axisClick": hand.stick_pressed,
        }
        for side, hand in hands.items()
    }
    return {"timeStampNs": time.time_ns(), "Head": {"pose": ",".join(map(str, head))}, "Controller": controllers}


def _hands(lap_s: float) -> dict[str, Controller]:
    """This long into a lap. They grip, draw an upright loop 12 cm high from rest to rest, and let go."""
    share = min(max((lap_s - REST_S) / (LAP_S - 2 * REST_S), 0.0), 1.0)
    phase = math.pi * (1 - math.cos(math.pi * share))
    hands = {}
    for side, sign in (("left", -1), ("right", 1)):
        position = (sign * (0.2 + 0.06 * math.sin(phase)), -0.24 - 0.06 * math.cos(phase), -0.3)
        half_roll = sign * math.radians(5) * math.sin(phase)
        pose = (*(random.gauss(value, TREMOR_M) for value in position), 0, 0, math.sin(half_roll), math.cos(half_roll))
        hands[side] = Controller(pose, float(REST_S < lap_s < LAP_S), math.sin(phase / 2) ** 2, False, False)
    return hands


def demo_state(t_s: float) -> State:
    """Scripted hands that grip afresh for each loop, roll a little and work the trigger."""
    return headset_state(_hands(t_s % LAP_S))


def day_state(t_s: float) -> State:
    """After one lap for the run to start, takes of two laps each. They are marked good, marked failed and discarded in
    turn, and after each the arms go home. The discard also brings a run that missed a press back in step.
    """
    if t_s < LAP_S:
        return demo_state(t_s)
    take, take_s = divmod(t_s - LAP_S, 3 * LAP_S)
    after_s, mark = take_s - 2 * LAP_S, (1.0, -1.0, 0.0)[int(take) % 3]
    hands = _hands(take_s % LAP_S if after_s < 0 else 0.0)
    ending = 0.2 < after_s < 0.2 + PRESS_S
    hands["right"] = hands["right"]._replace(
        primary=take_s < PRESS_S or (ending and mark != 0),
        secondary=ending and mark == 0,
        stick=mark * (0.8 < after_s < 0.8 + PRESS_S),
        stick_pressed=1.4 < after_s < LAP_S - REST_S,
    )
    return headset_state(hands)


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    size, header = len(content), bytearray([number << 3 | 2])
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + content


class PcService:
    """Streams `script(seconds since the client subscribed)` to each client. None is a sample that never came."""

    def __init__(
        self, script: Callable[[float], State | None] = demo_state, port: int = 0, rate_hz: float = 90.0
    ) -> None:
        grpc = import_extra("grpc", "xr")
        self._script, self._period_s = script, 1 / rate_hz
        empty = grpc.unary_unary_rpc_method_handler(lambda request, context: b"")
        calls = {
            "SendBeat": empty,
            "CancelServerFeedback": empty,
            "WatchServerFeedback": grpc.unary_stream_rpc_method_handler(self._watch),
        }
        handler = grpc.method_handlers_generic_handler("PXREAService.EAService", calls)
        self._server = grpc.server(ThreadPoolExecutor(8), [handler], options=[("grpc.so_reuseport", 0)])
        with listening("--port", "127.0.0.1", port):
            self.address = f"127.0.0.1:{self._server.add_insecure_port(f'127.0.0.1:{port}')}"
        self._server.start()

    def _watch(self, request: bytes, context: Any) -> Iterator[bytes]:
        start_s = time.monotonic()
        while context.is_active():
            time.sleep(-(time.monotonic() - start_s) % self._period_s)
            if (state := self._script(time.monotonic() - start_s)) is not None:
                text = json.dumps({"value": json.dumps(state)}).encode()
                yield _field(1, b"deviceStateJson") + _field(15, _field(1, b"emulated") + _field(2, text))

    def close(self) -> None:
        self._server.stop(0).wait()
