"""A network camera on loopback. It streams JPEG frames that show their own number."""

import contextlib
import itertools
import socket
import threading
import time
from collections.abc import Container
from fractions import Fraction

import av
import numpy as np

from assets.settings.cameras import Image

FPS = 30
BITS = 8  # The numbers start over after 2 ** BITS frames.


def numbered_image(number: int, shape: tuple[int, int, int]) -> Image:
    """Black and white bars above a moving pattern, which is as much work to encode as a real scene."""
    height, width, _ = shape
    rows, columns = np.ogrid[:height, :width]
    rgb: Image = np.random.default_rng(number).integers(0, 8, shape, np.uint8)
    rgb += ((rows + 2 * columns + 3 * number) % 200).astype(np.uint8)[..., None] + np.array([40, 20, 0], np.uint8)
    rgb[: height // 4] = 255 * (number >> (columns * BITS // width) & 1)[..., None]
    return rgb


def image_number(rgb: Image) -> int:
    height, width, _ = rgb.shape
    return sum(1 << bit for bit in range(BITS) if rgb[height // 8, int((bit + 0.5) * width / BITS), 1] > 127)


class CameraServer:
    """Serves one client. The container `nut` carries capture times, `mpjpeg` none. `lost` frames never go out."""

    def __init__(self, shape: tuple[int, int, int], container: str = "nut", lost: Container[int] = ()) -> None:
        self.captured_s: list[float] = []  # Of every frame so far, on the monotonic clock.
        self._shape, self._container, self._lost = shape, container, lost
        encoder = av.CodecContext.create("mjpeg", "w")
        encoder.height, encoder.width, _ = shape
        encoder.pix_fmt, encoder.time_base, encoder.qmax, encoder.thread_count = "yuvj420p", Fraction(1, FPS), 4, 1
        # Encoded ahead, since a real camera takes none of this machine's time.
        frames = (av.VideoFrame.from_ndarray(numbered_image(number, shape), "rgb24") for number in range(2**BITS))
        self._jpegs = [bytes(packet) for frame in frames for packet in encoder.encode(frame)]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        with contextlib.suppress(OSError, av.FFmpegError), self._listener.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with (
                client.makefile("wb", 0) as wire,
                av.open(wire, "w", self._container, options={"flush_packets": "1"}) as out,
            ):
                stream = out.add_stream("mjpeg", FPS)
                assert isinstance(stream, av.VideoStream)
                stream.codec_context.height, stream.codec_context.width, _ = self._shape
                stream.codec_context.pix_fmt = "yuvj420p"
                start_s = time.monotonic()
                for number in itertools.count():
                    self.captured_s.append(start_s + number / FPS)
                    if self._closed.wait(self.captured_s[-1] - time.monotonic()):
                        return
                    if number not in self._lost:
                        packet = av.Packet(self._jpegs[number % len(self._jpegs)])
                        packet.pts = packet.dts = number
                        packet.time_base, packet.stream, packet.is_keyframe = Fraction(1, FPS), stream, True
                        out.mux(packet)

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._listener.shutdown(socket.SHUT_RDWR)
            self._thread.join()
            self._listener.close()
