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
LAP_S = 8.0
GRIP_AFTER_S = 0.5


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
            "axisY": 0.0,
            "axisClick": False,
        }
        for side, hand in hands.items()
    }
    return {"timeStampNs": time.time_ns(), "Head": {"pose": ",".join(map(str, head))}, "Controller": controllers}


def demo_state(t_s: float) -> State:
    """Scripted hands that grip, then draw upright loops 12 cm high, rolling a little and working the trigger."""
    moving_s = max(0.0, t_s - GRIP_AFTER_S)
    phase = math.tau * moving_s**2 / (moving_s + 0.5) / LAP_S  # Starts from rest.
    hands = {}
    for side, sign in (("left", -1), ("right", 1)):
        position = (sign * (0.2 + 0.06 * math.sin(phase)), -0.24 - 0.06 * math.cos(phase), -0.3)
        half_roll = sign * math.radians(5) * math.sin(phase)
        pose = (*(random.gauss(value, TREMOR_M) for value in position), 0, 0, math.sin(half_roll), math.cos(half_roll))
        hands[side] = Controller(pose, float(t_s > GRIP_AFTER_S), math.sin(phase / 2) ** 2, False, False)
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
